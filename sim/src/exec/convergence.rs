//! The order in which the paths of a warp run machine code.
//!
//! A path runs until it exits or waits, and paths join only where the code says so, at `BSYNC` and `WARPSYNC`. The
//! assembler relies on both when it keeps values in uniform registers, of which a warp has one set.

use super::paths::{Path, Paths};
use super::registers::Registers;
use super::warp::Step;
use crate::ir::{Mask, Meeting, MeetingKind, lanes_of};

#[derive(Debug, Default)]
pub struct Convergence {
    /// The newest path runs first, so an inner divergence ends before the other side of an outer one starts.
    ready: Vec<Path>,
    waiting: Vec<Waiting>,
    /// The lanes of the path that was picked last.
    running: Mask,
}

/// Lanes at one meeting that all name the same members.
#[derive(Clone, Copy, Debug)]
struct Waiting {
    meeting: Meeting,
    lanes: Mask,
}

impl Convergence {
    pub fn clear(&mut self) {
        self.ready.clear();
        self.waiting.clear();
    }

    pub fn arrive(&mut self, meeting: Meeting, mut lanes: Mask, registers: &Registers) {
        let members = registers.read(meeting.members);
        while let Some(first) = lanes_of(lanes).next() {
            let agrees = |lane: &usize| members[*lane] as Mask == members[first] as Mask;
            let group = lanes_of(lanes).filter(agrees).fold(0, |group, lane| group | 1 << lane);
            self.waiting.push(Waiting { meeting, lanes: group });
            lanes &= !group;
        }
    }

    /// Takes the paths that the last branch made, releases the meetings that are complete, and picks a path.
    pub(super) fn next(&mut self, new: &mut Paths, step: &mut Step) -> Option<Path> {
        let older = self.ready.len();
        self.ready.extend(new.drain());
        while let Some((meeting, company)) = self.complete_meeting(step) {
            if !matches!(meeting.kind, MeetingKind::Convergence(_)) {
                step.context.spaces.clock.sync_lanes(step.warp, company);
            }
            for released in self.waiting.extract_if(.., |waiting| waiting.lanes & company != 0) {
                new.add(released.meeting.next, released.lanes);
            }
            if company & self.running == 0 && matches!(meeting.kind, MeetingKind::Convergence(_)) {
                // The running lanes have left this meeting by `BREAK`. They go first, since both may use the same barriers.
                self.ready.splice(older..older, new.drain());
            } else if meeting.kind == MeetingKind::ExclusiveWarpSync {
                self.ready.extend(new.drain());
            }
        }
        self.ready.extend(new.drain());
        self.ready.pop().inspect(|path| self.running = path.lanes)
    }

    /// A meeting at which all members have arrived or exited, and the lanes that wait for it.
    fn complete_meeting(&self, step: &Step) -> Option<(Meeting, Mask)> {
        // Read anew each time, since `BREAK` takes lanes out of a convergence barrier while others wait.
        let members = |waiting: &Waiting| {
            step.registers.read(waiting.meeting.members)[waiting.lanes.trailing_zeros() as usize] as Mask
        };
        self.waiting.iter().find_map(|one| {
            let is_with = |other: &&Waiting| other.meeting.kind == one.meeting.kind && members(other) == members(one);
            let company = self.waiting.iter().filter(is_with).fold(0, |all, other| all | other.lanes);
            (members(one) & step.live & !company == 0).then_some((one.meeting, company))
        })
    }

    /// Some lanes that still wait, and where.
    pub fn stranded(&self) -> Option<(Mask, u32)> {
        self.waiting.first().map(|waiting| (waiting.lanes, waiting.meeting.line))
    }
}
