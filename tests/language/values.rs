//! Values that cross the region's edge in another form than a slice of numbers, and what a region must leave alone.

use crate::{integers, on_both, reals};
use offload::{closure, offload};
use rayon::prelude::*;
use support::compare;

#[derive(Clone, Copy, Debug, Default, PartialEq, offload::Element)]
enum Cell {
    #[default]
    Empty,
    Tree(u8),
    Fire {
        heat: f32,
        is_old: bool,
    },
}

fn forest() -> Vec<Cell> {
    let cell = |&kind: &u32| {
        [Cell::Empty, Cell::Tree(kind as u8), Cell::Fire { heat: kind as f32, is_old: kind > 9 }][kind as usize % 3]
    };
    integers(300, 20, 1).iter().map(cell).collect()
}

#[test]
fn enums_with_fields_are_read_written_and_collected() {
    let run = on_both(|| {
        let (mut cells, mut last) = (forest(), Cell::Empty);
        compare!([cells] {
            for cell in &mut cells {
                *cell = match *cell {
                    Cell::Empty => Cell::Tree(0),
                    Cell::Tree(age) => Cell::Fire { heat: age.into(), is_old: false },
                    Cell::Fire { is_old: true, .. } => Cell::default(),
                    fire => fire,
                };
            }
        })
        .unwrap();
        compare!([] { cells.iter().map(|&cell| (cell != Cell::Empty).then_some(cell)).collect::<Vec<_>>() }).unwrap();
        compare!([last] { last = cells[7]; cells.iter().map(|cell| matches!(cell, Cell::Tree(_))).collect::<Vec<_>>() }).unwrap();
        compare!([] { (0..300_u32).map(|code| u8::try_from(code).map(char::from).map_err(|_| code)).collect::<Vec<_>>() }).unwrap();
    });
    run.assert_parallel();
}

#[derive(Clone, Debug, offload::Element)]
struct Neuron {
    weights: Vec<f64>,
    bias: Option<Box<f64>>,
    output: f64,
    name: String,
    unknown: std::collections::BTreeSet<u8>,
}

#[test]
fn elements_may_own_vectors_and_hold_foreign_fields() {
    let run = on_both(|| {
        let neuron = |at: usize| Neuron {
            weights: reals(at % 7, at as u64),
            bias: at.is_multiple_of(3).then(|| Box::new(0.5)),
            output: 0.0,
            name: at.to_string(),
            unknown: [1].into(),
        };
        let (mut layer, input): (Vec<Neuron>, _) = ((0..200).map(neuron).collect(), reals(7, 1));
        compare!([layer] {
            for own in &mut layer {
                own.output = std::iter::zip(&own.weights, &input).map(|(weight, x)| weight * x).sum::<f64>() + own.name.len() as f64;
                if let Some(bias) = &mut own.bias {
                    **bias += own.output;
                }
                own.weights.iter_mut().for_each(|weight| *weight *= 0.5);
            }
        })
        .unwrap();
        layer[0].unknown.len()
    });
    run.assert_parallel();
}

#[test]
fn rayon_collects_structs_into_a_type_that_is_written_after_the_region() {
    let run = on_both(|| {
        let cells: Vec<Cell> = offload! { (0..200_u8).into_par_iter().map(Cell::Tree).collect() };
        assert_eq!(cells, (0..200).map(Cell::Tree).collect::<Vec<_>>());
    });
    run.assert_parallel();
}

#[test]
fn rows_of_rows_are_results() {
    let run = on_both(|| {
        let (x, width) = (reals(40, 1), 9);
        compare!([] { x.iter().map(|x| (0..width).map(|at| x * at as f64).collect::<Vec<_>>()).collect::<Vec<_>>() })
            .unwrap();
        compare!([] {
            let mut table = vec![vec![0_usize; width]; x.len()];
            for row in 0..x.len() {
                table[row][row % width] = row;
            }
            table
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn rows_may_differ_in_length_and_number() {
    let run = on_both(|| {
        let (x, mut rows) = (integers(400, 12, 1), vec![vec![true]]);
        compare!([] { x.par_chunks(6).map(|chunk| chunk.to_vec()).collect::<Vec<_>>() }).unwrap();
        compare!([] { x.iter().map(|&count| (0..count).filter(|at| at % 3 > 0).collect::<Vec<_>>()).collect::<Vec<_>>() }).unwrap();
        compare!([rows] {
            for &count in &x {
                if count != 5 {
                    rows.push((0..count).map(|at| at % 3 == 0).collect());
                }
            }
        })
        .unwrap();
        compare!([rows] { for &count in &x { rows.push(vec![count > 4; 2]); } }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn successors_cycles_bridges_and_operators_by_path_run() {
    let run = on_both(|| {
        let x = integers(400, 90, 1);
        let next = |&n: &u32| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        let steps = offload! {
            x.iter().map(|&x| std::iter::successors(Some(x), |&n| (n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 })).count()).collect::<Vec<_>>()
        };
        assert!(x.iter().zip(steps).all(|(&x, steps)| std::iter::successors(Some(x), next).count() == steps));
        compare!([] { x.iter().zip(x[..7].iter().cycle().skip(3)).map(|(x, key)| x ^ key).collect::<Vec<_>>() })
            .unwrap();
        compare!([] { x.iter().par_bridge().map(|&x| x * x).reduce(|| 0, std::ops::Add::add) }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_vector_may_be_filled_in_pieces() {
    let run = on_both(|| {
        let (x, mut bytes) = (integers(5000, 1 << 24, 1), vec![9_u8]);
        compare!([bytes] {
            for &colour in &x {
                bytes.push(colour as u8);
                bytes.push((colour >> 8) as u8);
                bytes.push((colour >> 16) as u8);
            }
        })
        .unwrap();
        compare!([] { (0..x.len()).flat_map(|row| (0..3).map(move |column| row * 7 + column)).collect::<Vec<_>>() })
            .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn iterators_over_slices_may_come_from_before_the_region() {
    let run = on_both(|| {
        let (x, mut sums) = (integers(1000, 99, 1), vec![0; 400]);
        let (mut pieces, places) = (x.chunks(3), sums.iter_mut());
        pieces.next();
        offload! { places.zip(pieces).for_each(|(place, piece)| *place = piece.iter().sum()); }
        assert_eq!((sums[0], sums[332], sums[333]), (x[3] + x[4] + x[5], x[999], 0));
    });
    run.assert_parallel();
}

#[test]
fn rayons_folds_and_states_run() {
    let run = on_both(|| {
        let (x, mut y) = (integers(3000, 99, 1), vec![0_u32; 3000]);
        compare!([] { x.par_iter().fold(|| 0, |sum, &x| sum + x).sum::<u32>() }).unwrap();
        compare!([y] {
            let rows: Vec<(usize, &mut [u32])> = y.chunks_mut(10).enumerate().collect();
            rows.into_par_iter().for_each_init(|| [0; 10], |scratch, (at, row)| {
                scratch.copy_from_slice(&x[10 * at..][..10]);
                scratch.sort_unstable();
                row.copy_from_slice(scratch);
            });
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[offload::device]
fn doubled(x: f64) -> f64 {
    2.0 * x
}

#[test]
fn a_function_parameter_may_be_an_item_a_pointer_or_a_marked_closure() {
    fn mapped(x: &[f64], change: impl Fn(f64) -> f64) -> Vec<f64> {
        offload! { x.iter().copied().map(change).collect() }
    }
    let run = on_both(|| {
        let (x, table, shift) = (reals(200, 1), reals(2, 2), 0.25);
        assert_eq!(mapped(&x, doubled)[5], 2.0 * x[5]);
        assert_eq!(mapped(&x, f64::abs)[6], x[6].abs());
        assert_eq!(mapped(&x, doubled as fn(f64) -> f64)[5], 2.0 * x[5]);
        assert_eq!(mapped(&x, closure!(|x| x.abs() * table[1] + shift))[7], x[7].abs() * table[1] + shift);
    });
    run.assert_parallel();
}

#[test]
fn a_pointer_to_an_unmarked_function_is_left_to_the_loop_as_written() {
    let run = on_both(|| {
        let (x, change): (_, fn(f64) -> f64) = (reals(200, 1), |x| x + 1.0);
        compare!([] { x.iter().map(|&x| change(x)).collect::<Vec<_>>() }).unwrap();
    });
    run.assert_ran_on("plain");
}

macro_rules! weighted {
    ($x:ident; $($at:literal * $weight:expr),+) => {{
        let mut sum = 0.0;
        $(sum += $x[$at] * $weight;)+
        sum
    }};
}

#[test]
fn a_macro_of_the_same_file_is_expanded_with_names_of_its_own() {
    let run = on_both(|| {
        let (x, sum) = (reals(300, 1), 4.0);
        let expected: Vec<f64> = x.windows(3).map(|own| weighted!(own; 0 * sum + 1.0, 2 * -sum)).collect();
        let actual: Vec<f64> = offload! { x.windows(3).map(|own| weighted!(own; 0 * sum + 1.0, 2 * -sum)).collect() };
        assert_eq!(actual, expected);
    });
    run.assert_parallel();
}

#[test]
fn a_device_function_sees_a_static_that_has_changed() {
    static mut FACTOR: u32 = 2;
    #[offload::device]
    fn scaled(x: u32) -> u32 {
        // SAFETY: only the test's own thread changes it, between regions.
        x * unsafe { FACTOR }
    }
    let run = on_both(|| {
        [2, 3].map(|factor| {
            // SAFETY: no other thread runs.
            unsafe { FACTOR = factor };
            let all: Vec<u32> = offload! { (0..100).map(scaled).collect() };
            all[10]
        })
    });
    run.assert_parallel();
    assert_eq!(run.value, [20, 30]);
}

#[test]
fn linking_the_library_leaves_inference_on_sizes_alone() {
    let (length, row) = (std::hint::black_box(3_usize), 4_i32);
    assert!(length <= row as _);
}

#[test]
fn a_selection_shows_only_the_selected_element() {
    let x = integers(300, 1000, 1);
    let run = on_both(|| {
        compare!([] {
            x.windows(21).map(|window| {
                let mut copy = window.to_vec();
                let middle = copy.len() / 2;
                copy.select_nth_unstable(middle);
                copy[middle]
            }).collect::<Vec<_>>()
        })
        .unwrap();
    });
    run.assert_parallel();
    let run = on_both(|| {
        compare!([] {
            x.windows(21).map(|window| {
                let mut copy = window.to_vec();
                copy.select_nth_unstable(10).0[3]
            }).collect::<Vec<_>>()
        })
        .unwrap();
    });
    run.assert_plain_because("another element");
    let run = on_both(|| {
        let mut rows = x.clone();
        compare!([rows] { rows.chunks_mut(30).map(|row| *row.select_nth_unstable(9).1).sum::<u32>() }).unwrap();
    });
    run.assert_plain_because("outlives the iteration");
}

#[test]
fn a_scratch_vector_may_be_as_long_as_the_data_says() {
    let run = on_both(|| {
        for limit in [40, 400] {
            let (x, lengths) = (integers(400, 1000, 1), integers(100, limit, 2));
            compare!([] {
                lengths.iter().map(|&length| {
                    let copy: Vec<u32> = (0..length as usize).rev().map(|at| x[at]).collect();
                    let odd: Vec<u32> = (0..length).filter(|at| at % 2 == 1).collect();
                    copy.iter().zip(&odd).map(|(own, at)| own ^ at).sum::<u32>()
                }).collect::<Vec<_>>()
            })
            .unwrap();
        }
    });
    assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cuda", "plain"]);
}

#[test]
fn a_lent_iterator_takes_adaptors_with_closures() {
    let run = on_both(|| {
        let x = integers(300, 50, 1);
        compare!([] {
            x.chunks(10).map(|row| {
                let mut cursor = row.iter();
                let rising = cursor.by_ref().take_while(|&&own| own < 40).count();
                (rising, cursor.next().copied().unwrap_or(0))
            }).collect::<Vec<_>>()
        })
        .unwrap();
    });
    run.assert_parallel();
    let run = on_both(|| {
        let x = integers(300, 50, 1);
        compare!([] {
            x.chunks(10).map(|row| {
                let mut cursor = row.iter();
                let weighted: u32 = cursor.by_ref().zip(1..4).map(|(own, weight)| own * weight).sum();
                weighted + cursor.next().unwrap()
            }).collect::<Vec<_>>()
        })
        .unwrap();
    });
    run.assert_plain_because("zipping a borrowed iterator");
}

#[test]
fn vectors_and_arrays_sort_by_closures() {
    let run = on_both(|| {
        let x = reals(300, 1);
        compare!([] {
            x.windows(5).map(|window| {
                let (mut list, mut ends) = (window.to_vec(), [window[0], window[4], window[2]]);
                list.sort_by(|first, second| first.partial_cmp(second).unwrap());
                ends.sort_unstable_by(f64::total_cmp);
                (list[1], ends[1], list.partition_point(|&own| own < 0.0))
            }).collect::<Vec<_>>()
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[offload::device]
fn twice(mut change: impl FnMut(u32) -> u32, word: u32) -> u32 {
    let once = change(word);
    change(once)
}

#[test]
fn a_closure_argument_may_borrow_a_variable_of_the_iteration() {
    let run = on_both(|| {
        let mut x = integers(300, 1000, 1);
        compare!([x] {
            for own in &mut x {
                let mut calls = 0;
                *own = twice(|word| { calls += 1; word * calls }, *own) + calls;
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}
