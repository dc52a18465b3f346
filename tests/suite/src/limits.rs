//! The limits in `docs/language.md`: just inside each works, and just past it is refused clearly.

use crate::check::*;

cases!("limits":
    fixed_and_constant_arrays, arrays_add_up, values, argument_bytes[Source],
    many_arrays, shared_memory, nesting, expression_depth,
);

const PRIVATE_WORDS: usize = 8192;
const CONSTANT_WORDS: usize = 15_360;

/// The words 0, 1, 2 and so on.
const fn ramp<const N: usize>() -> [u32; N] {
    let (mut words, mut n) = ([0; N], 0);
    while n < N {
        words[n] = n as u32;
        n += 1;
    }
    words
}

/// Has a fixed array of `FIXED` words, and a constant one of `CONSTANT`.
#[kernel]
fn hold<const FIXED: usize, const CONSTANT: usize>(item: Item<1>, y: &mut Array<u32>) {
    let [i] = item.index();
    let mut own = [7; FIXED];
    own[FIXED - 1 - i] = const { ramp::<CONSTANT>() }[CONSTANT - 1 - i];
    y[i] = own[FIXED - 1 - y[i] as usize];
}

fn holds<const FIXED: usize, const CONSTANT: usize>(device: &Device) -> Result<()> {
    let mut y = upload(device, &[0, 0, 2, 9, 4])?;
    hold::<FIXED, CONSTANT>(&mut y).launch(..)?;
    let last = CONSTANT as u32 - 1;
    assert_eq!(y.to_vec()?, [last, 7, last - 2, 7, last - 4]);
    Ok(())
}

fn fixed_and_constant_arrays(device: &Device) -> Result<()> {
    let refused =
        |result, asked, limit| assert_refused(result, &["`hold`", asked, limit, "`Array`"]);
    refused(
        holds::<{ PRIVATE_WORDS + 1 }, 16>(device),
        "32772 bytes",
        "32768",
    );
    refused(holds::<{ 1 << 20 }, 16>(device), "4194304 bytes", "32768");
    refused(
        holds::<16, { CONSTANT_WORDS + 1 }>(device),
        "61444 bytes",
        "61440",
    );
    if device.info().backend != "wgpu" {
        return holds::<PRIVATE_WORDS, CONSTANT_WORDS>(device);
    }
    refused(holds::<2049, 16>(device), "8196 bytes", "8192");
    refused(holds::<16, 2049>(device), "8196 bytes", "8192");
    match holds::<2048, 2048>(device) {
        Err(error) if error.to_string().contains("FXC") => holds::<2048, 1024>(device),
        held => held,
    }
}

fn arrays_add_up(device: &Device) -> Result<()> {
    #[kernel]
    fn two_fixed(item: Item<1>, y: &mut Array<u32>) {
        let [i] = item.index();
        let (mut a, mut b) = ([1; PRIVATE_WORDS - 10], [2; 11]);
        (a[i], b[i]) = (3, 4);
        y[i] = a[i / 2] + b[i / 2];
    }
    #[kernel]
    fn two_constant(item: Item<1>, y: &mut Array<u32>) {
        let [i] = item.index();
        y[i] = const { ramp::<{ CONSTANT_WORDS - 10 }>() }[i] + const { ramp::<11>() }[i];
    }
    let mut y = Array::zeros(device, 4)?;
    assert_refused(
        two_fixed(&mut y).launch(..),
        &["32772 bytes together", "32768"],
    );
    assert_refused(
        two_constant(&mut y).launch(..),
        &["61444 bytes together", "61440"],
    );
    Ok(())
}

#[kernel]
fn compare<const N: usize>(item: Item<1>, values: [u32; N], y: &mut Array<u32>) {
    y[item.index()] = u32::from(values == const { ramp::<N>() });
}

/// Passes `N` words by value, and checks that all arrive.
fn pass<const N: usize>(device: &Device) -> Result<()> {
    let mut y = Array::zeros(device, 8)?;
    compare(ramp::<N>(), &mut y).launch(..)?;
    assert_eq!(y.to_vec()?, [1; 8]);
    Ok(())
}

fn values(device: &Device) -> Result<()> {
    #[kernel]
    fn last<const N: usize>(item: Item<1>, x: &mut Array<[u32; N]>) {
        x[item.index()][N - 1] += 1;
    }
    let mut x = Array::zeros(device, 1)?;
    last::<PRIVATE_WORDS>(&mut x).launch(..)?;
    assert_eq!(x.to_vec()?[0][PRIVATE_WORDS - 2..], [0, 1]);

    let element = last::<{ PRIVATE_WORDS + 1 }>(&mut Array::zeros(device, 1)?).launch(..);
    assert_refused(
        element,
        &["an element of `x`", "32772 bytes", "32768", "axis"],
    );
    let argument = pass::<{ PRIVATE_WORDS + 1 }>(device);
    assert_refused(argument, &["`values`", "32772 bytes", "32768", "`Array`"]);
    Ok(())
}

fn argument_bytes(device: &Device) -> Result<()> {
    /// What `compare` needs beside its values: the array and the range.
    const OTHERS: usize = 24;
    let parts = ["`compare`", "its arguments take", "in an array"];
    let text = assert_refused(pass::<PRIVATE_WORDS>(device), &parts);
    assert!(
        text.contains(&format!("{} bytes", 4 * PRIVATE_WORDS + OTHERS)),
        "{text}"
    );

    // A size is part of a type, so only the limits that are known can be met exactly.
    macro_rules! limits {
        ($($limit:literal)*) => {$(
            if text.contains(concat!("more than the ", $limit, " ")) {
                assert_refused(pass::<{ ($limit - OTHERS) / 4 + 1 }>(device), &parts);
                return pass::<{ ($limit - OTHERS) / 4 }>(device);
            }
        )*};
    }
    limits!(1024 4088 4096);
    pass::<{ (1024 - OTHERS) / 4 }>(device)
}

#[device]
trait Total {
    fn total(&self, i: usize) -> u32;
}

#[derive(Arg, Clone, Copy)]
struct One<'a>(&'a Array<u32>);

#[device]
impl Total for One<'_> {
    fn total(&self, i: usize) -> u32 {
        self.0[i]
    }
}

macro_rules! fours {
    ($($name:ident: $part:ident),*) => {$(
        #[derive(Arg, Clone, Copy)]
        struct $name<'a>($part<'a>, $part<'a>, $part<'a>, $part<'a>);

        #[device]
        impl Total for $name<'_> {
            fn total(&self, i: usize) -> u32 {
                self.0.total(i) + self.1.total(i) + self.2.total(i) + self.3.total(i)
            }
        }
    )*};
}

fours!(Four: One, Sixteen: Four, SixtyFour: Sixteen);

fn many_arrays(device: &Device) -> Result<()> {
    #[kernel]
    fn add_few(item: Item<1>, arrays: &Four<'_>, y: &mut Array<u32>) {
        y[item.index()] = arrays.total(item.linear());
    }
    #[kernel]
    fn add_many(item: Item<1>, a: &SixtyFour<'_>, b: &SixtyFour<'_>, y: &mut Array<u32>) {
        y[item.index()] = a.total(item.linear()) + b.total(item.linear());
    }
    let (x, mut y) = (upload(device, &[1, 2, 3])?, Array::zeros(device, 3)?);
    let four = Four(One(&x), One(&x), One(&x), One(&x));
    add_few(&four, &mut y).launch(..)?;
    assert_eq!(y.to_vec()?, [4, 8, 12]);

    let sixteen = Sixteen(four, four, four, four);
    let many = SixtyFour(sixteen, sixteen, sixteen, sixteen);
    let result = add_many(&many, &many, &mut y).launch(..);
    match (result, device.info().backend) {
        (Ok(()), _) => assert_eq!(y.to_vec()?, [128, 256, 384]),
        (refused, "opencl" | "wgpu") => {
            assert_refused(refused, &["`add_many`", "more than the", "merge arrays"]);
        }
        (error, _) => error?,
    }
    Ok(())
}

fn shared_memory(device: &Device) -> Result<()> {
    #[kernel]
    fn fill(
        item: GroupItem<1>,
        #[tune(256, 4096)] words: usize,
        #[tune(false, true)] sums: bool,
        y: &mut Array<u32>,
    ) {
        let ([me], [size]) = (item.local(), item.group_size());
        let mut rows = item.shared::<u32, 2>([size, words]);
        rows[[me, words - 1]] = me as u32;
        item.barrier();
        y[me] = rows[[size - 1 - me, words - 1]];
        if sums {
            y[me] += item.group_sum(1);
        }
    }
    let (limit, largest) = (device.info().max_shared_bytes, device.info().max_group_size);
    let words = if limit / 1024 < largest { 256 } else { 4096 };
    let size = limit / (4 * words);
    let mut y = Array::zeros(device, size)?;
    fill(&mut y)
        .set("words", words)
        .group_size(size)
        .launch(..)?;
    assert_same(&y.to_vec()?, (0..size as u32).rev());

    // A collective may need a little more.
    match fill(&mut y)
        .set("words", words)
        .set("sums", true)
        .group_size(size)
        .launch(..)
    {
        Ok(()) => assert_eq!(y.to_vec()?[0], 2 * size as u32 - 1),
        refused => drop(assert_refused(
            refused,
            &["`fill`", "shared memory", "smaller"],
        )),
    }
    let result = fill(&mut y)
        .set("words", words)
        .group_size(size + 1)
        .launch(..);
    let (asked, limit) = ((4 * words * (size + 1)).to_string(), limit.to_string());
    assert_refused(result, &["`fill`", &asked, &limit, "smaller"]);
    Ok(())
}

/// Writes a kernel with five branches, or with four calls, nested for each mark.
macro_rules! nested {
    (branches $name:ident $($marks:tt)*) => { nested!(@branches $name y [y[0] += 1;] $($marks)*); };
    (@branches $name:ident $y:ident [$($body:tt)*] $mark:tt $($marks:tt)*) => {
        nested!(@branches $name $y [
            if $y[0] < 9 { if $y[1] < 9 { if $y[0] < 8 { if $y[1] < 8 { if $y[0] < 7 { $($body)* } } } } }
        ] $($marks)*);
    };
    (@branches $name:ident $y:ident [$($body:tt)*]) => {
        #[kernel]
        fn $name(_: Item<1>, $y: &mut Array<u32>) { $($body)* }
    };
    // The innermost is a derived built-in, whose own expressions must not count.
    (calls $name:ident $($marks:tt)*) => { nested!(@calls $name y [y[1].next_multiple_of(1)] $($marks)*); };
    (@calls $name:ident $y:ident [$($value:tt)*] $mark:tt $($marks:tt)*) => {
        nested!(@calls $name $y [$($value)*.rotate_left(1).rotate_left(1).rotate_left(1).rotate_left(1)] $($marks)*);
    };
    (@calls $name:ident $y:ident [$($value:tt)*]) => {
        #[kernel]
        fn $name(_: Item<1>, $y: &mut Array<u32>) { $y[0] = $($value)*; }
    };
}

nested!(branches fifty_deep ,,,,, ,,,,,);
nested!(branches too_deep ,,,,, ,,,,, ,);
nested!(calls many_calls ,,,,,,,,,, ,,,,,,,,,, ,,,,,,,,,, ,,,,,,,,,);
nested!(calls too_many_calls ,,,,,,,,,, ,,,,,,,,,, ,,,,,,,,,, ,,,,,,,,,,);

fn nesting(device: &Device) -> Result<()> {
    let mut y = upload(device, &[0, 1])?;
    fifty_deep(&mut y).launch(1)?;
    assert_eq!(y.to_vec()?, [1, 1]);
    assert_refused(
        too_deep(&mut y).launch(1),
        &["`too_deep`", "50 deep", "`return`"],
    );
    Ok(())
}

fn expression_depth(device: &Device) -> Result<()> {
    let mut y = upload(device, &[0, 1])?;
    many_calls(&mut y).launch(1)?;
    assert_eq!(y.to_vec()?, [1u32.rotate_left(156), 1]);
    assert_refused(too_many_calls(&mut y).launch(1), &["160 deep", "`let`"]);
    Ok(())
}
