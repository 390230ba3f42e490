//! Reads the schedule tree that isl computed.

use super::{Freedom, Member, Tree, nested};
use crate::decline::{Cause, Decline, Result};
use crate::ir::{Poly, VarId};
use crate::isl::{self, DimType};
use crate::program::Symbol;
use crate::scop::{Scop, StmtId};
use isl_rs::{Aff, ScheduleNode, ScheduleNodeType, Val};

pub fn tree(scop: &Scop<'_>, node: &ScheduleNode) -> Result<Tree> {
    let children = (0..node.n_children()?).map(|at| tree(scop, &node.get_child(at)?));
    let below = Tree::sequence(children.collect::<Result<Vec<_>>>()?);
    Ok(match node.get_type()? {
        ScheduleNodeType::Leaf => {
            let names = isl::parts(&node.get_domain()?)?;
            let mut statements =
                names.iter().map(|set| isl::number_in(set.get_tuple_name()?)).collect::<Result<Vec<_>>>()?;
            statements.sort_unstable();
            Tree::sequence(statements.into_iter().map(|number| Tree::Leaf(StmtId::new(number))))
        }
        ScheduleNodeType::Band => nested(members(scop, node, &below.statements())?, below),
        _ => below,
    })
}

fn members(scop: &Scop<'_>, band: &ScheduleNode, statements: &[StmtId]) -> Result<Vec<Member>> {
    let functions = band.band_get_partial_schedule()?;
    let of_band = if band.band_get_permutable()? { Freedom::Permutable } else { Freedom::Ordered };
    let mut members = Vec::new();
    for at in 0..band.band_n_member()? {
        let freedom = if band.band_member_get_coincident(at)? { Freedom::Parallel } else { of_band };
        let mut member = Member { rows: Default::default(), freedom };
        let pieces = functions.get_at(at)?.get_pw_aff_list()?;
        for piece in 0..pieces.size()? {
            let function = pieces.get_at(piece)?;
            let statement = StmtId::new(isl::number_in(function.get_domain_space()?.get_tuple_name(DimType::Set)?)?);
            if !function.isa_aff()? {
                return Err(Cause::TooComplex.into());
            }
            if statements.contains(&statement) {
                member.rows.insert(statement, floor_of(&function.as_aff()?, &scop.statements[statement].counters)?);
            }
        }
        members.push(member);
    }
    Ok(members)
}

fn floor_of(function: &Aff, counters: &[VarId]) -> Result<Poly> {
    let denominator = function.get_denominator_val()?;
    let scaled = |value: Val| isl::integer(value.mul(denominator.copy()?)?);
    let mut sum = Poly::from(scaled(function.get_constant_val()?)?);
    for kind in [DimType::Param, DimType::In, DimType::Div] {
        for at in 0..function.dim(kind)? {
            let coefficient = scaled(function.get_coefficient_val(kind, at)?)?;
            let term = match kind {
                _ if coefficient == 0 => continue,
                DimType::In => Poly::counter(counters[at as usize]),
                DimType::Div => floor_of(&function.get_div(at)?, counters)?,
                _ => match Symbol::named(function.get_dim_name(kind, at as u32)?) {
                    Some(Symbol::Param(param)) => Poly::param(param),
                    _ => return Err(Decline::bug("a schedule has an unknown parameter")),
                },
            };
            sum = sum + term * coefficient;
        }
    }
    Ok(sum.floor(isl::integer(denominator)?))
}
