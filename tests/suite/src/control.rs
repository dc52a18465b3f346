//! Control flow, patterns and compound values, each function compared with its plain Rust twin.

// The long way round is what is being tested.
#![allow(
    clippy::manual_range_contains,
    clippy::manual_unwrap_or,
    clippy::manual_map,
    clippy::needless_range_loop,
    clippy::unnecessary_mut_passed
)]

use crate::check::*;
use crate::table::table;

cases!("control": branches, loops, patterns, arrays, options, evaluation_order);

/// Defines a case that runs each function in a kernel, and the same tokens unmarked on the host.
macro_rules! twins {
    ($case:ident: $(fn $name:ident $parameters:tt -> i32 $body:tt)*) => {
        fn $case(device: &Device) -> Result<()> {
            $(#[device] fn $name $parameters -> i32 $body)*
            table!(device, &[-9, -2, -1, 0, 1, 2, 3, 4, 7, 12], |x, y| x == y, |a, b: i32| -> i32 {
                $($name(a, b) => {
                    fn plain $parameters -> i32 $body
                    plain(a, b)
                },)*
            });
            Ok(())
        }
    };
}

const LUCKY: i32 = 7;

twins! { branches:
    fn chain(a: i32, b: i32) -> i32 {
        if a < b { 1 } else if a == b { 2 } else if a > 2 * b { 3 } else { 4 }
    }
    fn early_returns(a: i32, b: i32) -> i32 {
        if a < 0 {
            if b < 0 {
                return 1;
            }
            return 2;
        }
        let c = if b == 3 { return 3 } else { a * b };
        c + 10
    }
    fn late_initialisation(a: i32, b: i32) -> i32 {
        let (c, d);
        if a > b {
            c = a;
            d = 1;
        } else {
            d = 2;
            c = b;
        }
        c * d
    }
    fn shadowing(a: i32, b: i32) -> i32 {
        let a = a + 1;
        let c = {
            let a = a * 2;
            let b = (a > b) as i32;
            a + b
        };
        a * 100 + b * 10 + c
    }
    fn labelled_block(a: i32, b: i32) -> i32 {
        let c = 'found: {
            if a == 2 {
                break 'found b;
            }
            if b == 2 {
                break 'found -a;
            }
            0
        };
        c + 1
    }
    fn guarded_division(a: i32, b: i32) -> i32 {
        (b != 0 && a / b > 1) as i32 + 2 * (a == 0 || b % a == 0) as i32
    }
}

twins! { loops:
    fn ranges(a: i32, b: i32) -> i32 {
        let mut sum = 0;
        for i in a..b {
            sum = (sum * 3 + i) % 1009;
        }
        for i in a..=b {
            sum = (sum * 5 + i) % 1009;
        }
        sum
    }
    fn reversed_and_stepped(a: i32, b: i32) -> i32 {
        let mut sum = 0;
        for i in (a..b).rev() {
            sum = (sum * 3 + i) % 1009;
        }
        for i in (a..b).step_by(3) {
            sum = (sum * 3 + i) % 1009;
        }
        for i in (a..=b).rev().step_by(2) {
            sum = (sum * 3 + i) % 1009;
        }
        for i in (a..20).step_by(b.unsigned_abs() as usize + 1).rev() {
            sum = (sum * 3 + i) % 1009;
        }
        sum
    }
    fn at_the_ends_of_a_type(a: i32, b: i32) -> i32 {
        let mut sum = 0;
        for i in (240 + a) as u8..=255 {
            sum += i as i32;
        }
        for i in (0..=b.unsigned_abs()).rev() {
            sum += i as i32;
        }
        for i in (a as i8..127).step_by(100) {
            sum += i as i32;
        }
        for i in (i32::MIN..i32::MAX - 20 + b).step_by(1 << 30) {
            sum += i >> 28;
        }
        for i in -128i8..=127 {
            sum += (i as i32 > a) as i32;
        }
        sum
    }
    fn bounds_are_read_once(a: i32, b: i32) -> i32 {
        let (mut end, mut turns) = (b, 0);
        let last = end;
        for mut i in a..last {
            end -= 1;
            i *= 2;
            turns += i;
        }
        turns * 100 + end
    }
    fn collatz(a: i32, b: i32) -> i32 {
        let (mut n, mut steps) = ((a * b).abs() + 1, 0);
        while n != 1 {
            steps += 1;
            if n & 1 == 0 {
                n /= 2;
                continue;
            }
            n = 3 * n + 1;
        }
        steps
    }
    fn loop_with_a_value(a: i32, b: i32) -> i32 {
        let mut n = a;
        let (root, exact) = loop {
            if n * n >= b * 10 {
                break (n, n * n == b * 10);
            }
            n += 1;
        };
        2 * root + exact as i32
    }
    fn labels(a: i32, b: i32) -> i32 {
        let mut sum = 0;
        'rows: for i in 0..6 {
            let mut j = 0;
            'columns: while j < 6 {
                j += 1;
                for k in 0..3 {
                    if j + k == a {
                        continue 'columns;
                    }
                    if j * k == b {
                        continue 'rows;
                    }
                    if i * j == a + b + 9 {
                        break 'rows;
                    }
                    if sum == 100 + a {
                        return -sum;
                    }
                    if k > i {
                        break;
                    }
                    sum += 1;
                }
                sum += 2;
            }
            sum += 3;
        }
        sum
    }
    fn break_inside_match(a: i32, b: i32) -> i32 {
        let mut sum = 0;
        for i in a..12 {
            sum += match i - b {
                0 => continue,
                5 => break,
                other => other,
            };
        }
        sum
    }
    fn fresh_each_turn(a: i32, b: i32) -> i32 {
        let mut sum = 0;
        for i in 0..4 {
            let mut marks = [0; 3];
            let mut count = 0;
            marks[(a + i).rem_euclid(3) as usize] += b;
            count += i;
            sum += marks[0] + count;
        }
        sum
    }
}

twins! { patterns:
    fn numbers(a: i32, b: i32) -> i32 {
        match a {
            0 => 10,
            1 | -1 => 20,
            LUCKY => 30,
            n @ 2..=4 if n > b => n,
            2..5 => 40,
            i32::MIN..=-3 => 50,
            10.. => 60,
            _ => b,
        }
    }
    fn tuples(a: i32, b: i32) -> i32 {
        match (a, b, a > b) {
            (0, 0, _) => 1,
            (0, n, _) | (n, 0, _) => 100 + n,
            (.., true) => 2,
            (n, ..) => 1000 * n,
        }
    }
    fn nested(a: i32, b: i32) -> i32 {
        let mut value = (a, (b, [a + b, a - b, 5]), 1.5f32);
        value.1.1[2] += value.0;
        let (x, (_, [first, .., last]), scale) = value;
        x + 10 * first + 100 * last + (scale * 2.0) as i32
    }
    fn destructuring_assignment(a: i32, b: i32) -> i32 {
        let (mut x, mut y) = (a, b);
        for _ in 0..5 {
            (x, y) = (y, x + y);
        }
        [x, y] = [y, x];
        x * 3 - y
    }
    fn let_else(a: i32, b: i32) -> i32 {
        let (1..=4, n) = (a, b) else {
            return -1;
        };
        if let [0 | 1, m] = [n, a] { m } else { n * 10 }
    }
    fn comparisons(a: i32, b: i32) -> i32 {
        ((a, 1) == (b, 1)) as i32 + 2 * ([a, b] != [b, 2]) as i32
    }
}

twins! { arrays:
    fn indexed_at_run_time(a: i32, b: i32) -> i32 {
        let mut values = [1, 2, 3, 4, 5];
        values[a.rem_euclid(5) as usize] = 50;
        values[b.rem_euclid(5) as usize] += 7;
        let mut sum = 0;
        for k in 0..values.len() {
            sum = sum * 3 + values[k];
        }
        sum
    }
    fn copies_are_apart(a: i32, b: i32) -> i32 {
        let mut first = [a; 4];
        let second = first;
        first[b.rem_euclid(4) as usize] = 99;
        first[1] * 100 + second[b.rem_euclid(4) as usize]
    }
    fn two_dimensions(a: i32, b: i32) -> i32 {
        let mut grid = [[0; 3]; 2];
        let (i, j) = (a.rem_euclid(2) as usize, b.rem_euclid(3) as usize);
        grid[i] = [a, b, 7];
        grid[1 - i][j] = 5;
        let row = grid[j % 2];
        row[0] + 10 * row[j] + 100 * grid[1][2]
    }
    fn of_tuples(a: i32, b: i32) -> i32 {
        let mut pairs = [(0u8, 0.5f32, false); 3];
        pairs[a.rem_euclid(3) as usize] = (b as u8, 2.0, true);
        pairs[b.rem_euclid(3) as usize].1 *= 4.0;
        let (byte, float, flag) = pairs[1];
        byte as i32 + float as i32 * 1000 + flag as i32 * 10_000
    }
    fn insertion_sort(a: i32, b: i32) -> i32 {
        let mut values = [a, 3, b, -a, a * b, 0];
        for i in 1..6 {
            let mut j = i;
            while j > 0 && values[j - 1] > values[j] {
                (values[j - 1], values[j]) = (values[j], values[j - 1]);
                j -= 1;
            }
        }
        values[0] + 7 * values[2] + 31 * values[5]
    }
    fn chosen_whole(a: i32, b: i32) -> i32 {
        let values = if a > b { [a, b] } else { [0, 1] };
        values[(a & 1) as usize]
    }
}

twins! { options:
    fn search(a: i32, b: i32) -> i32 {
        let mut found = None;
        for i in 0..10 {
            if i * a == b && found.is_none() {
                found = Some(i);
            }
        }
        match found {
            Some(0) => 100,
            Some(i) if i > 3 => -i,
            Some(i) => i,
            None => -100,
        }
    }
    fn methods(a: i32, b: i32) -> i32 {
        let value = if a > b { Some(a) } else { None };
        let sure = if value.is_some() { value.unwrap() } else { 0 };
        value.unwrap_or(b) + 100 * sure + 10_000 * (value == Some(3)) as i32
    }
    fn nested(a: i32, b: i32) -> i32 {
        let value = if a < 0 { None } else { Some((a, b.checked_div(a))) };
        if let Some((x, Some(y))) = value { x + y } else if value.is_none() { -1 } else { -2 }
    }
    fn while_let(a: i32, b: i32) -> i32 {
        let (mut next, mut turns) = (Some(a.unsigned_abs() * 9), 0);
        while let Some(n) = next {
            next = n.checked_sub(b.unsigned_abs() + 1);
            turns += 1;
        }
        turns
    }
    fn let_chain(a: i32, b: i32) -> i32 {
        if let Some(q) = a.checked_div(b) && q > 1 && let Some(r) = 12i32.checked_div(a - 4) {
            q + r
        } else {
            -1
        }
    }
}

twins! { evaluation_order:
    fn operands(a: i32, b: i32) -> i32 {
        let mut x = a;
        let sum = x + { x *= 2; x } * { x += b; x };
        sum + x
    }
    fn right_side_first(a: i32, b: i32) -> i32 {
        let (mut values, mut k) = ([a, b, 0], 0);
        values[k] = { k += 1; 50 };
        values[k] += { k += 1; 7 };
        values[0] + 10 * values[1] + 1000 * values[2]
    }
    fn short_circuits(a: i32, b: i32) -> i32 {
        let mut trace = 0;
        let all = { trace += 1; a > 0 } && { trace += 10; b > 0 } || { trace += 100; a == b };
        2 * trace + all as i32
    }
    fn elements(a: i32, b: i32) -> i32 {
        let mut x = a;
        let values = (x, { x = b; x }, [x, { x += 1; x }]);
        values.0 + 10 * values.1 + 100 * values.2[0] + 1000 * values.2[1]
    }
    fn matched_once(a: i32, b: i32) -> i32 {
        let mut x = a;
        match x {
            copy if copy > b => { x = 0; copy + x }
            copy => { x += 5; copy * x }
        }
    }
    fn guard_changes_what_is_matched(a: i32, b: i32) -> i32 {
        let mut pair = (a, b);
        match pair {
            (0..3, _) if { pair.1 += 100; b > 0 } => 0,
            (1, second) => -second,
            (_, second) => second,
        }
    }
    fn copied_items_are_apart(a: i32, b: i32) -> i32 {
        let (mut x, mut sum) = (a, 0);
        x += b;
        for mut copy in (0..2).map(|_| &x).copied() {
            copy += 1;
            sum += copy;
        }
        100 * sum + x
    }
    fn copied_payloads_are_apart(a: i32, b: i32) -> i32 {
        let mut x = a;
        let shared: Option<&i32> = Some(&mut x);
        let copy = shared.copied();
        x = b;
        if let Some(copy) = copy { 100 * copy + x } else { 0 }
    }
    fn closure_bound_twice(a: i32, b: i32) -> i32 {
        let mut count = a;
        let mut first @ mut second = move || { count += b; count };
        100 * first() + second()
    }
}
