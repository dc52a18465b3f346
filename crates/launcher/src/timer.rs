//! Holds a device's timer to the host's clock, once, and stands in for it if it is wrong.
//!
//! Intel's OpenCL can stamp a marker before the kernel ahead of it has ended, Apple's gives zero or a
//! 42nd of the time, and Metal can read a timestamp before it is written. A tuner that believed them
//! would save a winner at random.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use wavelaunch_backend::{self as backend, Event, Hardware, lock};
use wavelaunch_ir::{
    Access, ArrayParam, BinaryOp, Builder, Input, Kernel, Layout, MAX_RANK, Memory, Op, Scalar,
    Stmt, Value,
};

use crate::stream::HostEvent;
use crate::{ArrayArg, Fixed, Planner, Request, Result, Settings, Span, Stream, Tuning};

/// The probe runs for this long, beside which the host's cost of a launch and a sync is small.
const LONG_ENOUGH: Duration = Duration::from_millis(4);
/// The rounds of the probe's loop, as base-2 logarithms.
const ROUNDS: std::ops::RangeInclusive<u32> = 16..=26;
/// A busy host or device can spoil some comparisons, but a wrong timer spoils them all.
const TRIES: usize = 4;
/// The timer's time over the host's, if it is right.
const AGREEMENT: std::ops::RangeInclusive<f64> = 0.5..=1.25;

impl Stream {
    /// Records an event at the present end of the queue. It waits for the device only the first
    /// time that this hardware is timed, or if its timer is wrong.
    pub fn record_event(&self) -> Result<Box<dyn Event>> {
        let queue = self.queue();
        if queue.is_timer_trusted()
            || *verdict(self.hardware()).get_or_try_init(|| is_right(self))?
        {
            return Ok(queue.record_event()?);
        }
        Ok(HostEvent::after(queue)?)
    }
}

/// Whether the timer of `hardware` is right, once that is known.
fn verdict(hardware: &Arc<dyn Hardware>) -> Arc<OnceCell<bool>> {
    type Verdict = (Weak<dyn Hardware>, Arc<OnceCell<bool>>);
    static VERDICTS: Mutex<Vec<Verdict>> = Mutex::new(Vec::new());
    let (mut verdicts, key) = (lock(&VERDICTS), Arc::downgrade(hardware));
    if let Some((_, known)) = verdicts.iter().find(|(other, _)| other.ptr_eq(&key)) {
        return known.clone();
    }
    verdicts.push_mut((key, Arc::default())).1.clone()
}

/// Times ever longer runs of a small kernel by both clocks.
fn is_right(stream: &Stream) -> Result<bool> {
    let queue = stream.queue();
    if let Err(backend::Error::Unsupported(_)) = queue.record_event() {
        return Ok(false);
    }
    let settings = Settings {
        tuning: Tuning::Model,
        cache: None,
        log: false,
        items: Vec::new(),
    };
    let planner = Planner::with_settings(Arc::new(probe()), stream.hardware().clone(), settings)?;
    let one = std::array::from_fn(|axis| usize::from(axis == 0));
    let output = ArrayArg {
        buffer: queue.allocate(8)?.into(),
        offset: 0,
        shape: one,
        strides: one,
        parts: 1,
    };
    // The host's time and the timer's.
    let time = |rounds: u64| -> Result<(Duration, Duration)> {
        let request = Request {
            span: Span::Items {
                start: [0; MAX_RANK],
                end: one,
            },
            fixed: &Fixed::Group(one),
            arrays: &[&output],
            arguments: &[rounds],
        };
        queue.sync()?;
        let (began, start) = (Instant::now(), queue.record_event()?);
        // SAFETY: the probe writes one `u32`, in a buffer of this stream that nothing else has.
        unsafe { planner.launch(stream, &request) }?;
        let end = queue.record_event()?;
        queue.sync()?;
        let host = began.elapsed();
        Ok((host, queue.elapsed(&*start, &*end)?.unwrap_or_default()))
    };
    // The first run compiles.
    time(0)?;
    let (idle, mut tries) = (time(0)?.0, 0);
    let mut log = *ROUNDS.start();
    while tries < TRIES {
        let (host, timer) = time(1 << log)?;
        if host < LONG_ENOUGH.max(4 * idle) && log < *ROUNDS.end() {
            log += 1;
        } else if AGREEMENT.contains(&timer.div_duration_f64(host)) {
            return Ok(true);
        } else {
            // A stall may have made the run seem long enough.
            (tries, log) = (tries + 1, (log + 1).min(*ROUNDS.end()));
        }
    }
    Ok(false)
}

/// `for k in 0..rounds { x = (x ^ x >> 7) * 0x9e3779b1 + k }`, which no compiler can shorten.
fn probe() -> Kernel {
    let (mut code, ty) = (Builder::new(), Scalar::U32);
    let (x, rounds) = (code.var(ty), code.op(ty, Op::Input(Input::Argument(0))));
    code.for_each(Value::u32(0), rounds, |code, k| {
        let old = code.read(x);
        let shifted = code.binary(BinaryOp::Shr, old, Value::u32(7));
        let mixed = code.binary(BinaryOp::Xor, old, shifted);
        let scaled = code.binary(BinaryOp::Mul, mixed, Value::u32(0x9e37_79b1));
        let new = code.binary(BinaryOp::Add, scaled, k);
        code.assign(x, new);
    });
    let first = Access {
        memory: Memory::Global(0),
        index: vec![Value::usize(0)],
        offset: Value::usize(0),
        ty,
        once: false,
        line: Default::default(),
    };
    let result = code.read(x);
    code.push(Stmt::Store(first, result));
    Kernel {
        name: "timer_probe".into(),
        rank: 1,
        sees_group: false,
        cooperates: false,
        names_items: false,
        exact: false,
        arguments: vec![ty],
        arrays: vec![ArrayParam {
            name: "result".into(),
            rank: 1,
            element: Layout {
                size: ty.size(),
                scalar: Some(ty),
            },
            writable: true,
        }],
        shared: Vec::new(),
        sites: Vec::new(),
        body: code.finish(),
    }
}
