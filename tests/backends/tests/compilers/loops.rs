//! Which loops count their rounds. One that may be endless must, or a compiler can drop the checks
//! after it. One that ends should not, as the count takes time. None of these is run.

use wavelaunch::Result;
use wavelaunch::prelude::*;

/// Gives each loop with whether it is counted. `$n` and `$limit` come from data.
macro_rules! counted {
    ($ty:ty, $n:ident, $limit:ident: $($code:block)*) => {[$({
        #[kernel]
        fn looping(item: Item<1>, x: &Array<$ty>, out: &mut Array<$ty>) {
            let (mut $n, $limit) = (out[item.index()], x[item.index()]);
            $code;
            out[item.index()] = $n ^ $limit;
        }

        let device = Device::open("cuda:0")?;
        let (x, mut out) = (Array::zeros(&device, 64)?, Array::zeros(&device, 64)?);
        let source = looping(&x, &mut out).group_size(64).source(64)?;
        // The count is the only variable of 64 bits.
        (stringify!($code), source.contains("u64 v"))
    }),*]};
}

fn compare() -> Result<()> {
    let unsigned = counted!(u32, n, limit:
        { while n <= limit { n += 1; } }
        { while n >= limit { n -= 1; } }
        { while n < limit { n += 2; } }
        { while n >= limit { n /= 2; } }
        { while n < limit { n *= 2; } }
        { while n < limit { if n == 7 { continue; } n += 1; } }
        { while n < limit { n += 1; if n == 7 { n = 0; } } }
        { while n < limit || limit == 7 { n += 1; } }
        { while n != (n ^ limit) { n += 1; } }
        { let mut k = 1u32; while k != 6 { k *= 2; n += limit; } }
    );
    let signed = counted!(i32, n, limit:
        { while n != 0 { n >>= 1; } }
        { while n > limit { n /= 2; } }
    );
    for (code, is_counted) in unsigned.into_iter().chain(signed) {
        assert!(is_counted, "this may not end: {code}");
    }
    let finite = counted!(u32, n, limit:
        { while n < limit { n += 1; } }
        { while n < 100 && n * n < limit { n += 1; } }
        { while n <= 100 { n += 3; } }
        { while n != limit { n -= 1; } }
        { while n > limit { n /= 2; } }
        { while n != 0 { n >>= 1; } }
        { let mut k = 1u32; while k < 1024 { k *= 2; n += limit; } }
        { for k in 0..limit { n += k; } }
    );
    for (code, is_counted) in finite {
        assert!(!is_counted, "this ends: {code}");
    }
    Ok(())
}

pub fn check() {
    compare().unwrap();
}
