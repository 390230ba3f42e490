//! CUDA C that needs no headers.
//!
//! It has marks on the operations that NVIDIA's compilers may get wrong. A mark is nothing until the runtime finds a
//! hazard in the PTX. It then compiles again with `AVOID_HAZARDS` defined, which hides the marked values.

use super::dialect::{Dialect, Words};
use super::helpers::Helpers;
use crate::ir::{Op, Scalar};
use crate::kir::{Function, Hint, Text};
use crate::text::list;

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

/// NVRTC 13.0 moves a sign extension into arithmetic that wraps, which is wrong where it does. It cannot see into this.
const WIDENED: &str = r#"i64 wide;
asm("cvt.s64.s32 %0, %1;" : "=l"(wide) : "r"(x));
return wide;"#;

/// NVRTC 13.0 ends a loop after one iteration if that may leave on `a + i < a`. It cannot count the iterations by this.
const HIDDEN: &str = r#"u32 word = x;
asm("" : "+r"(word));
return word != 0;"#;

/// The GPU's own atomic sum flushes subnormal numbers to zero, which only a tiny value could show.
const SINGLE_SUM: &str = "if (!(fabsf(value) < 0x1p-100f)) {
    atomicAdd(total, value);
    return;
}
for (u32 seen = 0, found; (found = atomicCAS((u32*)total, seen, __float_as_uint(__uint_as_float(seen) + value))) != seen;) seen = found;";

pub struct Cuda;

impl Dialect for Cuda {
    fn prelude(&self) -> String {
        "typedef float f32;\ntypedef double f64;\n#define HELPER static __device__ __forceinline__\n".into()
    }

    fn words(&self) -> &'static Words {
        &Words {
            long: "long long",
            long_suffix: "ull",
            single_suffix: "f",
            zeros: "{}",
            in_global: "",
            in_shared: "",
            barrier: "__syncthreads()",
            shared: "__shared__",
            aligned: "__align__",
            from_bits: ["__uint_as_float", "__longlong_as_double"],
            to_bits: ["__float_as_uint", "__double_as_longlong"],
            count_ones: "__popcll",
            leading_zeros: "__clzll",
            reverse_bits: "__brevll",
            high_product: ["__umul64hi", "__mul64hi"],
            fetch_or: "atomicOr",
            compare_and_swap: "atomicCAS",
            builtins: ["threadIdx", "blockDim", "blockIdx", "gridDim"],
        }
    }

    fn function(&self, function: &Function, parameters: Vec<String>, body: &str) -> String {
        let bounds = list([function.threads].into_iter().chain(function.signature.resident_blocks));
        format!(
            "\nextern \"C\" __global__ void __launch_bounds__({bounds}) {}({}) {body}",
            function.name(),
            list(parameters)
        )
    }

    fn hint(&self, hint: Hint) -> Option<String> {
        match hint {
            Hint::Unroll(count) => Some(format!("#pragma unroll {count}")),
            Hint::UnrollAll => Some("#pragma unroll".into()),
            Hint::None | Hint::Independent | Hint::Vector => None,
        }
    }

    fn atomic(&self, op: Op, ty: Scalar, _: &str, address: &str, value: &Text) -> String {
        let word = if matches!(op, Op::Min | Op::Max) { ty } else { ty.unsigned() };
        match op {
            Op::Sub => format!("({ty})atomicAdd(({word}*){address}, 0 - ({word}){value})"),
            _ => format!("({ty})atomic{op:?}(({word}*){address}, ({word}){value})"),
        }
    }

    fn float_sum(&self, ty: Scalar, _: &str) -> String {
        if ty == Scalar::F32 { SINGLE_SUM } else { "atomicAdd(total, value);" }.into()
    }

    fn shuffle(&self, _: &mut Helpers, ty: Scalar, value: &Text, distance: u32) -> String {
        let carrier = if ty.bits() < 32 { Scalar::I32 } else { ty };
        format!("({ty})__shfl_xor_sync(~0u, ({carrier}){value}, {distance})")
    }

    fn vector(&self, ty: Scalar, count: usize) -> String {
        let scalar = match ty {
            Scalar::F32 => "float",
            Scalar::F64 => "double",
            Scalar::I32 => "int",
            Scalar::I64 => "longlong",
            Scalar::U64 => "ulonglong",
            _ => "uint",
        };
        format!("{scalar}{count}")
    }

    fn truncation(&self, from: Scalar, to: Scalar) -> String {
        let to = match to {
            Scalar::U64 => "ull",
            Scalar::I64 => "ll",
            Scalar::U32 => "uint",
            _ => "int",
        };
        format!("__{}2{to}_rz", if from == Scalar::F32 { "float" } else { "double" })
    }

    fn narrow_product_overflows(&self, ty: Scalar) -> String {
        format!("({0})x * ({0})y != ({0})r", ty.widest())
    }

    /// Were the result narrowed before the zero is added, NVRTC might make a narrow negation all the same.
    fn maybe_negation(&self, helpers: &mut Helpers, ty: Scalar, value: Text) -> Text {
        helpers.include("MAY_NEGATE", NEGATION);
        let value = if ty.bits() < 32 { value.whole() } else { format!("({ty}){value}") };
        Text::atom(format!("({ty})MAY_NEGATE({}, {value})", helpers.next_number()))
    }

    fn compared(&self, helpers: &mut Helpers, value: Text) -> Text {
        helpers.include("COMPARED", COMPARISON);
        Text::atom(format!("COMPARED({})", value.whole()))
    }

    fn condition_of_a_jump(&self, helpers: &mut Helpers, condition: Text) -> Text {
        Text::atom(format!("{}({})", helpers.define(Scalar::Bool, "hidden", "bool x", HIDDEN), condition.whole()))
    }

    /// NVRTC 13.0 expands a chain of remainders into a formula that doubles with each, and then never ends.
    fn remainder(&self, helpers: &mut Helpers, ty: Scalar, value: Text) -> Text {
        let body = format!("asm(\"\" : \"+{}\"(x));\nreturn x;", if ty.bits() == 64 { 'l' } else { 'r' });
        let hidden = helpers.define(ty, &format!("hidden_{ty}"), &format!("{ty} x"), &body);
        Text::atom(format!("{hidden}({})", value.whole()))
    }

    fn widened(&self, helpers: &mut Helpers, value: Text) -> Text {
        Text::atom(format!("{}({})", helpers.define(Scalar::I64, "widened", "i32 x", WIDENED), value.whole()))
    }
}
