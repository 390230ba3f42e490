//! What belongs to a container beside its elements: length, capacity, shape, order in memory and hidden fields.

use crate::exactness::offloaded;
use crate::{integers, on_both};
use offload::offload;
use std::hint::black_box;
use std::mem::swap;
use std::ops::Index;
use support::compare;

#[test]
#[allow(clippy::needless_late_init, reason = "the late assignments are what is tested")]
fn a_slice_variable_does_not_keep_the_length_of_its_first_array() {
    let run = on_both(|| {
        let (wide, narrow, is_wide, mut out) = ([1; 30], [2; 20], [true, false], [0; 2]);
        compare!([out] {
            for i in 0..2 {
                let taps: &[usize];
                if is_wide[i] { taps = &wide } else { taps = &narrow }
                out[i] = taps.len() + taps.iter().sum::<usize>();
            }
        })
        .unwrap();
    });
    run.assert_plain_because("arrays of different lengths");
}

#[test]
fn a_returned_vector_has_the_capacity_that_was_asked_for() {
    let run = on_both(|| {
        let data = integers(100, 10, 1);
        for room in [0, 100, 1000] {
            let all = compare!([] {
                let mut all = Vec::with_capacity(room);
                for x in &data {
                    all.push(x + 1);
                }
                all
            });
            let few = compare!([] {
                let mut few = Vec::with_capacity(room);
                for &x in &data {
                    if x == 3 {
                        few.push((x, 0.5));
                    }
                }
                few
            });
            assert!(all.unwrap().capacity() >= room && few.unwrap().capacity() >= room);
        }
    });
    run.assert_ran_on("cuda");
}

#[test]
fn a_vector_that_is_too_large_panics_although_it_is_not_used() {
    let run = on_both(|| {
        let (room, mut out) = (black_box(usize::MAX / 2), [0; 4]);
        let reserving = compare!([out] {
            let mut own = Vec::with_capacity(room);
            own.push(7);
            out.fill(own[0]);
        });
        let filling = compare!([out] { out.fill(vec![0_u32; room].len()) });
        assert!(reserving.is_err() && filling.is_err());
    });
    assert_eq!(offloaded(&run), [false, false]);
}

#[test]
fn elements_without_a_size_are_counted() {
    let run = on_both(|| {
        let (data, mut hits) = (integers(50, 4, 1), Vec::new());
        assert_eq!(compare!([] { data.iter().map(|_| ()).collect::<Vec<()>>() }).unwrap().len(), 50);
        compare!([hits] { for x in &data { if *x > 1 { hits.push([0_u8; 0]); } } }).unwrap();
    });
    run.assert_plain_because("have no size");
}

#[test]
fn an_empty_array_is_not_the_field_after_it() {
    #[derive(Clone, Copy, Debug, offload::Element)]
    #[repr(C)]
    struct Particle {
        extras: [u32; 0],
        mass: f32,
    }
    let run = on_both(|| {
        let (all, mut out) = (vec![Particle { extras: [], mass: 1.5 }; 100], vec![0.0; 100]);
        compare!([out] { for i in 0..100 { out[i] = all[i].extras.iter().sum::<u32>() as f32 + all[i].mass; } })
            .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn invariant_options_are_read_through_their_tags() {
    let run = on_both(|| {
        for bias in [None, Some((2_u8, [None, Some(0.25_f64)]))] {
            let mut out = vec![1.0; 100];
            let table = [None, Some(3_u16), None];
            compare!([out] {
                for i in 0..100 {
                    out[i] += f64::from(table[1].unwrap_or(9) + table[2].unwrap_or(5));
                }
            })
            .unwrap();
            let flat = bias.map(|(count, parts)| (count, parts[1].unwrap_or(0.0)));
            compare!([out] { for i in 0..100 { out[i] += flat.map_or(0.5, |(count, x)| f64::from(count) * x); } })
                .unwrap();
        }
    });
    run.assert_parallel();
}

#[test]
fn a_struct_that_is_seen_in_part_is_not_compared_or_copied_in_part() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Size {
        width: i32,
        height: i32,
    }
    #[derive(Clone, Debug)]
    struct Layer {
        size: Size,
    }
    let run = on_both(|| {
        let [mut a, b] = [2, 4].map(|height| Layer { size: Size { width: 1, height } });
        compare!([] {
            let (first, second) = (&a, &b);
            if first.size == second.size { a.size.width + b.size.width } else { 0 }
        })
        .unwrap();
        compare!([a] {
            a.size.width += b.size.width;
            let (first, second) = (&mut a, &b);
            first.size = second.size;
        })
        .unwrap();
    });
    run.assert_plain_because("using the whole of a value");
}

#[derive(Clone, Debug)]
struct Field {
    cells: Vec<u32>,
    next: Vec<u32>,
    shape: Vec<usize>,
    is_flipped: bool,
}

impl Field {
    fn new() -> Self {
        Self { cells: integers(600, 99, 1), next: vec![0; 600], shape: vec![20, 30], is_flipped: false }
    }
}

impl offload::Matrix for Field {
    type Element = u32;

    fn shape(&self) -> [usize; 2] {
        [self.shape[0], self.shape[1]]
    }

    fn as_slice(&self) -> &[u32] {
        if self.is_flipped { &self.next } else { &self.cells }
    }

    fn as_mut_slice(&mut self) -> &mut [u32] {
        if self.is_flipped { &mut self.next } else { &mut self.cells }
    }
}

impl Index<(usize, usize)> for Field {
    type Output = u32;

    fn index(&self, (row, column): (usize, usize)) -> &u32 {
        &offload::Matrix::as_slice(self)[row * self.shape[1] + column]
    }
}

#[test]
fn a_matrix_is_not_indexed_after_its_fields_have_changed() {
    let run = on_both(|| {
        let mut m = Field::new();
        compare!([m] { m.shape[1] = 10; m[(1, 1)] }).unwrap();
        compare!([m] { m.is_flipped = !m.is_flipped; m[(1, 1)] }).unwrap();
        compare!([m] { swap(&mut m.cells, &mut m.next); m[(1, 1)] }).unwrap();
        compare!([m] {
            let mut sum = 0;
            for _ in 0..2 {
                sum += m[(1, 1)];
                swap(&mut m.cells, &mut m.next);
            }
            sum
        })
        .unwrap();
    });
    run.assert_plain_because("after a change to its fields");
}

#[test]
fn a_matrix_may_fill_its_next_generation_and_change_at_the_end() {
    let run = on_both(|| {
        let mut m = Field::new();
        compare!([m] {
            for row in 0..20 {
                for column in 0..30 {
                    m.next[column * 20 + row] = m[(row, column)];
                }
            }
            swap(&mut m.cells, &mut m.next);
            m.shape.swap(0, 1);
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_claim_of_independence_is_verified_on_a_returned_vector() {
    let run = on_both(|| {
        for bins in [512, 16] {
            let keys: Vec<usize> = (0..512).map(|i| i * 7 % bins).collect();
            let counts: Vec<usize> = offload! {
                let mut counts = vec![0; bins];
                #[independent]
                for i in 0..keys.len() {
                    counts[keys[i]] = counts[keys[i]] * 2 + 1;
                }
                counts
            };
            assert_eq!(counts, vec![(1 << (512 / bins)) - 1; bins]);
        }
    });
    assert_eq!(offloaded(&run), [true, false]);
}

#[cfg(feature = "ndarray")]
mod arrays {
    use super::*;
    use ndarray::{Array2, ShapeBuilder, s};

    fn numbered(is_column_major: bool) -> Array2<usize> {
        Array2::from_shape_fn((4, 6).set_f(is_column_major), |(row, column)| row * 10 + column)
    }

    // `Debug` shows an array's strides, so `compare!` sees its order.
    #[test]
    fn an_assigned_or_swapped_array_brings_its_order() {
        let run = on_both(|| {
            for (first, second) in [(false, false), (true, true), (false, true)] {
                let (mut a, mut b, is_due) = (numbered(first), numbered(second), black_box(true));
                compare!([a] { a[[0, 0]] = 1; a = b.clone(); }).unwrap();
                a = numbered(first) + 1;
                compare!([a, b] { if is_due { swap(&mut a, &mut b); } }).unwrap();
            }
        });
        assert_eq!(offloaded(&run), [true, true, true, true, false, false]);
    }

    #[test]
    fn an_owned_copy_of_a_view_with_gaps_is_row_major() {
        let run = on_both(|| {
            let whole = numbered(true);
            let (view, mut a) = (whole.slice(s![..;2, ..]), Array2::zeros((2, 6)));
            compare!([a] { a[[0, 0]] = 1; a = view.to_owned(); }).unwrap();
        });
        run.assert_ran_on("cuda");
    }

    #[test]
    fn arrays_without_rows_still_have_shapes() {
        let run = on_both(|| {
            let (mut a, b, mut out) = (Array2::<i32>::zeros((0, 3)), Array2::zeros((0, 5)), [0; 3]);
            assert!(compare!([a, out] { a.assign(&b); out.fill(1); }).is_err());
            compare!([a, out] { a.fill(1); a = b.clone(); out.fill(1); }).unwrap();
        });
        assert_eq!(offloaded(&run), [false, false]);
    }
}

#[test]
fn a_type_that_contains_itself_is_the_reason() {
    #[derive(offload::Element)]
    struct Link {
        weight: f32,
        next: Option<Box<Link>>,
    }
    let run = on_both(|| {
        let chain = Link { weight: 1.0, next: Some(Box::new(Link { weight: 2.0, next: None })) };
        compare!([] { chain.next.as_ref().unwrap().next.as_ref().map_or(0.0, |third| third.weight) }).unwrap();
    });
    run.assert_plain_because("the type contains itself");
}
