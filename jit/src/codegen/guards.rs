//! Marks on the operations that NVIDIA's compilers may get wrong.
//!
//! A mark is nothing until the runtime finds a hazard in the PTX. It then compiles again with `AVOID_HAZARDS` defined,
//! which hides the marked values from the compilers.

use super::operations::Helpers;
use super::writer::bare;
use crate::ir::Scalar;

/// The assembler mishandles some negations, and NVRTC makes negations of many other operations. Each marked result has
/// a zero added that no compiler can see, so `-x` stays the subtraction `zero - x`. The addition mostly fits into the
/// same instruction. Neighbouring marks take different zeros, which cannot cancel.
const NEGATION: &str = "
#ifdef AVOID_HAZARDS
__constant__ u32 hidden_zeros[256];
#define MAY_NEGATE(mark, x) ((x) + hidden_zeros[mark % 256])
#else
#define MAY_NEGATE(mark, x) (x)
#endif
";

/// NVRTC takes `x < 0.0 ? x : 0.0` for a minimum, which differs for `-0.0`. It does so only where it sees that the
/// compared values are the chosen ones.
const COMPARISON: &str = r#"
#ifdef AVOID_HAZARDS
HELPER f32 COMPARED(f32 x) { asm("" : "+f"(x)); return x; }
HELPER f64 COMPARED(f64 x) { asm("" : "+d"(x)); return x; }
#else
#define COMPARED(x) (x)
#endif
"#;

impl Helpers {
    pub fn marked_as_negation(&mut self, value: String, ty: Scalar) -> String {
        if !self.marks_hazards {
            return value;
        }
        self.include("MAY_NEGATE", NEGATION);
        self.marks += 1;
        // Were the result narrowed before the zero is added, NVRTC might make a narrow negation all the same.
        let cast = format!("({ty})");
        let unnarrowed = if ty.bits() < 32 { value.strip_prefix(&cast).unwrap_or(&value) } else { &value };
        format!("{cast}MAY_NEGATE({}, {})", self.marks, bare(unnarrowed))
    }

    /// For one operand of `<` or `<=`.
    pub(super) fn marked_as_compared(&mut self, value: &str, ty: Scalar) -> String {
        if !self.marks_hazards || !ty.is_float() {
            return value.into();
        }
        self.include("COMPARED", COMPARISON);
        format!("COMPARED({})", bare(value))
    }
}
