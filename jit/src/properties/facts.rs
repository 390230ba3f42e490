//! What is said to be sure of an index holds for every value of its symbols.

use crate::facts::Facts;
use crate::program::{Binary, Formula};
use fastrand::Rng;

const OPERATORS: [Binary; 13] = {
    use Binary::*;
    [Add, Sub, Mul, Floor, Div, Rem, Min, Max, Eq, Le, Lt, And, Or]
};
const SYMBOLS: usize = 3;

fn formula(random: &mut Rng, depth: u32) -> Formula<usize> {
    let kind = if depth == 0 { random.u8(..2) } else { random.u8(..10) };
    let mut part = || Box::new(formula(random, depth - 1));
    match kind {
        0 => Formula::Const(random.i128(-8..=8)),
        1 => Formula::Symbol(random.usize(..SYMBOLS)),
        2 => Formula::Select(part(), part(), part()),
        _ => {
            let (left, right) = (part(), part());
            Formula::Binary(OPERATORS[random.usize(..OPERATORS.len())], left, right)
        }
    }
}

#[test]
fn facts_hold_for_each_value() {
    let (mut random, mut evaluated) = (Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let zeros: [u32; SYMBOLS] = std::array::from_fn(|_| random.u32(..4));
        let values = zeros.map(|zeros| random.i128(-9..=9) << zeros);
        let facts: [Facts; SYMBOLS] = std::array::from_fn(|symbol| {
            let around = Facts::between(values[symbol] - random.i128(0..12), values[symbol] + random.i128(0..12));
            Facts { zeros: zeros[symbol], ..around }.tightened()
        });
        let formula = formula(&mut random, 3);
        let Some(value) = formula.evaluate(&|symbol| Some(values[symbol])) else { continue };
        let Facts { range, zeros } = Facts::of(&formula, &|symbol| facts[symbol]);
        let holds = (range.low..=range.high).contains(&value) && value.trailing_zeros() >= zeros;
        assert!(holds, "{formula:?} is {value} at {values:?}, but {range:?} with {zeros} zeros for {facts:?}");
        evaluated += 1;
    }
    assert!(evaluated > 10_000);
}
