//! Instructions in which the lanes of a warp work together.

use super::operands::WORD;
use super::{Decoded, Decoder};
use crate::ir::{Collective, Op, Operand, Register, Shuffle};
use crate::ptx::Argument;

const SHUFFLES: &[(&str, Shuffle)] =
    &[("up", Shuffle::Up), ("down", Shuffle::Down), ("bfly", Shuffle::Butterfly), ("idx", Shuffle::Index)];
const VOTES: &[(&str, Collective)] =
    &[("all", Collective::All), ("any", Collective::Any), ("uni", Collective::Uniform), ("ballot", Collective::Ballot)];

impl Decoder<'_, '_> {
    pub(super) fn warp_sync(&mut self, arguments: &[Argument]) -> Decoded<()> {
        self.choice(&[("sync", ())])?;
        let [members] = self.exactly(arguments)?;
        let (members, unused) = (self.source(members, WORD)?, self.code.register());
        self.collective(Collective::Sync, unused, members, members);
        Ok(())
    }

    pub(super) fn warp_wide(&mut self, arguments: &[Argument]) -> Decoded<()> {
        let [results, sources @ ..] = arguments else { return Err(self.unknown_instruction()) };
        let of_type = self.operand_type()?;
        let ((result, predicate), sources) = (self.result_pair(results)?, self.sources(sources, of_type)?);
        let is_sync = self.opcode.take("sync");
        let (collective, value, members) = match (self.opcode.name, is_sync, &*sources) {
            ("activemask", false, []) => {
                self.emit(Op::ActiveMask { result });
                return Ok(());
            }
            ("shfl", true, &[value, lane, bounds, members]) => {
                let in_range = predicate.unwrap_or_else(|| self.code.register());
                (Collective::Shuffle { mode: self.choice(SHUFFLES)?, lane, bounds, in_range }, value, members)
            }
            ("vote", true, &[value, members]) => (self.choice(VOTES)?, value, members),
            ("match", true, &[value, members]) if self.opcode.take("any") => {
                (Collective::MatchAny(of_type.as_int()), value, members)
            }
            ("redux", true, &[value, members]) => {
                (Collective::Reduce(self.integer_reduction(of_type.as_int())?), value, members)
            }
            _ => return Err(self.unknown_instruction()),
        };
        self.collective(collective, result, value, members);
        Ok(())
    }

    fn collective(&mut self, collective: Collective, result: Register, value: Operand, members: Operand) {
        let meeting = self.code.block();
        self.code.fall_into(meeting);
        self.emit(Op::Collective { collective, result, value, members });
    }
}
