//! Finds what a device must be able to do, to run a module.

use super::{Expr, Function, Module, Stmt, walk, walk_exprs};
use crate::ir::{Math, Op, Scalar};
use crate::program::Ability;
use std::collections::BTreeSet;

pub fn needs(module: &Module) -> BTreeSet<Ability> {
    let mut needs = BTreeSet::new();
    for function in &module.functions {
        walk_exprs(&function.body, &mut |expr| needs.extend(of_expression(function, expr)));
        if mentions_doubles(function) {
            needs.insert(Ability::Arithmetic(Scalar::F64));
        }
    }
    needs
}

/// A device without them does not even know the type.
fn mentions_doubles(function: &Function) -> bool {
    let mut types: BTreeSet<Scalar> =
        function.signature.parameters.iter().map(|parameter| function.vars[parameter.var].ty.scalar()).collect();
    walk_exprs(&function.body, &mut |expr| _ = types.insert(expr.ty(function).scalar()));
    walk(&function.body, &mut |stmt| {
        if let Stmt::Declare { buffer, .. } = stmt {
            types.insert(function.buffers[*buffer].ty);
        }
        types.extend(stmt.declares().iter().map(|&var| function.vars[var].ty.scalar()));
    });
    types.contains(&Scalar::F64)
}

/// Of this node alone.
fn of_expression(function: &Function, expr: &Expr) -> Vec<Ability> {
    let ty = expr.ty(function).scalar();
    match expr {
        // These only move bits.
        Expr::Op { op: Op::Copy | Op::Select | Op::Bitcast | Op::Neg | Op::Math(Math::Abs), .. } => Vec::new(),
        Expr::Op { op, args, .. } => {
            let types = args.iter().map(|arg| arg.ty(function).scalar()).chain([ty]);
            let special = match op {
                _ if !ty.is_float() => None,
                Op::Div | Op::Powi | Op::Math(Math::Sqrt) => Some(Ability::Division(ty)),
                Op::MulAdd => Some(Ability::FusedProduct(ty)),
                Op::Rem => Some(Ability::Remainder(ty)),
                _ => None,
            };
            types.filter(|ty| ty.is_float()).map(Ability::Arithmetic).chain(special).collect()
        }
        Expr::Atomic { .. } => {
            let sum = ty.is_float().then_some(Ability::Arithmetic(ty));
            sum.into_iter().chain((ty.bits() == 64).then_some(Ability::WideAtomics)).collect()
        }
        Expr::Claim { .. } => vec![Ability::WideAtomics],
        _ => Vec::new(),
    }
}
