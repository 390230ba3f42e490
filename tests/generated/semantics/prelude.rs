// What the programs about semantics add to `../prelude.rs`.

use std::fmt::Debug;
use std::rc::Rc;
use std::sync::Arc;
use support::Outcome;

/// Depends on every bit of both words, and on their order.
#[offload::device]
fn mix(first: u32, second: u32) -> u32 {
    (first.rotate_left(5) ^ second).wrapping_mul(0x9e37_79b1)
}

impl Case {
    fn word(&mut self) -> u32 {
        self.rng.u32(..)
    }

    fn words(&mut self, length: usize) -> Vec<u32> {
        (0..length).map(|_| self.word()).collect()
    }

    fn edge<T: Sample>(&mut self) -> T {
        T::edge(&mut self.rng)
    }
}

/// One spelling of a program. It fills the slice, and describes all else that it changed.
type Spelling = fn(&mut [u32], &mut Case) -> Outcome;

/// Fails unless the two agree, and tells whether they panicked.
fn compare(case: &Case, plain: Spelling, offloaded: Spelling) -> bool {
    let run = |spelling: Spelling| {
        let mut out = vec![1; case.sizes[0]];
        let result = support::catch(|| spelling(&mut out, &mut case.clone()));
        // The two spellings stand on different lines.
        let panic = result.as_ref().err().map(|panic| support::Panic { location: String::new(), ..panic.clone() });
        (Outcome::new(&panic.map_or(Ok(()), Err), &[("out", &out)]), result.ok())
    };
    let (expected, expected_variables) = run(plain);
    let (actual, actual_variables) = run(offloaded);
    actual.assert_matches(&expected);
    if let Some((actual, expected)) = actual_variables.zip(expected_variables) {
        actual.assert_matches(&expected);
    }
    expected.panic.is_some()
}
