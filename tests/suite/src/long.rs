//! Kernels that are far longer than usual, in ways that would nest too deep for a compiler.

use crate::check::*;

cases!("long": arms, else_if[Unchecked], returns, expressions[Unchecked], many_indices);

/// Writes kernels that have a part for each number.
macro_rules! kernels {
    ($($n:literal)*) => {
        #[kernel]
        fn by_match(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
            let [i] = item.index();
            y[i] = match i {
                150 => return,
                k if k > 170 => x[k] / 2,
                $($n => x[$n + 1],)*
                k => k as u32,
            };
        }

        #[kernel]
        fn by_else_if(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
            let [i] = item.index();
            for round in 0..3 {
                if round == 1 { continue }
                $(else if i <= $n { y[i] += x[$n] })*
                else { break }
                y[i] ^= 1;
            }
        }

        #[kernel]
        fn by_return(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
            let [i] = item.index();
            $(if i == $n { return } y[i] += 1;)*
            y[i] = x[i];
        }

        #[kernel]
        fn by_operators(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
            let [i] = item.index();
            let a = x[i];
            if i < 100 $(|| i == 2 * $n)* {
                y[i] = (a $(- a / ($n + 1))*) * 3;
            }
        }

        #[kernel]
        fn by_window(item: Item<1>, x: &Array<u32>, y: &mut Array<u32>) {
            let [i] = item.index();
            y[i] = 0 $(^ x[i + $n])*;
        }
    };
}

kernels! {
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
    33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61
    62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90
    91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114
    115 116 117 118 119 120 121 122 123 124 125 126 127 128 129 130 131 132 133 134 135 136
    137 138 139
}

const PARTS: usize = 140;
const LEN: usize = 200;

type Kernel = for<'a> fn(&'a Array<u32>, &'a mut Array<u32>) -> Launch<'a, 1>;

fn check(device: &Device, kernel: Kernel, want: impl Fn(&[u32], usize) -> u32) -> Result<()> {
    let (x, mut y) = (noise(LEN), Array::zeros(device, LEN)?);
    kernel(&upload(device, &x)?, &mut y).launch(..)?;
    assert_same(&y.to_vec()?, (0..LEN).map(|i| want(&x, i)));
    Ok(())
}

fn arms(device: &Device) -> Result<()> {
    check(
        device,
        |x, y| by_match(x, y),
        |x, i| match i {
            150 => 0,
            171.. => x[i] / 2,
            ..PARTS => x[i + 1],
            _ => i as u32,
        },
    )
}

fn else_if(device: &Device) -> Result<()> {
    check(
        device,
        |x, y| by_else_if(x, y),
        |x, i| match i {
            ..PARTS => (x[i] ^ 1).wrapping_add(x[i]) ^ 1,
            _ => 0,
        },
    )
}

fn returns(device: &Device) -> Result<()> {
    let result = check(
        device,
        |x, y| by_return(x, y),
        |x, i| if i < PARTS { i as u32 } else { x[i] },
    );
    // Lavapipe would give wrong results.
    if device.info().backend == "wgpu" && device.info().kind == wavelaunch::DeviceKind::Emulated {
        assert_refused(
            result,
            &["early exits", "more than the 64", "another device"],
        );
        return Ok(());
    }
    result
}

fn expressions(device: &Device) -> Result<()> {
    check(
        device,
        |x, y| by_operators(x, y),
        |x, i| {
            let rest = (1..=PARTS as u32).fold(x[i], |rest, n| rest.wrapping_sub(x[i] / n));
            if i < 100 || i % 2 == 0 {
                rest.wrapping_mul(3)
            } else {
                0
            }
        },
    )
}

/// On the CPU, such a kernel's index is hidden from the optimiser.
fn many_indices(device: &Device) -> Result<()> {
    let values = noise(LEN + PARTS - 1);
    let (x, mut y) = (upload(device, &values)?, Array::zeros(device, LEN + 1)?);
    by_window(&x, &mut y).launch(LEN)?;
    let windows = values.windows(PARTS);
    let want = windows.map(|window| window.iter().fold(0, |all, value| all ^ value));
    assert_same(&y.to_vec()?, want.chain([0]));

    by_window(&x, &mut y).launch(LEN + 1)?;
    assert_error(device.sync(), ErrorKind::Fault, &["`x`", "[339]", "[200]"]);
    Ok(())
}
