//! Files are read as the tools that wrote them read them.

use serde_json::{Value, json};

use crate::folder::Folder;

crate::cases!(
    a_cache_is_ranked_by_its_objective,
    more_of_a_rate_is_better,
    a_report_can_be_told_what_is_better,
    a_cache_needs_no_time,
    a_time_in_quotes_is_no_failure,
    t4_is_ranked_by_its_objective,
    t4_keeps_its_units,
    t4_failures_never_win,
    ktts_t4_values_are_numbers,
    ktts_own_results_open,
    other_tools_strategies_load,
    t1_may_have_other_keys,
    a_job_that_cannot_run_can_be_counted,
    fortran_order_needs_a_key,
    only_comments_may_be_latin_1,
);

crate::cases!(ON_THE_HOST:
    t1_is_random_as_its_tool_is,
    fills_have_their_ranges,
    t1_generates_data,
    the_kernel_gets_its_order,
    no_axes_make_a_scalar,
    a_latin_1_comment_runs,
);

/// The winner's `p` in some results, on which `report` and a replay must agree, and the warnings.
#[track_caller]
fn winner(results: &Value) -> (Value, String) {
    let folder = Folder::new();
    folder.write("in.json", results.to_string());
    let outputs = "--header w.h --html w.html --csv w.csv --cache cache.json --t4 t4.json";
    let (_, warnings) = folder.run(&format!("report in.json {outputs}"));
    let best = |name| folder.json(&format!("tune --replay {name}"))["best"]["params"]["p"].take();
    let p = best("in.json");
    assert!(folder.read("w.h").contains(&format!("#define p {p}\n")));
    assert_eq!([&best("cache.json"), &best("t4.json")], [&p, &p]);
    (p, warnings)
}

/// A cache whose entries have `p` from 1 up.
fn cache(objective: Value, entries: &[Value]) -> Value {
    let entry = |(p, entry): (u32, &Value)| {
        let mut entry = entry.clone();
        entry["p"] = json!(p);
        (p.to_string(), entry)
    };
    let entries: serde_json::Map<_, _> = (1..).zip(entries).map(entry).collect();
    json!({"tune_params_keys": ["p"], "tune_params": {}, "objective": objective, "cache": entries})
}

fn a_cache_is_ranked_by_its_objective() {
    let entries = [
        json!({"time": 1.0, "energy": 9.0, "GB/s": 2.0, "error": 5.0, "nvml_energy": 2.0}),
        json!({"time": 2.0, "energy": 3.0, "GB/s": 1.0, "error": 6.0, "nvml_energy": 3.0}),
        json!({"time": 3.0, "energy": 4.0, "GB/s": 7.0, "error": 4.0, "nvml_energy": 1.0}),
    ];
    for (objective, p, warning) in [
        (json!(null), 1, ""),
        (json!(["time"]), 1, ""),
        (json!("energy"), 2, ""),
        (json!(["energy", "time"]), 2, ""),
        (json!("GB/s"), 3, ""),
        (json!("nvml_energy"), 3, ""),
        (json!("error"), 3, "less is assumed"),
        (json!("GFLOP/s"), 1, "no trial has a value"),
    ] {
        let (best, said) = winner(&cache(objective.clone(), &entries));
        assert_eq!(best, p, "{objective}");
        assert!(said.contains(warning) && said.is_empty() == warning.is_empty());
    }
}

fn more_of_a_rate_is_better() {
    let rates = "GFLOPS|gflops|TFlop/s|GiB/s|Bandwidth (GB/s)|mem_throughput|Speedup|GFLOPS/W|items_per_second";
    let others = "J/GFLOP|J/s|seconds_per_flops|1/throughput|bandwidth_error|flips";
    for (names, p) in [(rates, 2), (others, 1)] {
        for name in names.split('|') {
            let entries = [1.0, 9.0].map(|value| json!({"time": 1.0, name: value}));
            let (best, said) = winner(&cache(json!(name), &entries));
            assert_eq!((best, said.is_empty()), (json!(p), p == 2), "{name}");
        }
    }
}

fn a_report_can_be_told_what_is_better() {
    let entries = [(2, 1), (3, 9), (1, 5)].map(|(time, hits)| json!({"time": time, "hits": hits}));
    let folder = Folder::new();
    folder.write("in.json", cache(json!("hits"), &entries).to_string());
    for (flag, p) in [
        ("--minimize hits", 1),
        ("--maximize hits", 2),
        ("--minimize time", 3),
    ] {
        folder.run(&format!("report in.json --header w.h {flag}"));
        assert!(
            folder.read("w.h").contains(&format!("#define p {p}\n")),
            "{flag}"
        );
    }
    folder.refuses(
        "report in.json --maximize hit",
        &["no \"hit\"", "seconds, hits"],
    );
}

fn a_cache_needs_no_time() {
    let failure = json!({"score": "RuntimeFailedConfig"});
    let entries = [json!({"score": 9.0}), json!({"score": 3.0}), failure];
    assert_eq!(winner(&cache(json!("score"), &entries)).0, 2);
    // Kernel Tuner writes these when it tunes a strategy, and then more is better.
    let entries = [9.0, 3.0].map(|score| json!({"score": score, "scores": [score]}));
    let (best, said) = winner(&cache(json!("score"), &entries));
    assert_eq!((best, said.as_str()), (json!(1), ""));
}

fn a_time_in_quotes_is_no_failure() {
    let (folder, entries) = (Folder::new(), [json!({"time": "1.5"}), json!({"time": 2})]);
    folder.write("in.json", cache(json!("time"), &entries).to_string());
    folder.refuses("report in.json", &["\"1.5\" as text"]);
}

/// T4 results whose entries have `p` from 1 up, a time in `runtimes`, and their objective's value.
fn t4(objective: &str, unit: &str, entries: &[(f64, Value)]) -> Value {
    let entry = |(p, (time, value)): (u32, &(f64, Value))| {
        json!({
            "configuration": {"p": p}, "objectives": [objective],
            "times": {"runtimes": [time], "compilation_time": 4000},
            "invalidity": "correct", "correctness": 1,
            "measurements": [{"name": objective, "value": value, "unit": unit}],
        })
    };
    json!({"results": Vec::from_iter((1..).zip(entries).map(entry))})
}

fn t4_is_ranked_by_its_objective() {
    let entries = [(1.0, json!(5)), (2.0, json!(3)), (3.0, json!(9))];
    assert_eq!(winner(&t4("error", "", &entries)).0, 2);
    assert_eq!(winner(&t4("GFLOP/s", "", &entries)).0, 3);
    let mut of_strategies = t4("score", "", &entries);
    of_strategies["metadata"] = json!({"timeunit": "miliseconds", "device": {"id": 0}});
    assert_eq!(winner(&of_strategies).0, 3);
}

fn best_of(results: &Value) -> Value {
    let folder = Folder::new();
    folder.write("in.json", results.to_string());
    folder.json("tune --replay in.json")["best"].take()
}

fn t4_keeps_its_units() {
    let expected = json!({
        "params": {"p": 1}, "seconds": 50e-6, "samples": [50e-6], "compile_seconds": 0.004,
    });
    let entries = [(50.0, json!(50))];
    assert_eq!(best_of(&t4("time", "us", &entries)), expected);
    let converted = t4("TotalDuration", "Microseconds", &entries);
    assert_eq!(best_of(&converted), expected);
    assert_eq!(best_of(&t4("latency", "ns", &entries))["seconds"], 50e-9);
    for (name, unit, expected) in [
        ("energy", "", 50.0),
        ("energy", "mJ", 0.05),
        ("energy", "MilliJoules", 0.05),
        ("energy", "MJ", 5e7),
        ("energy", "mWh", 180.0),
        ("power", "kilowatts", 5e4),
    ] {
        let found = best_of(&t4(name, unit, &entries))[name].as_f64().unwrap();
        assert!((found / expected - 1.0).abs() < 1e-12, "{unit}: {found}");
    }
    for (name, unit) in [("energy", "kcal"), ("energy", "W"), ("power", "J")] {
        let folder = Folder::new();
        folder.write("in.json", t4(name, unit, &entries).to_string());
        folder.refuses("report in.json", &[unit, &format!("not a unit of {name}")]);
    }
}

fn t4_failures_never_win() {
    let word = json!("RuntimeFailedConfig");
    let entries = [(1.0, word), (2.0, json!(2)), (3.0, json!(3))];
    let mut results = t4("time", "", &entries);
    results["results"][1]["correctness"] = json!(0);
    assert_eq!(winner(&results).0, 3);
}

fn ktts_t4_values_are_numbers() {
    let mut results = t4("time", "", &[(50.0, json!(50))]);
    results["results"][0]["configuration"] = json!({"a": "32", "b": "0.500000", "c": "row"});
    assert_eq!(best_of(&results)["params"]["a"], "32");
    results["metadata"] = json!({"autotuner": "KTT", "timeunit": "microseconds"});
    let best = best_of(&results);
    assert_eq!(best["params"], json!({"a": 32, "b": 0.5, "c": "row"}));
    assert_eq!(best["seconds"], 50e-6);
}

fn ktts_own_results_open() {
    let entries = [
        (1, "ValidationFailed", 10),
        (2, "Ok", 50),
        (3, "Ok", 60),
        (2, "Ok", 70),
        (1, "Ok", 10),
    ];
    let entries = entries.map(|(p, status, time)| {
        json!({"Configuration": [{"Name": "p", "Value": p}], "Status": status, "TotalDuration": time})
    });
    let results = json!({"Metadata": {"TimeUnit": "Microseconds"}, "Results": entries});
    assert_eq!(winner(&results).0, 2);
    assert_eq!(best_of(&results)["seconds"], 50e-6);
}

/// A T1 job for the C function `k` in `k.c`, with `p` of 0 or 1.
fn t1(arguments: Value) -> Value {
    json!({
        "ConfigurationSpace": {"TuningParameters": [{"Name": "p", "Type": "int", "Values": "[0, 1]"}]},
        "KernelSpecification": {
            "Language": "C", "KernelName": "k", "KernelFile": "k.c", "Arguments": arguments,
        },
    })
}

/// A folder with a job, an empty source, and results to replay.
fn with_job(job: &Value) -> Folder {
    let folder = Folder::new();
    folder.write("job.json", job.to_string());
    folder.write("k.c", "");
    let results = cache(json!("time"), &[json!({"time": 1.0})]);
    folder.write("in.json", results.to_string());
    folder
}

fn other_tools_strategies_load() {
    let mut job = t1(json!([]));
    for name in ["Deterministic", "Random", "MCMC", "ProfileBased", "pso"] {
        job["Search"] = json!({"Name": name});
        let (_, said) = with_job(&job).run("tune job.json --replay in.json");
        assert_eq!(said, "", "{name}");
    }
    job["Search"] = json!({"Name": "MyOwn"});
    let folder = with_job(&job);
    assert_eq!(folder.run("tune job.json --count").0, "2\n");
    folder.run("tune job.json --replay in.json --strategy random");
    let words = ["job.json:1: ", "\"MyOwn\"", "--strategy", "brute_force"];
    folder.refuses("tune job.json --replay in.json", &words);
}

fn t1_may_have_other_keys() {
    let mut job = t1(json!([{"Type": "float", "MemoryType": "Vector", "Size": 1, "Note": 1}]));
    job["KernelSpecification"]["Comment"] = json!("mine");
    let (count, said) = with_job(&job).run("tune job.json --count");
    assert_eq!(count, "2\n");
    assert!(said.contains("\"Comment\"") && said.contains("\"Note\""));
    for key in ["Condition", "conditions", "Conditoins"] {
        let mut job = job.clone();
        job["ConfigurationSpace"][key] = json!([{"Expression": "p == 1"}]);
        with_job(&job).refuses("tune job.json --count", &[key, "write `Conditions`"]);
    }
}

fn a_job_that_cannot_run_can_be_counted() {
    let mut job = t1(json!([{"Type": "custom", "MemoryType": "Vector", "Size": 1}]));
    let parameters = [("p", "[7]"), ("p", "[0, 1, 2]")];
    let parameters = parameters.map(|(name, values)| json!({"Name": name, "Values": values}));
    job["ConfigurationSpace"]["TuningParameters"] = json!(parameters);
    let folder = with_job(&job);
    let (count, said) = folder.run("tune job.json --count");
    assert!(count == "3\n" && said.contains("twice"), "{count}{said}");
    folder.run("tune job.json --replay in.json");
    folder.refuses("tune job.json", &["job.json:1: ", "\"custom\""]);
}

/// The function `k(y, x)`. If `p` is 0, it sets `*y` to whether something holds of the `least` and
/// the `most` of 4096 numbers, and if not, to 0.
fn range_check(element: &str, condition: &str) -> String {
    format!(
        "float k(int *y, const {element} *x) {{
            double least = x[0], most = x[0];
            for (int i = 0; i < 4096; i++) {{
                if (x[i] < least) least = x[i];
                if (x[i] > most) most = x[i];
            }}
            *y = p == 0 && {condition};
            return 1;
        }}"
    )
}

#[track_caller]
fn assert_only_0_is_right(folder: &Folder, job: &str) {
    let result = folder.json(&format!("tune {job} --fresh"));
    assert_eq!(result["best"]["params"]["p"], 0);
    assert_eq!(result["failures"], json!({"wrong_result": 1}));
}

const NORMAL: &str = "least > -6 && least < -2.5 && most > 2.5 && most < 6";

fn t1_is_random_as_its_tool_is() {
    for (has_problem_size, element, bound, condition) in [
        (true, "float", json!(1.0), NORMAL),
        (
            true,
            "float",
            json!(324.0),
            "least >= 0 && (int)most == 323",
        ),
        (false, "float", json!(null), NORMAL),
        (false, "float", json!(1.0), "least >= 0 && most <= 1"),
        (false, "float", json!(40), "least >= 0 && (int)most == 39"),
        (true, "int32", json!(1), "least == -99 && most == 99"),
        (true, "int32", json!(16), "least == 0 && most == 15"),
        (false, "uint8", json!(256), "least == 0 && most == 255"),
        (true, "bool", json!(1), "least == 0 && most == 1"),
    ] {
        let size = if has_problem_size {
            "ProblemSize"
        } else {
            "4096"
        };
        let mut job = t1(json!([
            {"Name": "y", "Type": "int32", "MemoryType": "Vector", "Size": 1},
            {"Type": element, "MemoryType": "Vector", "AccessType": "ReadOnly", "Size": size,
             "FillType": "Random", "FillValue": bound, "RandomSeed": -1},
        ]));
        let kernel = &mut job["KernelSpecification"];
        kernel["ReferenceArguments"] =
            json!([{"TargetName": "y", "FillType": "Constant", "FillValue": 1}]);
        kernel["ProblemSize"] = json!(has_problem_size.then_some(4096));
        let c_type = match element {
            "float" => "float",
            "int32" => "int",
            _ => "unsigned char",
        };
        let folder = with_job(&job);
        folder.write("k.c", range_check(c_type, condition));
        assert_only_0_is_right(&folder, "job.json");
    }
}

/// A TOML job for the C function `k`, with `p` of 0 or 1.
fn toml(source: impl AsRef<[u8]>, args: &str) -> Folder {
    let folder = Folder::new();
    folder.write("k.c", source);
    let job = format!("[kernel]\nfile = 'k.c'\nname = 'k'\nargs = [{args}]\n[params]\np = [0, 1]");
    folder.write("job.toml", job);
    folder
}

fn fills_have_their_ranges() {
    let args = |element, fill| {
        format!(
            "{{ type = 'i32', shape = 1, answer = 1 }}, \
             {{ type = '{element}', shape = 4096, fill = '{fill}', read_only = true }}"
        )
    };
    for (element, c_type, fill, condition) in [
        ("f64", "double", "random", "least >= 0 && most < 1"),
        ("f64", "double", "normal", NORMAL),
        ("i16", "short", "random", "least == 0 && most == 99"),
        ("i16", "short", "normal", "least == -99 && most == 99"),
    ] {
        let folder = toml(range_check(c_type, condition), &args(element, fill));
        assert_only_0_is_right(&folder, "job.toml");
    }
    toml("", &args("u8", "normal")).refuses("tune job.toml", &["u8 has none"]);
}

fn t1_generates_data() {
    let mut job = t1(json!([
        {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 4},
        {"Type": "int32", "MemoryType": "Vector", "Size": 4, "AccessType": "ReadOnly",
         "FillType": "Generator", "DataSource": "i + 0.75"},
        {"Type": "uint8", "MemoryType": "Vector", "AccessType": "ReadOnly",
         "FillType": "BinaryRaw", "DataSource": "x.bin"},
    ]));
    job["KernelSpecification"]["ReferenceArguments"] =
        json!([{"TargetName": "y", "FillType": "Generator", "DataSource": "3 * i + 1"}]);
    let folder = with_job(&job);
    folder.write("x.bin", [1, 3, 5, 7]);
    folder.write(
        "k.c",
        "float k(float *y, const int *a, const unsigned char *b) {
            for (int i = 0; i < 4; i++) y[i] = a[i] + b[i] + p;
            return 1;
        }",
    );
    assert_only_0_is_right(&folder, "job.json");
    folder.edit("job.json", "i + 0.75", "j");
    folder.refuses("tune job.json", &["argument 1", "unknown name \"j\""]);
}

fn fortran_order_needs_a_key() {
    for key in ["file", "answer"] {
        let folder = toml("", &format!("{{ {key} = 'x.npy' }}"));
        let kernel = || wavelaunch_jobs::Job::read(&folder.path("job.toml"))?.kernel();
        folder.npy("x.npy", ["|u1", "True", "(1, 6, 1)"], 0..6);
        assert!(kernel().is_ok());
        folder.npy("x.npy", ["|u1", "True", "(2, 3)"], 0..6);
        folder.refuses(
            "tune job.toml",
            &["x.npy", "order = \"F\"", "order = \"C\""],
        );
    }
}

fn the_kernel_gets_its_order() {
    // Element [i, j, k] of this 2 x 3 x 2 array is 6i + 2j + k.
    let rows = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
    let columns = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
    for (order, wanted) in [("C", rows), ("F", columns)] {
        let source = format!(
            "void k(unsigned char *y, const unsigned char *x) {{
                const unsigned char wanted[] = {{ {} }};
                for (int i = 0; i < 12; i++) y[i] = x[i] == wanted[i] ? x[i] + p : 99;
            }}",
            wanted.map(|n| n.to_string()).join(", ")
        );
        let args = format!(
            "{{ answer = 'x.npy', order = '{order}' }}, \
             {{ file = 'x.npy', order = '{order}', read_only = true }}"
        );
        let folder = toml(source, &args);
        for (is_fortran, stored) in [("False", rows), ("True", columns)] {
            folder.npy("x.npy", ["|u1", is_fortran, "(2, 3, 2)"], stored);
            assert_only_0_is_right(&folder, "job.toml");
        }
    }
}

fn no_axes_make_a_scalar() {
    let folder = toml(
        "void k(int *y, int n, const int *m) { *y = n + *m + p; }",
        "{ type = 'i32', shape = 1, answer = 14 }, { file = 'n.npy' }, \
         { file = 'n.npy', shape = 1, read_only = true }",
    );
    folder.npy("n.npy", [">i4", "False", "()"], 7_i32.to_be_bytes());
    assert_only_0_is_right(&folder, "job.toml");
    let summed = toml(
        "void k(int *y) { *y += p; }",
        "{ file = 'n.npy', verify = 'sum' }",
    );
    summed.npy("n.npy", ["<i4", "False", "()"], [0; 4]);
    let job = wavelaunch_jobs::Job::read(&summed.path("job.toml")).unwrap();
    assert_eq!(job.kernel().unwrap().args[0].len, Some(1));
    folder.npy("n.npy", ["<c8", "False", "()"], [0; 8]);
    folder.refuses("tune job.toml", &["argument 1", "complex"]);
}

fn a_latin_1_comment_runs() {
    let source = b"// \xa9 Jos\xe9\nvoid k(int *y) { /* \xfc */ *y = 7 + p; }";
    let folder = toml(source, "{ type = 'i32', shape = 1, answer = 7 }");
    assert_only_0_is_right(&folder, "job.toml");
}

fn only_comments_may_be_latin_1() {
    let sources: [(&str, &[u8], bool); 12] = [
        ("k.c", b"\nchar c = '\"'; // \xe9", true),
        ("k.c", b"#error don't\n/* \"\xe9\" */", true),
        ("k.c", b"\nint n = 1'000; // \xe9", true),
        ("k.c", b"// \xe9\nchar c = '\xe9';", false),
        ("k.c", b"\nputs(\"\\\" // \xe9\");", false),
        ("k.c", b"puts(\"a\\\r\n// \xe9\");", false),
        ("k.c", b"puts(R\"x()\"\n// \xe9)x\");", false),
        ("k.c", b"\nint caf\xe9;", false),
        ("k.f90", b"\nx = 'a' ! \xe9", true),
        ("k.f90", b"\nx = 'a' // '! \xe9'", false),
        ("k.f", b"\nC \xe9", true),
        ("k.fpp", b"\nC \xe9", true),
    ];
    for (name, source, is_fine) in sources {
        let folder = toml("", "");
        folder.write(name, source);
        folder.edit("job.toml", "'k.c'", &format!("'{name}'\nlanguage = 'c'"));
        let job = wavelaunch_jobs::Job::read(&folder.path("job.toml")).unwrap();
        let said = job.kernel().err().map(|error| error.to_string());
        let refusal = format!("{name}:2: this line is not UTF-8");
        let is_refused = said.map(|said| said.contains(&refusal));
        let shown = source.escape_ascii();
        assert_eq!(is_refused, (!is_fine).then_some(true), "{shown}");
    }
}
