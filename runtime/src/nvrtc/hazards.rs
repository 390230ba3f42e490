//! Finds, in PTX, the code that NVIDIA's compilers are known to get wrong.
//!
//! The search covers every version and architecture, since the driver may assemble the same PTX with its own
//! assembler. It errs towards finding a hazard, which costs one more compile.

use std::collections::{HashMap, HashSet};

/// Turns on the generated code's guards, which hide negations and compared floats from the compilers.
pub(super) const REMEDY: &str = "-DAVOID_HAZARDS";

/// For cache keys: an image that an earlier search passed must not be trusted by a later one.
pub(crate) const SOURCE: &str = include_str!("hazards.rs");

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Hazard {
    /// Two minima or maxima become one instruction, which loses the negation of an operand.
    #[error("a negation that feeds two minima or maxima")]
    FusedExtremes,
    /// The result is left 32 bits wide, so that `-i16::MIN` is +32768.
    #[error("a negation of 16 bits")]
    NarrowNegation,
    /// NVRTC makes this of `x < 0.0 ? x : 0.0`, although the two differ for `-0.0`.
    #[error("a choice between a float and zero")]
    SignedZero,
}

/// Also counts what might become a negation once the assembler has unrolled a loop and folded its counter.
pub(super) fn suspect(ptx: &str) -> Option<Hazard> {
    functions(ptx).find_map(|function| function.with_foldable_registers().hazard())
}

/// For code that was compiled with the remedy. There the user's values are all hidden, so a loop's counter can
/// only meet an index, which is too small to go wrong in 16 bits.
pub(super) fn find(ptx: &str) -> Option<Hazard> {
    functions(ptx).find_map(|function| function.hazard())
}

/// Registers are numbered afresh in each function.
fn functions(ptx: &str) -> impl Iterator<Item = Function<'_>> {
    ptx.split(".entry ").flat_map(|part| part.split(".func ")).map(Function::parse)
}

/// Such as `max.s32 %r3, %r1, %r2`.
struct Instruction<'a> {
    opcode: &'a str,
    name: &'a str,
    /// The last modifier, which is the type.
    ty: &'a str,
    result: &'a str,
    sources: Vec<&'a str>,
}

impl<'a> Instruction<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let words = line.trim().strip_suffix(';')?.split([',', ' ', '\t']);
        let mut words = words.filter(|word| !word.is_empty() && !word.starts_with('@'));
        let opcode = words.next()?;
        let (name, ty) = (opcode.split_once('.')?.0, opcode.rsplit_once('.')?.1);
        Some(Self { opcode, name, ty, result: words.next()?, sources: words.collect() })
    }

    fn is_on_integers_of(&self, bits: &str) -> bool {
        self.ty.strip_prefix(['s', 'u']) == Some(bits)
    }

    /// Of a 16-bit operand: it wraps again by itself, or extends anew from 8 bits or without the sign.
    fn ignores_upper_bits(&self) -> bool {
        match self.name {
            "st" => true,
            "cvt" => matches!(self.ty, "s8" | "u8" | "u16"),
            "and" => self.sources.contains(&"255"),
            _ => matches!(self.opcode, "add.s16" | "sub.s16" | "mul.lo.s16" | "mad.lo.s16"),
        }
    }

    /// The operands, one of which it passes on as it is.
    fn copies(&self) -> &[&'a str] {
        match self.name {
            "mov" | "cvt" => &self.sources,
            "selp" => &self.sources[..self.sources.len().min(2)],
            _ => &[],
        }
    }
}

struct Function<'a> {
    instructions: Vec<Instruction<'a>>,
    /// For each register, the instructions that set it. One that a loop carries has several.
    definitions: HashMap<&'a str, Vec<usize>>,
    /// The registers whose values the assembler may know, at least once it has unrolled a loop.
    foldable: HashSet<&'a str>,
}

impl<'a> Function<'a> {
    fn parse(text: &'a str) -> Self {
        let instructions: Vec<_> = text.lines().filter_map(Instruction::parse).collect();
        let mut definitions = HashMap::<_, Vec<_>>::new();
        for (at, instruction) in instructions.iter().enumerate() {
            definitions.entry(instruction.result).or_default().push(at);
        }
        Self { instructions, definitions, foldable: HashSet::new() }
    }

    fn with_foldable_registers(mut self) -> Self {
        loop {
            let is_new = |it: &&Instruction| it.name != "ld" && !self.foldable.contains(it.result) && self.folds(it);
            let found: Vec<&str> = self.instructions.iter().filter(is_new).map(|it| it.result).collect();
            if found.is_empty() {
                return self;
            }
            self.foldable.extend(found);
        }
    }

    fn folds(&self, instruction: &Instruction) -> bool {
        let is_known = |operand: &&str| literal(operand).is_some() || self.foldable.contains(operand);
        !instruction.sources.is_empty() && instruction.sources.iter().all(is_known)
    }

    fn may_equal(&self, operand: &str, value: i64) -> bool {
        literal(operand).map_or_else(|| self.foldable.contains(operand), |number| number == value)
    }

    fn hazard(&self) -> Option<Hazard> {
        self.instructions.iter().find_map(|it| {
            let is_narrow_negation = match (it.name, &it.sources[..]) {
                ("neg" | "abs", [operand]) => !self.is_small(operand),
                ("sub", [minuend, _]) => self.may_equal(minuend, 0),
                _ => false,
            };
            if is_narrow_negation && it.is_on_integers_of("16") && self.upper_bits_matter(it.result) {
                return Some(Hazard::NarrowNegation);
            }
            if self.tells_zeros_apart(it) {
                return Some(Hazard::SignedZero);
            }
            self.fuses_a_negation(it).then_some(Hazard::FusedExtremes)
        })
    }

    /// It cannot be `i16::MIN`, being a byte or one of the remedy's zeros.
    fn is_small(&self, register: &str) -> bool {
        let is_small = |it: &Instruction| {
            it.opcode.starts_with("ld.const") || (matches!(it.name, "cvt" | "ld") && matches!(it.ty, "s8" | "u8"))
        };
        self.definitions.get(register).is_some_and(|all| all.iter().all(|&at| is_small(&self.instructions[at])))
    }

    /// A minimum or maximum orders `-0.0` before `0.0`, where a comparison takes them for equal.
    fn tells_zeros_apart(&self, instruction: &Instruction<'a>) -> bool {
        const ZEROS: [&str; 4] = ["0f00000000", "0f80000000", "0d0000000000000000", "0d8000000000000000"];
        if !matches!(instruction.name, "min" | "max") || !instruction.ty.starts_with('f') {
            return false;
        }
        let origins = self.origins(&instruction.sources, |it| it.copies());
        let mut operands = instruction.sources.iter().chain(origins.iter().flat_map(|it| it.copies()));
        operands.any(|operand| ZEROS.contains(operand))
    }

    /// Whether something may rely on the bits above the register's own.
    fn upper_bits_matter(&self, register: &'a str) -> bool {
        let (mut waiting, mut seen) = (vec![register], HashSet::from([register]));
        while let Some(register) = waiting.pop() {
            for reader in self.instructions.iter().filter(|it| it.sources.contains(&register)) {
                if matches!(reader.name, "mov" | "selp") && reader.ty.ends_with("16") {
                    waiting.extend(seen.insert(reader.result).then_some(reader.result));
                } else if !reader.ignores_upper_bits() {
                    return true;
                }
            }
        }
        false
    }

    fn fuses_a_negation(&self, outer: &Instruction<'a>) -> bool {
        if !matches!(outer.name, "min" | "max") || !(outer.is_on_integers_of("32") || outer.is_on_integers_of("16")) {
            return false;
        }
        let inner = self.origins(&outer.sources, |it| it.copies()).into_iter().filter(|it| it.name == outer.name);
        let operands: Vec<&str> = inner.flat_map(|inner| inner.sources.iter().copied()).collect();
        // A term that may turn out to be zero leaves the other one alone.
        let through = |it: &'_ Instruction<'a>| match it.name {
            "add" | "sub" if it.sources.iter().any(|term| self.may_equal(term, 0)) => it.sources.clone(),
            _ => it.copies().to_vec(),
        };
        self.origins(&operands, through).into_iter().any(|origin| self.may_negate(origin))
    }

    fn may_negate(&self, instruction: &Instruction<'a>) -> bool {
        match (instruction.name, &instruction.sources[..]) {
            ("neg", _) => true,
            ("mul", factors) => factors.iter().any(|factor| self.may_equal(factor, -1)),
            ("mad", [a, b, addend]) => self.may_equal(addend, 0) && (self.may_equal(a, -1) || self.may_equal(b, -1)),
            // The assembler sees that `a - (a + b)` is `-b`.
            ("sub", [minuend, subtrahend]) => {
                let sums = self.origins(&[subtrahend], |it| it.copies());
                self.may_equal(minuend, 0) || sums.iter().any(|sum| sum.name == "add" && sum.sources.contains(minuend))
            }
            _ => false,
        }
    }

    /// The instructions that set these operands, and those that set the operands which `through` picks of them.
    fn origins<'s, Picked: AsRef<[&'a str]>>(
        &'s self,
        operands: &[&'a str],
        through: impl Fn(&'s Instruction<'a>) -> Picked,
    ) -> Vec<&'s Instruction<'a>> {
        let (mut waiting, mut seen, mut found) = (operands.to_vec(), HashSet::new(), Vec::new());
        while let Some(operand) = waiting.pop() {
            for &at in self.definitions.get(operand).into_iter().flatten().filter(|&&at| seen.insert(at)) {
                waiting.extend(through(&self.instructions[at]).as_ref());
                found.push(&self.instructions[at]);
            }
        }
        found
    }
}

fn literal(operand: &str) -> Option<i64> {
    operand.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hazard(instructions: &str) -> Option<Hazard> {
        suspect(&format!(".entry k() {{\n{}\n}}", instructions.replace("; ", ";\n")))
    }

    #[test]
    fn a_negation_before_two_maxima_is_found_however_it_is_spelt() {
        for negation in [
            "neg.s32 %t, %a;",
            "mul.lo.s32 %t, %a, -1;",
            "mov.u32 %z, 0; sub.s32 %t, %z, %a;",
            "add.s32 %s, %a, %b; sub.s32 %t, %b, %s;",
            "neg.s32 %n, %a; @%p mov.u32 %t, %n;",
            "mov.u32 %i, 0; neg.s32 %n, %a; add.s32 %t, %n, %i; add.s32 %i, %i, 1;",
        ] {
            let chain = format!("{negation} max.s32 %u, %b, %t; max.s32 %v, %u, %c;");
            assert_eq!(hazard(&chain), Some(Hazard::FusedExtremes), "{negation}");
            assert_eq!(hazard(&chain.replace("max.s32 %v", "min.s32 %v")), None, "{negation}");
        }
    }

    #[test]
    fn a_maximum_that_a_loop_carries_counts_as_two() {
        assert_eq!(hazard("neg.s32 %t, %a; max.u32 %m, %m, %t;"), Some(Hazard::FusedExtremes));
    }

    #[test]
    fn differences_and_wide_negations_are_safe() {
        assert_eq!(hazard("ld.global.u32 %a, [%rd1]; sub.s32 %t, %a, %b; max.s32 %m, %m, %t;"), None);
        assert_eq!(hazard("neg.s64 %t, %a; max.s64 %m, %m, %t;"), None);
        assert_eq!(hazard("sub.s16 %t, 255, %a; neg.s32 %u, %b; cvt.s32.s16 %w, %t;"), None);
    }

    #[test]
    fn narrow_negations_are_found() {
        for negation in ["neg.s16 %t, %a;", "abs.s16 %t, %a;", "sub.s16 %t, 0, %a;"] {
            assert_eq!(hazard(&format!("{negation} cvt.s32.s16 %w, %t;")), Some(Hazard::NarrowNegation), "{negation}");
            assert_eq!(hazard(&format!("{negation} add.s16 %u, %t, %b; st.global.u16 [%p], %t;")), None, "{negation}");
            assert_eq!(hazard("cvt.s16.s8 %a, %b; neg.s16 %t, %a; cvt.s32.s16 %w, %t;"), None);
            let chosen = format!("{negation} selp.b16 %u, %t, %b, %p; cvt.s32.s16 %w, %u;");
            assert_eq!(hazard(&chosen), Some(Hazard::NarrowNegation), "{negation}");
            assert_eq!(hazard(&chosen.replace("cvt.s32.s16", "cvt.u32.u16")), None, "{negation}");
        }
    }

    #[test]
    fn an_extreme_of_a_float_and_zero_is_found() {
        assert_eq!(hazard("min.f32 %m, %x, 0f00000000;"), Some(Hazard::SignedZero));
        assert_eq!(hazard("mov.f64 %z, 0d8000000000000000; max.f64 %m, %x, %z;"), Some(Hazard::SignedZero));
        assert_eq!(hazard("add.f32 %m, %x, 0f00000000; min.f32 %n, %m, 0f3F800000;"), None);
    }
}
