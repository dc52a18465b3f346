//! Wrong jobs get their line and the cause, and huge ones are refused.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::folder::Folder;

crate::cases!(in_toml, in_t1, in_data, limits_hold);

const TOML: &str = r#"[kernel]
file = "k.cl"
name = "k"
range = [16, 32]
group_size = [1, "block_size_x"]
require = ["block_size_x * tile <= 64"]
args = [
    { type = "f32", shape = [16, 32] },
    { type = "u8", value = 32 },
]

[params]
block_size_x = [16, 32]
tile = "range(1, 5)"

[tuner]
metrics = { rate = "1 / seconds" }
maximize = "rate"
strategy = "random"
"#;

fn check(name: &str, text: &str, mistakes: &[(&str, &str, usize, &str)]) {
    let folder = Folder::new();
    folder.write("k.cl", "");
    folder.write(name, text);
    assert_eq!(folder.run(&format!("tune {name} --count")).0, "6\n");
    for (right, wrong, line, cause) in mistakes {
        assert!(text.contains(right), "{right}");
        folder.write(name, text.replacen(right, wrong, 1).replace('\n', "\r\n"));
        folder.refuses(
            &format!("tune {name}"),
            &[&format!("{name}:{line}: "), cause],
        );
    }
}

fn in_toml() {
    let mistakes = [
        ("group_size", "groupsize", 5, "unknown key `groupsize`"),
        ("[tuner]", "[tuning]", 16, "unknown key `tuning`"),
        ("value = 32", "valeu = 32", 9, "unknown key `valeu`"),
        ("name = \"k\"", "name = \"k", 3, "string"),
        ("k.cl", "missing.cl", 2, "missing.cl"),
        ("[16, 32]", "[16, 0]", 4, "whole number"),
        (
            "[1, \"block_size_x\"]",
            "[\"block_size_x\"]",
            5,
            "the range has 2",
        ),
        (
            "\"block_size_x\"]",
            "\"block\"]",
            5,
            "unknown name \"block\"",
        ),
        ("* tile", "* tiles", 6, "unknown name \"tiles\""),
        ("\"f32\"", "\"real\"", 8, "`f32`"),
        (
            "value = 32",
            "value = 256",
            9,
            "256 is not a value of type u8",
        ),
        ("range(1, 5)", "range(1, 1)", 14, "no values"),
        (
            "tile = \"range(1, 5)\"",
            "tile = [\"1\\n#include <x>\"]",
            14,
            "one line",
        ),
        ("1 / seconds", "1 / secs", 17, "unknown name \"secs\""),
        ("maximize = \"rate\"", "maximize = \"speed\"", 18, "rate"),
        ("\"random\"", "\"best\"", 19, "gaussian_process"),
        (
            "strategy = \"random\"",
            "default = { tile = 9 }",
            19,
            "not among its values",
        ),
        (
            "strategy = \"random\"",
            "default = { tile = 4, block_size_x = 32 }",
            19,
            "rules out",
        ),
        ("shape = [16, 32]", "shape = [1e6, 1e6]", 8, "64 GiB"),
    ];
    check("job.toml", TOML, &mistakes);
}

fn in_t1() {
    let t1 = r#"{"General": {"BenchmarkName": "k"},
"ConfigurationSpace": {"TuningParameters": [
    {"Name": "block_size_x", "Type": "int", "Values": "[2**i for i in range(4, 6)]", "Default": [16]},
    {"Name": "tile", "Type": "int", "Values": "[1, 2] + list(range(3, 4+1))"}],
  "Conditions": [{"Expression": "block_size_x * tile <= ProblemSize[0]", "Parameters": []}]},
"KernelSpecification": {"Language": "OpenCL", "KernelName": "k", "KernelFile": "k.cl",
  "LocalSize": {"X": "block_size_x"}, "ProblemSize": [64, 2], "Stream": null,
  "Arguments": [
    {"Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0] * max(tile)", "FillType": "Random"}]}}"#;
    let mistakes = [
        ("\"LocalSize\"", "\"LocalSise\"", 7, "write `LocalSize`"),
        ("4+1))", "4+1)", 4, "expected"),
        ("<= Problem", "<= Poblem", 5, "PoblemSize"),
        ("\"OpenCL\"", "7", 6, "string"),
        ("\"OpenCL\"", "\"Vulkan\"", 6, "CUDA, HIP, OpenCL or C"),
        ("max(tile)", "max(tiles)", 9, "tiles"),
        ("\"Random\"", "\"Script\"", 9, "Script"),
        ("{\"General", "// Mine\n{\"General", 1, "starts with `{`"),
        ("[16]},", "[16]}", 4, "expected `,`"),
    ];
    check("job.json", t1, &mistakes);
}

fn in_data() {
    let folder = Folder::new();
    folder.write("k.cl", "");
    folder.write(
        "job.toml",
        TOML.replace("shape = [16, 32]", "shape = [16, 32], file = 'x.npy'"),
    );
    for (header, bytes, cause) in [
        (["<f8", "False", "(16, 32)"], 4096, "it holds f64"),
        (["<f4", "False", "(32, 16)"], 2048, "its shape is [32, 16]"),
        (["<f4", "False", "(16, 32)"], 2047, "needs 2048 bytes"),
        (["<f4", "False", "(4294967296, 4294967296)"], 0, "it has 0"),
        (["|O", "False", "(16, 32)"], 0, "\"|O\""),
    ] {
        folder.npy("x.npy", header, vec![0; bytes]);
        folder.refuses("tune job.toml", &["job.toml:8: argument 0", "x.npy", cause]);
    }
}

fn limits_hold() {
    let folder = Folder::new();
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(&[b' '; 1 << 16]).unwrap();
    folder.write("job.gz", packed.finish().unwrap().repeat(100_000 / 8));
    folder.refuses("tune job.gz", &["more than 4 MiB"]);
    let sparse = std::fs::File::create(folder.path("huge.json")).unwrap();
    sparse.set_len(513 << 20).unwrap();
    folder.refuses("report huge.json", &["more than 512 MiB"]);
    folder.write(
        "deep.json",
        format!(
            "{{\"results\": [{{\"configuration\": {{\"a\": {}",
            "[".repeat(100_000)
        ),
    );
    folder.refuses("report deep.json", &["deep.json:1: "]);
    folder.write("deep.toml", TOML.replace("[16, 32]", &"[".repeat(100_000)));
    folder.refuses("tune deep.toml", &["deep.toml:4: "]);
    let wide: String = (0..9).map(|n| format!("p{n} = 'range(100)'\n")).collect();
    folder.write(
        "wide.toml",
        TOML.replace("[params]\n", &format!("[params]\n{wide}")),
    );
    folder.refuses("tune wide.toml", &["wide.toml", "limit"]);
}
