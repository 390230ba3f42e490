//! Lets each lane of some vector loops keep its own verdict, which saves combining the verdicts in each loop.
//!
//! ```text
//! lanes(8) {                        private verdicts: u32[8] = zeros
//!     for lane #vector {            for lane #vector {
//!                                       let mut failed = 0
//!         check ok                      check ok
//!                                       verdicts[lane] = or(verdicts[lane], failed)
//!     }                             }
//! }                                 for lane { failed = or(failed, verdicts[lane]) }
//! ```

use crate::ir::Op;
use crate::kir::{self, Buffer, Contents, Element, Expr, For, Function, Hint, Role, Space, Stmt, Type};

pub fn run(function: &mut Function) {
    function.rewrite(|function, stmt| match stmt {
        Stmt::Scope { role: Role::Lanes(lanes), body } if kir::any(&body, &is_failing_vector_loop) => {
            vec![Role::Plain.around(with_verdicts(function, lanes.into(), body))]
        }
        Stmt::Scope { role: Role::Lanes(_), body } => vec![Role::Plain.around(body)],
        _ => vec![stmt],
    });
}

fn is_failing_vector_loop(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::For(each) if each.hint == Hint::Vector && kir::may_fail(&each.body))
}

fn with_verdicts(function: &mut Function, lanes: i128, mut body: Vec<Stmt>) -> Vec<Stmt> {
    let (failed, ty) = (function.failed, function.verdict());
    let verdicts = function.buffers.push(Buffer::new("verdicts".into(), ty, Space::Private, vec![lanes]));
    kir::walk_mut(&mut body, &mut |stmt| {
        if is_failing_vector_loop(stmt)
            && let Stmt::For(each) = stmt
        {
            let own = Element::at(verdicts, each.counter);
            let value = Expr::op(Op::Or, [Expr::Load(own.clone()), failed.into()], ty);
            each.body.insert(0, function.clean_verdict());
            each.body.push(Stmt::Store { to: own, value });
        }
    });
    let lane = function.new_var("lane", Type::Index);
    let value = Expr::op(Op::Or, [failed.into(), Expr::Load(Element::at(verdicts, lane))], ty);
    let combine = For::below(lane, lanes).around(vec![Stmt::Assign { var: failed, value }]);
    let mut body =
        kir::rewrite(body, &mut |stmt| if stmt == Stmt::Report { vec![combine.clone(), stmt] } else { vec![stmt] });
    body.insert(0, Stmt::Declare { buffer: verdicts, contents: Contents::Zeros });
    body.push(combine);
    body
}
