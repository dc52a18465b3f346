//! Enums with fields, and derived `PartialEq` and `Default`.

use crate::as_rust::as_rust;
use crate::check::*;

cases!("enums":
    locals_and_patterns,
    in_arrays_and_as_arguments,
    wide_fields[F64],
    changed_in_place,
    no_race_can_make_an_invalid_one,
    derived_equality_and_defaults,
);

/// It has no `repr`.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Shape<T> {
    Dot,
    Disc(T),
    Ring { inner: T, outer: T },
}

#[device]
impl Shape<u32> {
    fn of(n: usize, a: u32, b: u32) -> Self {
        match n % 3 {
            0 => Self::Dot,
            1 => Shape::Disc(a),
            _ => Self::Ring {
                outer: a + b,
                inner: b,
            },
        }
    }

    fn area(&self) -> u32 {
        match self {
            Self::Dot => 0,
            Self::Disc(r) | Self::Ring { inner: 0, outer: r } => r * r,
            Self::Ring { inner, outer } => outer * outer - inner * inner,
        }
    }

    fn grow(&mut self) {
        match self {
            Self::Dot => *self = Self::Disc(1),
            Self::Disc(r) => *r += 1,
            Self::Ring { outer, .. } => *outer += 2,
        }
    }
}

fn locals_and_patterns(device: &Device) -> Result<()> {
    use Shape::{Disc, Ring};

    as_rust!(
        device,
        |n, m, a, log| Shape::of(n, a[0], a[1]).area(),
        {
            let mut shape = Shape::of(n, a[0], a[1]);
            for _ in 0..m {
                shape.grow();
            }
            shape.area()
        },
        match Shape::of(n, a[0], a[1]) {
            Disc(r) if r > 2 => 1,
            Disc(0..=1) => 2,
            Ring { inner: r @ 1.., .. } => 10 + r,
            _ => 3,
        },
        if let Ring { inner, outer } = Shape::of(m, a[0], a[1])
            && inner > 1
        {
            outer
        } else {
            99
        },
        u32::from(Shape::of(n, a[0], 1) == Shape::of(m, a[1], 1))
            + 2 * u32::from(matches!(Shape::of(n, 1, 1), Disc(_))),
        [Disc(a[0]), Shape::Dot, Ring { inner: 1, outer: 4 }][n % 3].area(),
        a.map(|v| Shape::of(v as usize, v, 1))
            .iter()
            .map(Shape::area)
            .sum(),
        match Some(Disc(Shape::of(n, 2, 3))) {
            Some(Disc(Ring { outer, .. })) => outer,
            _ => 0,
        },
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(u8)]
enum Phase {
    Fixed = 3,
    Moving(bool, i8) = 0,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(i16)]
enum Cell {
    Ill { days: u16, load: f32, phase: Phase } = -1,
    Empty,
    Marked([u8; 3], f16),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Site {
    visits: u32,
    cell: Cell,
}

#[device]
impl Cell {
    fn step(&mut self) {
        match self {
            Self::Ill { days: 0, .. } => *self = Self::Marked([1, 2, 3], f16::ONE),
            Self::Ill { days, phase, .. } => {
                *days -= 1;
                if let Phase::Moving(is_fast, by) = phase {
                    (*is_fast, *by) = (!*is_fast, *by - 1);
                }
            }
            Self::Marked(marks, _) => marks[1] += 1,
            Self::Empty => {}
        }
    }
}

const CELLS: [Cell; 5] = [
    Cell::Empty,
    Cell::Ill {
        days: 0,
        load: 1.5,
        phase: Phase::Fixed,
    },
    Cell::Marked([255, 7, 9], f16::NEG_ONE),
    Cell::Ill {
        days: 300,
        load: -2.25,
        phase: Phase::Moving(true, -5),
    },
    Cell::Ill {
        days: 2,
        load: 0.5,
        phase: Phase::Fixed,
    },
];

fn in_arrays_and_as_arguments(device: &Device) -> Result<()> {
    #[device]
    fn score(cell: Cell) -> f32 {
        match cell {
            Cell::Empty => 0.5,
            Cell::Ill {
                days,
                load,
                phase: Phase::Moving(true, by),
            } => f32::from(days) + load * f32::from(by),
            Cell::Ill { load, .. } => load,
            Cell::Marked(marks, half) => f32::from(marks[0]) + f32::from(marks[2]) + half.to_f32(),
        }
    }

    #[kernel]
    fn subject(
        item: Item<1>,
        cells: &Array<Cell>,
        given: Cell,
        shape: Shape<u32>,
        out: &mut Array<f32>,
    ) {
        let [i] = item.index();
        out[i] = score(cells[4 - i]) + score(given) + score(CELLS[i]) + shape.area() as f32;
    }

    let mut out = Array::zeros(device, 5)?;
    subject(&upload(device, &CELLS)?, CELLS[3], Shape::Disc(3), &mut out).launch(..)?;
    let want = (0..5).map(|i| score(CELLS[4 - i]) + score(CELLS[3]) + score(CELLS[i]) + 9.0);
    assert_same(&out.to_vec()?, want);

    let mut grid = Array::<Cell, 2>::zeros(device, [2, 2])?;
    grid.slice_mut((.., 1..)).fill(CELLS[3])?;
    assert_eq!(
        grid.to_vec()?,
        [Cell::Empty, CELLS[3], Cell::Empty, CELLS[3]]
    );
    assert_eq!(grid.slice((.., 1..)).to_vec()?, [CELLS[3]; 2]);
    Ok(())
}

fn wide_fields(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C, u8)]
    enum Number {
        Whole(usize),
        Real(f64),
    }

    #[kernel]
    fn swap_kinds(item: Item<1>, x: &mut Array<Number>) {
        x[item.index()] = match x[item.index()] {
            Number::Whole(n) => Number::Real(n as f64 + 0.5),
            Number::Real(v) => Number::Whole(v as usize),
        };
    }

    let mut x = upload(device, &[Number::Whole(5 << 40), Number::Real(3e12)])?;
    swap_kinds(&mut x).launch(..)?;
    assert_eq!(
        x.to_vec()?,
        [
            Number::Real((5u64 << 40) as f64 + 0.5),
            Number::Whole(3_000_000_000_000)
        ]
    );
    Ok(())
}

fn changed_in_place(device: &Device) -> Result<()> {
    #[kernel]
    fn subject(item: Item<1>, sites: &mut Array<Site>) {
        let [i] = item.index();
        sites[i].cell.step();
        sites[i].visits += 1;
    }

    let mut want = Vec::from_iter((0..1000).map(|k| Site {
        visits: k,
        cell: CELLS[k as usize % 5],
    }));
    let mut sites = upload(device, &want)?;
    for _ in 0..4 {
        subject(&mut sites).launch(..)?;
        for site in &mut want {
            site.cell.step();
            site.visits += 1;
        }
    }
    assert_same(&sites.to_vec()?, want);
    Ok(())
}

fn no_race_can_make_an_invalid_one(device: &Device) -> Result<()> {
    #[kernel]
    fn scatters(item: Item<1>, cells: &mut Array<Cell>) {
        cells[item.index()[0] / 2] = Cell::Empty; // scatters
    }

    #[kernel]
    fn peeks(item: Item<1>, cells: &mut Array<Cell>) {
        cells[item.index()] = cells.wrapped(item.index(), 1);
    }

    #[kernel]
    fn shares(item: GroupItem<1>, out: &mut Array<bool>) {
        let tile = item.shared::<Site, 1>([1]);
        out[item.index()] = tile[0].cell == Cell::Empty;
    }

    let mut cells = Array::zeros(device, 4)?;
    let parts = [&marked!("enums.rs", "scatters"), "`cells`", "item.index()"];
    assert_refused(scatters(&mut cells).launch(4), &parts);
    assert_refused(peeks(&mut cells).launch(4), &["`cells`", "item.index()"]);
    assert_refused(shares(&mut Array::zeros(device, 4)?).launch(4), &["`tile`"]);
    Ok(())
}

fn derived_equality_and_defaults(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Default, PartialEq, Element)]
    struct Point {
        x: f32,
        kind: Kind,
    }

    #[derive(Clone, Copy, Default, PartialEq, Element)]
    enum Kind {
        Plain,
        #[default]
        Usual,
    }

    #[derive(Clone, Copy, Element)]
    struct Gain(u32);

    impl Default for Gain {
        fn default() -> Self {
            Self(7)
        }
    }

    as_rust!(
        device,
        |n, m, a, log| u32::from(
            Point {
                x: a[0] as f32,
                ..Default::default()
            } == Point::default()
        ),
        u32::from(
            Point {
                x: 0.0,
                kind: if n > m { Kind::Plain } else { Kind::Usual }
            } != Point::default()
        ),
        {
            let p = Point {
                x: if n > m { f32::NAN } else { 1.0 },
                kind: Kind::Plain,
            };
            u32::from([p; 2] == [p; 2])
        },
        Gain::default().0 + <[u32; 3]>::default()[n % 3],
    )
}
