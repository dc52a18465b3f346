//! Copies to and from ndarray.

use ::ndarray::{Array1, Array3, ArrayView3, Axis, ShapeBuilder, Slice};

use crate::check::*;

cases!("ndarray": any_layout, views_come_back, too_large);

fn any_layout(device: &Device) -> Result<()> {
    let number = |(i, j, k)| (100 * i + 10 * j + k) as u16;
    let by_rows = Array3::from_shape_fn((3, 4, 5), number);
    let by_columns = Array3::from_shape_fn((3, 4, 5).f(), number);
    let row = Array1::from_iter(0..5);
    let layouts: [ArrayView3<'_, u16>; 7] = [
        by_rows.view(),
        by_columns.view(),
        by_rows.view().permuted_axes([1, 2, 0]),
        by_rows.slice_each_axis(|_| Slice::new(0, None, -1)),
        by_columns.slice_each_axis(|_| Slice::new(1, None, -2)),
        by_rows.slice_axis(Axis(1), Slice::from(2..2)),
        row.broadcast((2, 3, 5)).expect("the last axis matches"),
    ];
    for source in layouts {
        let array = Array::from_ndarray(device, source)?;
        assert_eq!(array.shape(), source.shape());
        assert_same(&array.to_vec()?, source.iter().copied());
        assert_eq!(array.to_ndarray()?, source);
    }
    assert_eq!(Array::from_ndarray(device, &row)?.to_ndarray()?, row);
    Ok(())
}

fn views_come_back(device: &Device) -> Result<()> {
    let grid = Array::from_slice(device, [3, 4], &counting(12))?;
    let corner = grid.slice((1.., 2..)).to_ndarray()?;
    assert_eq!(corner, ::ndarray::array![[6, 7], [10, 11]]);
    Ok(())
}

fn too_large(device: &Device) -> Result<()> {
    let one = ::ndarray::arr0(1u32);
    let endless = one.broadcast((1 << 30, 1 << 20)).expect("it has no axes");
    assert_refused(Array::from_ndarray(device, endless), &["1073741824"]);
    Ok(())
}
