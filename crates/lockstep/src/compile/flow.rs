//! Branches and loops. A uniform one jumps, and a divergent one changes the mask of active lanes:
//!
//! ```text
//! if c { a } else { b }  =>  branch(c)    // saves the mask, and keeps the lanes where `c` holds
//!                            a
//!                            otherwise    // makes the rest of the saved lanes active
//!                            b
//!                            restore
//! ```
//!
//! A lane that breaks is noted for its label. Whatever restores a mask on the way to that label then
//! leaves those lanes out. When no lane is active, control goes to the next place where some may wait.

use wavelaunch_ir::{BinaryOp, CompareOp, Counter, Label, Loop, Scalar, Stmt, Value};

use super::code::Form;
use super::translate::{Frame, Translator};
use super::values::Sum;
use crate::step::{Branch, Kind, Mark, Reg, Step};

impl Translator<'_> {
    /// Where control goes when no lane is active.
    pub fn when_empty(&self) -> Mark {
        let waiting = self.frames.iter().rev().find_map(|frame| frame.waiting);
        waiting.map_or(self.end, |(_, mark)| mark)
    }

    fn slot(&mut self) -> u32 {
        self.slots += 1;
        self.slots - 1
    }

    fn enter(&mut self, label: Option<Label>, diverges: bool) -> Option<u32> {
        let (slot, end) = (diverges.then(|| self.slot()), self.code.mark());
        self.frames.push(Frame {
            label,
            waiting: slot.map(|slot| (slot, end)),
            end,
            escapes: Vec::new(),
            shrinks: false,
        });
        slot
    }

    fn innermost(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a frame was entered")
    }

    /// Ends the innermost frame, where its lanes come together again.
    fn join(&mut self) {
        let frame = self.frames.pop().expect("a frame was entered");
        self.code.place(frame.end);
        let Some((slot, _)) = frame.waiting else {
            return;
        };
        let target = self.when_empty();
        self.code.push(Step::jump(Kind::Restore(slot), &[], target));
        for noted in frame.escapes {
            let slot = self.slot();
            let kind = Kind::Without { slot, noted };
            self.code.push(Step::jump(kind, &[], target));
        }
    }

    fn nested(&mut self, block: &[Stmt]) -> Vec<Step> {
        self.code.open(false);
        self.block(block);
        self.code.close()
    }

    pub fn branch(&mut self, condition: Value, then: &[Stmt], otherwise: &[Stmt]) {
        let (on, first, second) = match then.is_empty() {
            true => (false, otherwise, then),
            false => (true, then, otherwise),
        };
        let (on, condition) = match self.negated.get(&condition) {
            Some(opposite) => (!on, *opposite),
            None => (on, condition),
        };
        let (diverges, condition) = (self.divergence.varies(condition), self.value(condition));
        if let (true, [Stmt::Break(label)], []) = (diverges, first, second) {
            let condition = self.code.vector(condition);
            return self.leave(*label, Some((condition, on)));
        }
        let middle = self.code.mark();
        let Some(slot) = diverges.then(|| self.enter(None, true)).flatten() else {
            let (end, test) = (self.code.mark(), [self.code.base(condition)]);
            let [first, second] = [first, second].map(|side| self.nested(side));
            self.code.push(Step::jump(Kind::JumpIf(!on), &test, middle));
            self.code.append(first);
            if !second.is_empty() {
                self.code.push(Step::jump(Kind::Jump, &[], end));
            }
            self.code.place(middle);
            self.code.append(second);
            return self.code.place(end);
        };

        let (condition, end) = (self.code.vector(condition), self.innermost().end);
        let kind = Kind::Branch(Branch {
            slot,
            on,
            has_otherwise: !second.is_empty(),
            is_fixed: self.code.is_fixed(condition),
        });
        let mut steps = vec![Step::jump(kind, &[condition], middle)];
        self.innermost().waiting = Some((slot, middle));
        steps.extend(self.nested(first));
        steps.push(Step::new(Kind::Mark(middle), None, &[]));
        if !second.is_empty() {
            self.innermost().waiting = Some((slot, end));
            steps.push(Step::jump(Kind::Otherwise(slot), &[], end));
            steps.extend(self.nested(second));
        }
        self.code.append(steps);
        self.join();
    }

    /// Breaks in all the active lanes, or in those where a vector has some value.
    pub fn leave(&mut self, label: Label, condition: Option<(Reg, bool)>) {
        let at = (self.frames.iter()).rposition(|frame| frame.label == Some(label));
        let (own, inner) = self.frames[at.expect("a break is inside its label")..]
            .split_first_mut()
            .expect("it was just found");
        let is_passed = inner.iter().any(|frame| frame.waiting.is_some());
        if !is_passed && condition.is_none() {
            return self.code.push(Step::jump(Kind::Jump, &[], own.end));
        }
        let (noted, _) = own.waiting.expect("the analysis saw this break diverge");
        own.shrinks = true;
        for frame in inner {
            frame.shrinks = true;
            if !frame.escapes.contains(&noted) {
                frame.escapes.push(noted);
            }
        }
        let kind = Kind::Leave {
            slot: self.slot(),
            on: condition.is_none_or(|(_, on)| on),
            noted: is_passed.then_some(noted),
        };
        let operand = condition.map(|(reg, _)| reg);
        let step = Step::jump(kind, operand.as_slice(), self.when_empty());
        self.code.push(step);
    }

    pub fn labelled(&mut self, label: Label, body: &[Stmt]) {
        let slot = self.enter(Some(label), self.divergence.diverges(label));
        let body = self.nested(body);
        let save = slot.map(|slot| Step::new(Kind::Save(slot), None, &[]));
        self.code.append(save.into_iter().chain(body));
        self.join();
    }

    pub fn repeat(&mut self, looped: &Loop) {
        let label = looped.label;
        let count = looped.counter.map(|counter| self.count(counter));
        let slot = self.enter(Some(label), self.divergence.diverges(label));
        let (head, end) = (self.code.mark(), self.innermost().end);
        let mut before = Vec::from_iter(slot.map(|slot| Step::new(Kind::Save(slot), None, &[])));
        let mut again = vec![Step::jump(Kind::Jump, &[], head)];

        self.code.open(true);
        if let Some((count, counter)) = count.zip(looped.counter) {
            let (ty, reg) = (count.end.ty, self.code.register(Form::Scalar, true));
            let (round, start) = (Sum::scalar(ty, reg), self.code.base(count.start));
            before.push(Step::new(Kind::Copy, Some(reg), &[start]));
            let bound = match count.end.uniform() {
                Some(bound) => {
                    let runs = self.code.compare(CompareOp::Lt, count.start, count.end);
                    let runs = self.code.base(runs);
                    before.push(Step::jump(Kind::JumpIf(false), &[runs], end));
                    bound
                }
                None => {
                    let goes_on = self.code.compare(CompareOp::Lt, round, count.end);
                    let goes_on = self.code.vector(goes_on);
                    self.leave(label, Some((goes_on, false)));
                    self.code.constant(ty.int_range().1 as u64)
                }
            };
            // Where it counts up to the type's greatest value, every lane's end is reached.
            again = vec![Step {
                result: Some(reg),
                ..Step::jump(Kind::Next(ty), &[reg, bound], head)
            }];
            let round = self.code.cast(round, counter.temp.ty);
            let value = match count.offset {
                Some(offset) => self.code.binary(BinaryOp::Add, offset, round),
                None => round,
            };
            self.temps[counter.temp.id as usize] = Some(value);
        }
        self.block(&looped.body);
        if self.innermost().shrinks {
            let keep = Kind::Keep(self.slot());
            self.code.push(Step::new(keep, None, &[]));
        }
        let body = self.code.close();

        // What one round leaves for the next must keep its room through the whole loop.
        let carried = self.liveness.heads[&label].iter();
        let carried: Vec<_> = carried.map(|id| self.vars[id as usize]).collect();
        before.push(Step::new(Kind::Mark(head), None, &carried));
        self.code.append([before, body, again].concat());
        self.join();
    }

    /// Where lanes start at different values, they count their rounds from 0.
    fn count(&mut self, counter: Counter) -> Count {
        let (start, end) = (self.value(counter.start), self.value(counter.end));
        if start.uniform().is_some() {
            let offset = None;
            return Count { start, end, offset };
        }
        let ty: Scalar = start.ty.unsigned();
        let (zero, runs) = (
            self.code.int(ty, 0),
            self.code.compare(CompareOp::Lt, start, end),
        );
        let rounds = self.code.binary(BinaryOp::Sub, end, start);
        let rounds = self.code.cast(rounds, ty);
        Count {
            start: zero,
            end: self
                .code
                .elementwise(Kind::Select, ty, &[runs, rounds, zero]),
            offset: Some(start),
        }
    }
}

/// How a loop is counted by a scalar.
#[derive(Clone, Copy)]
struct Count {
    start: Sum,
    end: Sum,
    /// What the loop's own counter has more.
    offset: Option<Sum>,
}
