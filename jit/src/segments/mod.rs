//! Cuts a region into *leaves*, which are compiled apart, and the control flow around them, which the host runs.
//!
//! ```text
//! loop {                                   loop {
//!     for i < n { x[i] = …; error += … }       leaf 0 (n) -> error
//!     if error < small { break }               if error < small { break }
//!     m = 2 * m                                m = 2 * m
//!     for i < m { … }                          leaf 1 (m)
//! }                                        }
//! ```
//!
//! A leaf is a region of its own. What it gets from the host is a parameter there, so its loops and subscripts can be affine
//! although they depend on data. The local arrays that leaves share are captures, numbered after the region's own.

mod cutter;
mod interpreter;
mod leaves;
mod obstacles;
mod swaps;

pub use crate::ir::Location;
pub use interpreter::Stage;

use crate::decline::Result;
use crate::interrupt::Interrupt;
use crate::ir::{For, Inst, LabelId, Operand, Region, VarId};
use offload_descriptor::{CaptureId, IndexVec, ids};

ids! {
    /// A part of a region that is compiled by itself.
    LeafId,
}

/// A region as a tree.
#[derive(Debug)]
pub struct Segments {
    /// The variables and arrays of the host's code.
    tables: Region,
    control: Vec<Node<LeafId>>,
    pub leaves: IndexVec<LeafId, Region>,
    pub gains: Gains,
    /// The region's own, and those that the tree adds.
    pub captures: usize,
}

/// When the tree is better than the region as one program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gains {
    /// As one program, it would be too large, or have loops in one thread that are parallel in the tree.
    pub always: bool,
    /// The host can run some loop whose inner loops are then parallel. That pays if the loop itself keeps few threads busy.
    pub if_narrow: bool,
    /// Some leaves are sequential and others are not, so they may be best on different processors.
    pub by_sharing: bool,
}

/// The host's code. Until the tree is finished, a leaf is its instructions.
#[derive(Debug)]
enum Node<Leaf> {
    /// It has no instructions inside it.
    Do(Inst),
    Call(Call<Leaf>),
    /// With the leaf that exchanges the elements.
    Swap(swaps::Pair, Call<Leaf>),
    /// The same loop twice: as one leaf, and on the host.
    Either {
        whole: Call<Leaf>,
        opened: Box<Self>,
    },
    If {
        condition: Operand,
        then: Vec<Self>,
        otherwise: Vec<Self>,
    },
    /// The loop's own body is empty.
    For(Box<For>, Vec<Self>),
    Loop(Vec<Self>),
    Block(LabelId, Vec<Self>),
}

/// A run of a leaf. Each variable that goes in or out has a capture of its own.
#[derive(Debug)]
struct Call<Leaf> {
    leaf: Leaf,
    inputs: Vec<(VarId, CaptureId)>,
    outputs: Vec<(VarId, CaptureId)>,
}

impl Segments {
    /// `None` if no call would gain. `captures`: how many the region has.
    pub(crate) fn new(region: &Region, captures: usize, interrupt: &Interrupt) -> Result<Option<Self>> {
        // Such options count the kernels of one program.
        if !region.options.kernels.is_empty() {
            return Ok(None);
        }
        let Some((tables, control, gains)) = cutter::cut(region.clone(), captures, interrupt)? else { return Ok(None) };
        let mut leaves = IndexVec::new();
        let control = numbered(control, &mut |body| leaves.push(Region { body, ..tables.region.clone() }));
        Ok(Some(Self { captures: tables.next_capture.index(), tables: tables.region, control, leaves, gains }))
    }
}

fn numbered(nodes: Vec<Node<Vec<Inst>>>, number: &mut dyn FnMut(Vec<Inst>) -> LeafId) -> Vec<Node<LeafId>> {
    let call = |Call { leaf, inputs, outputs }, number: &mut dyn FnMut(Vec<Inst>) -> LeafId| Call {
        leaf: number(leaf),
        inputs,
        outputs,
    };
    let node = |node| match node {
        Node::Do(inst) => Node::Do(inst),
        Node::Call(own) => Node::Call(call(own, number)),
        Node::Swap(pair, own) => Node::Swap(pair, call(own, number)),
        Node::Either { whole, opened } => {
            Node::Either { whole: call(whole, number), opened: numbered(vec![*opened], number).remove(0).into() }
        }
        Node::If { condition, then, otherwise } => {
            Node::If { condition, then: numbered(then, number), otherwise: numbered(otherwise, number) }
        }
        Node::For(repeat, body) => Node::For(repeat, numbered(body, number)),
        Node::Loop(body) => Node::Loop(numbered(body, number)),
        Node::Block(label, body) => Node::Block(label, numbered(body, number)),
    };
    nodes.into_iter().map(node).collect()
}
