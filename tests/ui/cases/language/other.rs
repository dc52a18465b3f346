//! Other things that a device cannot do.

use wavelaunch::prelude::*;

#[kernel]
fn text(item: Item<1>, y: &mut Array<u8>) {
    let greeting = "hello";
}

#[kernel]
fn own_macro(item: Item<1>, y: &mut Array<u8>) {
    todo_later!(item.index());
}

#[kernel]
fn not_safe(item: Item<1>, y: &mut Array<u8>) {
    unsafe {}
}

#[kernel]
fn shared_in_a_loop(item: GroupItem<1>, y: &mut Array<u8>) {
    for _ in 0..2 {
        let tile = item.shared::<u8, 1>([4]);
    }
}

fn main() {}
