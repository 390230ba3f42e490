//! Shuffles, votes and reductions over the lanes of a warp.

use super::LaneFault;
use super::warp::Step;
use crate::alu;
use crate::error::FaultKind;
use crate::ir::{Collective, Mask, Operand, Register, Row, Shuffle, lanes_of};

/// What a shuffle reads from a lane that takes no part. Hardware leaves it undefined; this is a NaN, and a large
/// integer, so that a kernel that relies on it gets a wrong result.
const UNDEFINED: u64 = 0x7ffd_dead;

/// Splits `lanes` by the mask that each names. Every lane must be in its own mask, and agree with the others in it.
pub(super) fn groups(members: Row, lanes: Mask) -> impl Iterator<Item = Result<Mask, LaneFault>> {
    let mut left = lanes;
    std::iter::from_fn(move || {
        let lane = lanes_of(left).next()?;
        let mask = members[lane] as Mask;
        let group = mask & lanes;
        left &= !group;
        let is_sound = (group >> lane) & 1 == 1 && lanes_of(group).all(|other| members[other] as Mask == mask);
        Some(if is_sound { Ok(group) } else { Err(LaneFault { lane, kind: FaultKind::DivergentWarp }) })
    })
}

impl Step<'_, '_> {
    pub(super) fn collective(&mut self, collective: Collective, result: Register, value: Operand, group: Mask) {
        let (values, votes) = (*self.registers.read(value), self.registers.holding(value, group));
        let common = match collective {
            Collective::Sync => return self.context.spaces.clock.sync_lanes(self.warp, group),
            Collective::Shuffle { mode, lane, bounds, in_range } => {
                let (selectors, bounds) = (*self.registers.read(lane), *self.registers.read(bounds));
                let source = |lane: usize| shuffle_source(mode, lane, selectors[lane], bounds[lane]);
                let value_of = |lane: usize| if (group >> lane) & 1 == 1 { values[lane] } else { UNDEFINED };
                self.registers.write(result, group, |lane| value_of(source(lane).unwrap_or(lane)));
                return self.registers.write(in_range, group, |lane| source(lane).is_some().into());
            }
            Collective::MatchAny(int) => {
                let same = |a: usize, b: usize| u64::from(int.extend(values[a]) == int.extend(values[b]));
                let peers = |lane| lanes_of(group).map(|other| same(lane, other) << other).sum();
                return self.registers.write(result, group, peers);
            }
            Collective::All => u64::from(votes == group),
            Collective::Any => u64::from(votes != 0),
            Collective::Uniform => u64::from(votes == 0 || votes == group),
            Collective::Ballot => votes.into(),
            Collective::Reduce(operation) => {
                lanes_of(group).map(|lane| values[lane]).reduce(|a, b| alu::combine(&operation, a, b)).unwrap_or(0)
            }
        };
        self.registers.write(result, group, |_| common);
    }
}

/// The lane to read from, if it is in range. `bounds` packs a clamp and the mask of the bits that choose a segment.
fn shuffle_source(mode: Shuffle, lane: usize, selector: u64, bounds: u64) -> Option<usize> {
    let (selector, clamp, segment) = (selector as usize & 31, bounds as usize & 31, (bounds >> 8) as usize & 31);
    let limit = (lane & segment) | (clamp & !segment);
    let source = match mode {
        Shuffle::Up => return lane.checked_sub(selector).filter(|&source| source >= limit),
        Shuffle::Down => lane + selector,
        Shuffle::Butterfly => lane ^ selector,
        Shuffle::Index => (lane & segment) | (selector & !segment),
    };
    (source <= limit).then_some(source)
}
