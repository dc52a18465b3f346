//! What a profile blames, and at which line.

use wavelaunch::prelude::*;
use wavelaunch::{Profile, Result, algorithms};
use wavelaunch_tests_fake::Call;

use crate::device::{OTHERS, open};

crate::cases!(
    a_stride_is_blamed_unless_it_is_staged,
    a_stride_that_cannot_be_the_cause_is_not_blamed,
    an_access_is_blamed_when_nothing_else_can_be_the_cause,
    an_atomic_is_blamed_unless_it_is_combined,
    a_small_range_is_blamed_at_its_launch,
    each_way_to_wait_is_blamed_at_its_line,
    waits_between_heavy_launches_are_not_blamed,
    memory_is_the_limit_near_the_copy_speed,
    gathers_and_transfers_are_blamed,
    a_few_fields_of_a_large_element_are_blamed,
    every_costly_kernel_has_a_finding,
    only_what_a_kernel_has_is_suggested,
    a_lane_is_not_taken_for_an_item,
    a_diagonal_is_not_told_to_swap_its_indices,
    reading_piece_by_piece_is_blamed,
);

const N: usize = 1 << 24;

/// Whether the profile blames `cause` on the line of this file that ends with the comment `mark`.
fn blames(profile: &Profile, cause: &str, mark: &str) -> bool {
    let (comment, mut lines) = (format!("// {mark}"), include_str!("findings.rs").lines());
    let line = 1 + lines.position(|line| line.ends_with(&comment)).unwrap();
    (profile.to_string()).contains(&format!("{cause}, at {}:{line}.", file!()))
}

fn says(profile: &Profile, words: &str) {
    assert!(profile.to_string().contains(words), "{profile}");
}

fn never_says(profile: &Profile, words: &str) {
    let text = profile.to_string();
    assert!(
        text.contains("Limited by") && !text.contains(words),
        "{text}"
    );
}

fn a_stride_is_blamed_unless_it_is_staged() -> Result<()> {
    #[kernel]
    fn flip(item: Item<2>, a: &Array<f32, 2>, b: &Array<f32, 2>, out: &mut Array<f32, 2>) {
        let [i, j] = item.index();
        let near = a[[i, j]];
        let far = b[[j, i]]; // far
        out[[i, j]] = near + far;
    }

    let device = open("cuda", &[("flip", 400)], &[])?;
    let [a, b, mut out] = [(); 3].map(|()| Array::zeros(&device, [4096, 4096]).unwrap());
    let plain = device.profile(|| flip(&a, &b, &mut out).group_size([1, 256]).launch(..))?;
    assert!(blames(&plain, "a strided access", "far"), "{plain}");
    assert!(
        flip(&a, &b, &mut out)
            .plan(..)?
            .to_string()
            .contains("stages")
    );
    never_says(
        &device.profile(|| flip(&a, &b, &mut out).launch(..))?,
        "strided",
    );
    // A transposed view of `b` runs the right way.
    let viewed = device.profile(|| flip(&a, &b.t(), &mut out).group_size([1, 256]).launch(..))?;
    never_says(&viewed, "strided");
    Ok(())
}

fn a_stride_that_cannot_be_the_cause_is_not_blamed() -> Result<()> {
    #[kernel]
    fn iterate(item: Item<1>, table: &Array<f32, 2>, out: &mut Array<f32>) {
        let [i] = item.index();
        let mut x = table[[i, 0]]; // column
        let rounds = 0..table.shape()[1];
        #[rustfmt::skip]
        for _ in rounds { x = x * x + 0.1; }; // rounds
        out[i] = x;
    }

    for (micros, cause, mark) in [
        (200, "a strided access", "column"),
        (50_000, "its own work, probably", "rounds"),
    ] {
        let device = open("cuda", &[("iterate", micros)], &[])?;
        let (table, mut out) = (Array::zeros(&device, [N, 100])?, Array::zeros(&device, N)?);
        let profile = device.profile(|| iterate(&table, &mut out).launch(..))?;
        assert!(blames(&profile, cause, mark), "{profile}");
        assert_eq!(profile.to_string().matches("Limited by").count(), 1);
    }
    Ok(())
}

fn an_access_is_blamed_when_nothing_else_can_be_the_cause() -> Result<()> {
    #[kernel]
    fn drift(item: Item<1>, table: &Array<f32, 2>, x: &mut Array<f32>) {
        let [i] = item.index();
        let speed = table[[i, 0]]; // speed
        x[i] += 0.1 * speed;
    }

    #[kernel]
    fn look_up(item: Item<1>, from: &Array<u32>, x: &Array<f32>, out: &mut Array<f32>) {
        let at = from[item.index()] as usize;
        let found = x[at]; // found
        out[item.index()] = found;
    }

    // Each takes some 60 times what its accesses should.
    let device = open("cuda", &[("drift", 50_000), ("look_up", 50_000)], &[])?;
    let (table, from) = (Array::zeros(&device, [N, 100])?, Array::zeros(&device, N)?);
    let [mut x, mut out] = [N; 2].map(|len| Array::zeros(&device, len).unwrap());
    let strided = device.profile(|| drift(&table, &mut x).launch(..))?;
    assert!(blames(&strided, "a strided access", "speed"), "{strided}");
    let scattered = device.profile(|| look_up(&from, &x, &mut out).launch(..))?;
    assert!(
        blames(&scattered, "scattered access, probably", "found"),
        "{scattered}"
    );

    // A driver may take this long to start a launch.
    let device = open("cuda", &[("drift", 200)], &[])?;
    let table = Array::zeros(&device, [1 << 19, 100])?;
    let mut x = Array::zeros(&device, 1 << 19)?;
    let brief = device.profile(|| drift(&table, &mut x).launch(..))?;
    never_says(&brief, "strided");
    Ok(())
}

fn an_atomic_is_blamed_unless_it_is_combined() -> Result<()> {
    #[kernel]
    fn tickets(item: Item<1>, own: &mut Array<u32>, next: &mut Array<u32>, out: &mut Array<u32>) {
        let [i] = item.index();
        own.atomic_add(i, 1);
        let ticket = next.atomic_add(0, 1); // ticket
        out[i] = ticket;
    }

    #[kernel]
    fn count(item: Item<1>, x: &Array<u32>, bins: &mut Array<u32>) {
        let bin = x[item.index()] as usize;
        bins.atomic_add(bin, 1); // bin
    }

    let device = open("cuda", &[("tickets", 2000), ("count", 2000)], &[])?;
    let [mut x, mut few, mut out] = [N, 16, N].map(|len| Array::zeros(&device, len).unwrap());
    let profile = device.profile(|| tickets(&mut x, &mut few, &mut out).launch(N))?;
    assert!(
        blames(&profile, "a contended atomic", "ticket"),
        "{profile}"
    );
    assert!(profile.to_string().contains("the old value is used"));
    let plain = device.profile(|| count(&x, &mut few).group_size(256).launch(N))?;
    assert!(blames(&plain, "a contended atomic", "bin"), "{plain}");
    never_says(&device.profile(|| count(&x, &mut few).launch(N))?, "atomic");
    never_says(&device.profile(|| count(&x, &mut out).launch(N))?, "atomic");
    Ok(())
}

#[kernel]
fn scale(item: Item<1>, x: &mut Array<f32>) {
    x[item.index()] *= 2.0; // scale
}

fn a_small_range_is_blamed_at_its_launch() -> Result<()> {
    let device = open("cuda", &[("scale", 300)], &[])?;
    let mut x = Array::zeros(&device, N)?;
    let profile = device.profile(|| {
        scale(&mut x).launch(64)?; // few
        Ok(())
    })?;
    assert!(
        blames(&profile, "too small for the device", "few"),
        "{profile}"
    );
    never_says(&device.profile(|| scale(&mut x).launch(N))?, "too small");
    Ok(())
}

fn each_way_to_wait_is_blamed_at_its_line() -> Result<()> {
    let device = open(
        "cuda",
        &[("scale", 5)],
        &[(Call::Sync, 10), (Call::Read, 10)],
    )?;
    let mut x = Array::zeros(&device, 100)?;
    type Wait = fn(&Array<f32>) -> Result<()>;
    let ways: [(&str, Wait); 6] = [
        ("sync", |x| x.device().sync()),                   // sync
        ("to_vec", |x| x.to_vec().map(drop)),              // to_vec
        ("read", |x| x.read(3).map(drop)),                 // read
        ("sum", |x| each!(|[i]| x[i]).sum(100).map(drop)), // sum
        ("max", |x| each!(|[i]| x[i]).max(100).map(drop)), // max
        ("argmin", |x| algorithms::argmin(x).map(drop)),   // argmin
    ];
    for (mark, wait) in ways {
        let step = |_| scale(&mut x).launch(..).and_then(|()| wait(&x));
        let profile = device.profile(|| (0..100).try_for_each(step))?;
        assert!(
            blames(&profile, "A loop waits for the host", mark),
            "{profile}"
        );
        says(&profile, "`reduce_into` for a maximum");
    }
    Ok(())
}

fn waits_between_heavy_launches_are_not_blamed() -> Result<()> {
    let device = open("cuda", &[("scale", 5000)], &[(Call::Sync, 10)])?;
    let mut x = Array::zeros(&device, N)?;
    let step = |_| scale(&mut x).launch(..).and_then(|()| device.sync());
    never_says(&device.profile(|| (0..100).try_for_each(step))?, "waits");
    Ok(())
}

fn memory_is_the_limit_near_the_copy_speed() -> Result<()> {
    let device = open("cuda", &[("scale", 55)], &[])?;
    let mut x = Array::zeros(&device, N)?;
    let profile = device.profile(|| scale(&mut x).launch(..))?;
    assert!(blames(&profile, "memory", "scale"), "{profile}");
    let text = profile.to_string();
    assert!(text.contains("134 MB at 91% of the copy speed"), "{text}");
    Ok(())
}

fn gathers_and_transfers_are_blamed() -> Result<()> {
    #[kernel]
    fn pick(item: Item<1>, from: &Array<u32>, x: &Array<u32>, out: &mut Array<u32>) {
        let at = from[item.index()] as usize;
        let picked = x[at]; // picked
        out[item.index()] = picked;
    }

    // The check of `at` stays, so a second read fetches its report.
    let device = open("cuda", &[("pick", 500)], &[(Call::Read, 500)])?;
    let [from, x, mut out] = [N; 3].map(|len| Array::zeros(&device, len).unwrap());
    let profile = device.profile(|| {
        pick(&from, &x, &mut out).launch(..)?;
        out.slice(..1 << 20).to_vec().map(drop) // down
    })?;
    assert!(
        blames(&profile, "scattered access, probably", "picked"),
        "{profile}"
    );
    assert!(blames(&profile, "Transfers take 33%", "down"), "{profile}");
    Ok(())
}

fn a_few_fields_of_a_large_element_are_blamed() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct Body {
        mass: f32,
        rest: [f32; 15],
    }

    #[kernel]
    fn grow(item: Item<1>, bodies: &mut Array<Body>) {
        let body = bodies[item.index()];
        bodies[item.index()].mass = body.mass + 1.0; // mass
    }

    #[kernel]
    fn copy(item: Item<1>, from: &Array<Body>, to: &mut Array<Body>) {
        to[item.index()] = from[item.index()];
    }

    // The second is far longer than the unused fields should take, but nothing else can be the cause.
    for micros in [800, 50_000] {
        let device = open("cuda", &[("grow", micros), ("copy", 5000)], &[])?;
        let [mut a, b] = [N; 2].map(|len| Array::zeros(&device, len).unwrap());
        let profile = device.profile(|| grow(&mut a).launch(..))?;
        assert!(blames(&profile, "a large element", "mass"), "{profile}");
        says(&profile, "4 of the 64 bytes of each element of `bodies`");
        never_says(&device.profile(|| copy(&b, &mut a).launch(..))?, "field");
    }
    Ok(())
}

fn every_costly_kernel_has_a_finding() -> Result<()> {
    #[kernel]
    fn size(item: Item<1>, x: &Array<f32>) -> f32 {
        x[item.index()].abs()
    }

    for (own, cause) in [(1, "combining its values"), (90_000, "")] {
        let device = open("cuda", &[("size", own), (OTHERS, 5000)], &[])?;
        let mut x = Array::zeros(&device, N)?;
        let profile = device.profile(|| size(&x).max(N).map(drop))?;
        says(&profile, &format!("`size` takes 100%. Limited by {cause}"));
        says(&device.profile(|| x.fill(1.0))?, "nothing that its size");
    }
    Ok(())
}

fn only_what_a_kernel_has_is_suggested() -> Result<()> {
    #[kernel]
    fn columns(item: Item<1>, u: &Array<f32, 2>, v: &mut Array<f32, 2>) {
        let [j] = item.index();
        for i in 1..u.shape()[0] {
            v[[i, j]] = (u[[i, j]] - u[[i - 1, j]]).powi(2);
        }
        v[[0, j]] = 1.0 / u[[0, j]];
    }

    #[kernel]
    fn roots(item: Item<1>, rounds: usize, x: &mut Array<f64>) {
        let mut root = x[item.index()];
        for _ in 0..rounds {
            root = 0.5 * (root + 2.0 / root);
        }
        x[item.index()] = root;
    }

    let device = open("cuda", &[("columns", 50_000), ("roots", 50_000)], &[])?;
    let [u, mut v] = [(); 2].map(|()| Array::zeros(&device, [1000, 100_000]).unwrap());
    let profile = device.profile(|| columns(&u, &mut v).group_size(128).launch(100_000))?;
    says(&profile, "an axis of the range");
    never_says(&profile, "fewer");
    never_says(&profile, "f64");
    let mut x = Array::zeros(&device, N)?;
    let profile = device.profile(|| roots(1000, &mut x).launch(..))?;
    says(&profile, "Try fewer divisions, or `f32` in place of `f64`.");
    never_says(&profile, "axis");
    Ok(())
}

fn a_lane_is_not_taken_for_an_item() -> Result<()> {
    #[kernel]
    fn term(item: Item<1>, x: &Array<f32>) -> f32 {
        x[item.index()]
    }

    let device = open("cuda", &[("term", 50_000)], &[])?;
    let (x, mut out) = (Array::zeros(&device, 16 * N)?, Array::zeros(&device, 1)?);
    let profile = device.profile(|| term(&x).sum_into(16 * N, &mut out))?;
    for words in ["operations", "fewer", "axis"] {
        never_says(&profile, words);
    }
    Ok(())
}

fn a_diagonal_is_not_told_to_swap_its_indices() -> Result<()> {
    #[kernel]
    fn slant(item: Item<1>, d: usize, h: &mut Array<f32, 2>) {
        let [i] = item.index();
        h[[i, d - i]] += 1.0;
    }

    #[kernel]
    fn column(item: Item<1>, d: usize, h: &mut Array<f32, 2>) {
        let [i] = item.index();
        h[[i, d]] += 1.0;
    }

    let device = open("cuda", &[("slant", 500), ("column", 500)], &[])?;
    let (n, mut h) = (1 << 16, Array::zeros(&device, [1 << 16, 1 << 16])?);
    let profile = device.profile(|| slant(n - 1, &mut h).launch(n))?;
    says(&profile, "a row for each diagonal");
    never_says(&profile, "is the last");
    let plan = slant(n - 1, &mut h).plan(n)?.to_string();
    assert!(plan.contains("a row for each diagonal"), "{plan}");
    let profile = device.profile(|| column(3, &mut h).launch(n))?;
    says(&profile, "that index is the last");
    Ok(())
}

fn reading_piece_by_piece_is_blamed() -> Result<()> {
    let device = open("cuda", &[("scale", 5)], &[(Call::Read, 10)])?;
    let mut x = Array::zeros(&device, 100)?;
    let profile = device.profile(|| {
        scale(&mut x).launch(..)?;
        (0..100).try_for_each(|i| x.read(i).map(drop))
    })?;
    says(&profile, "Small transfers take");
    says(&profile, "There are 100 of them");
    Ok(())
}
