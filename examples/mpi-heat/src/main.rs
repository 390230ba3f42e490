//! Heat spreading over a plate, with its rows dealt out to MPI ranks: `mpirun -n 4 mpi-heat [ROWS COLUMNS STEPS]`.
//!
//! offload gives each rank the GPU of its local rank. A rank's rows stay there, and only the rows at its edges cross
//! to the host and on to its neighbours. Rank 0 prints a hash of the result, which the number of ranks does not change.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::{env, mem};

use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use offload::{Resident, offload};

/// One rank's rows, with a halo row above and below. The plate's own border never changes.
struct Strip {
    cells: Resident<f64>,
    next: Resident<f64>,
    rows: usize,
    columns: usize,
}

impl Strip {
    /// `own` counts the plate's inner rows from 0.
    fn new(own: Range<usize>, columns: usize) -> Self {
        let at_first = |cell: usize| (cell * cell % 101) as f64;
        let cells: Resident<f64> = (own.start * columns..(own.end + 2) * columns).map(at_first).collect();
        Self { next: cells.clone(), cells, rows: own.len(), columns }
    }

    fn step(&mut self) {
        let (from, to, rows, columns) = (&self.cells, &mut self.next, self.rows, self.columns);
        offload! {
            for r in 1..=rows {
                for c in 1..columns - 1 {
                    let at = r * columns + c;
                    to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - columns] + from[at + columns]);
                }
            }
        }
        mem::swap(&mut self.cells, &mut self.next);
    }

    fn exchange_halos(&mut self, world: &SimpleCommunicator) {
        let mut sides = [(world.rank() - 1, 1, 0), (world.rank() + 1, self.rows, self.rows + 1)];
        // Even ranks look down first and odd ones up, so that all pairs talk at once.
        if world.rank() % 2 == 0 {
            sides.reverse();
        }
        let row = |number: usize| number * self.columns..(number + 1) * self.columns;
        for (rank, edge, halo) in sides.into_iter().filter(|(rank, ..)| (0..world.size()).contains(rank)) {
            let (neighbour, edge) = (world.process_at_rank(rank), self.cells.range(row(edge)).to_vec());
            send_receive_into(&edge[..], &neighbour, self.cells.range_mut(row(halo)), &neighbour);
        }
    }

    fn own_cells(&self) -> &[f64] {
        self.cells.range(self.columns..(self.rows + 1) * self.columns)
    }
}

fn main() {
    let numbers: Vec<usize> = env::args().skip(1).map(|number| number.parse().expect("a number")).collect();
    let [rows, columns, steps] = match numbers[..] {
        [] => [4096, 4096, 100],
        _ => numbers.try_into().expect("usage: mpi-heat [ROWS COLUMNS STEPS]"),
    };
    let universe = mpi::initialize().expect("MPI is started once");
    let world = universe.world();
    let (rank, ranks) = (world.rank() as usize, world.size() as usize);
    assert!(rows >= ranks && columns >= 3, "each rank needs a row of three columns or more");

    let mut strip = Strip::new(rank * rows / ranks..(rank + 1) * rows / ranks, columns);
    for _ in 0..steps {
        strip.step();
        strip.exchange_halos(&world);
    }

    if rank > 0 {
        return world.process_at_rank(0).send(strip.own_cells());
    }
    let others = (1..world.size()).flat_map(|rank| world.process_at_rank(rank).receive_vec::<f64>().0);
    let mut hash = DefaultHasher::new();
    strip.own_cells().iter().copied().chain(others).for_each(|cell| hash.write_u64(cell.to_bits()));
    println!("{:016x}", hash.finish());
}
