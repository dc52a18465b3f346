//! Arguments whose precision is a parameter, and the error as a metric.

use serde_json::Value;

use crate::folder::Folder;

crate::cases!(
    each_precision_gets_its_data_and_its_error,
    a_wrong_result_still_fails_unless_verification_is_off,
    an_answer_that_a_precision_cannot_hold_fails_it,
    a_loose_tolerance_keeps_no_other_precision_from_winning,
    mistakes_are_named,
);

/// It takes a millisecond for each byte of an element.
const SOURCE: &str = "#include <string.h>
struct bfloat16 {
    unsigned short bits;
    operator float() const { unsigned u = bits << 16; float f; memcpy(&f, &u, 4); return f; }
};
typedef _Float16 half;
float run(double *y, const real *x) {
    for (int i = 0; i < 2; i++) y[i] = (double)x[i] + wrong;
    return sizeof(real);
}";

/// Each of the lesser precisions loses one more of its bits.
const X: f64 = 1.0 + 1.0 / (1 << 9) as f64 + 1.0 / (1 << 20) as f64 + 1.0 / (1 << 30) as f64;

fn job() -> Folder {
    let folder = Folder::new();
    folder.write("k.cpp", SOURCE);
    let bytes = [2.0, X].into_iter().flat_map(f64::to_le_bytes);
    folder.npy("x.npy", ["<f8", "False", "(2,)"], bytes);
    folder.write(
        "job.toml",
        "[kernel]\nfile = 'k.cpp'\nname = 'run'\nreturns_time = true
args = [{ answer = 'x.npy' }, { file = 'x.npy', precision = 'real' }]
[params]\nwrong = [0]\nreal = ['double', 'float', 'half', 'bfloat16']
[tuner]\nobserve = ['max_error', 'rmse', 'relative_error']\nminimize = ['seconds', 'rmse']",
    );
    folder
}

fn column(folder: &Folder, name: &str) -> Vec<Option<f64>> {
    let cache: Value = serde_json::from_str(&folder.read("c.json")).unwrap();
    let each = ["double", "float", "half", "bfloat16"].into_iter();
    let wrong = &cache["tune_params"]["wrong"][0];
    let value = |real| cache["cache"][format!("{wrong},{real}")][name].as_f64();
    each.map(value).collect()
}

fn each_precision_gets_its_data_and_its_error() {
    let folder = job();
    let result = folder.json("tune job.toml --cache c.json");
    assert_eq!(result["pareto_front"].as_array().unwrap().len(), 3);
    let kept = [X, X as f32 as f64, 1.0 + 1.0 / 512.0, 1.0];
    let errors = kept.map(|kept| X - kept);
    assert_eq!(column(&folder, "max_error"), errors.map(Some));
    assert_eq!(
        column(&folder, "relative_error"),
        errors.map(|it| Some(it / X / 2.0))
    );
    assert_eq!(
        column(&folder, "rmse"),
        errors.map(|it| Some((it * it / 2.0).sqrt()))
    );
}

fn a_wrong_result_still_fails_unless_verification_is_off() {
    let folder = job();
    folder.edit("job.toml", "wrong = [0]", "wrong = [0.005]");
    folder.run("tune job.toml --cache c.json");
    let passed = |folder| Vec::from_iter(column(folder, "rmse").iter().map(Option::is_some));
    assert_eq!(passed(&folder), [false, false, true, true]);
    folder.run("tune job.toml --cache c.json --no-verify");
    assert_eq!(passed(&folder), [true; 4]);
}

fn small_job(body: &str, args: &str) -> Folder {
    let folder = Folder::new();
    folder.write("k.c", format!("float run(real *y) {{ for (int i = 0; i < 999; i++) {body}; return 5 - sizeof(real); }}"));
    let kernel = format!(
        "file = 'k.c'\nname = 'run'\nreturns_time = true\nargs = [{{ shape = 999, precision = 'real', {args} }}]"
    );
    folder.write(
        "job.toml",
        format!("[kernel]\n{kernel}\n[params]\nreal = ['_Float16', 'float']"),
    );
    folder
}

fn an_answer_that_a_precision_cannot_hold_fails_it() {
    let folder = small_job("y[i] = 9e4", "answer = 9e4");
    assert!(
        folder
            .run("tune job.toml")
            .0
            .contains("has 90000, which f16 cannot hold")
    );
}

fn a_loose_tolerance_keeps_no_other_precision_from_winning() {
    let folder = small_job("y[i] = 0.5", "answer = 0.5, fill = 'random'");
    assert_eq!(
        folder.json("tune job.toml")["best"]["params"]["real"],
        "float"
    );
}

fn mistakes_are_named() {
    for (from, to, words) in [
        ("'half'", "'quarter'", "quarter is not a precision"),
        (
            "precision = 'real'",
            "precision = 'unreal'",
            "`unreal`, is not a parameter",
        ),
        ("file = 'x.npy'", "type = 'i32', shape = 2", "only floats"),
        (
            "answer = 'x.npy'",
            "file = 'x.npy', output = true",
            "needs an `answer`",
        ),
        (
            "answer = 'x.npy'",
            "file = 'x.npy'",
            "measured against an `answer`",
        ),
        ("'rmse', 'rel", "'rms', 'rel", "expected one of `registers`"),
        (
            "wrong = [0]",
            "rmse = [0]",
            "a parameter is named `rmse` too",
        ),
        ("'relative_error'", "'temperature'", "`nvml_device`"),
    ] {
        let folder = job();
        folder.edit("job.toml", from, to);
        folder.refuses("tune job.toml", &[words]);
    }
}
