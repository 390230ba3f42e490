//! Loops over chunks of positions, and the scan of the chunks' summaries.
//!
//! The summaries are themselves summarised in chunks, until few enough are left for one thread. What each chunk starts
//! with then comes back down the same way. No chunk ever waits for another.

use super::summaries::Carry;
use crate::ir::{ArrayId, For, Independence, Op, Operand, VarId, Writer};

/// Positions in chunks of one length, of which the last may be short.
pub struct Chunks {
    positions: Operand,
    length: u32,
    pub count: Operand,
}

/// A summary for each chunk, as an array for each field.
pub struct Table(Vec<ArrayId>);

impl Chunks {
    pub fn new(positions: &Operand, length: u32, writer: &mut Writer<'_>) -> Self {
        let count = writer.quotient_up(positions, &Operand::size(length.into()));
        Self { positions: positions.clone(), length, count }
    }

    pub fn for_each<'w, 'r>(
        &self,
        writer: &'w mut Writer<'r>,
        body: impl FnOnce(&mut Writer<'r>, &Operand),
    ) -> &'w mut For {
        writer.count_to("chunk", &self.count, body)
    }

    /// The loop over the positions of one chunk, whose counter has this name. `body` is also given the place in the chunk.
    pub fn for_each_position(
        &self,
        (chunk, name): (&Operand, &str),
        writer: &mut Writer<'_>,
        body: impl FnOnce(&mut Writer<'_>, &Operand, &Operand),
    ) {
        if self.length == 1 {
            return body(writer, chunk, &Operand::size(0));
        }
        let length = Operand::size(self.length.into());
        let positions = writer.count_to(name, &length, |writer, in_chunk| {
            let first = writer.exact(Op::Mul, chunk, &length);
            let position = writer.exact(Op::Add, &first, in_chunk);
            let exists = writer.test(Op::Lt, &position, &self.positions);
            writer.when(&exists, |writer| body(writer, &position, in_chunk));
        });
        keep_together(positions);
    }

    /// The chunk of a position, and the place in that.
    pub fn locate(&self, position: &Operand, writer: &mut Writer<'_>) -> (Operand, Operand) {
        let length = Operand::size(self.length.into());
        (writer.exact(Op::Div, position, &length), writer.exact(Op::Rem, position, &length))
    }
}

/// Cut into several statements, the body would pass its values through memory.
fn keep_together(repeat: &mut For) {
    repeat.independence = Some(Independence::InOrder);
}

impl Table {
    pub fn new(name: &str, model: &[Operand], chunks: &Operand, writer: &mut Writer<'_>) -> Self {
        let array = |field: &Operand| {
            let ty = writer.region.type_of(field);
            writer.region.new_local_array(name, ty, vec![chunks.clone()])
        };
        Self(model.iter().map(array).collect())
    }

    /// For a table all of whose summaries are surely stored.
    pub fn filled(name: &str, model: &[Operand], chunks: &Operand, writer: &mut Writer<'_>) -> Self {
        let table = Self::new(name, model, chunks, writer);
        writer.region.filled.extend(&table.0);
        table
    }

    pub fn load(&self, chunk: &Operand, writer: &mut Writer<'_>) -> Vec<Operand> {
        self.0.iter().map(|&array| writer.load(array, std::slice::from_ref(chunk))).collect()
    }

    pub fn store(&self, chunk: &Operand, summary: &[Operand], writer: &mut Writer<'_>) {
        self.0.iter().zip(summary).for_each(|(&array, field)| writer.store(array, std::slice::from_ref(chunk), field));
    }
}

/// Combines the summaries of several carries, which follow one another in a table.
pub struct Combiner<'a> {
    pub carries: &'a [Carry],
    /// Whether sums are to fail if they overflow.
    pub is_checked: bool,
}

/// Writes the code that gives the summary of a chunk.
pub type Summaries<'a> = &'a dyn Fn(&Operand, &mut Writer<'_>) -> Vec<Operand>;

/// What has been combined so far.
struct Running(Vec<VarId>);

impl Combiner<'_> {
    pub fn identity(&self, writer: &Writer<'_>) -> Vec<Operand> {
        self.carries.iter().flat_map(|carry| carry.identity(writer.region)).collect()
    }

    /// Returns the summary of all, with `first` before them. Fills `starts` with that of all before each.
    /// `lengths`: of the chunks at each further level.
    pub fn scan(
        &self,
        (summary, count): (Summaries<'_>, &Operand),
        (first, starts): (&[Operand], Option<&Table>),
        lengths: &[u32],
        writer: &mut Writer<'_>,
    ) -> Vec<Operand> {
        let step = |running: &Running, starts: Option<&Table>, at: &Operand, writer: &mut Writer<'_>| {
            let (earlier, later) = (running.get(writer), summary(at, writer));
            starts.into_iter().for_each(|starts| starts.store(at, &earlier, writer));
            let combined = self.combine(&earlier, &later, writer);
            running.0.iter().zip(&combined).for_each(|(&var, value)| writer.set(var, value));
        };
        let Some((&length, lengths)) = lengths.split_first() else {
            let running = Running::new(first, writer);
            keep_together(writer.count_to("chunk", count, |writer, at| step(&running, starts, at, writer)));
            return running.get(writer);
        };

        let groups = Chunks::new(count, length, writer);
        let of_groups = Table::filled("summaries", first, &groups.count, writer);
        groups.for_each(writer, |writer, group| {
            let running = Running::new(&self.identity(writer), writer);
            groups.for_each_position((group, ""), writer, |writer, at, _| step(&running, None, at, writer));
            let summary = running.get(writer);
            of_groups.store(group, &summary, writer);
        });
        let starts_of_groups = starts.map(|_| Table::filled("starts", first, &groups.count, writer));
        let all = self.scan(
            (&|group, writer| of_groups.load(group, writer), &groups.count),
            (first, starts_of_groups.as_ref()),
            lengths,
            writer,
        );
        if let Some(starts_of_groups) = starts_of_groups {
            groups.for_each(writer, |writer, group| {
                let running = Running::new(&starts_of_groups.load(group, writer), writer);
                groups.for_each_position((group, ""), writer, |writer, at, _| step(&running, starts, at, writer));
            });
        }
        all
    }

    pub fn combine(&self, earlier: &[Operand], later: &[Operand], writer: &mut Writer<'_>) -> Vec<Operand> {
        let both = parts(self.carries, earlier, writer).into_iter().zip(parts(self.carries, later, writer));
        let all = self.carries.iter().zip(both);
        all.flat_map(|(carry, (earlier, later))| carry.combine([earlier, later], self.is_checked, writer)).collect()
    }
}

/// The part of a summary that belongs to each carry.
pub fn parts<'s>(carries: &[Carry], mut summary: &'s [Operand], writer: &Writer<'_>) -> Vec<&'s [Operand]> {
    let part = |carry: &Carry| summary.split_off(..carry.identity(writer.region).len()).unwrap_or_default();
    carries.iter().map(part).collect()
}

impl Running {
    fn new(summary: &[Operand], writer: &mut Writer<'_>) -> Self {
        Self(summary.iter().map(|field| writer.new_variable("so_far", field)).collect())
    }

    fn get(&self, writer: &mut Writer<'_>) -> Vec<Operand> {
        self.0.iter().map(|&var| writer.get(var)).collect()
    }
}
