//! glam's types in whole kernels: in memory, indexed, and updated atomically.

use glam::{IVec2, IVec3, Mat2, Mat4, Quat, UVec4, Vec2, Vec3, Vec3A, Vec4};
use wavelaunch_core::testing::{Schedule, compiler_input, with_schedule};

use super::{all, ordinary};
use crate::check::*;

#[kernel]
fn pull_of_vectors(item: Item<1>, position: &Array<Vec3>, out: &mut Array<Vec3>) {
    let [i] = item.index();
    let mut pull = Vec3::ZERO;
    for j in 0..position.len() {
        if j != i {
            let d: glam::Vec3 = position[i] - position[j];
            pull += d * d.length_squared().powi(-4);
        }
    }
    out[i] = pull;
}

pub(super) fn gravity(device: &Device) -> Result<()> {
    let position: Vec<Vec3> = all(ordinary::<f32, 3>());
    let mut out = Array::zeros(device, position.len())?;
    pull_of_vectors(&upload(device, &position)?, &mut out).launch(..)?;
    for (here, got) in position.iter().zip(out.to_vec()?) {
        let others = position
            .iter()
            .filter(|there| *there != here)
            .map(|there| here - there);
        let want: Vec3 = others.map(|d| d * d.length_squared().powi(-4)).sum();
        assert!(
            got.distance(want) < 1e-5 * want.length(),
            "{got}, not {want}"
        );
    }
    Ok(())
}

/// The schedule of a launch, and the text of its IR after the passes.
fn program(launch: Launch<'_, 1>, items: usize) -> Result<(Schedule, String)> {
    let (kernel, variant) = compiler_input(launch, items)?;
    let program = wavelaunch_ir::passes::compile(&kernel, &variant).expect("it was planned");
    Ok((variant.schedule, program.to_string()))
}

/// The two get the same schedule, and then the same operations, if in another order.
pub(super) fn vectors_cost_what_floats_do(device: &Device) -> Result<()> {
    #[kernel]
    fn pull_of_floats(
        item: Item<1>,
        position: &Array<(f32, f32, f32)>,
        out: &mut Array<(f32, f32, f32)>,
    ) {
        let [i] = item.index();
        let (mut x, mut y, mut z) = (0.0, 0.0, 0.0);
        for j in 0..position.len() {
            if j != i {
                let (a, b) = (position[i], position[j]);
                let (dx, dy, dz) = (a.0 - b.0, a.1 - b.1, a.2 - b.2);
                let factor = (dx * dx + dy * dy + dz * dz).powi(-4);
                (x, y, z) = (x + dx * factor, y + dy * factor, z + dz * factor);
            }
        }
        out[i] = (x, y, z);
    }

    let operations = |launch: Launch<'_, 1>| -> Result<_> {
        let (schedule, text) = program(launch, 4096)?;
        let body = text
            .lines()
            .filter(|line| line.starts_with(' ') && !line.contains(".rs"));
        let mut lines = Vec::from_iter(body.map(|line| line.replace(char::is_numeric, "")));
        lines.sort();
        Ok((schedule, lines))
    };
    let (vectors, floats) = (Array::zeros(device, 4096)?, Array::zeros(device, 4096)?);
    let of_vectors = operations(pull_of_vectors(&vectors, &mut Array::zeros(device, 4096)?))?;
    let of_floats = operations(pull_of_floats(&floats, &mut Array::zeros(device, 4096)?))?;
    assert!(of_vectors.1.len() > 20, "{of_vectors:?}");
    assert_eq!(of_vectors, of_floats);
    Ok(())
}

/// SIMD types have padding and a hidden lane, and reach their fields through `Deref`.
pub(super) fn layouts(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Body {
        kind: u8,
        position: Vec3A,
        strain: Mat2,
        spin: Quat,
        cell: IVec3,
    }

    #[device]
    fn advance(body: &mut Body, frame: &Mat4, wind: Vec3A) {
        body.position += body.spin * wind;
        body.position.z = frame.w_axis.y;
        body.strain.y_axis.x -= body.position.x;
        body.spin.w += 1.0;
        body.cell += body.kind as i32;
    }

    #[kernel(exact)]
    fn step(item: Item<1>, frame: Mat4, wind: Vec3A, bodies: &mut Array<Body>) {
        let [i] = item.index();
        // Not at the item's own index, so that the CPU copies it field by field.
        let last = bodies.len() - 1;
        advance(&mut bodies[last - i], &frame, wind);
    }

    let body = |lanes: [f32; 4]| Body {
        kind: 3,
        position: Vec3A::from_vec4(lanes.into()),
        strain: Mat2::from_cols_array(&lanes),
        spin: Quat::from_array(lanes).normalize(),
        cell: IVec3::new(1, 2, 3),
    };
    let mut plain = Vec::from_iter(ordinary().into_iter().map(body));
    let (frame, wind) = (
        Mat4::from_cols_array(&ordinary()[0]),
        Vec3A::new(0.1, 0.2, 0.3),
    );
    let mut bodies = upload(device, &plain)?;
    step(frame, wind, &mut bodies).launch(..)?;
    for body in &mut plain {
        body.position += body.spin * wind;
        body.position.z = frame.w_axis.y;
        body.strain.y_axis.x -= body.position.x;
        body.spin.w += 1.0;
        body.cell += 3;
    }
    assert_same(&bodies.to_vec()?, plain);
    Ok(())
}

/// At run time: an argument, a variable, a vector in a fixed array, and an element.
pub(super) fn indexing(device: &Device) -> Result<()> {
    macro_rules! with {
        ($($kernel:meta)?; $name:ident($($params:tt)*), $i:ident = $index:expr, $given:ident, $out:ident) => {
            $(#[$kernel])?
            fn $name($($params)*) {
                let $i = $index;
                let (mut local, mut pair) = (Vec4::new(1.0, 2.0, 3.0, 4.0), [Vec2::X, Vec2::Y]);
                local[$i % 4] += $given[$i % 3];
                local[0] *= 2.0;
                pair[$i % 2][$i / 2 % 2] = local[($i + 1) % 4];
                for k in 0..3 {
                    $out[$i][k] += local[k] + pair[0][k % 2] - pair[1].y;
                }
                $out[$i][2] -= local[3];
            }
        };
    }
    with!(kernel(exact); poke(item: Item<1>, given: Vec3, out: &mut Array<Vec3A>), i = item.index()[0], given, out);
    with!(; plain(at: usize, given: Vec3, out: &mut [Vec3A]), i = at, given, out);

    let (given, mut want) = (Vec3::new(10.0, 20.0, 30.0), all(ordinary::<f32, 3>()));
    let mut out = upload(device, &want)?;
    poke(given, &mut out).launch(..)?;
    (0..want.len()).for_each(|at| plain(at, given, &mut want));
    assert_same(&out.to_vec()?, want);
    Ok(())
}

pub(super) fn faults_name_the_callers_line(device: &Device) -> Result<()> {
    #[kernel]
    fn fail(item: Item<1>, how: usize, out: &mut Array<Vec3A>) {
        let ([i], mut cell) = (item.index(), IVec2::ONE);
        match how {
            0 => cell /= IVec2::new(1, how as i32),             // by zero
            1 => cell.x = Mat2::IDENTITY.col(how + 1).x as i32, // column
            2 => cell[how] = 7,                                 // local lane
            3 => out[i][how] = 7.0,                             // hidden lane
            _ => out[i] = out.atomic_add(how, Vec3A::ONE),      // element
        }
        out[i].x += cell.y as f32;
    }

    let mut out = Array::zeros(device, 1)?;
    let marks = ["by zero", "column", "local lane", "hidden lane", "element"];
    for (how, mark) in marks.into_iter().enumerate() {
        fail(how, &mut out).launch(1)?;
        assert_error(
            device.sync(),
            ErrorKind::Fault,
            &[&marked!("kernels.rs", mark)],
        );
    }
    Ok(())
}

/// Each item adds to one of the cells, and to the total. All are whole numbers.
#[kernel]
fn deposit(item: Item<1>, x: &Array<u32>, cells: &mut Array<Vec3A>, total: &mut Array<IVec2>) {
    let value = x[item.index()];
    cells.atomic_add(value as usize, Vec3A::new(1.0, value as f32, -2.0));
    total.atomic_sub(1, IVec2::new(value as i32, -1));
}

fn check_deposit(device: &Device, len: u32, schedule: Option<Schedule>) -> Result<()> {
    let values = Vec::from_iter(noise(1501).into_iter().map(|bits| (bits >> 8) % len));
    let x = upload(device, &values)?;
    let mut cells = Array::full(device, len as usize + 1, Vec3A::ONE)?;
    let mut total = Array::zeros(device, 3)?;
    let mut launch = deposit(&x, &mut cells, &mut total);
    match schedule {
        Some(schedule) => with_schedule(launch, schedule).launch(1501)?,
        None => launch.launch(1501)?,
    }
    let count = |cell| values.iter().filter(|value| **value == cell).count() as f32;
    let want = (0..=len).map(|cell| 1.0 + count(cell) * Vec3A::new(1.0, cell as f32, -2.0));
    assert_same(&cells.to_vec()?, want);
    let sum = IVec2::new(-(values.iter().sum::<u32>() as i32), 1501);
    assert_eq!(total.to_vec()?, [IVec2::ZERO, sum, IVec2::ZERO]);
    Ok(())
}

pub(super) fn atomic_sums(device: &Device) -> Result<()> {
    #[kernel]
    fn in_groups(item: GroupItem<1>, out: &mut Array<UVec4>) {
        let ([me], [group]) = (item.local(), item.group());
        let mut sums = item.shared::<UVec4, 1>([2]);
        sums.atomic_add(me % 2, UVec4::new(1, 2, me as u32, 0));
        item.barrier();
        if me == 0 {
            out[group] = sums[1];
        }
    }

    let mut out = Array::zeros(device, 2)?;
    in_groups(&mut out).group_size(8).launch(16)?;
    assert_eq!(out.to_vec()?, [UVec4::new(4, 8, 16, 0); 2]);
    check_deposit(device, 7, None)
}

pub(super) fn atomics_give_the_old_parts(device: &Device) -> Result<()> {
    #[kernel]
    fn take(item: Item<1>, next: &mut Array<IVec2>, tickets: &mut Array<IVec2>) {
        tickets[item.index()] = next.atomic_add(0, IVec2::new(1, -2));
    }

    let (mut next, mut tickets) = (
        upload(device, &[IVec2::new(5, 0)])?,
        Array::zeros(device, 100)?,
    );
    take(&mut next, &mut tickets).launch(100)?;
    let (mut x, mut y): (Vec<_>, Vec<_>) = tickets.to_vec()?.iter().map(|it| (it.x, -it.y)).unzip();
    x.sort_unstable();
    y.sort_unstable();
    assert_same(&x, 5..105);
    assert_same(&y, (0..200).step_by(2));
    Ok(())
}

pub(super) fn atomics_are_combined(device: &Device) -> Result<()> {
    let mut schedule = Schedule::plain(&[32]);
    (schedule.combine, schedule.bins) = (3, 20);
    // All the cells have bins, and then only some.
    check_deposit(device, 7, Some(schedule))?;
    check_deposit(device, 50, Some(schedule))?;

    let x = Array::zeros(device, 1501)?;
    let (mut cells, mut total) = (Array::zeros(device, 8)?, Array::zeros(device, 3)?);
    let launch = with_schedule(deposit(&x, &mut cells, &mut total), schedule);
    let (_, text) = program(launch, 1501)?;
    assert!(text.contains("atomic_add(s"), "no bins: {text}");
    Ok(())
}

pub(super) fn overflow(device: &Device) -> Result<()> {
    let mut out = Array::zeros(device, 2)?;
    each!(|[i]| out[i] = UVec4::splat(i as u32) - UVec4::ONE).launch(2)?; // steps back
    let line = marked!("kernels.rs", "steps back");
    assert_error(
        device.sync(),
        ErrorKind::Fault,
        &[&line, "item [0]:", "0 - 1"],
    );
    Ok(())
}
