//! OpenCL C 1.2.
//!
//! The host has handles of buffers, and no addresses. So a kernel takes a `u64` for each argument, which for an address is
//! a signed offset in bytes. After all of those, it takes the buffer of each address.

use super::dialect::{Dialect, Words};
use super::helpers::Helpers;
use super::operations::from_bits;
use crate::ir::{Op, Scalar};
use crate::kir::{self, Expr, Function, Hint, Promise, Text, Type};
use crate::text::list;
use std::collections::BTreeSet;

/// OpenCL 1.2 has no warps. All threads of the block take part, so they can meet at barriers.
const SHUFFLE: &str =
    "const u32 own = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
room[own] = x;
barrier(CLK_LOCAL_MEM_FENCE);
x = room[own ^ other];
barrier(CLK_LOCAL_MEM_FENCE);
return x;";

pub struct OpenCl {
    pub may_fuse: bool,
}

impl Dialect for OpenCl {
    fn prelude(&self) -> String {
        // No option of the compiler does this.
        format!("#pragma OPENCL FP_CONTRACT {}\n{}", if self.may_fuse { "ON" } else { "OFF" }, include_str!("opencl.h"))
    }

    fn words(&self) -> &'static Words {
        &Words {
            // A `long long` has 128 bits.
            long: "long",
            long_suffix: "ul",
            single_suffix: "",
            zeros: "{0}",
            in_global: "global ",
            in_shared: "local ",
            barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
            shared: "local",
            aligned: "ALIGNED",
            from_bits: ["as_float", "as_double"],
            to_bits: ["as_uint", "as_long"],
            count_ones: "count_ones",
            leading_zeros: "leading_zeros",
            reverse_bits: "reverse_bits",
            high_product: ["high_product_u64", "high_product_i64"],
            fetch_or: "atomic_or",
            compare_and_swap: "atom_cmpxchg",
            builtins: [
                "ALONG_EACH_AXIS(get_local_id)",
                "ALONG_EACH_AXIS(get_local_size)",
                "ALONG_EACH_AXIS(get_group_id)",
                "ALONG_EACH_AXIS(get_num_groups)",
            ],
        }
    }

    fn function(&self, function: &Function, mut parameters: Vec<String>, body: &str) -> String {
        let mut declarations = parameters.split_off(function.signature.parameters.len());
        declarations
            .extend(shuffled_types(function).iter().map(|ty| format!("local {ty} room_{ty}[{}];", function.threads)));
        let (mut values, mut buffers) = (Vec::new(), Vec::new());
        for (place, (parameter, declaration)) in function.signature.parameters.iter().zip(parameters).enumerate() {
            values.push(format!("u64 argument{place}"));
            let value = match function.vars[parameter.var].ty {
                Type::Scalar(ty) => from_bits(self.words(), ty, &Text::atom(format!("argument{place}"))).whole(),
                Type::Index => format!("(idx)argument{place}"),
                Type::Pointer(ty) => {
                    let constant = if parameter.promise == Promise::ReadOnly { "const " } else { "" };
                    let exclusive = if parameter.promise == Promise::Nothing { "" } else { " restrict" };
                    buffers.push(format!("{constant}global u8*{exclusive} buffer{place}"));
                    format!("({constant}global {ty}*)(buffer{place} + (i64)argument{place})")
                }
            };
            declarations.push(format!("{declaration} = {value};"));
        }
        let declarations: String = declarations.iter().map(|line| format!("    {line}\n")).collect();
        let arguments = list(values.into_iter().chain(buffers));
        format!("\nkernel void {}({arguments}) {{\n{declarations}{body}}}\n", function.name())
    }

    fn declares_shared_buffers_first(&self) -> bool {
        true
    }

    fn hint(&self, hint: Hint) -> Option<String> {
        super::cuda::Cuda.hint(hint)
    }

    fn atomic(&self, op: Op, ty: Scalar, space: &str, address: &str, value: &Text) -> String {
        let word = if matches!(op, Op::Min | Op::Max) { ty } else { ty.unsigned() };
        format!("({ty}){}_{op}((volatile {space}{word}*){address}, ({word}){value})", atomic_family(ty))
    }

    /// A plain read would race with the atomic writes.
    fn polled(&self, pointer: &str) -> String {
        format!("atomic_or({pointer}, 0u)")
    }

    fn float_sum(&self, ty: Scalar, space: &str) -> String {
        let (word, float, bits) = if ty == Scalar::F32 { ("u32", "float", "uint") } else { ("u64", "double", "ulong") };
        let exchange = format!("{}_cmpxchg((volatile {space}{word}*)total", atomic_family(ty));
        format!(
            "for ({word} seen = 0, found; (found = {exchange}, seen, as_{bits}(as_{float}(seen) + value))) != seen;) seen = found;"
        )
    }

    fn shuffle(&self, helpers: &mut Helpers, ty: Scalar, value: &Text, distance: u32) -> String {
        let name =
            helpers.define(ty, &format!("shuffle_{ty}"), &format!("local {ty}* room, {ty} x, u32 other"), SHUFFLE);
        format!("{name}(room_{ty}, {value}, {distance})")
    }

    /// There are no vectors of one number.
    fn vector(&self, ty: Scalar, count: usize) -> String {
        if count == 1 { built_in_name(ty).into() } else { format!("{}{count}", built_in_name(ty)) }
    }

    fn part_of_vector(&self, at: usize, count: usize) -> &'static str {
        if count == 1 { "" } else { super::cuda::Cuda.part_of_vector(at, count) }
    }

    fn vector_of(&self, vector: &str, parts: &str) -> String {
        format!("({vector})({parts})")
    }

    fn negative_zero(&self, bits: Text) -> Text {
        Text::atom(format!("hidden_bits({bits})"))
    }

    fn truncation(&self, _: Scalar, to: Scalar) -> String {
        format!("convert_{}_sat_rtz", built_in_name(to))
    }

    fn narrow_product_overflows(&self, ty: Scalar) -> String {
        super::cuda::Cuda.narrow_product_overflows(ty)
    }
}

fn shuffled_types(function: &Function) -> BTreeSet<Scalar> {
    let mut types = BTreeSet::new();
    kir::walk_exprs(&function.body, &mut |expr| {
        if let Expr::Shuffle { value, .. } = expr {
            types.insert(value.ty(function).scalar());
        }
    });
    types
}

/// The atomic operations on 64 bits are an extension, with names of its own.
fn atomic_family(ty: Scalar) -> &'static str {
    if ty.bits() == 64 { "atom" } else { "atomic" }
}

/// For a type of 32 or 64 bits.
fn built_in_name(ty: Scalar) -> &'static str {
    match ty {
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        Scalar::I32 => "int",
        Scalar::I64 => "long",
        Scalar::U64 => "ulong",
        _ => "uint",
    }
}
