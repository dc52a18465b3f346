//! A CT scan and its reconstruction, from a picture or from the Shepp-Logan phantom.
//!
//! The kernels are in `src/tomography.rs`.

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use wavelaunch::prelude::*;
use wavelaunch_examples::{Picture, Scanner, phantom};

/// Computes a picture's sinogram, and reconstructs the picture from it.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG file [default: the Shepp-Logan phantom]
    image: Option<PathBuf>,
    /// The phantom's side in pixels; a larger image is shrunk to fit it
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u32).range(1..=16384))]
    size: u32,
    /// How many directions to scan from
    #[arg(long, default_value_t = 720, value_parser = value_parser!(u32).range(1..=65536))]
    angles: u32,
    /// Scan a 3-D phantom of SIDE x SIDE x SIDE, and write its middle slice
    #[arg(long, value_name = "SIDE", conflicts_with_all = ["image", "size"])]
    #[arg(value_parser = value_parser!(u32).range(1..=512))]
    volume: Option<u32>,
    /// The grey level, from 0 to 1, up to which a pixel absorbs nothing
    #[arg(long, default_value_t = 0.0)]
    air: f32,
    /// The folder for sinogram.png and reconstruction.png
    #[arg(long, default_value = ".")]
    out: PathBuf,
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let device = Device::best()?;
    let original = match (&options.image, options.volume) {
        (Some(path), _) => Picture::read(path, options.size)?.upload(&device)?,
        (None, Some(side)) => phantom(&device, side as usize, side as usize)?,
        (None, None) => phantom(&device, 1, options.size as usize)?,
    };
    let out = &options.out;
    fs::create_dir_all(out).map_err(|error| format!("cannot make {}: {error}", out.display()))?;
    let [depth, height, width] = original.shape();
    println!("device: {device}");
    println!(
        "input: {depth} x {height} x {width}, from {} angles",
        options.angles
    );

    let mut scanner = Scanner::new(&device, options.angles as usize)?;
    scanner.air = options.air;
    let sinogram = scanner.project(&original)?;
    let reconstruction = scanner.reconstruct(&sinogram, [height, width])?;
    for step in scanner.steps() {
        println!("\n{} took {:.2?}\n{}", step.name, step.time, step.plan);
    }

    let picture = Picture::middle_slice(&reconstruction)?;
    let error = picture.rms_difference(&Picture::middle_slice(&original)?);
    println!("\nroot-mean-square error: {:.2}% of white", 100.0 * error);
    let sinogram = Picture::middle_slice(&sinogram)?.normalised();
    for (picture, name) in [(sinogram, "sinogram.png"), (picture, "reconstruction.png")] {
        picture.write(&out.join(name))?;
        println!("wrote {}", out.join(name).display());
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
