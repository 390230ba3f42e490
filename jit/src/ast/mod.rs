//! Has isl generate the host's loops and each thread's code.
//!
//! Loops over tiles, threads and copies are boxes, which `build` and the passes make by themselves: they would take
//! most of isl's time.

mod host;

pub use host::{Section, axis_ranges, sections};

use crate::decline::Result;
use crate::isl::{self, Code, Set};
use crate::mapping::{Block, Kernel, Method, Part, outer_loop};
use crate::program::{Expr, Symbol};
use crate::promotion::{self, Homes, Promotion, Tile};
use crate::schedule::{Member, Tree};
use crate::scop::{Scop, StmtId};
use crate::target::Switches;

/// All that is decided about one kernel.
pub struct MappedKernel {
    pub kernel: Kernel,
    pub promotion: Promotion,
    pub ast: KernelAst,
}

impl MappedKernel {
    pub fn new(scop: &Scop<'_>, kernel: Kernel, promotion: Promotion) -> Result<Self> {
        Ok(Self { ast: generate(scop, &kernel, &promotion)?, kernel, promotion })
    }

    /// With the registers and tiles that help it.
    pub fn promoted(scop: &Scop<'_>, mut kernel: Kernel, homes: &Homes, switches: &Switches) -> Result<Self> {
        let promotion = promotion::promote(scop, &kernel, homes, switches)?;
        if promotion.tiles.iter().all(Vec::is_empty) {
            kernel.dismiss_helpers();
        }
        Self::new(scop, kernel, promotion)
    }

    /// For a kernel whose work other functions do.
    pub fn replaced(kernel: Kernel) -> Self {
        let ast = KernelAst { has_work: 0.into(), registers: Vec::new(), phases: Vec::new(), totals: Vec::new() };
        Self { kernel, promotion: Promotion::default(), ast }
    }
}

/// A kernel that one block runs for some of its points, among others. It keeps nothing in registers or tiles.
pub struct Sweep {
    pub kernel: MappedKernel,
    /// Whether it may have any instance at `Symbol::Host`. Its code counts on that.
    pub runs: Expr,
}

impl Sweep {
    pub fn new(scop: &Scop<'_>, kernel: Kernel) -> Result<Self> {
        let nothing_promoted =
            Promotion { registers: Vec::new(), tiles: kernel.phases.iter().map(|_| Vec::new()).collect() };
        let runs = scop.isl.test(contexts(scop, &kernel)?[0].copy()?, &scop.isl.set(" : ")?)?;
        Ok(Self { runs, kernel: MappedKernel::new(scop, kernel, nothing_promoted)? })
    }
}

/// The first and last value that a loop takes for these statements. The last comes before the first if there is none.
pub fn range_of_loop(scop: &Scop<'_>, member: &Member, statements: &[StmtId]) -> Result<[Expr; 2]> {
    let values = scop.domain(statements)?.apply(Member::values(&[member], statements, scop)?)?;
    let Some(values) = isl::parts(&values)?.pop() else { return Ok([0.into(), (-1).into()]) };
    let [first, last] = scop.isl.range(&values, 0)?;
    let runs = scop.isl.test(values.params()?, &scop.isl.set(" : ")?)?;
    Ok([first.clone(), Expr::select(runs, last, first - 1)])
}

pub struct KernelAst {
    /// Whether a point within the axes' ranges may have any instance.
    pub has_work: Expr,
    /// For each promoted register.
    pub registers: Vec<Copies>,
    pub phases: Vec<PhaseAst>,
    /// For each reduction, whether a launch or row has any update.
    pub totals: Vec<Expr>,
}

/// When an element is loaded, and when it is stored.
pub struct Copies {
    pub load: Expr,
    pub store: Expr,
}

pub struct PhaseAst {
    /// What a point runs, within a chunk if there are any. For [`Block::Loops`]: what a block runs.
    pub code: Vec<Code>,
    pub chunks: Option<Chunks>,
    /// For each tile.
    pub tiles: Vec<Copies>,
}

pub struct Chunks {
    /// Whether the block has any instance of the phase.
    pub any: Expr,
    /// The first and last value of the outer loop in the block.
    pub range: [Expr; 2],
    /// What a point runs in all, for a kernel that may be run without its tiles.
    pub whole: Option<Vec<Code>>,
}

/// A convex set around `set`: in a context, more pieces cost more than they tell.
pub fn hull(set: Set) -> Result<Set> {
    Ok(Set::from_basic_set(set.coalesce()?.remove_divs()?.simple_hull()?)?.remove_redundancies()?)
}

/// Whether the launch at `Symbol::Host` is one that a [`KernelAst`] may assume.
pub fn is_launched(scop: &Scop<'_>, kernel: &Kernel) -> Result<Expr> {
    scop.isl.test(kernel.instances(scop, &kernel.statements, Part::Launch, None)?.params()?, &scop.isl.set(" : ")?)
}

/// Convex sets around the launches and the points that have any instance.
fn contexts(scop: &Scop<'_>, kernel: &Kernel) -> Result<[Set; 2]> {
    let all_points = kernel.instances(scop, &kernel.statements, Part::Point, None)?.params()?;
    let points = hull(all_points.copy()?)?;
    let launches = hull(isl::without_params(all_points, |symbol| matches!(symbol, Symbol::Point(_)))?)?;
    Ok([launches.copy()?, points.intersect(launches)?])
}

fn generate(scop: &Scop<'_>, kernel: &Kernel, promotion: &Promotion) -> Result<KernelAst> {
    let (isl, [launches, points]) = (scop.isl, contexts(scop, kernel)?);
    let code = |phase: &Tree, chunked: Option<&Member>| {
        if kernel.block == Block::Loops {
            let instances = kernel.instances(scop, &phase.statements(), Part::Block, chunked)?;
            return isl.code(
                kernel.with_axes_inside(phase).to_isl(isl, &instances, &|statement| scop.tuple(statement))?,
                &launches,
            );
        }
        let instances = kernel.instances(scop, &phase.statements(), Part::Point, chunked)?;
        isl.code(phase.to_isl(isl, &instances, &|statement| scop.tuple(statement))?, &points)
    };
    let mut phases = Vec::new();
    for (phase, tiles) in kernel.phases.iter().zip(&promotion.tiles) {
        let chunked = outer_loop(phase).filter(|_| !tiles.is_empty());
        let chunks = chunked.map(|outer| -> Result<Chunks> {
            let values = values_of(scop, kernel, &phase.statements(), Part::Block, outer)?;
            let may_run_in_one_block = !kernel.host.is_empty() && kernel.block == Block::Threads;
            let whole = if may_run_in_one_block { Some(code(phase, None)?) } else { None };
            Ok(Chunks {
                any: isl.test(values.copy()?.params()?, &launches)?,
                range: isl.range(&values.gist_params(launches.copy()?)?, 0)?,
                whole,
            })
        });
        let tiles = tiles.iter().map(|tile| copies(scop, tile, &launches)).collect::<Result<_>>()?;
        phases.push(PhaseAst { code: code(phase, chunked)?, chunks: chunks.transpose()?, tiles });
    }
    let registers = promotion.registers.iter().map(|register| {
        Ok(Copies {
            load: isl.test(register.loaded.copy()?, &points)?,
            store: isl.test(register.stored.copy()?, &points)?,
        })
    });
    let totals = kernel.reductions.iter().map(|reduction| match &reduction.method {
        Method::Whole(total) | Method::Rows(total) => isl.test(total.exists.copy()?, &launches),
        Method::Atomic => Ok(Expr::TRUE),
    });
    Ok(KernelAst {
        totals: totals.collect::<Result<_>>()?,
        has_work: isl.test(points.copy()?, &launches)?,
        registers: registers.collect::<Result<_>>()?,
        phases,
    })
}

/// `[value]`: what one loop takes in a part of a launch.
fn values_of(scop: &Scop<'_>, kernel: &Kernel, statements: &[StmtId], part: Part, member: &Member) -> Result<Set> {
    let values = kernel.instances(scop, statements, part, None)?.apply(Member::values(&[member], statements, scop)?)?;
    Ok(values.extract_set(scop.isl.set("[x]")?.get_space()?)?.remove_divs()?.coalesce()?)
}

pub fn copies(scop: &Scop<'_>, tile: &Tile, launches: &Set) -> Result<Copies> {
    let unstrided = (0..).zip(&tile.dims).filter(|(_, dim)| dim.step == 1);
    let inside = unstrided.map(|(at, dim)| format!(" and 0 <= {} - {} < {}", Symbol::Cell(at), dim.first, dim.size));
    let context = scop.isl.set(&format!(": true{}", inside.collect::<String>()))?.intersect(launches.copy()?)?;
    Ok(Copies {
        load: scop.isl.test(tile.loaded.copy()?, &context)?,
        store: scop.isl.test(tile.stored.copy()?, &context)?,
    })
}
