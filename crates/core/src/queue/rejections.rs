//! A transaction's rejections, which must outlast a crash that comes before their dead letters move.

use std::collections::BTreeSet;

use super::Queue;
use crate::lane::{Found, LaneId, Receipt};
use crate::rules::DeathReason;
use crate::step::{Fact, Step};

#[derive(Debug, Default)]
pub(super) struct Rejections {
    journaled: BTreeSet<(LaneId, u64)>,
    /// Those that a restart found, and that count as ready until they have been read.
    recovered: Vec<(LaneId, u64)>,
}

impl Queue {
    /// Has a rejection that was just settled journaled at once, ahead of its departure.
    pub fn journal_rejection(&mut self, receipt: &Receipt, step: &mut Step) {
        if receipt.kept && self.rules.dead_letter.is_some() && !self.closed {
            self.rejections.journaled.insert((receipt.lane, receipt.offset));
            step.facts.push(Fact::Rejected(receipt.lane, receipt.offset));
        }
    }

    pub fn restore_rejections(&mut self, places: Vec<(LaneId, u64)>) {
        self.rejections =
            Rejections { journaled: places.iter().copied().collect(), recovered: places };
    }

    pub(super) fn forget_rejection(&mut self, lane: LaneId, offset: u64, step: &mut Step) {
        if self.rejections.journaled.remove(&(lane, offset)) {
            step.facts.push(Fact::RejectionDone(lane, offset));
        }
    }

    /// Comes before dispatch, which cannot deliver a message that this cannot read.
    pub(super) fn repeat_rejections(&mut self, step: &mut Step) {
        for (lane, offset) in std::mem::take(&mut self.rejections.recovered) {
            match self.lane_mut(lane).take_fresh_at(offset, step) {
                Found::Here((receipt, stored)) => {
                    self.kill_ready(receipt, stored, DeathReason::Rejected, step);
                }
                Found::Loading => self.rejections.recovered.push((lane, offset)),
                Found::Nothing => self.forget_rejection(lane, offset, step),
            }
        }
    }
}
