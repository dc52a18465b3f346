//! What compilers are given: headers, options, the arguments' types, and Fortran.

use std::process::Command;

use serde_json::{Value, json};
use wavelaunch::{Array, Device, Source};
use wavelaunch_tests_harness::is_required;

use crate::Case;
use crate::folder::Folder;

crate::cases!(
    a_header_counts_however_it_is_found,
    a_directive_counts_however_it_is_written,
    a_library_counts_however_it_is_named,
    options_may_have_spaces,
    an_option_that_is_whole_stays_whole,
    no_way_to_declare_hides_a_type,
    a_zero_is_a_null_pointer,
    a_mistyped_argument_is_one_error,
    ordinary_types_are_taken,
    a_misspelt_function_is_one_error,
    a_fault_of_some_configurations_costs_only_those,
);

macro_rules! list {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), $name)),*] };
}

pub const ON_OPENCL: &[Case] = list![
    opencl_finds_and_follows_headers,
    opencl_refuses_a_mistyped_argument,
    opencl_takes_ordinary_types,
    opencl_sees_through_a_typedef,
    a_macro_for_opencl_may_have_spaces,
    local_memory_may_be_none,
    a_source_refuses_a_mistyped_array,
    a_range_may_name_a_parameter,
];

pub const IN_FORTRAN: &[Case] = list![
    each_way_to_write_a_procedure_runs,
    each_configuration_has_its_own_modules,
    directives_are_switched_on,
    includes_and_other_sources_are_followed,
    mistakes_are_one_error,
    comments_delete_no_code,
    a_value_may_pass_the_last_column,
    a_parameter_in_another_case_is_refused,
    options_do_not_break_the_call,
    each_module_on_a_line_is_followed,
];

pub fn has_fortran() -> bool {
    is_required("gfortran") || Command::new("gfortran").arg("--version").output().is_ok()
}

/// An output that is right only if it becomes 1.
const ONE: &str = "{ type = 'f32', shape = [4], answer = 1 }";

/// A job on the function `f`, with the parameter `v`, which is 1 or 2.
fn job(file: &str, source: &str, args: &str, more: &str) -> Folder {
    let folder = Folder::new();
    folder.write(file, source);
    let range = if file.ends_with(".cl") {
        "range = [4]\ngroup_size = [4]"
    } else {
        ""
    };
    let kernel = format!("file = '{file}'\nname = 'f'\nargs = [{args}]\n{range}\n{more}");
    folder.write(
        "job.toml",
        format!("[kernel]\n{kernel}\n[params]\nv = [1, 2]\n"),
    );
    folder
}

#[track_caller]
fn result(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn passes(folder: &Folder) {
    let result = folder.json("tune job.toml");
    assert_eq!(
        result["failures"],
        json!({}),
        "{}",
        folder.read("job.trials.jsonl")
    );
}

/// Checks that it is refused before it has any trial.
#[track_caller]
fn refuses_at_once(folder: &Folder, words: &[&str]) {
    folder.refuses("tune job.toml", words);
    assert!(!folder.path("job.trials.jsonl").exists());
}

/// Checks that the winner follows a header that makes one value of `v` the right one.
#[track_caller]
fn follows(folder: &Folder, header: &str, variable: Option<(&str, &str)>) {
    for right in [1, 2] {
        folder.write(header, format!("#define VALUE (v == {right})\n"));
        let result = result(folder.command("tune job.toml --json").envs(variable));
        assert_eq!(result["best"]["params"]["v"], right, "{variable:?}");
    }
}

const FILL: &str = "void f(float *y) { for (int i = 0; i < 4; i++) y[i] = VALUE; }";

fn a_header_counts_however_it_is_found() {
    let source = format!("#include <h.h>\n{FILL}");
    for (file, variable) in [
        ("k.c", ("CPATH", "none:inc")),
        ("k.c", ("C_INCLUDE_PATH", "inc")),
        ("k.cpp", ("CPLUS_INCLUDE_PATH", "inc")),
        ("k.c", ("CC", "cc -I inc")),
    ] {
        follows(&job(file, &source, ONE, ""), "inc/h.h", Some(variable));
    }
    for options in [
        "'-O1 -Iinc -g'",
        "'-I', 'inc'",
        "'-isystem inc'",
        "'-Wp,-Iinc'",
        "'@flags'",
    ] {
        let folder = job("k.c", &source, ONE, &format!("options = [{options}]"));
        folder.write("flags", "-g -Iinc\n");
        follows(&folder, "inc/h.h", None);
    }
    let forced = job("k.c", FILL, ONE, "options = ['-Iinc -include h.h']");
    follows(&forced, "inc/h.h", None);
}

fn a_directive_counts_however_it_is_written() {
    for directive in [
        "#include \\\n  \"h.h\"",
        "#define H \\\r\n  \"h.h\"\n#include H",
        "#include /* c */ \"h.h\"",
        "/* b */ # /* c\n */ include \"h.h\"",
    ] {
        follows(
            &job("k.c", &format!("{directive}\n{FILL}"), ONE, ""),
            "h.h",
            None,
        );
    }
    #[cfg(unix)]
    {
        let folder = job("k.c", &format!("#include \"inc/link.h\"\n{FILL}"), ONE, "");
        folder.write("real/a.h", "#include \"h.h\"\n");
        folder.write("inc/h.h", "");
        std::os::unix::fs::symlink("../real/a.h", folder.path("inc/link.h")).unwrap();
        follows(&folder, "inc/h.h", None);
    }
}

/// Runs one of the user's own build tools in a folder.
#[track_caller]
fn make(folder: &Folder, line: &str) {
    let mut words = line.split(' ');
    let mut tool = Command::new(words.next().unwrap());
    let status = tool.args(words).current_dir(folder.path("")).status();
    assert!(status.unwrap().success());
}

fn a_library_counts_however_it_is_named() {
    let source = format!("int right(void);\n#define VALUE (v == right())\n{FILL}");
    for (options, variable) in [
        ("'-Llib', '-l', 'own'", None),
        ("'-Llib -l own'", None),
        ("'-Wl,-L,lib,-lown'", None),
        ("'-Wl,lib/libown.a'", None),
        ("'-lown'", Some(("LIBRARY_PATH", "lib"))),
    ] {
        let folder = job("k.c", &source, ONE, &format!("options = [{options}]"));
        for right in [1, 2] {
            folder.write("lib/g.c", format!("int right(void) {{ return {right}; }}"));
            make(&folder, "cc -fPIC -c lib/g.c");
            make(&folder, "ar rcs lib/libown.a g.o");
            let result = result(folder.command("tune job.toml --json").envs(variable));
            assert_eq!(result["best"]["params"]["v"], right, "{options}");
        }
    }
}

fn an_option_that_is_whole_stays_whole() {
    let source =
        format!("enum {{ n = 3, w = 1 }};\nint one(void);\n#define VALUE ADD(LEN, -one())\n{FILL}");
    let options = "'-DADD(a, b)=((a)+(b))', '-DLEN=n -w', '-Wl,-rpath,/x/my lib', '-std=c99 t.c'";
    let folder = job("k.c", &source, ONE, &format!("options = [{options}]"));
    folder.write("t.c", "int one(void) { return 1; }");
    passes(&folder);
}

fn no_way_to_declare_hides_a_type() {
    let [wide, narrow] = ["i64", "i32"].map(|ty| format!("{{ type = '{ty}', shape = [4] }}"));
    let [float, int] = ["f32", "i32"].map(|ty| format!("{{ type = '{ty}', value = 2 }}"));
    let (arrays, scalars) = ((&wide, &narrow), (&float, &int));
    for (file, before, parameter, (wrong, right), options) in [
        ("k.cpp", "void f(float *) {}", "int *x", arrays, ""),
        ("k.cpp", "void f(float *) {}", "int x", scalars, ""),
        ("k.cpp", "template <int N = 4>", "const int *x", arrays, ""),
        ("k.cpp", "template <class T>", "int *x, T a", arrays, ""),
        ("k.cpp", "", "const int (*x)[2]", arrays, ""),
        ("k.cpp", "", "const int &x", scalars, ""),
        ("k.c", "", "int (*x)[2]", arrays, ""),
        ("k.c", "", "int *x", arrays, "'-fmessage-length=72'"),
        ("k.cpp", "", "int *x", arrays, "'-fmessage-length=20'"),
    ] {
        let source =
            format!("{before} void f(float *y, {parameter}) {{ y[0] = y[1] = y[2] = y[3] = 1; }}");
        let last = format!(", {float}").repeat(parameter.matches(',').count());
        let with = |arg| {
            job(
                file,
                &source,
                &format!("{ONE}, {arg}{last}"),
                &format!("options = [{options}]"),
            )
        };
        refuses_at_once(&with(wrong), &["argument 1 is"]);
        passes(&with(right));
    }
    // Here the scalar picks the function.
    let source =
        "void f(float *, int) {}\nvoid f(float *y, float) { y[0] = y[1] = y[2] = y[3] = 1; }";
    passes(&job("k.cpp", source, &format!("{ONE}, {float}"), ""));
}

fn a_zero_is_a_null_pointer() {
    let source = "void f(float *y, const float *x) { for (int i = 0; i < 4; i++) y[i] = !x; }";
    let with = |value| {
        job(
            "k.c",
            source,
            &format!("{ONE}, {{ type = 'u64', value = {value} }}"),
            "",
        )
    };
    passes(&with(0));
    refuses_at_once(&with(4), &["argument 1 is a scalar"]);
}

fn options_may_have_spaces() {
    let source = format!("#include <h.h>\n#if TWO != 2\n#error\n#endif\n{FILL}");
    for options in [
        "'-Imy inc', '-DTWO=3 - 1'",
        "'-I \"my inc\" -D TWO=2'",
        "'-Imy inc -DTWO=2'",
    ] {
        let folder = job("k.c", &source, ONE, &format!("options = [{options}]"));
        follows(&folder, "my inc/h.h", None);
    }
}

/// Parameters of a kernel, an argument for each, and what the error says.
const MISTYPED: [(&str, &str, [&str; 2]); 4] = [
    (
        "G const int *x",
        "{ type = 'i64', shape = [4] }",
        ["an array of i64", "holds i32"],
    ),
    (
        "G real *x",
        "{ type = 'f64', shape = [4] }",
        ["an array of f64", "holds f32"],
    ),
    (
        "G float *x",
        "{ type = 'i32', shape = [4] }",
        ["an array of i32", "holds f32"],
    ),
    (
        "int x",
        "{ type = 'f32', value = 2.5 }",
        ["a scalar of type f32", "`int`"],
    ),
];

/// A job whose kernel takes more parameters after its output, and ignores them.
fn taking(file: &str, parameters: &str, args: &str) -> Folder {
    let (kernel, global) = if file.ends_with(".cl") {
        ("__kernel", "__global")
    } else {
        ("", "")
    };
    let source = format!(
        "#define G {global}\n#define LONG long\ntypedef float real;\ntypedef struct {{ int a; float b; }} pair;
#if v == 1\n#define PICKED short\n#else\n#define PICKED float\n#endif
{kernel} void f(G float *y, {parameters}) {{ for (int i = 0; i < 4; i++) y[i] = 1; }}"
    );
    job(file, &source, &format!("{ONE}, {args}"), "")
}

fn a_mistyped_argument_is_one_error() {
    for file in ["k.c", "k.cpp"] {
        for (parameter, arg, [given, taken]) in MISTYPED {
            refuses_at_once(&taking(file, parameter, arg), &["argument 1", given, taken]);
        }
        let array = "{ type = 'i32', shape = [4] }";
        refuses_at_once(&taking(file, "long n", array), &["argument 1 is an array"]);
        refuses_at_once(
            &taking(file, "int *a, int *b", array),
            &["too few arguments"],
        );
    }
}

/// A job with pointers of these types and the usual ones, each over an array that suits it.
fn ordinary(file: &str, own: &[(&str, &str)]) -> Folder {
    let usual = [
        ("void", "f64"),
        ("pair", "u8"),
        ("const real", "f32"),
        ("LONG", "i64"),
        ("char", "f32"),
        ("unsigned", "i32"),
        ("unsigned short", "f16"),
        ("PICKED", "f32"),
    ];
    let (parameters, args): (Vec<_>, Vec<_>) = (usual.iter().chain(own).enumerate())
        .map(|(i, (c, ty))| {
            (
                format!("G {c} *x{i}"),
                format!("{{ type = '{ty}', shape = [8], read_only = true }}"),
            )
        })
        .unzip();
    let args = args.join(", ") + ", { type = 'i32', value = 1 }";
    taking(file, &(parameters.join(", ") + ", unsigned n"), &args)
}

fn ordinary_types_are_taken() {
    for file in ["k.c", "k.cpp"] {
        passes(&ordinary(file, &[("_Complex float", "f32")]));
        // The compiler converts these.
        let scalars = "{ type = 'i32', value = 1 }, { type = 'f64', value = 1 }";
        passes(&taking(file, "long n, float a", scalars));
    }
}

fn a_misspelt_function_is_one_error() {
    for file in ["k.c", "k.cpp"] {
        refuses_at_once(&job(file, "void g(float *y) {}", ONE, ""), &[file, "`f`"]);
        let source = "float sqrtt(float);\nvoid f(float *y) { *y = sqrtt(*y); }";
        refuses_at_once(&job(file, source, ONE, ""), &["nothing defines `sqrtt"]);
    }
}

fn a_fault_of_some_configurations_costs_only_those() {
    let source = format!("float missing(void);\n#define VALUE (v == 1 ? missing() : 1)\n{FILL}");
    let result = job("k.c", &source, ONE, "").json("tune job.toml");
    assert_eq!(result["failures"], json!({"did_not_compile": 1}));
}

fn opencl_finds_and_follows_headers() {
    let source =
        "#include \"h.h\"\n__kernel void f(__global float *y) { y[get_global_id(0)] = VALUE; }";
    for (file, options, header) in [
        ("k.cl", "'-Iinc -cl-mad-enable'", "inc/h.h"),
        ("k.cl", "'-Imy inc'", "my inc/h.h"),
        ("k.cl", "'-I', 'my inc', '-cl-mad-enable'", "my inc/h.h"),
        ("my src/k.cl", "", "my src/h.h"),
    ] {
        let folder = job(file, source, ONE, &format!("options = [{options}]"));
        follows(&folder, header, None);
        folder.write(header, "#error here");
        folder.refuses("tune job.toml", &[header]);
    }
}

fn opencl_refuses_a_mistyped_argument() {
    for (parameter, arg, [given, taken]) in MISTYPED {
        let folder = taking("k.cl", parameter, arg);
        folder.refuses(
            "tune job.toml",
            &["cannot be called", "argument 1", given, taken],
        );
        assert_eq!(folder.read("job.trials.jsonl").lines().count(), 1);
    }
    let folder = taking("k.cl", "int a, int b", "{ type = 'i32', value = 1 }");
    folder.refuses(
        "tune job.toml",
        &["cannot be called", "takes 3 arguments, but 2"],
    );
}

fn opencl_takes_ordinary_types() {
    passes(&ordinary("k.cl", &[("float4", "f32"), ("half", "u16")]));
}

fn opencl_sees_through_a_typedef() {
    let source = "#include \"h.h\"\n__kernel void f(__global float *y, __global const idx *x) { y[get_global_id(0)] = 1; }";
    for (is_wide, fits) in [("0", false), ("1", true), ("v == 2", true)] {
        let folder = job(
            "k.cl",
            source,
            &format!("{ONE}, {{ type = 'i64', shape = [4] }}"),
            "",
        );
        let choice = "typedef long word;\n#else\ntypedef int word;\n#endif\ntypedef word idx;";
        folder.write("h.h", format!("#if {is_wide}\n{choice}\n"));
        match fits {
            true => passes(&folder),
            false => folder.refuses(
                "tune job.toml",
                &["argument 1 is an array of i64", "holds i32"],
            ),
        }
    }
}

fn a_macro_for_opencl_may_have_spaces() {
    let source = "__kernel void f(__global float *y) { y[get_global_id(0)] = (T)ADD(N, -2); }";
    let options = "'-DN=1 + 2 -cl-mad-enable -D ADD(a, b)=a+b', '-DT=unsigned int'";
    passes(&job("k.cl", source, ONE, &format!("options = [{options}]")));
}

fn local_memory_may_be_none() {
    let source = "__kernel void f(__global float *y, __local float *room) {
        int i = get_local_id(0);
        y[i] = v == 2 ? (room[i] = 1) : 1;
    }";
    passes(&job("k.cl", source, ONE, "shared_bytes = '(v - 1) * 16'"));
}

fn a_source_refuses_a_mistyped_array() {
    let device = Device::open("opencl").unwrap();
    let mut x = Array::<i64>::zeros(&device, 4).unwrap();
    let source = Source::opencl("__kernel void f(__global T *x) {}", "f");
    // SAFETY: the kernel does nothing.
    let mut launch = |source: Source| unsafe { source.bind(&mut x) }.launch(4);
    let error = launch(source.clone().param("T", ["int"]))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("argument 0 is an array of i64, and the kernel takes `int*`"),
        "{error}"
    );
    launch(source.param("T", ["int", "long"])).unwrap();
}

fn a_range_may_name_a_parameter() {
    let source = "__kernel void f(__global float *y) {
        if (get_global_id(0) + get_global_id(1) == 0)
            for (int i = 0; i < 4; i++) y[i] = get_num_groups(0) == X && get_num_groups(1) == Y;
    }";
    for (sizes, x, y) in [
        ("range = ['v']\nper_group = ['1']", "v", "1"),
        (
            "range = ['8 * v + 1']\ngroup_size = [2]\nper_item = [2]",
            "2*v+1",
            "1",
        ),
        ("range = [3, 'v * 4']\ngroup_size = [1, 2]", "2*v", "3"),
        ("range = ['v * 4096']", "v*4096/get_local_size(0)", "1"),
    ] {
        let folder = job(
            "k.cl",
            source,
            ONE,
            &format!("options = ['-DX={x}', '-DY={y}']"),
        );
        folder.edit("job.toml", "range = [4]\ngroup_size = [4]", sizes);
        passes(&folder);
        folder.refuses("tune job.toml --save w.json", &["range", "--header"]);
        folder.edit("job.toml", "v = [1, 2]", "w = [1, 2]");
        folder.refuses(
            "tune job.toml --count",
            &["job.toml:5", "unknown name \"v\""],
        );
    }
}

/// An output, its length, and a factor.
const SCALED: &str = "{ type = 'f32', shape = [4], fill = 2, answer = 5 }, \
                      { type = 'i32', value = 4 }, { type = 'f32', value = 2.5 }";

fn each_way_to_write_a_procedure_runs() {
    let body = "y(:n) = a * y(:n)";
    let fixed = format!(
        "C     subroutine f, in a comment\n      SUBROUTINE F(Y, N,\n     $  A)\n{:72}SEQ00040\n      \
         DO 10 I = 1, N\n   10 Y(I) = A * Y(I)\n      CALL G\n      END\n      SUBROUTINE G\n      END\n",
        "      REAL Y(N)"
    );
    for (file, source) in [
        ("k.f90", format!("subroutine f(y, n, a)\nreal y(n)\n{body}\nend")),
        ("k.F90", format!("subroutine f(y, n, a) bind(c)\nreal y(*)\nvalue n, a\n{body}\nend subroutine")),
        ("k.f03", format!("subroutine f(y, & ! end\n & n, a) bind(c, name='g')\nreal y(:)\nvalue a\n{body}\nend")),
        ("k.f90", format!("real(8) function f(y, n, a)\ninteger(8) n\nreal y(n)\nreal(8), value :: a\n{body}; f = 0\nend")),
        ("k.f90", "subroutine f(y, n, a)\ncomplex y(n / 2)\ny = a * y\nend".into()),
        ("k.f90", "subroutine f(y, n, a)\nreal y(2, n / 2)\ncall inner\ncontains\nsubroutine inner\ny = a * y\nend subroutine\nend".into()),
        ("k.f90", format!(
            "module m\ninterface\nsubroutine other()\nend subroutine\nend interface\ncontains\n\
             pure subroutine F(y, n, a)\nreal, intent(inout) :: y(:)\nintent(in) n\nvalue a\n{body}\nend subroutine\nend module"
        )),
        ("k.f90", format!("subroutine f(y, n, a)\nreal y(n)\n{body}\nend\nprogram p\nreal y(1)\ncall f(y, 1, 1.0)\nend")),
        ("k.f", fixed),
    ] {
        passes(&job(file, &source, SCALED, ""));
    }
    let sum = "subroutine f(s, x)\nreal x(4)\ns = sum(x)\nend";
    let args = "{ type = 'f32', shape = [1], answer = 8 }, { type = 'f32', shape = [4], fill = 2 }";
    passes(&job("k.txt", sum, args, "language = 'fortran'"));
    passes(&job(
        "k.f90",
        &sum.replace("real x(4)", "real x(4), s(:)"),
        args,
        "",
    ));
}

fn each_configuration_has_its_own_modules() {
    let source = "module sizes\ninteger, parameter :: tile = v\nend module
module work\nuse sizes\ncontains
function f(y) result(time)\nreal y(4)\ny = merge(1, 0, tile == v)\ntime = abs(tile - 5) + 1\nend function
end module";
    let folder = job("k.F90", source, ONE, "returns_time = true");
    folder.edit("job.toml", "[1, 2]", "'range(1, 9)'");
    // The user's own build left this one.
    make(&folder, "gfortran -c -Dv=99 k.F90");
    let result = folder.json("tune job.toml");
    assert_eq!(result["failures"], json!({}));
    assert_eq!(result["best"]["params"]["v"], 5);
    assert_eq!(result["best"]["seconds"], 0.001);
}

fn directives_are_switched_on() {
    for (name, directive) in [
        ("_OPENMP", "!$OMP parallel do num_threads(v)"),
        ("_OPENACC", "!$acc parallel loop"),
    ] {
        let source = format!(
            "#ifndef {name}\n#error off\n#endif\nsubroutine f(y)\nreal y(4)\n  {directive}\ndo i = 1, 4\ny(i) = 1\nend do\nend"
        );
        passes(&job("k.F90", &source, ONE, ""));
    }
}

fn includes_and_other_sources_are_followed() {
    let source = "subroutine f(y)\nuse helper\nINCLUDE 'right.inc'\nreal y(4)\ny = merge(one, 0, right == v)\nend";
    let folder = job(
        "src/k.f90",
        source,
        ONE,
        "options = ['-Imy inc', 'helper.f90']",
    );
    folder.write(
        "helper.f90",
        "module helper\ninteger :: one = 1\nend module",
    );
    for right in [1, 2] {
        folder.write(
            "my inc/right.inc",
            format!("integer, parameter :: right = {right}\n"),
        );
        assert_eq!(folder.json("tune job.toml")["best"]["params"]["v"], right);
    }
}

fn mistakes_are_one_error() {
    let with = |source: &str, more| job("k.f90", source, SCALED, more);
    for (source, words) in [
        (
            "subroutine f(y, n, a)\nreal y(n), a(n)\nend",
            ["`f` cannot be called", "Rank mismatch"],
        ),
        (
            "subroutine f(y, n, a)\nreal(8) y(n)\nend",
            ["argument 0 is an array of f32", "real(8)"],
        ),
        (
            "subroutine f(y, n, k)\nreal y(n)\nend",
            ["argument 2 is a scalar of type f32", "integer(4)"],
        ),
        (
            "subroutine f(y, n)\nreal y(n)\nend",
            ["`f` cannot be called", "More actual"],
        ),
        (
            "subroutine f(y, n, a)\nreal y(:, :)\nend",
            ["`f` cannot be called", "Rank mismatch"],
        ),
        ("subroutine g(y, n, a)\nend", ["no procedure `f`", "[g]"]),
    ] {
        refuses_at_once(&with(source, ""), &words);
    }
    let source = "! first\nsubroutine f(y, n, a)\nreal y(n)\nend";
    refuses_at_once(&with(source, "returns_time = true"), &["is a subroutine"]);
    with(&source.replace("y(n)", "y(n"), "").refuses("tune job.toml", &["k.f90:3:"]);
}

fn comments_delete_no_code() {
    let free = "subroutine f(y)\nreal y(4)\n! in C:\\\ny(1) = 1 ! a\\\ny(2) = 1\n! src/*.f90\ny(3) = 1\n\
                ! */ it's\n!$ y(4) = len('!/*') - 2\n!$omp barrier\nend";
    passes(&job("k.f90", free, ONE, ""));
    let fixed = "      SUBROUTINE F(Y)\n      REAL Y(4)\nC     IN C:\\\n      Y(1:2) = 1\n* /*\n      \
                 Y(3:4) =\n     !  1 ! */\n      END";
    passes(&job("k.fpp", fixed, ONE, ""));
    let with_directives = "#if !defined(A) \\\n && !defined(B)\n#define ALL 1\n#endif\n/* C's own! */\n\
                           subroutine f(y)\nreal y(4)\ny = ALL\nend";
    passes(&job("k.F90", with_directives, ONE, ""));
}

fn a_value_may_pass_the_last_column() {
    // The value pushes the `- 1` out. Line numbers are still no code, here or in an included file.
    let source = format!(
        "      SUBROUTINE F(Y)\n      REAL Y(4)\n      INCLUDE 'k.inc'\n{:72}00000040\n      Y(1:3) = {:>56}\n\
         C$    Y(4) = {:>59}\nC$OMP BARRIER\n      END\n",
        "      L = v * 0 + K", "v / v + L - 1", "v / v + L - 1"
    );
    let folder = job("k.f", &source, ONE, "");
    folder.write("k.inc", format!("{:72}00000010\n", "      K = 1"));
    folder.edit("job.toml", "[1, 2]", "[1, 100000]");
    passes(&folder);
    folder.edit("k.f", "      END", "      Y = (\n      END");
    folder.refuses("tune job.toml", &["k.f:8:"]);
    folder.edit("k.f", "Y(1:3) =", "Y(1:3) =   ");
    folder.refuses("tune job.toml", &["k.f:5:", "past column 72"]);
}

fn a_parameter_in_another_case_is_refused() {
    let with = |body| {
        job(
            "k.f90",
            &format!("subroutine f(y)\nreal y(4)\n{body}\nend"),
            ONE,
            "",
        )
    };
    refuses_at_once(&with("y = v\ny = V"), &["k.f90:4:", "`V`", "parameter `v`"]);
    for body in ["integer, parameter :: V = 1\ny = V", "y = len('V') ! V"] {
        let folder = with(body);
        passes(&folder);
    }
}

fn options_do_not_break_the_call() {
    let source = "subroutine f(y, n, a)\ninteger(8) n\nreal y(n)\ny = a * y\nend ! of f";
    for option in ["-fdiagnostics-color=always", "-std=f2003", "-fmax-errors=1"] {
        passes(&job(
            "k.f90",
            source,
            SCALED,
            &format!("options = ['{option}']"),
        ));
    }
}

fn each_module_on_a_line_is_followed() {
    let source = "subroutine f(y)\nuse iso_c_binding; use &\n  & sizes\nreal y(4)\ny = merge(1, 0, right == v)\nend";
    let folder = job("k.f90", source, ONE, "");
    for right in [1, 2] {
        let module = format!("module sizes\ninteger, parameter :: right = {right}\nend module");
        folder.write("sizes.f90", module);
        make(&folder, "gfortran -c sizes.f90");
        assert_eq!(folder.json("tune job.toml")["best"]["params"]["v"], right);
    }
}
