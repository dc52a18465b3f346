//! Names that could mean two things mean what they do in Rust, or are refused.

use crate::check::*;

cases!("names":
    a_variant_named_none,
    own_methods_come_before_a_traits,
    a_bounds_methods_come_before_a_traits,
    methods_that_change_their_receiver,
    a_hidden_function_is_refused,
);

fn a_bounds_methods_come_before_a_traits(device: &Device) -> Result<()> {
    #[device]
    trait Other {
        fn recip(self) -> Self;
    }
    #[device]
    impl<T: Float> Other for T {
        fn recip(self) -> Self {
            -self
        }
    }
    #[kernel]
    fn invert<T: Float>(item: Item<1>, x: &mut Array<T>) {
        x[item.index()] = x[item.index()].recip();
    }

    let mut x = upload(device, &[4f32])?;
    invert(&mut x).launch(1)?;
    assert_eq!(x.to_vec()?, [0.25]);
    Ok(())
}

fn a_variant_named_none(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    enum Limiter {
        MinMod,
        None,
        Superbee,
    }
    #[kernel]
    fn limit(item: Item<1>, limiters: &Array<Limiter>, out: &mut Array<u32>) {
        use Limiter::*;
        let limiter = limiters[item.index()];
        out[item.index()] = match limiter {
            None => 1,
            MinMod | Superbee => 2,
        } + 10 * u32::from(matches!((limiter, None), (None | Superbee, None)));
    }

    let limiters = upload(device, &[Limiter::MinMod, Limiter::None, Limiter::Superbee])?;
    let mut out = Array::zeros(device, 3)?;
    limit(&limiters, &mut out).launch(3)?;
    assert_eq!(out.to_vec()?, [2, 11, 12]);
    Ok(())
}

#[device]
trait Shape {
    fn area(&self) -> u32;

    fn sides<const TIMES: u32>(&self) -> u32 {
        TIMES
    }

    fn sqrt(&self) -> u32 {
        7
    }
}

#[derive(Clone, Copy, Element)]
struct Disc<T: Number>(T);

#[device]
impl<T: Number> Disc<T> {
    fn area(&self) -> u32 {
        12
    }

    fn sides<const TIMES: u32>(&self) -> u32 {
        5 * TIMES
    }
}

#[device]
impl<T: Number> Shape for Disc<T> {
    fn area(&self) -> u32 {
        1
    }
}

/// `f32` has a `sqrt` of its own, which kernels have too.
#[device]
impl Shape for f32 {
    fn area(&self) -> u32 {
        2
    }
}

fn own_methods_come_before_a_traits(device: &Device) -> Result<()> {
    #[device]
    fn through_the_trait<S: Shape>(shape: S) -> u32 {
        shape.area() + shape.sides::<10>() + 100 * shape.sqrt()
    }
    #[kernel]
    fn measure(_item: Item<1>, disc: Disc<f32>, out: &mut Array<u32>) {
        (out[0], out[1]) = (disc.area(), disc.sides::<2>());
        (out[2], out[3]) = (through_the_trait(disc), through_the_trait(disc.0));
        out[4] = disc.0.sqrt() as u32;
    }

    let mut out = Array::zeros(device, 5)?;
    measure(Disc(16.0), &mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [12, 10, 711, 712, 4]);
    Ok(())
}

/// What stands in for a missing method must not take the place of one that is there.
fn methods_that_change_their_receiver(device: &Device) -> Result<()> {
    #[device]
    trait Counter {
        fn next(&mut self) -> u32;
        fn peek(&self) -> u32;
    }
    #[device]
    impl Counter for u32 {
        fn next(&mut self) -> u32 {
            *self += 1;
            self.peek()
        }

        fn peek(&self) -> u32 {
            *self
        }
    }
    #[device]
    fn twice(counter: &mut u32) -> u32 {
        counter.next() + counter.peek() + counter.count_ones()
    }
    #[kernel]
    fn count(_item: Item<1>, start: u32, out: &mut Array<u32>) {
        let mut counter = start;
        out[0] = counter.next() + (start + 10).next() + start.peek();
        out[1] = twice(&mut counter);
        out[2].next();
    }

    let mut out = Array::zeros(device, 3)?;
    count(1, &mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [15, 8, 1]);
    Ok(())
}

mod library {
    #[wavelaunch::device]
    pub fn gain<T: wavelaunch::Number>(x: T) -> T {
        x + x
    }
}

fn a_hidden_function_is_refused(device: &Device) -> Result<()> {
    mod user {
        use wavelaunch::prelude::*;

        use super::library::*;

        fn gain(x: u32) -> u32 {
            10 * x
        }

        #[kernel]
        pub fn amplify(item: Item<1>, x: &mut Array<u32>) {
            x[item.index()] = gain(x[item.index()]); // hidden
        }
    }

    let launched = user::amplify(&mut Array::zeros(device, 1)?).launch(1);
    let line = marked!("names.rs", "hidden");
    assert_error(
        launched,
        ErrorKind::Invalid,
        &[&line, "hides", "`#[device]`"],
    );
    Ok(())
}
