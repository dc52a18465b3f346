//! The input is a file of results in any format. What can be read is written in each output format,
//! and what is written for other tools must be readable again. A leading `z` has the rest gzipped.

#![no_main]

use std::fs;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use libfuzzer_sys::{Corpus, fuzz_target};
use wavelaunch_cli::conclude;
use wavelaunch_fuzz::{folder, keep_if_quick};
use wavelaunch_jobs::formats::{self, Format, Outputs};

fuzz_target!(|bytes: &[u8]| -> Corpus { keep_if_quick(|| run(bytes)) });

fn run(bytes: &[u8]) {
    let input = folder().join("input");
    match bytes.strip_prefix(b"z") {
        Some(rest) => fs::write(&input, gzip(rest)).unwrap(),
        None => fs::write(&input, bytes).unwrap(),
    }
    let Ok(report) = formats::read(&input) else {
        return;
    };
    let output = folder().join("output");
    use Format::{Cache, Csv, Header, Html, T4, Tuning};
    // One at a time, since the first format to refuse the results would stop the rest.
    for format in [Html, Csv, Cache, T4, Header, Tuning] {
        let outputs = Outputs::new([(format, output.clone())].into()).unwrap();
        let _ = fs::remove_file(&output);
        let _ = conclude(&report, &outputs, format == T4, &mut io::sink());
        let Ok(text) = fs::read_to_string(&output) else {
            continue;
        };
        match format {
            Html => assert_eq!(text.matches("<script").count(), 2),
            Cache | T4 => {
                if let Err(error) = formats::read(&output) {
                    panic!("{error}\n{text}");
                }
            }
            _ => {}
        }
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
