//! Jobs in Fortran.

use std::process::Command;

use serde_json::json;
use wavelaunch_tests_harness::is_required;

use super::{ONE, job, make, passes, refuses_at_once};

crate::cases!(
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
);

pub fn has_fortran() -> bool {
    is_required("gfortran") || Command::new("gfortran").arg("--version").output().is_ok()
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
