//! The CT scan: its accuracy, and the files that it takes.

use std::f64::consts::PI;
use std::fs;

use image::{
    DynamicImage, GrayImage, ImageBuffer, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage,
};
use wavelaunch::{Array, Device, Result};
use wavelaunch_examples::{Picture, SHEPP_LOGAN, Scanner, phantom};
use wavelaunch_tests_harness::cases;

cases!("radon":
    sinogram_matches_the_line_integrals,
    air_absorbs_nothing,
    reconstruction_matches_the_phantom,
    same_picture_as_the_cpu,
    slices_of_a_volume_are_independent,
    kinds_of_image,
    large_images_are_shrunk,
    bad_files,
);

fn scan(volume: &Array<f32, 3>, angles: usize) -> Result<[Array<f32, 3>; 2]> {
    let [_, height, width] = volume.shape();
    let mut scanner = Scanner::new(volume.device(), angles)?;
    let sinogram = scanner.project(volume)?;
    let reconstruction = scanner.reconstruct(&sinogram, [height, width])?;
    Ok([sinogram, reconstruction])
}

/// The phantom's integral along `x cos(angle) + y sin(angle) = t`, from each ellipse's chord.
fn line_integral(angle: f64, t: f64) -> f64 {
    let chords = SHEPP_LOGAN.iter().map(|part| {
        let ([a, b, _], [x, y]) = (part.radii.map(f64::from), part.centre.map(f64::from));
        let t = t - x * angle.cos() - y * angle.sin();
        let (sin, cos) = (angle - f64::from(part.turn)).sin_cos();
        let reach = (a * cos).powi(2) + (b * sin).powi(2);
        f64::from(part.density) * 2.0 * a * b * (reach - t * t).max(0.0).sqrt() / reach
    });
    chords.sum()
}

fn sinogram_matches_the_line_integrals(device: &Device) -> Result<()> {
    let sinogram = Scanner::new(device, 180)?.project(&phantom(device, 1, 512)?)?;
    let [_, angles, bins] = sinogram.shape();
    let (mut error, mut norm) = (0.0, 0.0);
    for (k, got) in sinogram.to_vec()?.into_iter().enumerate() {
        let angle = PI * (k / bins) as f64 / angles as f64;
        let t = (k % bins) as f64 - (bins - 1) as f64 / 2.0;
        // The phantom's unit of length is 256 pixels.
        let want = 256.0 * line_integral(angle, t / 256.0);
        error += (f64::from(got) - want).powi(2);
        norm += want * want;
    }
    let relative = (error / norm).sqrt();
    assert!(relative < 0.02, "{relative}");
    Ok(())
}

fn air_absorbs_nothing(device: &Device) -> Result<()> {
    let volume = Array::from_slice(device, [1, 2, 2], &[0.25, 0.5, 1.0, 0.125])?;
    let mut scanner = Scanner::new(device, 1)?;
    scanner.air = 0.25;
    assert_eq!(scanner.project(&volume)?.to_vec()?.iter().sum::<f32>(), 1.5);
    Ok(())
}

fn reconstruction_matches_the_phantom(device: &Device) -> Result<()> {
    let original = phantom(device, 1, 512)?;
    let [_, reconstruction] = scan(&original, 720)?;
    let original = Picture::middle_slice(&original)?;
    let brightest = original.pixels.iter().copied().fold(0.0, f32::max);
    assert!(
        (brightest - 1.0).abs() < 1e-4,
        "the range is 1, not {brightest}"
    );
    let error = Picture::middle_slice(&reconstruction)?.rms_difference(&original);
    assert!(error < 0.05, "{error}");
    Ok(())
}

fn same_picture_as_the_cpu(device: &Device) -> Result<()> {
    let cpu = Device::cpu();
    let original = Picture::middle_slice(&phantom(&cpu, 1, 128)?)?;
    // Rounding can move one of a pixel's samples across an edge.
    let drawn = Picture::middle_slice(&phantom(device, 1, 128)?)?;
    assert!(drawn.rms_difference(&original) < 2e-3);

    let here = scan(&original.upload(device)?, 180)?;
    for (here, there) in here.iter().zip(scan(&original.upload(&cpu)?, 180)?) {
        let (got, want) = (here.to_vec()?, there.to_vec()?);
        let brightest = want.iter().copied().fold(0.0, f32::max);
        for (got, want) in got.into_iter().zip(want) {
            assert!((got - want).abs() < 1e-4 * brightest, "{got}, not {want}");
        }
    }
    Ok(())
}

fn slices_of_a_volume_are_independent(device: &Device) -> Result<()> {
    let volume = phantom(device, 5, 48)?;
    let [_, whole] = scan(&volume, 60)?;
    let mut slices = Vec::new();
    for k in 0..5 {
        let mut slice = Array::zeros(device, [1, 48, 48])?;
        slice.copy_from(&volume.slice((k..k + 1, .., ..)))?;
        let [_, alone] = scan(&slice, 60)?;
        let pixels = whole.slice((k..k + 1, .., ..)).to_vec()?;
        let picture = Picture {
            shape: [48, 48],
            pixels,
        };
        assert!(Picture::middle_slice(&alone)?.rms_difference(&picture) < 1e-5);
        slices.push(picture);
    }
    assert!(
        slices[0].rms_difference(&slices[2]) > 0.1,
        "the head narrows"
    );
    Ok(())
}

/// Saves `image` under a name that does not tell its format, and reads it back.
fn through_a_file(image: impl Into<DynamicImage>, format: ImageFormat, longest: u32) -> Picture {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("picture");
    image.into().save_with_format(&path, format).expect("saved");
    Picture::read(&path, longest).expect("readable")
}

fn kinds_of_image(device: &Device) -> Result<()> {
    use ImageFormat::{Jpeg, Png};
    let grey = |width, height| GrayImage::from_pixel(width, height, Luma([102]));
    let deep = ImageBuffer::from_pixel(20, 20, Luma([30_000u16]));
    let faint = RgbaImage::from_pixel(20, 24, Rgba([255, 255, 255, 51]));
    let colour = RgbImage::from_pixel(32, 16, Rgb([153; 3]));
    // The error is blur at the border, which is most of a tiny picture.
    for (picture, shape, level, allowed) in [
        (through_a_file(grey(70, 23), Png, 512), [23, 70], 0.4, 0.03),
        (through_a_file(grey(23, 70), Png, 512), [70, 23], 0.4, 0.03),
        (through_a_file(grey(1, 1), Png, 512), [1, 1], 0.4, 0.3),
        (through_a_file(grey(3, 1), Png, 512), [1, 3], 0.4, 0.3),
        (
            through_a_file(deep, Png, 512),
            [20, 20],
            30_000.0 / 65_535.0,
            0.04,
        ),
        (through_a_file(faint, Png, 512), [24, 20], 0.2, 0.03),
        (through_a_file(colour, Jpeg, 512), [16, 32], 0.6, 0.07),
    ] {
        assert_eq!(picture.shape, shape);
        let off = picture.pixels.iter().find(|x| (*x - level).abs() > 1e-4);
        assert_eq!(off, None, "{shape:?} should be all {level}");
        let [_, reconstruction] = scan(&picture.upload(device)?, 120)?;
        let reconstruction = Picture::middle_slice(&reconstruction)?;
        let error = reconstruction.rms_difference(&picture);
        assert!(error < allowed, "{shape:?}: {error}");

        let folder = tempfile::tempdir().expect("a temporary folder");
        let path = folder.path().join("out.png");
        reconstruction.write(&path).expect("written");
        let written = Picture::read(&path, 512).expect("readable");
        assert!(written.rms_difference(&reconstruction) < 1.0 / 255.0);
    }
    Ok(())
}

fn large_images_are_shrunk(_: &Device) -> Result<()> {
    let shrunk =
        |width, height| through_a_file(GrayImage::new(width, height), ImageFormat::Png, 50);
    assert_eq!(shrunk(200, 100).shape, [25, 50]);
    assert_eq!(shrunk(1, 400).shape, [50, 1]);
    Ok(())
}

fn bad_files(_: &Device) -> Result<()> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = |name: &str| folder.path().join(name);
    let pixels = (0..900).map(|k| (k * k % 251) as f32 / 251.0).collect();
    let picture = Picture {
        shape: [30, 30],
        pixels,
    };
    picture.write(&path("whole.png")).expect("written");
    let whole = fs::read(path("whole.png")).expect("readable");
    fs::write(path("cut.png"), &whole[..whole.len() / 2]).expect("written");
    fs::write(path("empty.jpg"), "").expect("written");
    fs::write(path("notes.txt"), "not a picture").expect("written");
    fs::create_dir(path("folder.png")).expect("made");

    for name in [
        "missing.png",
        "cut.png",
        "empty.jpg",
        "notes.txt",
        "folder.png",
    ] {
        let error = Picture::read(&path(name), 512).expect_err(name).to_string();
        assert!(
            error.contains(name) && error.contains("PNG or JPEG"),
            "{error}"
        );
    }
    let error = picture
        .write(&path("missing/out.png"))
        .expect_err("no folder");
    assert!(error.to_string().contains("out.png"), "{error}");
    Ok(())
}
