//! Turns isl's sets, functions and schedules into expressions and code.

use super::shim::{AstBuild, node_type};
use super::{Code, Isl, Set, integer, number_in};
use crate::decline::{Decline, Result};
use crate::program::{Binary, Expr, Symbol};
use isl_rs::{ASTExpr, ASTExprOpType as Op, ASTExprType, ASTNode, ASTNodeType, PwAff, Schedule};

impl Isl {
    /// Whether the parameters lie in `set`, given that they lie in `context`.
    pub fn test(&self, set: Set, context: &Set) -> Result<Expr> {
        let set = set.gist_params(context.copy()?)?.coalesce()?;
        if set.plain_is_universe()? {
            return Ok(Expr::TRUE);
        }
        let build = AstBuild::new(Set::universe(set.get_space()?)?)?;
        expr(&build.test(set)?)
    }

    /// A function of the parameters; outside its domain the expression has any value.
    pub fn value(&self, function: PwAff) -> Result<Expr> {
        let function = function.coalesce()?;
        if function.n_piece()? == 0 {
            return Ok(0.into());
        }
        let build = AstBuild::new(Set::universe(function.copy()?.domain()?.get_space()?)?)?;
        expr(&build.value(function)?)
    }

    /// The least and greatest value of one dimension, wherever the set is not empty.
    pub fn range(&self, set: &Set, dim: usize) -> Result<[Expr; 2]> {
        Ok([self.value(set.copy()?.dim_min(dim as i32)?)?, self.value(set.copy()?.dim_max(dim as i32)?)?])
    }

    /// Code that visits a schedule's instances in order. A call's number is that in its tuple's name.
    pub fn code(&self, schedule: Schedule, context: &Set) -> Result<Vec<Code>> {
        let context = context.copy()?.align_params(schedule.get_domain()?.get_space()?)?;
        let schedule = schedule.align_params(context.get_space()?)?;
        code(&AstBuild::new(context)?.code(schedule)?)
    }
}

fn code(node: &ASTNode) -> Result<Vec<Code>> {
    Ok(vec![match node_type(node) {
        ASTNodeType::Block => {
            let (children, mut all) = (node.block_get_children()?, Vec::new());
            for at in 0..children.size()? {
                all.extend(code(&children.get_at(at)?)?);
            }
            return Ok(all);
        }
        ASTNodeType::For => {
            let Expr::Symbol(Symbol::Loop(depth)) = expr(&node.for_get_iterator()?)? else {
                return Err(Decline::bug("isl gave a loop an unknown counter"));
            };
            Code::For {
                depth,
                first: expr(&node.for_get_init()?)?,
                condition: expr(&node.for_get_cond()?)?,
                step: integer(node.for_get_inc()?.int_get_val()?)?,
                body: code(&node.for_get_body()?)?,
            }
        }
        ASTNodeType::If => Code::If {
            condition: expr(&node.if_get_cond()?)?,
            then: code(&node.if_get_then_node()?)?,
            otherwise: if node.if_has_else_node()? { code(&node.if_get_else_node()?)? } else { Vec::new() },
        },
        ASTNodeType::User => {
            let call = node.user_get_expr()?;
            let callee = number_in(call.op_get_arg(0)?.id_get_id()?.get_name()?)?;
            let args = (1..call.op_get_n_arg()?).map(|at| expr(&call.op_get_arg(at)?)).collect::<Result<_>>()?;
            Code::Call { callee, args }
        }
        _ => return Err(Decline::bug("isl made an unknown kind of node")),
    }])
}

fn expr(node: &ASTExpr) -> Result<Expr> {
    let unknown = || Decline::bug("isl made an unknown kind of expression");
    match node.get_type()? {
        ASTExprType::Int => return Ok(integer(node.int_get_val()?)?.into()),
        ASTExprType::Id => return Symbol::named(node.id_get_id()?.get_name()?).map(Expr::from).ok_or_else(unknown),
        _ => {}
    }
    let mut args = (0..node.op_get_n_arg()?).map(|at| expr(&node.op_get_arg(at)?)).collect::<Result<Vec<_>>>()?;
    let op = node.op_get_type()?;
    if matches!(op, Op::Ge | Op::Gt) {
        args.reverse();
    }
    let binary = match op {
        Op::Cond | Op::Select => {
            let [condition, then, otherwise] = args.try_into().map_err(|_| unknown())?;
            return Ok(Expr::select(condition, then, otherwise));
        }
        Op::Minus => return Ok(Expr::Const(0) - args.pop().ok_or_else(unknown)?),
        Op::And | Op::AndThen => Binary::And,
        Op::Or | Op::OrElse => Binary::Or,
        Op::Max => Binary::Max,
        Op::Min => Binary::Min,
        Op::Add => Binary::Add,
        Op::Sub => Binary::Sub,
        Op::Mul => Binary::Mul,
        Op::Div | Op::PdivQ => Binary::Div,
        Op::FdivQ => Binary::Floor,
        Op::PdivR | Op::ZdivR => Binary::Rem,
        Op::Eq => Binary::Eq,
        Op::Le | Op::Ge => Binary::Le,
        Op::Lt | Op::Gt => Binary::Lt,
        _ => return Err(unknown()),
    };
    args.into_iter().reduce(|left, right| Expr::binary(binary, left, right)).ok_or_else(unknown)
}
