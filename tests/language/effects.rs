//! The order in which operands run, and what moves and copies do.

use crate::exactness::offloaded;
use crate::on_both;
use offload::offload;
use std::cell::RefCell;
use std::ops::AddAssign;
use std::sync::Arc;
use support::compare;

#[test]
fn only_a_primitive_update_evaluates_its_right_side_first() {
    fn deposit<T: Copy + AddAssign + std::fmt::Debug>(mut cells: Vec<T>, amounts: &[T]) -> Vec<T> {
        compare!([cells] {
            let mut turn = 0;
            let mut next = || {
                turn += 1;
                turn
            };
            cells[next()] += amounts[next()];
        })
        .unwrap();
        cells
    }
    let run = on_both(|| {
        let (amounts, mut cells) = ([10, 20, 30, 40, 50], vec![0; 5]);
        compare!([cells] {
            let mut turn = 0;
            let mut next = || {
                turn += 1;
                turn
            };
            cells[next()] += amounts[next()];
            cells[next()] += &amounts[next()];
        })
        .unwrap();
        (cells, deposit(vec![0; 3], &amounts))
    });
    assert_eq!(run.value, (vec![0, 0, 20, 50, 0], vec![0, 30, 0]));
    run.assert_ran_on("cuda");
}

#[test]
#[allow(unused_assignments, reason = "the assignment comes too late to count")]
fn a_receiver_is_evaluated_before_the_arguments() {
    let run = on_both(|| {
        let mut out = vec![(0, (0, 0)); 8];
        compare!([out] {
            for i in 0..8 {
                let (mut option, mut pair) = (Some(i), (i, 1));
                out[i] = (option.unwrap_or({ option = None; 99 }), pair.max({ pair = (99, 0); (0, 0) }));
            }
        })
        .unwrap();
        out[3]
    });
    assert_eq!(run.value, (3, (3, 1)));
    run.assert_parallel();
}

#[test]
#[allow(unused_assignments, reason = "the assignment comes too late to count")]
fn an_index_that_repoints_its_base_stays_plain() {
    let run = on_both(|| {
        let (first, second) = (vec![1], vec![2]);
        compare!([] {
            let mut row = &first;
            row[{ row = &second; 0 }]
        })
        .unwrap()
    });
    assert_eq!(run.value, 1);
    run.assert_plain_because("changes what a reference points to");
}

#[test]
fn a_guard_runs_for_each_alternative() {
    let run = on_both(|| {
        let (pairs, mut tries) = ([(1, 1), (1, 0)], 0);
        compare!([tries] { for pair in pairs { if matches!(pair, (1, _) | (_, 1) if { tries += 1; false }) {} } })
            .unwrap();
        compare!([tries] { for pair in pairs { tries += matches!(pair, (1, _) | (_, 1) if pair.1 > 0) as i32; } })
            .unwrap();
        tries
    });
    assert_eq!((run.value, offloaded(&run)), (4, vec![false, true]));
}

#[test]
fn each_copy_of_a_closure_has_its_own_state() {
    let run = on_both(|| {
        compare!([] {
            let mut total = 0;
            let mut running = move |x: u32| {
                total += x;
                total
            };
            running(100);
            let mut copy = running;
            let mut outer = move || copy(1);
            let sums: (u32, u32) = ((0..4).map(running).sum(), (0..4).map(running).sum());
            (sums, outer() + outer(), copy(5) + running(7), total)
        })
        .unwrap()
    });
    assert_eq!(run.value, ((410, 410), 203, 212, 0));
    run.assert_ran_on("cuda");
}

#[test]
fn a_move_closure_keeps_the_value_that_it_took() {
    let run = on_both(|| {
        let mut pair = (1, 2);
        compare!([pair] {
            let first = move || pair.0;
            pair = (5, 6);
            first()
        })
        .unwrap()
    });
    assert_eq!(run.value, 1);
}

#[test]
fn what_is_moved_into_a_region_is_dropped_there() {
    let run = on_both(|| {
        let (cell, shared, mut out) = (RefCell::new(vec![0; 8]), Arc::new(vec![3; 8]), vec![0; 8]);
        let (guard, moved, captured) = (cell.borrow_mut(), Arc::clone(&shared), Arc::clone(&shared));
        offload! { let mut own = guard; for i in 0..8 { own[i] = 1; } }
        offload! { let own = moved; for i in 0..8 { out[i] = own[i]; } }
        offload! { let at = move |i: usize| captured[i]; for i in 0..8 { out[i] += at(i); } }
        offload! { let borrowed = &shared; for i in 0..8 { out[i] += borrowed[i]; } }
        (cell.try_borrow().is_ok(), Arc::strong_count(&shared), out[0])
    });
    assert_eq!((run.value, offloaded(&run)), ((true, 1, 9), vec![false, false, false, true]));
}

#[test]
#[allow(non_snake_case, const_item_mutation, reason = "the spellings are what is tested")]
fn a_capital_makes_no_constant_and_a_constant_no_variable() {
    const TABLE: [i32; 2] = [1, 2];
    let run = on_both(|| {
        let (mut Ex, mut out) = (-1, vec![0; 2]);
        compare!([out, Ex] { for i in 0..2 { out[i] = Ex; Ex = TABLE[i] * 2; out[i] += Ex; } }).unwrap();
        compare!([out] { for i in 0..2 { TABLE[i] += 5; out[i] += TABLE[i]; } }).unwrap();
        out
    });
    assert_eq!((&run.value[..], offloaded(&run)), (&[2, 8][..], vec![true, false]));
}

#[test]
fn one_variable_is_one_capture_whoever_spells_it() {
    let run = on_both(|| {
        let mut total = 0;
        macro_rules! doubled {
            ($same:ident) => {
                offload! { total = 4; $same * 2 }
            };
        }
        let before = total;
        (before, doubled!(total))
    });
    assert_eq!(run.value, (0, 8));
}

#[test]
fn a_panic_in_parentheses_keeps_its_column() {
    on_both(|| {
        let (divisors, mut out) = ([1_u32, 0], [0; 2]);
        compare!([out] { for i in 0..2 { out[i] = (7 / divisors[i]).min(5); } }).unwrap_err();
        compare!([out] { for i in 0..2 { out[i] = [1, 2, 3][(7 / divisors[i]) as usize % 3].max(1); } }).unwrap_err();
        compare!([out] { for i in 0..2 { out[i] = (divisors[i + 1].pow(2)).min(5); } }).unwrap_err();
    });
}
