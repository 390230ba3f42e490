//! Prints what one point runs: its registers, and the loops and conditions around its statements.

use super::Compiled;
use super::printer::{Printer, Promoted};
use crate::ir::Scalar;
use crate::program::{Code, Expr, Symbol};
use crate::promotion::Home;
use crate::scop::StmtId;

const MAX_SPECULATED: i128 = 64;
/// NVRTC unrolls a fixed loop over a private array however long it is, and can take minutes over the result.
pub const LONGEST_UNROLLED: i128 = 128;

pub struct PointVariable {
    pub ty: Scalar,
    pub name: String,
    /// Unless it is a scalar.
    pub length: Option<i128>,
    zeroed: bool,
}

impl<'a> Printer<'a, '_> {
    /// Prints loops and conditions, and leaves to `other` the steps that `is_other` picks, and all calls.
    pub(super) fn code(
        &mut self,
        code: &[Code],
        is_other: &dyn Fn(&Code) -> bool,
        other: &mut dyn FnMut(&mut Self, &Code),
    ) {
        for step in code {
            match step {
                Code::For { depth, first, condition, step: by, body } if !is_other(step) => {
                    let head = format!(
                        "for (idx c{depth} = {}; {}; c{depth} += {by})",
                        self.index(first),
                        self.index(condition)
                    );
                    let far = first.clone() + by * LONGEST_UNROLLED;
                    let that_far = |symbol| (symbol == Symbol::Loop(*depth)).then(|| far.clone());
                    if matches!(condition.substituted(&that_far), Expr::Const(1)) {
                        self.limit_unrolling();
                    }
                    self.out.open(head);
                    self.code(body, is_other, other);
                    self.out.close();
                }
                Code::If { condition, then, otherwise } if !is_other(step) => {
                    let head = format!("if ({})", self.index(condition));
                    self.out.open(head);
                    self.code(then, is_other, other);
                    if !otherwise.is_empty() {
                        self.out.otherwise();
                        self.code(otherwise, is_other, other);
                    }
                    self.out.close();
                }
                _ => other(self, step),
            }
        }
    }

    /// Keeps NVRTC from unrolling all of the next loop.
    pub(super) fn limit_unrolling(&mut self) {
        if !self.scop.strategy.is_cpu() {
            self.out.line("#pragma unroll 4");
        }
    }

    pub(super) fn thread_code(&mut self, code: &[Code]) {
        self.code(code, &|_| false, &mut |this, call| {
            if let Code::Call { callee, args } = call {
                this.statement(StmtId::new(*callee), args);
            }
        });
    }

    /// Runs `body` under a condition, unless that is plainly true or false.
    pub(super) fn when(&mut self, condition: &Expr, body: impl FnOnce(&mut Self)) {
        match condition {
            Expr::Const(0) => {}
            Expr::Const(_) => body(self),
            _ => {
                let head = format!("if ({})", self.index(condition));
                self.out.open(head);
                body(self);
                self.out.close();
            }
        }
    }

    /// All of a point, with no use of shared memory.
    pub(super) fn whole_point(&mut self, kernel: &Compiled<'a>) {
        self.when(&kernel.ast.has_work, |this| {
            this.declare_private(kernel, "");
            this.load_registers(kernel);
            for phase in &kernel.ast.phases {
                this.thread_code(phase.chunks.as_ref().and_then(|chunks| chunks.whole.as_ref()).unwrap_or(&phase.code));
            }
            this.store_registers(kernel);
        });
    }

    /// The private arrays and registers of a point. From here on, promoted accesses go to those registers.
    pub(super) fn point_variables(&mut self, kernel: &Compiled<'a>) -> Vec<PointVariable> {
        let (scop, homes, mut variables) = (self.scop, self.unit.homes, Vec::new());
        for array in scop.references_by_array(&kernel.mapped.statements).into_keys() {
            if let Home::Private { length, zeroed, .. } = homes.of[&array] {
                variables.push(PointVariable {
                    ty: scop.region.arrays[array].ty,
                    name: self.unit.array(array),
                    length: Some(length.max(1)),
                    zeroed,
                });
            }
        }
        for (number, register) in kernel.promotion.registers.iter().enumerate() {
            let array = &scop.region.arrays[scop.views[register.view].array];
            let name = self.unit.name(&array.name, 'r', number);
            self.promoted.extend(register.accesses.iter().map(|&access| (access, Promoted::Register(name.clone()))));
            let echo = |&store| (store, (name.clone(), register.view, register.subscripts.clone()));
            self.echoes.extend(register.echoed.iter().map(echo));
            variables.push(PointVariable { ty: array.ty, name, length: None, zeroed: true });
        }
        variables
    }

    /// `copies` makes one for each of a thread's points, as in `[4]`.
    pub(super) fn declare_private(&mut self, kernel: &Compiled<'a>, copies: &str) {
        for PointVariable { ty, name, length, zeroed } in self.point_variables(kernel) {
            let inner = length.map_or(String::new(), |length| format!("[{length}]"));
            // The CUDA compiler may read a short array ahead of the condition under which it is filled.
            let zeroed = zeroed || length.is_some_and(|length| length <= MAX_SPECULATED);
            let ty = self.unit.storage_type(ty, length.unwrap_or(1), false);
            self.out.line(format!("{ty} {name}{copies}{inner}{};", if zeroed { " = {}" } else { "" }));
        }
    }

    pub(super) fn load_registers(&mut self, kernel: &Compiled<'a>) {
        self.copy_registers(kernel, true);
    }

    pub(super) fn store_registers(&mut self, kernel: &Compiled<'a>) {
        self.copy_registers(kernel, false);
    }

    fn copy_registers(&mut self, kernel: &Compiled<'a>, loading: bool) {
        for (number, (register, copies)) in kernel.promotion.registers.iter().zip(&kernel.ast.registers).enumerate() {
            self.when(if loading { &copies.load } else { &copies.store }, |this| {
                let name = &this.scop.region.arrays[this.scop.views[register.view].array].name;
                let own = format!("{}{}", this.unit.name(name, 'r', number), this.point);
                let home = this.in_view(register.view, &register.subscripts);
                this.out.line(if loading { format!("{own} = {home};") } else { format!("{home} = {own};") });
            });
        }
    }
}
