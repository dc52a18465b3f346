//! Arrays and values bundled into one parameter.

use crate::check::*;

cases!("bundles": csr_product, owned_and_nested, behind_a_trait, faults_name_the_field, two_devices);

#[derive(Arg)]
struct Csr<'a, T: Number> {
    starts: &'a Array<u32>,
    columns: &'a Array<u32>,
    values: &'a Array<T>,
    scale: T,
}

#[device]
impl<T: Number> Csr<'_, T> {
    fn row_times(&self, row: usize, x: &Array<T>) -> T {
        let mut sum = T::ZERO;
        for k in self.starts[row] as usize..self.starts[row + 1] as usize {
            sum += self.values[k] * x[self.columns[k] as usize];
        }
        self.scale * sum
    }
}

#[kernel]
fn multiply<T: Number>(item: Item<1>, matrix: &Csr<'_, T>, x: &Array<T>, y: &mut Array<T>) {
    let [row] = item.index();
    y[row] = matrix.row_times(row, x);
}

fn csr_product(device: &Device) -> Result<()> {
    let (rows, width) = (300, 70);
    let x: Vec<f32> = (0..width).map(|k| k as f32 - 30.0).collect();
    let (mut starts, mut columns, mut values, mut want) = (vec![0], vec![], vec![], vec![]);
    // Some rows are empty, and a few are full.
    for (row, random) in noise(rows * width).chunks(width).enumerate() {
        let mut sum = 0.0;
        for (column, random) in random.iter().enumerate() {
            if row % 7 != 3 && (row % 100 == 0 || random % 9 == 0) {
                let value = (random >> 28) as f32;
                columns.push(column as u32);
                values.push(value);
                sum += value * x[column];
            }
        }
        starts.push(columns.len() as u32);
        want.push(0.5 * sum);
    }

    let matrix = Csr {
        starts: &upload(device, &starts)?,
        columns: &upload(device, &columns)?,
        values: &upload(device, &values)?,
        scale: 0.5,
    };
    let mut y = Array::full(device, rows, -1.0)?;
    multiply(&matrix, &upload(device, &x)?, &mut y).launch(..)?;
    assert_same(&y.to_vec()?, want);
    Ok(())
}

#[derive(Arg)]
struct Motion {
    position: Array<i32>,
    velocity: Array<i32>,
}

#[derive(Arg)]
struct World {
    gravity: i32,
    motion: Motion,
    bounces: Array<u32>,
}

#[derive(Arg)]
struct Report<'a> {
    offset: i32,
    heights: &'a mut Array<i32>,
}

#[device]
fn fall(motion: &mut Motion, i: usize, gravity: i32) -> bool {
    motion.velocity[i] -= gravity;
    motion.position[i] += motion.velocity[i];
    motion.position[i] < 0
}

#[kernel]
fn step(item: Item<1>, world: &mut World) {
    if fall(&mut world.motion, item.linear(), world.gravity) {
        world.bounces.atomic_add(0, 1);
    }
}

#[kernel]
fn observe(item: Item<1>, world: &World, report: Report<'_>) {
    report.heights[item.index()] = world.motion.position[item.index()] + report.offset;
}

fn owned_and_nested(device: &Device) -> Result<()> {
    let mut world = World {
        gravity: 2,
        motion: Motion {
            position: upload(device, &[1, 5, 50])?,
            velocity: Array::zeros(device, 3)?,
        },
        bounces: Array::zeros(device, 1)?,
    };
    step(&mut world).launch(3)?;
    step(&mut world).launch(..)?;
    assert_eq!(world.motion.velocity.to_vec()?, [-4; 3]);
    assert_eq!(world.bounces.to_vec()?, [3]);

    let mut heights = Array::zeros(device, 3)?;
    let report = Report {
        offset: 100,
        heights: &mut heights,
    };
    observe(&world, report).launch(..)?;
    assert_eq!(heights.to_vec()?, [95, 99, 144]);
    Ok(())
}

#[device]
trait Operator {
    fn entry(&self, k: usize) -> f32;

    fn pair(&self, k: usize) -> f32 {
        self.entry(k) + self.entry(k + 1)
    }
}

#[device]
impl Operator for Csr<'_, f32> {
    fn entry(&self, k: usize) -> f32 {
        self.scale * self.values[k]
    }
}

#[device]
fn first_pair(matrix: &Csr<'_, f32>) -> f32 {
    matrix.pair(0)
}

#[kernel]
fn pairs(item: Item<1>, matrix: Csr<f32>, y: &mut Array<f32>) {
    y[item.index()] = matrix.pair(item.linear()) - first_pair(&matrix);
}

#[kernel]
fn add_entries<O: Operator>(item: Item<1>, operator: &O, y: &mut Array<f32>) {
    y[item.index()] += operator.entry(item.linear());
}

fn behind_a_trait(device: &Device) -> Result<()> {
    let (unused, values) = (&upload(device, &[0])?, &upload(device, &[1.0, 2.0, 8.0])?);
    let matrix = || Csr {
        starts: unused,
        columns: unused,
        values,
        scale: 2.0,
    };
    let mut y = Array::zeros(device, 2)?;
    pairs(matrix(), &mut y).launch(..)?;
    add_entries(&matrix(), &mut y).launch(..)?;
    assert_eq!(y.to_vec()?, [2.0, 18.0]);
    Ok(())
}

fn faults_name_the_field(device: &Device) -> Result<()> {
    let matrix = Csr {
        starts: &upload(device, &[0, 2])?,
        columns: &upload(device, &[0, 0])?,
        values: &upload(device, &[1.0f32])?,
        scale: 1.0,
    };
    let mut y = Array::zeros(device, 1)?;
    multiply(&matrix, &upload(device, &[1.0])?, &mut y).launch(1)?;
    assert_error(device.sync(), ErrorKind::Fault, &["`multiply`", "values`"]);
    Ok(())
}

fn two_devices(device: &Device) -> Result<()> {
    let mut world = World {
        gravity: 2,
        motion: Motion {
            position: Array::zeros(device, 3)?,
            velocity: Array::zeros(&Device::cpu(), 3)?,
        },
        bounces: Array::zeros(device, 1)?,
    };
    assert_error(step(&mut world).launch(3), ErrorKind::Invalid, &["device"]);
    Ok(())
}
