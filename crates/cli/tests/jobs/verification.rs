//! Jobs on which a wrong configuration could win. In each, the wrong one is also the faster.

use serde_json::{Value, json};

use crate::folder::Folder;

crate::cases!(
    an_outvoted_default_gives_no_winner,
    an_output_with_no_answer_is_held_to_the_default,
    a_default_that_writes_too_much_is_outvoted,
    sums_in_any_order_outvote_a_default,
    a_default_that_crashes_is_a_trial_beside_an_answer,
    blank_data_give_no_winner,
    a_result_that_is_right_only_at_first,
    a_result_that_is_sometimes_wrong,
    a_resumed_winner_with_no_record_is_verified,
    the_first_to_pass_may_skip_elements,
    what_one_run_or_shard_saw_written_holds_for_all,
    an_overrun_that_changes_little_shows,
    an_array_may_be_cleared_beside_a_real_result,
    one_tolerance_leaves_the_other_as_it_was,
    a_job_of_version_1_keeps_its_meaning,
    verification_is_off_only_when_that_is_said,
    partial_sums_are_verified_by_their_sum,
    every_output_says_what_was_verified,
    an_unfinished_search_says_so,
    a_warm_start_goes_by_the_parameters_that_both_have,
);

crate::cases!(ON_OPENCL:
    a_write_past_the_end_does_not_win,
    a_nan_reference_gives_no_winner,
);

const OUT: &str = "{ type = 'f32', shape = 1005 }";
const RANDOM: &str = "{ type = 'f32', shape = 1005, fill = 'random' }";

/// A C function of these arguments, whose parameter `a` seeks its greatest value.
fn job(signature: &str, body: &str, args: &[&str], values: &str) -> Folder {
    let folder = Folder::new();
    let top = "#include <math.h>\n#include <stdlib.h>\nenum { n = 1005 };";
    folder.write("k.c", format!("{top}\nvoid k({signature}) {{\n{body}\n}}"));
    let kernel = format!(
        "[kernel]\nfile = 'k.c'\nname = 'k'\nargs = [{}]",
        args.join(", ")
    );
    let tuner = "[tuner]\nmetrics = { score = 'a' }\nmaximize = 'score'";
    folder.write(
        "job.toml",
        format!("{kernel}\n[params]\na = {values}\n{tuner}\n"),
    );
    folder
}

/// The winner's `a`, and the number of wrong results.
fn outcome(result: &Value) -> (i64, u64) {
    let wrong = result["failures"]["wrong_result"].as_u64().unwrap_or(0);
    (result["best"]["params"]["a"].as_i64().unwrap(), wrong)
}

#[track_caller]
fn has_no_winner(folder: &Folder, words: &[&str]) {
    // The second run resumes.
    for _ in 0..2 {
        folder.refuses("tune job.toml --header w.h --cache c.json", words);
    }
    folder.refuses("report job.trials.jsonl --header w.h", &["no winner"]);
    assert!(!folder.path("w.h").exists() && !folder.path("c.json").exists());
}

fn an_outvoted_default_gives_no_winner() {
    let body = "for (int i = 0; i < (a == 8 ? n / 8 * 8 : n); i++) y[i] = 2 * x[i];";
    let folder = job(
        "float *y, float *x",
        body,
        &[OUT, RANDOM],
        "[8, 4, 3, 2, 1]",
    );
    let words = [
        "4 configurations, such as [a=4], agree",
        "[a=8]",
        "`answer`",
    ];
    has_no_winner(&folder, &words);

    // Neither shard has enough trials to tell.
    folder.edit("job.toml", "[8, 4, 3, 2, 1]", "[8, 4, 3]");
    for shard in 0..2 {
        let arguments = format!("tune job.toml --shard {shard}/2");
        folder.command(&arguments).output().unwrap();
    }
    let merge = "merge job.trials.0-of-2.jsonl job.trials.1-of-2.jsonl --header w.h";
    folder.refuses(merge, &["no winner"]);

    folder.edit("job.toml", "[tuner]", "[tuner]\ndefault = { a = 3 }");
    assert_eq!(outcome(&folder.json("tune job.toml")), (4, 1));
}

fn an_output_with_no_answer_is_held_to_the_default() {
    let body = "for (int i = 0; i < n; i++) { y[i] = 3; if (!a) z[i] = sinf(x[i]); }";
    let args = ["{ type = 'f32', shape = 1005, answer = 3 }", OUT, RANDOM];
    let folder = job("float *y, float *z, float *x", body, &args, "[0, 1]");
    let result = folder.json("tune job.toml --strategy random --seed 1");
    assert_eq!(outcome(&result), (0, 1));
}

fn a_default_that_writes_too_much_is_outvoted() {
    let body = "for (int i = 0; i < n; i++) y[i] = 2 * x[i]; if (a == 9) x[3] = 7;";
    let folder = job("float *y, float *x", body, &[OUT, RANDOM], "[9, 1, 2]");
    has_no_winner(&folder, &["2 configurations"]);
}

/// The default's error is not much more than their rounding.
fn sums_in_any_order_outvote_a_default() {
    let body = "for (int lane = 0; lane < a; lane++) {
        float sum = 0;
        for (int i = lane; i < (a == 9 ? n - 1 : n); i += a) sum += x[i] + 1;
        y[0] += sum;
    }";
    for seed in 0..6 {
        let x = RANDOM.replace('}', &format!(", seed = {seed} }}"));
        let folder = job("float *y, float *x", body, &[OUT, &x], "[9, 1, 2, 3, 4]");
        folder.refuses("tune job.toml", &["no winner", "4 configurations"]);
    }
}

fn a_default_that_crashes_is_a_trial_beside_an_answer() {
    let body = "if (a == 9) abort(); for (int i = 0; i < n; i++) y[i] = 3; if (a == 2) x[0] = 0;";
    let args = ["{ type = 'f32', shape = 1005, answer = 3 }", RANDOM];
    let folder = job("float *y, float *x", body, &args, "[9, 1, 2]");
    assert_eq!(outcome(&folder.json("tune job.toml")), (1, 1));
}

fn blank_data_give_no_winner() {
    let body = "for (int i = 0; i < n / a; i++) y[i] = u[i] * v[i];";
    for (args, words) in [
        (
            [OUT, RANDOM, OUT],
            "argument 0 comes out as nothing but zeros",
        ),
        ([OUT, OUT, OUT], "argument 0 comes out as nothing but zeros"),
        (
            [RANDOM, RANDOM, OUT],
            "argument 0 comes out as nothing but zeros",
        ),
    ] {
        let folder = job("float *y, float *u, float *v", body, &args, "[1, 16]");
        has_no_winner(&folder, &["nothing can be verified", words, "fill"]);
    }
    let integers = ["{ type = 'i32', shape = 1005 }"; 3];
    let folder = job("int *y, int *u, int *v", body, &integers, "[1, 16]");
    has_no_winner(&folder, &["argument 0 comes out as nothing but zeros"]);
    folder.edit("k.c", "] = u", "] += u");
    has_no_winner(&folder, &["leaves every array as it was"]);

    // An answer of zeros is the user's word, and a missing write still shows.
    for (ty, c_type) in [("f32", "float"), ("i32", "int")] {
        let output = format!("{{ type = '{ty}', shape = 1005, answer = 0 }}");
        let signature = format!("{c_type} *y, float *u, float *v");
        let folder = job(&signature, body, &[&output, RANDOM, OUT], "[1, 16]");
        assert_eq!(outcome(&folder.json("tune job.toml")), (1, 1));
    }
}

const STATEFUL: &str =
    "static int next; if (!a) next = 0; for (; next < n; next++) y[next] = 2 * x[next];";

fn a_result_that_is_right_only_at_first() {
    for values in ["[0, 1]", "[1, 0]"] {
        let folder = job("float *y, float *x", STATEFUL, &[OUT, RANDOM], values);
        assert_eq!(outcome(&folder.json("tune job.toml --csv out.csv")), (0, 1));
        assert!(folder.read("out.csv").contains("when it is run again"));
    }
}

/// As a race is. The calls just before and after its timing are right.
fn a_result_that_is_sometimes_wrong() {
    let body = "static int calls; y[0] = a && ++calls % 7 == 0 ? 2 : 1;";
    let folder = job("float *y", body, &[OUT], "[0, 1]");
    assert_eq!(outcome(&folder.json("tune job.toml")), (0, 1));
}

/// Release 0.1 verified a configuration once, and kept no record of it.
fn a_resumed_winner_with_no_record_is_verified() {
    let folder = job("float *y, float *x", STATEFUL, &[OUT, RANDOM], "[0, 1]");
    folder.run("tune job.toml");
    let kept = folder.read("job.trials.jsonl");
    let trial = |a| {
        format!(
            "{}\n",
            json!({"params": {"a": a}, "seconds": 0.5, "metrics": {"score": a}, "retimed": true})
        )
    };
    let first = kept.split_inclusive('\n').next().unwrap();
    folder.write("job.trials.jsonl", [first, &trial(0), &trial(1)].concat());
    assert!(folder.run("merge job.trials.jsonl").0.contains("no record"));
    let result = folder.json("tune job.toml");
    assert_eq!(
        (outcome(&result), &result["verified"]),
        ((0, 1), &json!(true))
    );
}

fn the_first_to_pass_may_skip_elements() {
    let body = "if (a == 7) abort(); for (int i = 0; i < n / a; i++) y[i] = 1;";
    let args = ["{ type = 'f32', shape = 1005, fill = 1, answer = 1 }"];
    // A new worker must be as strict as the one that it replaces.
    let folder = job("float *y", body, &args, "[16, 1, 7, 2]");
    assert_eq!(outcome(&folder.json("tune job.toml")), (1, 2));
}

fn what_one_run_or_shard_saw_written_holds_for_all() {
    let body = "for (int i = 0; i < n / a; i++) y[i] = x[i];";
    let ones = "{ type = 'f32', shape = 1005, fill = 1 }";
    let args = [&*ones.replace('}', ", answer = 1 }"), ones];
    let folder = job("float *y, float *x", body, &args, "[16, 1, 8]");
    folder.run("tune job.toml --strategy brute_force --max-trials 2");
    assert_eq!(outcome(&folder.json("tune job.toml")), (1, 2));

    let folder = job("float *y, float *x", body, &args, "[16, 1]");
    for shard in 0..2 {
        folder.run(&format!("tune job.toml --shard {shard}/2"));
    }
    let merged =
        folder.json("merge job.trials.0-of-2.jsonl job.trials.1-of-2.jsonl -o job.trials.jsonl");
    assert_eq!(
        (outcome(&merged).0, outcome(&folder.json("tune job.toml")).0),
        (1, 1)
    );
}

fn an_overrun_that_changes_little_shows() {
    let signed = RANDOM.replace("random", "normal");
    let body = "for (int i = 0; i < n + 19 * a; i++) x[i] = fmaxf(x[i], 0);";
    let folder = job("float *x", body, &[&signed], "[0, 1]");
    assert_eq!(outcome(&folder.json("tune job.toml")), (0, 1));

    // A workspace's contents do not matter, but its bounds do.
    let workspace = OUT.replace('}', ", verify = false }");
    let folder = job(
        "float *y, float *w",
        "y[0] = w[n - 1 + a] = 1;",
        &[OUT, &workspace],
        "[0, 1]",
    );
    assert_eq!(outcome(&folder.json("tune job.toml")), (0, 1));
}

fn an_array_may_be_cleared_beside_a_real_result() {
    let body = "for (int i = 0; i < n; i++) { w[i] -= g[i]; if (a < 2) g[i] = 0; }";
    let folder = job("float *w, float *g", body, &[RANDOM, RANDOM], "[0, 1, 2]");
    assert_eq!(outcome(&folder.json("tune job.toml")), (1, 1));
}

fn one_tolerance_leaves_the_other_as_it_was() {
    let body = "y[0] = 1000 + 0.0625 * a; y[1] = 2000; y[2] = 3000;";
    let folder = job(
        "float *y",
        body,
        &["{ type = 'f32', shape = 3 }"],
        "[0, 1, 100]",
    );
    for key in ["atol = 1e-6", "rtol = 0"] {
        folder.write("one.toml", folder.read("job.toml") + key);
        let result = folder.json("tune one.toml");
        assert_eq!(
            (outcome(&result), &result["largest_difference"]),
            ((1, 1), &json!(0.0625))
        );
    }
}

/// Host code cannot set a GPU's clocks unless it names the GPU, so a later version would be refused.
fn a_job_of_version_1_keeps_its_meaning() {
    let body = "y[0] = 1000 + 0.0625 * a; y[1] = 2000; y[2] = 3000;";
    let params = "[0, 1, 100]\nnvml_gr_clock = [1200]";
    let folder = job("float *y", body, &["{ type = 'f32', shape = 3 }"], params);
    let text = folder.read("job.toml");
    folder.write("job.toml", format!("version = 1\n{text}atol = 1e-6"));
    assert_eq!(outcome(&folder.json("tune job.toml")), (0, 2));
}

fn verification_is_off_only_when_that_is_said() {
    let body = "for (int i = 0; i < n; i++) { y[i] = x[i] + a; z[i] = x[i]; }";
    let folder = job(
        "float *y, float *z, float *x",
        body,
        &[OUT, OUT, RANDOM],
        "[1, 2, 3]",
    );
    assert_eq!(outcome(&folder.json("tune job.toml")), (1, 2));
    let (table, _) = folder.run("tune job.toml --no-verify --header w.h");
    assert!(table.contains("Nothing was verified.") && folder.read("w.h").contains("Nothing was"));
    let result = folder.json("tune job.toml --no-verify");
    assert_eq!(
        (outcome(&result), &result["verified"]),
        ((3, 0), &json!(false))
    );
    // The trials that were not verified do not count for a search that verifies.
    assert_eq!(outcome(&folder.json("tune job.toml")), (1, 2));

    folder.write("all.toml", folder.read("job.toml") + "verify = false");
    assert_eq!(outcome(&folder.json("tune all.toml")), (3, 0));
    folder.edit("job.toml", "1005 }", "1005, verify = false }");
    let (table, _) = folder.run("tune job.toml");
    assert!(
        table.contains("Not verified: argument 0.") && !table.contains("wrong"),
        "{table}"
    );
    folder.edit("job.toml", "verify = false", "verify = false, answer = 1");
    folder.refuses("tune job.toml", &["argument 0", "contradicts"]);
}

fn partial_sums_are_verified_by_their_sum() {
    let body = "for (int g = 0; g < a; g++) {
        part[g] = 0;
        for (int i = g; i < (a == 8 ? n - 1 : n); i += a) part[g] += x[i];
    }";
    let ones = "{ type = 'f32', shape = 1005, fill = 1 }";
    for (answer, x) in [("", RANDOM), (", answer = 1005", ones)] {
        let part = format!("{{ type = 'f32', shape = 'max(a)', verify = 'sum'{answer} }}");
        let folder = job("float *part, float *x", body, &[&part, x], "[1, 2, 4, 8]");
        assert_eq!(outcome(&folder.json("tune job.toml")), (4, 1));
        assert!(
            folder
                .run("tune job.toml")
                .0
                .contains("the sum of argument 0 against")
        );
    }
}

fn every_output_says_what_was_verified() {
    let body = "for (int i = 0; i < n; i++) { y[i] = 3 + a / 8192.0; z[i] = u[i] + v[i]; }";
    let input = "{ type = 'f32', shape = 1005, fill = 2, read_only = true }";
    let args = [
        "{ type = 'f32', shape = 1005, answer = 3 }",
        OUT,
        RANDOM,
        input,
    ];
    let folder = job(
        "float *y, float *z, float *u, float *v",
        body,
        &args,
        "[0, 1]",
    );
    let (table, _) = folder.run("tune job.toml --header w.h");
    folder.run("report job.trials.jsonl --html page.html");
    let sentence = "Verified: argument 0 against the answer; argument 1 against the default \
                    configuration; arguments 2, 3 unchanged. The largest difference is 1.22e-4.";
    for text in [table, folder.read("w.h"), folder.read("page.html")] {
        assert!(
            text.contains(sentence) && !text.contains("unfinished"),
            "{text}"
        );
    }
    let result = folder.json("tune job.toml");
    let first = json!({"argument": 0, "against": "answer", "difference": 1.0 / 8192.0});
    assert_eq!(
        (&result["best"]["verified"][0], &result["finished"]),
        (&first, &json!(true))
    );
}

fn an_unfinished_search_says_so() {
    let folder = job("float *y", "y[0] = 1;", &[OUT], "'range(20)'");
    let (table, _) = folder.run("tune job.toml --max-seconds 0.001 --header w.h");
    let (_, notes) = folder.run("report job.trials.jsonl --html page.html");
    for text in [table, notes, folder.read("w.h"), folder.read("page.html")] {
        assert!(
            text.contains("unfinished: this is only the best of 1 of its 20"),
            "{text}"
        );
    }
    for arguments in ["merge job.trials.jsonl", "tune --replay job.trials.jsonl"] {
        assert_eq!(folder.json(arguments)["finished"], false);
    }
    assert_eq!(
        folder.json("tune job.toml --max-trials 3")["finished"],
        true
    );

    let open = r#"{"tune_params_keys": ["a"], "tune_params": {"a": [1, 2]}, "cache": {"1": {"a": 1, "time": 1},"#;
    folder.write("open.json", open);
    assert_eq!(folder.json("tune --replay open.json")["finished"], false);
}

fn a_warm_start_goes_by_the_parameters_that_both_have() {
    let folder = Folder::new();
    let cache = |name: &str, other: &str, values: &[i64]| {
        let entry = |(p, q): (i64, i64)| {
            let time = 1 + (p * 37 % 101 - 50).abs() + q;
            (format!("{p},{q}"), json!({"p": p, other: q, "time": time}))
        };
        let all = (0..100).flat_map(|p| values.iter().map(move |&q| (p, q)));
        let entries: serde_json::Map<_, _> = all.map(entry).collect();
        folder.write(
            name,
            json!({"tune_params_keys": ["p", other], "tune_params": {}, "cache": entries})
                .to_string(),
        );
    };
    cache("old.json", "gone", &[1, 2]);
    for values in [&[32][..], &[32, 64]] {
        cache("new.json", "PRECISION", values);
        let result = folder.json("tune --replay new.json --warm-start old.json --max-trials 1");
        assert_eq!(
            result["best"]["params"]["p"].as_i64().unwrap() * 37 % 101,
            50
        );
    }
    folder.write(
        "old.json",
        folder.read("old.json").replace("\"p\"", "\"r\""),
    );
    folder.refuses(
        "tune --replay new.json --warm-start old.json",
        &["old.json", "share"],
    );
}

fn opencl_job(body: &str, values: &str) -> Folder {
    let folder = job("", "", &[OUT, RANDOM], values);
    let top =
        "__kernel void k(__global float *y, __global const float *x) { int i = get_global_id(0);";
    folder.write("k.cl", format!("{top}\n{body}\n}}"));
    folder.edit("job.toml", "'k.c'", "'k.cl'\nrange = 1005\ngroup_size = 64");
    folder
}

fn a_write_past_the_end_does_not_win() {
    for values in ["[0, 1]", "[1, 0]"] {
        let folder = opencl_job("if (a || i < 1005) y[i] = 2 * x[i % 1005];", values);
        assert_eq!(outcome(&folder.json("tune job.toml --csv out.csv")), (0, 1));
        assert!(
            folder
                .read("out.csv")
                .contains("up to 19 elements past its end")
        );
    }
}

fn a_nan_reference_gives_no_winner() {
    let folder = opencl_job("if (i < 1005) y[i] = a * log(x[i] - 2.0f);", "[1, 2]");
    has_no_winner(&folder, &["argument 0 comes out as nothing but NaN"]);
}
