//! A compiler's options, and the headers and libraries that it finds.

use std::process::Command;

use serde_json::Value;

use super::{FILL, ONE, job, make, passes};
use crate::folder::Folder;

crate::cases!(
    a_header_counts_however_it_is_found,
    a_directive_counts_however_it_is_written,
    a_library_counts_however_it_is_named,
    an_option_that_is_whole_stays_whole,
    options_may_have_spaces,
);

crate::cases!(ON_OPENCL:
    opencl_finds_and_follows_headers,
    a_macro_for_opencl_may_have_spaces,
);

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

/// Checks that the winner follows a header that makes one value of `v` the right one.
#[track_caller]
fn follows(folder: &Folder, header: &str, variable: Option<(&str, &str)>) {
    for right in [1, 2] {
        folder.write(header, format!("#define VALUE (v == {right})\n"));
        let result = result(folder.command("tune job.toml --json").envs(variable));
        assert_eq!(result["best"]["params"]["v"], right, "{variable:?}");
    }
}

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

fn a_macro_for_opencl_may_have_spaces() {
    let source = "__kernel void f(__global float *y) { y[get_global_id(0)] = (T)ADD(N, -2); }";
    let options = "'-DN=1 + 2 -cl-mad-enable -D ADD(a, b)=a+b', '-DT=unsigned int'";
    passes(&job("k.cl", source, ONE, &format!("options = [{options}]")));
}
