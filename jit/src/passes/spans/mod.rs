//! Peels the edges off a CPU's innermost loop. In the span between them, subscripts are plain sums and checks are gone.
//!
//! ```text
//! for points x <= last {                while next <= last {
//!     let left = rem(x + n - 1, n)          … work out `low` and `high` …
//!     y[x] = a[left].if(left < m)           for points x = next; x < low { … as before … }
//! }                                         for points x = low; x <= high { y[x] = a[x + offset] }
//!                                           next = high + 1
//!                                       }
//! ```
//!
//! The pass guesses how each test usually goes, and the span is where all of them go that way. So a wrong guess only
//! costs speed. A remainder gives a span for each turn, as `i % width` does for each row of an image.

mod conditions;
mod lines;
mod statements;
mod typical;
mod values;

use crate::interval::PARAM_LIMIT;
use crate::kir::{self, Expr, For, Function, Index, LoopKind, Role, Stmt, Type, VarId};
use crate::program::Binary;
use crate::target::Cpu;
use lines::Prelude;
use statements::Rewriter;
use typical::Surroundings;

/// In statements and expressions. A longer body would take too long to compile twice.
const LONGEST_BODY: usize = 2500;
/// The fewest points that get a loop of their own, without the tests for edges.
const SHORTEST_SPAN: i128 = 8;

pub fn run(function: &mut Function, cpu: &Cpu, max_function_size: usize) {
    let mut room = max_function_size.saturating_sub(kir::size(&function.body)) / 2;
    function.change_body(|function, mut body| {
        let mut surroundings = Surroundings::new(function);
        search(function, &mut body, &mut surroundings, if cpu.is_eager { 1 } else { SHORTEST_SPAN }, &mut room);
        body
    });
}

fn search(
    function: &mut Function,
    body: &mut [Stmt],
    surroundings: &mut Surroundings,
    shortest: i128,
    room: &mut usize,
) {
    for stmt in body {
        surroundings.enter(stmt);
        if let Stmt::For(each) = stmt
            && each.kind == LoopKind::Points
        {
            let size = kir::size(&each.body);
            if size <= LONGEST_BODY.min(*room)
                && let Some(peeled) = in_spans(function, each, surroundings, shortest)
            {
                (*stmt, *room) = (peeled, *room - size);
            }
            continue;
        }
        stmt.bodies_mut().into_iter().for_each(|inside| search(function, inside, surroundings, shortest, room));
    }
}

/// `None` if the span would be no simpler than the edges. A span below `shortest` counts as a part of an edge.
fn in_spans(function: &mut Function, each: &For, surroundings: &Surroundings, shortest: i128) -> Option<Stmt> {
    let end = each.last().filter(|_| !kir::any(&each.body, &Stmt::is_long_loop))?;
    // The variables of a try that comes to nothing would renumber those of later passes.
    let variables = function.vars.len();
    let [next, last, stretch, low, high, probe] =
        ["next", "last", "stretch", "low", "high", "probe"].map(|name| function.new_var(name, Type::Index));
    let prelude = Prelude::new(function, each.counter, [low, high, probe]);
    let Some((prelude, in_span)) = Rewriter::new(prelude, surroundings, &each.body).simplified(each.body.clone())
    else {
        function.vars.truncate(variables);
        return None;
    };

    let least = |first: Index, second: Index| Index::binary(Binary::Min, first, second);
    let mutable = |var, value: Index| Stmt::Mutable { var, value: Expr::Index(value) };
    let assign = |var, value: Index| Stmt::Assign { var, value: Expr::Index(value) };
    let over = |first: VarId, last: Index, body: Vec<Stmt>| {
        For::new(each.counter, first, Index::from(each.counter).at_most(last), 1).of_kind(LoopKind::Points).around(body)
    };
    let mut turn = vec![
        // An edge is mostly shorter than this.
        Stmt::let_index(probe, least(Index::from(next) + shortest, last.into())),
        mutable(low, Index::binary(Binary::Max, next, -PARAM_LIMIT)),
        mutable(high, least(last.into(), PARAM_LIMIT.into())),
    ];
    turn.extend(prelude);
    // Where there are no spans, the searches for one grow rarer.
    let without_span = vec![
        assign(high, least(Index::from(next) + stretch - 1, last.into())),
        assign(low, Index::from(high) + 1),
        assign(stretch, Index::from(stretch) * 2),
    ];
    turn.extend([
        Stmt::If {
            condition: Expr::Test(Index::binary(Binary::Lt, high, Index::from(low) + (shortest - 1))),
            then: without_span,
            otherwise: vec![assign(stretch, shortest.into())],
        },
        over(next, Index::from(low) - 1, each.body.clone()),
        over(low, high.into(), in_span),
        assign(next, Index::from(high) + 1),
    ]);
    Some(Role::Plain.around(vec![
        mutable(next, each.first.clone()),
        Stmt::let_index(last, end),
        mutable(stretch, shortest.into()),
        Stmt::While { condition: Expr::Test(Index::from(next).at_most(last)), fuel: None, body: turn },
    ]))
}
