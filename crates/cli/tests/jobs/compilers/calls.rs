//! Whether a kernel can be called as its job says: its name, its arguments' types and its range.

use serde_json::json;
use wavelaunch::{Array, Device, Source};

use super::{FILL, ONE, job, passes, refuses_at_once};
use crate::folder::Folder;

crate::cases!(
    no_way_to_declare_hides_a_type,
    a_zero_is_a_null_pointer,
    a_mistyped_argument_is_one_error,
    ordinary_types_are_taken,
    a_misspelt_function_is_one_error,
    a_fault_of_some_configurations_costs_only_those,
);

crate::cases!(ON_OPENCL:
    opencl_refuses_a_mistyped_argument,
    opencl_takes_ordinary_types,
    opencl_sees_through_a_typedef,
    local_memory_may_be_none,
    a_source_refuses_a_mistyped_array,
    a_range_may_name_a_parameter,
);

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
