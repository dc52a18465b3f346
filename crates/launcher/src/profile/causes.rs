//! What limits a kernel, from its code, the schedule that ran, and the time that it took.
//!
//! | Rule | Applies when |
//! | --- | --- |
//! | `memory` | The kernel moves its bytes at nearly the copy speed. Nothing else can then matter much |
//! | `small_range` | Its threads leave the device nearly empty |
//! | `contention` | Many items update each element atomically, and the schedule did not combine them |
//! | `stride` | Neighbours touch elements that are far apart, and the schedule did not stage them |
//! | `few_fields` | It goes through an array of large elements, and uses little of each |
//! | `spills` | Its values do not fit in registers |
//! | `brevity` | None of those applies, and a launch is over in about the time that it takes to start |
//! | `gather` | Likewise, and an index comes from data |
//! | `arithmetic` | Nothing else applies. It suggests only what the kernel has: costly operations, or a long loop |
//!
//! An access is blamed only if it could account for a good part of the time. So a kernel that reads one
//! strided number, and then computes for a long while, is not told to change its layout. But what an
//! access costs is only an estimate, which misses in the TLB or a busy machine can exceed many times. So
//! if a launch is long, its items do little and no other rule applies, the access is blamed after all.

use std::cell::OnceCell;

use wavelaunch_backend::DeviceKind;
use wavelaunch_ir::Location;
use wavelaunch_ir::analysis::{Jump, Step, Touch, serial_jumps};
use wavelaunch_ir::outline::Outline;

use super::indices::{accesses, bytes_used, is_diagonal};
use super::limits::Timed;
use super::operation::Code;
use super::traffic::Traffic;
use super::work::Work;

/// The least part of the time that a cause must be able to account for.
const GOOD_PART: f64 = 0.25;
/// From this many updates an element, they are contended.
const CONTENDED: f64 = 32.0;
/// Memory takes the updates of a line of this many bytes one after another.
const LINE_BYTES: f64 = 128.0;
/// The most seconds that each then takes: on a GPU, and between the host's cores.
const UPDATE_SECONDS: [f64; 2] = [4e-9, 100e-9];
/// A lone access seldom takes longer than copying this many bytes does.
const LONE_ACCESS_BYTES: f64 = 128.0;
/// With fewer operations an item, arithmetic is hardly the limit.
const MUCH_WORK: u64 = 32;
/// An element is mostly wasted if it is this many times as large as the fields that are used.
const ELEMENT_OVER_FIELDS: u32 = 4;
/// A loop of this many rounds could be an axis of the range.
const LONG_LOOP: u64 = 256;
/// On any device, fewer items than this can gain by another axis.
const FEW_ITEMS: f64 = 16384.0;
/// The seconds that a slow driver takes to start a launch.
const SLOW_START: f64 = 100e-6;

/// What limits a kernel of the user's. There is always something.
pub(super) fn causes(timed: &Timed<'_>, traffic: &Traffic<'_>) -> Vec<String> {
    let size = |it: &Touch| traffic.places(it) * f64::from(it.size);
    let largest = greatest(traffic.touches.all.iter(), size);
    if let Some(found) = largest.and_then(|it| timed.memory(traffic.bytes(), it.location)) {
        return vec![found];
    }
    let study = Study {
        timed,
        traffic,
        code: traffic.launched.code.as_ref(),
        outline: OnceCell::new(),
    };
    let causes = [
        study.small_range(),
        study.contention(),
        study.stride(LONE_ACCESS_BYTES),
        study.few_fields(LONE_ACCESS_BYTES),
        study.spills(),
    ];
    let mut found: Vec<_> = causes.into_iter().flatten().collect();
    if found.is_empty() {
        let other = (timed.brevity())
            .or_else(|| study.gather(LONE_ACCESS_BYTES))
            .or_else(|| study.only_suspect());
        found.push(other.unwrap_or_else(|| study.arithmetic()));
    }
    found
}

/// The first of the touches whose weight is greatest.
fn greatest<'a>(
    touches: impl Iterator<Item = &'a Touch>,
    weight: impl Fn(&Touch) -> f64,
) -> Option<&'a Touch> {
    touches.min_by(|a, b| weight(b).total_cmp(&weight(a)))
}

struct Study<'a> {
    timed: &'a Timed<'a>,
    traffic: &'a Traffic<'a>,
    code: Option<&'a Code>,
    outline: OnceCell<Outline>,
}

impl Study<'_> {
    fn could_explain(&self, seconds: f64) -> bool {
        seconds >= GOOD_PART * self.timed.seconds
    }

    fn outline(&self, code: &Code) -> &Outline {
        let constants = &code.variant.known.constants;
        (self.outline).get_or_init(|| Outline::of(&self.traffic.kernel, constants))
    }

    fn name(&self, touch: &Touch) -> &str {
        &self.traffic.kernel.arrays[touch.array].name
    }

    /// The axis of the range along which threads are neighbours.
    fn fastest_axis(&self) -> usize {
        (self.code).map_or(self.traffic.kernel.rank - 1, |it| {
            it.variant.schedule.order[0]
        })
    }

    /// What to try first, if the user has kept the launch from choosing its schedule.
    fn unless_fixed(&self) -> &'static str {
        match self.code.is_some() && self.traffic.launched.is_fixed {
            true => " If you gave a group size, leave it out, so that the launch may see to this.",
            false => "",
        }
    }

    fn small_range(&self) -> Option<String> {
        let items = self.traffic.items();
        // A schedule gives a large range few threads only where that is faster.
        let grid = self.code.map_or([items as u64; 2], Code::grid);
        self.timed.small_range(grid).filter(|_| items < self.room())
    }

    /// The threads that the device can hold.
    fn room(&self) -> f64 {
        let limits = &self.timed.info.limits;
        f64::from(limits.multiprocessors) * f64::from(limits.resident_threads)
    }

    fn contention(&self) -> Option<String> {
        let (traffic, is_host) = (self.traffic, self.timed.info.kind >= DeviceKind::Cpu);
        let each = |it: &Touch| traffic.times(it) / traffic.places(it).max(1.0);
        let seconds = |it: &Touch| {
            let lines = (traffic.places(it) * f64::from(it.size) / LINE_BYTES).ceil();
            let side_by_side = if is_host { 1.0 } else { lines.max(1.0) };
            traffic.times(it) / side_by_side * UPDATE_SECONDS[usize::from(is_host)]
        };
        let suspects = traffic.touches.all.iter().filter(|it| {
            (it.is_atomic && each(it) >= CONTENDED)
                && self.could_explain(seconds(it))
                && !self.is_combined(it)
        });
        let touch = greatest(suspects, seconds)?;
        let obstacle = self.code.and_then(|code| {
            let mut updates = self.outline(code).updates.iter();
            updates
                .find(|it| it.array as usize == touch.array)?
                .obstacle
        });
        let remedy = match obstacle {
            Some(obstacle) => format!(" They cannot be combined, because {obstacle}."),
            None => self.unless_fixed().to_owned(),
        };
        Some(format!(
            "a contended atomic, at {}. An element of `{}` gets {} {:.0} updates a launch, one after \
             another.{remedy} For a total, return each item's term and use `sum`; for places in a \
             list, use `scan` or `select`.",
            touch.location,
            self.name(touch),
            if touch.is_conditional {
                "up to"
            } else {
                "about"
            },
            each(touch)
        ))
    }

    fn is_combined(&self, touch: &Touch) -> bool {
        let Some(code) = self.code.filter(|it| it.variant.schedule.combine > 0) else {
            return self.traffic.launched.binned.contains(&touch.array);
        };
        let has_bins = f64::from(code.variant.schedule.bins) >= self.traffic.len(touch.array);
        self.outline(code).updates.iter().any(|it| {
            let has_totals = it.is_fixed[..self.traffic.kernel.rank].contains(&true);
            it.array as usize == touch.array && it.obstacle.is_none() && (has_bins || has_totals)
        })
    }

    /// The costliest of the accesses that pass `test`, if they could account for the time by each taking
    /// as long as a copy of `cost` bytes.
    fn costliest(&self, cost: f64, test: impl Fn(&Touch) -> bool) -> Option<&Touch> {
        let suspects = Vec::from_iter(self.traffic.touches.all.iter().filter(|it| test(it)));
        // A load that stays in one place from round to round is made once.
        let made = |it: &Touch| self.traffic.items() * it.places;
        let all: f64 = suspects.iter().map(|it| made(it) * cost).sum();
        let could = |speed: f64| self.could_explain(all / speed);
        let weight = |it: &Touch| made(it) * if it.is_store { 2.0 } else { 1.0 };
        greatest(suspects.into_iter(), weight).filter(|_| self.timed.copy_speed.is_none_or(could))
    }

    fn stride(&self, cost: f64) -> Option<String> {
        let axis = self.fastest_axis();
        let jumps = match self.code {
            Some(_) => Vec::new(),
            None => serial_jumps(&self.traffic.kernel),
        };
        let does = |it: &Touch, jump| jumps.contains(&(it.array as u32, jump));
        let is_serial = !self.traffic.launched.in_lockstep;
        let by_rounds =
            |it: &Touch| is_serial && it.round_step == Step::Strided && does(it, Jump::Rounds);
        // Lanes that each take a run of the user's items are far apart, though those items are not.
        let is_run = |it: &Touch| self.traffic.has_lanes() && it.round_step == Step::Adjacent;
        let by_items = |it: &Touch| {
            (it.steps[axis] == Step::Strided && self.traffic.launched.extents[axis] > 1)
                && !is_run(it)
                && (self.code).map_or(does(it, Jump::Items), |code| !self.is_staged(code, it))
        };
        let touch = self.costliest(cost, |it| by_rounds(it) || by_items(it))?;
        let (who, index) = match by_rounds(touch) {
            true => ("The rounds of the loop".into(), "the loop's index"),
            false => (
                format!("Neighbours along axis {axis} of the range"),
                "that index",
            ),
        };
        let body = &self.traffic.kernel.body;
        let mut here = accesses(body, touch.array);
        here.retain(|it| it.line.0 == Some(touch.location));
        let remedy = match is_diagonal(body, &here, (!by_rounds(touch)).then_some(axis)) {
            true => {
                "They move along several of its axes at once, as on a diagonal. Try a layout in \
                     which they lie side by side, such as a row for each diagonal."
                    .to_owned()
            }
            false => format!("Try an array with no gaps in which {index} is the last."),
        };
        Some(format!(
            "a strided access, at {}. {who} touch elements of `{}` that are far apart, so most of \
             what memory moves is wasted.{} {remedy}",
            touch.location,
            self.name(touch),
            self.unless_fixed()
        ))
    }

    /// Memory moves whole cache lines, so the fields beside those in use are moved too. `cost` is the
    /// most bytes that an element is taken to cost.
    fn few_fields(&self, cost: f64) -> Option<String> {
        let (traffic, axis) = (self.traffic, self.fastest_axis());
        let size = |it: &Touch| traffic.kernel.arrays[it.array].element.size;
        let used = |it: &Touch| bytes_used(&accesses(&traffic.kernel.body, it.array));
        let elements = |it: &Touch| traffic.places(it).min(traffic.len(it.array));
        // A store has the line read first.
        let trips = |it: &Touch| elements(it) * if it.is_store { 2.0 } else { 1.0 };
        let spanned = |it: &Touch| trips(it) * f64::from(size(it));
        let suspects = traffic.touches.all.iter().filter(|it| {
            (it.steps[axis] == Step::Adjacent || it.round_step == Step::Adjacent)
                && used(it).is_some_and(|used| used <= size(it) / ELEMENT_OVER_FIELDS)
        });
        // A small table beside the kernel's other arrays wastes little.
        let touch = greatest(suspects, spanned).filter(|it| spanned(it) > traffic.bytes())?;
        let moved = trips(touch) * cost.min(size(touch).into());
        let could = |speed: f64| cost.is_infinite() || self.could_explain(moved / speed);
        self.timed.copy_speed.is_none_or(could).then_some(())?;
        Some(format!(
            "a few fields of a large element, at {}. The kernel uses {} of the {} bytes of each \
             element of `{}`, so most of what memory moves is wasted. Try an array for each field.",
            touch.location,
            used(touch)?,
            size(touch),
            self.name(touch)
        ))
    }

    /// Whether the schedule has neighbouring threads move neighbouring elements of it after all.
    fn is_staged(&self, code: &Code, touch: &Touch) -> bool {
        let (schedule, known) = (&code.variant.schedule, &code.variant.known);
        if schedule.stage == 0 {
            return false;
        }
        let outline = self.outline(code);
        // Spread and pooled loops give neighbouring threads neighbouring rounds.
        let is_pooled = (outline.loops.iter()).any(|it| !it.is_even && it.pooled.is_ok());
        if (schedule.spread > 1 || is_pooled) && touch.round_step == Step::Adjacent {
            return true;
        }
        let of_loops = outline.loops.iter().map(|it| &it.boxes);
        let boxes = of_loops.chain(outline.loops.is_empty().then_some(&outline.boxes));
        let mut staged = boxes.flat_map(|it| it.staged(schedule, |n| known.aligned.contains(&n)));
        schedule.spread == 1 && staged.any(|it| it.array as usize == touch.array)
    }

    fn spills(&self) -> Option<String> {
        /// A few spilled values cost little.
        const MANY_BYTES: u32 = 64;
        let spilled = self
            .code?
            .usage
            .spilled_bytes
            .filter(|it| *it >= MANY_BYTES)?;
        Some(format!(
            "registers, at {}. {spilled} bytes a thread do not fit in them, and go to memory. Try \
             fewer live values, or local arrays with constant indices.",
            self.busiest_line()
        ))
    }

    fn gather(&self, cost: f64) -> Option<String> {
        let axis = self.fastest_axis();
        let is_scattered = |it: &Touch| {
            let is_in_order = it.is_atomic || it.round_step == Step::Adjacent;
            it.steps[axis] == Step::Unknown && !is_in_order
        };
        let touch = self.costliest(cost, is_scattered)?;
        Some(format!(
            "a scattered access, probably, at {}. The index into `{}` follows no pattern that the code \
             shows. Try ordering the data so that neighbouring items touch neighbouring elements.",
            touch.location,
            self.name(touch)
        ))
    }

    fn does_little(&self) -> bool {
        self.traffic.touches.work < MUCH_WORK
    }

    /// A wasteful access, whatever it should cost, if neither the items' work nor starting
    /// the launch can account for the time.
    fn only_suspect(&self) -> Option<String> {
        (self.does_little() && !self.could_explain(SLOW_START)).then_some(())?;
        (self.stride(f64::INFINITY))
            .or_else(|| self.few_fields(f64::INFINITY))
            .or_else(|| self.gather(f64::INFINITY))
    }

    fn arithmetic(&self) -> String {
        if self.does_little() {
            return format!(
                "nothing that its code shows, at {}. An item does little, so the time may go to \
                 starting threads and waiting for memory. Try doing more in each launch.",
                self.timed.line
            );
        }
        let (work, operations) = (Work::of(self.traffic), self.traffic.touches.work);
        let savings = work.savings(operations);
        let mut remedy = match savings.is_empty() {
            true => String::new(),
            false => format!(" Try {}.", savings.join(", or ")),
        };
        let line = self.busiest_line();
        // A lane's operations and loops are not those of the user's item.
        if self.traffic.has_lanes() {
            return match savings.is_empty() {
                true => format!(
                    "nothing that its code shows, at {}. The time may go to its items' work, to \
                     waiting for memory, or to combining the values.",
                    self.timed.line
                ),
                false => {
                    format!("its own work, probably, at {line}. Nothing else stands out.{remedy}")
                }
            };
        }
        let is_spread = self.code.is_some_and(|it| it.variant.schedule.spread > 1);
        let has_few_items = self.traffic.items() < self.room().max(FEW_ITEMS) && !is_spread;
        if let Some((at, rounds @ LONG_LOOP..)) = work.longest_loop.filter(|_| has_few_items) {
            remedy += &format!(
                " The loop at {at} has about {rounds} rounds. If they do not depend on each other, or \
                 only add to totals, try making it an axis of the range."
            );
        }
        format!(
            "its own work, probably, at {line}. An item has roughly {operations} operations, and \
             nothing else stands out.{remedy}"
        )
    }

    /// That of its busiest loop, or else of its last access, or else of the launch.
    fn busiest_line(&self) -> Location {
        let touches = &self.traffic.touches;
        let line = touches.busiest_loop.map(|it| it.0);
        (line.or(touches.all.last().map(|it| it.location))).unwrap_or(self.timed.line)
    }
}
