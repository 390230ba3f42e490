//! C for gcc and clang. A kernel is a function that runs one block of its grid:
//!
//! `void kernel0(const u64* args, const u32 block[3], const u32 grid[3], char* workspace)`
//!
//! The workspace is the calling thread's own, aligned to 64 bytes, and as long as the kernel's `shared_bytes`.

use super::dialect::{Dialect, Words};
use super::helpers::Helpers;
use super::operations::from_bits;
use crate::ir::{Op, Scalar};
use crate::kir::{Function, Hint, Parameter, Text, Type};
use crate::text::list;

pub struct GnuC {
    pub may_fuse: bool,
}

impl Dialect for GnuC {
    fn prelude(&self) -> String {
        include_str!("gnu_c.h").into()
    }

    /// A block is one thread, so it has nothing to wait for and nobody to share with.
    fn words(&self) -> &'static Words {
        &Words {
            long: "long long",
            long_suffix: "ull",
            single_suffix: "f",
            zeros: "{}",
            in_global: "",
            in_shared: "",
            barrier: "",
            shared: "",
            aligned: "_Alignas",
            from_bits: ["f32_from_bits", "f64_from_bits"],
            to_bits: ["f32_to_bits", "f64_to_bits"],
            count_ones: "__builtin_popcountll",
            leading_zeros: "leading_zeros",
            reverse_bits: "reverse_bits",
            high_product: ["high_product_u64", "high_product_i64"],
            fetch_or: "fetch_or",
            compare_and_swap: "compare_and_swap",
            builtins: ["(dim3){0, 0, 0}", "(dim3){1, 1, 1}", "this_block", "grid"],
        }
    }

    /// The entry point unpacks the arguments for a second function, whose parameters can be restricted.
    fn function(&self, function: &Function, parameters: Vec<String>, body: &str) -> String {
        let unpacked = |(place, parameter): (usize, &Parameter)| match function.vars[parameter.var].ty {
            Type::Scalar(ty) => from_bits(self.words(), ty, &Text::atom(format!("args[{place}]"))).whole(),
            Type::Index => format!("(idx)args[{place}]"),
            Type::Pointer(_) => format!("(void*)args[{place}]"),
        };
        let fixed = ["(dim3){block[0], block[1], block[2]}", "(dim3){grid[0], grid[1], grid[2]}", "workspace"];
        let arguments = list(
            fixed.map(String::from).into_iter().chain(function.signature.parameters.iter().enumerate().map(unpacked)),
        );
        let fixed = ["dim3 this_block", "dim3 grid", "char* __restrict__ workspace"];
        let (name, parameters) = (function.name(), list(fixed.map(String::from).into_iter().chain(parameters)));
        format!(
            "\n__attribute__((noinline)) static void {name}_block({parameters}) {body}\n\
             void {name}(const u64* args, const u32* block, const u32* grid, char* workspace) {{\n    \
             {name}_block({arguments});\n}}\n"
        )
    }

    fn hint(&self, hint: Hint) -> Option<String> {
        match hint {
            Hint::Unroll(count) => Some(format!("#pragma GCC unroll {count}")),
            Hint::Independent => Some("#pragma GCC ivdep".into()),
            Hint::Vector => Some("#pragma omp simd".into()),
            Hint::None | Hint::UnrollAll => None,
        }
    }

    fn atomic(&self, op: Op, _: Scalar, _: &str, address: &str, value: &Text) -> String {
        format!("__atomic_fetch_{op}({address}, {value}, __ATOMIC_RELAXED)")
    }

    fn float_sum(&self, ty: Scalar, _: &str) -> String {
        format!(
            "{ty} seen = 0, next;
do next = seen + value;
while (!__atomic_compare_exchange(total, &seen, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));"
        )
    }

    fn shuffle(&self, _: &mut Helpers, _: Scalar, _: &Text, _: u32) -> String {
        unreachable!("a CPU has no warps")
    }

    fn truncation(&self, from: Scalar, to: Scalar) -> String {
        format!("{from}_to_{to}")
    }

    /// No loop with a widening product is vectorised. A product that wraps is out by the type's whole range or more,
    /// and rounding comes nowhere near that.
    fn narrow_product_overflows(&self, ty: Scalar) -> String {
        format!("fabsf((f32)x * (f32)y - (f32)r) > {}", if ty.bits() == 32 { "0x1p30f" } else { "0x1p7f" })
    }

    /// In one expression, both tests would be branches, and the second follows no pattern.
    fn float_extreme(&self, ty: Scalar, y_wins: &str) -> String {
        format!("const {ty} winner = {y_wins} ? y : x;\nreturn __builtin_expect(x != x, 0) ? y : winner;")
    }

    fn negative_zero(&self, bits: Text) -> Text {
        Text::atom(format!("hidden_bits({bits})"))
    }

    /// The compiler's flags alone do not keep it from fusing.
    fn term(&self, value: Text) -> Text {
        if self.may_fuse { value } else { self.opaque(value) }
    }

    fn opaque(&self, value: Text) -> Text {
        Text::atom(format!("TERM({})", value.whole()))
    }
}
