//! Groups the references of a kernel that must be promoted together or not at all.

use super::{Home, Homes, touched};
use crate::decline::Result;
use crate::ir::{AccessId, Poly};
use crate::isl::Set;
use crate::mapping::{Kernel, Part};
use crate::scop::{Reference, Scop};

/// Comparing more references to a written array, each with each, takes too long.
const MAX_REFERENCES: usize = 48;

/// References in one view, all affine and known to be in range. No other reference of the launch touches an element
/// that one of them writes, or writes one that they touch.
pub struct Group {
    pub accesses: Vec<AccessId>,
    pub is_written: bool,
}

impl Group {
    pub fn references<'a>(&self, scop: &'a Scop<'_>) -> Vec<&'a Reference> {
        self.accesses.iter().map(|access| &scop.references[access]).collect()
    }
}

pub fn of_kernel(scop: &Scop<'_>, kernel: &Kernel, homes: &Homes) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for (array, references) in scop.references_by_array(&kernel.statements) {
        let is_reduced = kernel.reductions.iter().any(|reduction| scop.views[reduction.view(scop)].array == array);
        if is_reduced || matches!(homes.of[&array], Home::Private { .. }) || scop.shadows.contains(&array) {
            continue;
        }
        let is_plain = |(access, reference): &(AccessId, &Reference)| {
            reference.affine_subscripts().is_some() && !scop.tables.accesses[*access].checked
        };
        if !references.iter().any(|(_, reference)| reference.is_write()) {
            groups.extend(
                references
                    .into_iter()
                    .filter(is_plain)
                    .map(|(access, _)| Group { accesses: vec![access], is_written: false }),
            );
            continue;
        }
        let is_analysed = |(_, at): &(AccessId, &Reference)| {
            at.view == references[0].1.view && !scop.statements[at.statement].is_independent()
        };
        if references.len() <= MAX_REFERENCES && references.iter().all(is_analysed) {
            let plain =
                |group: &Group| group.accesses.iter().all(|&access| is_plain(&(access, &scop.references[&access])));
            groups.extend(by_overlap(scop, kernel, &references)?.into_iter().filter(plain));
        }
    }
    Ok(groups)
}

/// Merges references for as long as two groups overlap and one of them writes.
fn by_overlap(scop: &Scop<'_>, kernel: &Kernel, references: &[(AccessId, &Reference)]) -> Result<Vec<Group>> {
    let instances = kernel.instances(scop, &kernel.statements, Part::Launch, None)?;
    let mut alike: Vec<(&[Option<Poly>], Group)> = Vec::new();
    for &(access, reference) in references {
        let at = alike.iter().position(|(subscripts, _)| *subscripts == reference.subscripts).unwrap_or_else(|| {
            alike.push((&reference.subscripts, Group { accesses: Vec::new(), is_written: false }));
            alike.len() - 1
        });
        alike[at].1.accesses.push(access);
        alike[at].1.is_written |= reference.is_write();
    }
    if alike.len() == 1 {
        return Ok(alike.into_iter().map(|(_, group)| group).collect());
    }
    let mut merged: Vec<(Group, Set)> = Vec::new();
    for (_, mut group) in alike {
        let Some(mut elements) = touched(scop, &group.references(scop), &instances)? else { continue };
        let mut at = 0;
        while at < merged.len() {
            if (group.is_written || merged[at].0.is_written) && !elements.is_disjoint(&merged[at].1)? {
                let (other, more) = merged.remove(at);
                group = Group { accesses: [other.accesses, group.accesses].concat(), is_written: true };
                (elements, at) = (elements.union(more)?, 0);
            } else {
                at += 1;
            }
        }
        merged.push((group, elements));
    }
    Ok(merged.into_iter().map(|(group, _)| group).collect())
}
