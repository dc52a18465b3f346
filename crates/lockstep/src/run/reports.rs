//! Faults and prints.
//!
//! A fault stops its own lane and the later ones, and the earlier ones go on: in its own group, as far as
//! the next barrier. So the fault that is left at the end is the one that a loop over the items would have
//! met first.

use wavelaunch_ir::{Constant, Location, SiteKind};

use super::machine::{Instruction, Machine};
use crate::Fault;
use crate::lanes::{Block, Lane, with_size};
use crate::program::{Report, Subject};
use crate::step::Kind;

impl<'a> Machine<'a> {
    pub(super) fn report(&self, it: &Instruction) -> &'a Report {
        match it.kind {
            Kind::Check(number) | Kind::Print(number) | Kind::Watch(number) => {
                &self.job.program.reports[number as usize]
            }
            _ => unreachable!("it has no report"),
        }
    }

    /// The bits of a report's numbers in one lane of a block.
    ///
    /// # Safety
    /// The report is that of the step that is running, and the block is active.
    pub(super) unsafe fn details(&self, report: &Report, block: Block, lane: usize) -> Vec<u64> {
        // SAFETY: the step keeps these registers alive.
        let values = report.details.iter().map(|sum| unsafe {
            let base = sum.base.map_or(0, |reg| self.scalar::<u64>(reg));
            let own = sum.lanes.map_or(0, |reg| {
                let ty = sum.lane_ty;
                let bits = with_size!(ty.size(), T => (*self.vector::<T>(reg).at(block).add(lane)).to_word());
                Constant { ty, bits }.as_int() as u64
            });
            Constant::from_bits(sum.ty, base.wrapping_add(own)).bits
        });
        values.collect()
    }

    /// Notes a fault in a lane.
    pub(super) fn raise(&mut self, lane: usize, location: Location, message: String) {
        let size = self.job.batches.unit_size;
        self.limit = lane;
        self.fault = Some(Fault {
            location,
            item: self.job.item(self.first_unit + lane / size, lane % size),
            message,
        });
    }

    /// A check has failed in these lanes. It tells whether no lane is left.
    ///
    /// # Safety
    /// The check is running, and the block is active.
    #[cold]
    #[inline(never)]
    pub unsafe fn fail(&mut self, it: &Instruction, failed: Block) -> bool {
        let report = self.report(it);
        if let Subject::Site(site) = report.subject {
            // SAFETY: the caller's promise.
            let details = unsafe { self.details(report, failed, failed.first()) };
            let site = &self.job.kernel.sites[site.0 as usize];
            let lane = usize::from(failed.at) + failed.first();
            self.raise(lane, site.location, site.kind.text(&details));
        }
        // SAFETY: the active mask is intact.
        unsafe { self.resume(self.active) }
    }

    /// Stops the rest of a group that has a fault, if it has come to this wait. It tells whether no lane is
    /// left.
    ///
    /// # Safety
    /// The active mask is intact.
    #[inline(always)]
    pub unsafe fn stop_faulted_group(&mut self) -> bool {
        if self.fault.is_none() {
            return false;
        }
        let first = self.limit - self.limit % self.job.batches.unit_size;
        // SAFETY: the caller's promise.
        unsafe {
            let last = self.blocks().last();
            if last.is_some_and(|block| usize::from(block.at) + block.last() >= first) {
                self.limit = first;
            }
            self.resume(self.active)
        }
    }

    /// # Safety
    /// The print is running.
    pub unsafe fn print(&self, it: &Instruction) {
        let report = self.report(it);
        let Subject::Site(site) = report.subject else {
            return;
        };
        let kind = &self.job.kernel.sites[site.0 as usize].kind;
        // SAFETY: the caller's promise.
        for &block in unsafe { self.blocks() } {
            for lane in block.active() {
                // SAFETY: likewise.
                let text = kind.text(&unsafe { self.details(report, block, lane) });
                match kind {
                    SiteKind::PrintError(_) => eprint!("{text}"),
                    _ => print!("{text}"),
                }
            }
        }
    }
}
