//! Bands whose loops claim more freedom than they have.

use super::{Freedom, Member, Tree, verify};
use crate::decline::{Cause, Result};
use crate::ir::{Poly, Region};
use crate::isl::Isl;
use crate::scop::{Scop, StmtId};
use crate::symbolic;
use crate::target::Switches;

const SQUARE: &str = "
buffer $a: capture 0 [100, 100] of 1 bytes
array @a: u8 in $a
for %i: u64 in 0 .. 100 { for %j: u64 in 0 .. 100 { store @a[%i, %j], 0_u8 } }";

/// What is wrong with one band of both loops, tiled by `sizes`, if each instance must come before the one that lies
/// `distance` further on.
fn fault(freedoms: [Freedom; 2], sizes: &[u32], [down, right]: [i32; 2]) -> Option<String> {
    let check = || -> Result<()> {
        let (isl, mut region) = (Isl::new(&Default::default())?, SQUARE.parse::<Region>().unwrap());
        let tables = symbolic::analyse(&mut region, &Default::default())?;
        let scop = Scop::new(&isl, region, tables, &Switches::GPU)?;
        let statement = StmtId::new(0);
        let loops = scop.statements[statement].counters.iter().zip(freedoms);
        let members =
            loops.map(|(&counter, freedom)| Member { rows: [(statement, Poly::counter(counter))].into(), freedom });
        let tree = Tree::band(members.collect(), Tree::Leaf(statement)).tiled(sizes)?;
        let dependences = isl.map(&format!("S0[x, y] -> S0[x + {down}, y + {right}]"))?;
        verify(&scop, &tree, &dependences)
    };
    check().err().map(|decline| match decline.cause {
        Cause::Bug(what) => what,
        other => panic!("{other}"),
    })
}

#[test]
fn a_permutable_band_may_be_tiled() {
    assert_eq!(fault([Freedom::Permutable; 2], &[8, 8], [1, 1]), None);
    assert_eq!(fault([Freedom::Parallel, Freedom::Permutable], &[8, 8], [0, 1]), None);
}

#[test]
fn only_the_first_loop_of_an_ordered_band_may_be_tiled() {
    assert_eq!(fault([Freedom::Ordered; 2], &[8], [1, -1]), None);
    assert_eq!(fault([Freedom::Ordered; 2], &[8, 8], [1, -1]).unwrap(), "loops that are not permutable are tiled");
}

#[test]
fn a_false_claim_of_freedom_is_found() {
    assert!(fault([Freedom::Permutable; 2], &[], [1, -1]).unwrap().contains("calls a loop permutable"));
    assert!(fault([Freedom::Permutable, Freedom::Parallel], &[], [1, 1]).unwrap().contains("calls a loop parallel"));
}
