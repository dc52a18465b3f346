//! What a kernel that returns a value cannot do.

use wavelaunch::prelude::*;

fn launched(x: &mut Array<u32>) -> wavelaunch::Result<()> {
    each!(|[i]| x.atomic_add(i, 1)).launch(4)
}

fn into_its_own_input(x: &mut Array<u32>) -> wavelaunch::Result<()> {
    each!(|[i]| x[i]).sum_into(1, x)
}

fn main() {}
