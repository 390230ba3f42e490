//! Prints the kernel IR as source text. It decides nothing: each node has one spelling in each dialect.

mod c;
mod cuda;
mod dialect;
mod gnu_c;
mod helpers;
mod opencl;
mod operations;

use crate::kir::{Module, Naming};
use crate::target;
use dialect::Dialect;
use helpers::Helpers;

/// `long` is the dialect's name for a signed integer of 64 bits.
fn integer_types(long: &str) -> String {
    format!(
        "typedef signed char i8;
typedef short i16;
typedef int i32;
typedef {long} i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned {long} u64;
typedef i64 idx;
"
    )
}

pub fn source(module: &Module, dialect: target::Dialect, naming: Naming) -> String {
    let dialect: &dyn Dialect = match dialect {
        target::Dialect::Cuda => &cuda::Cuda,
        target::Dialect::GnuC => &gnu_c::GnuC { may_fuse: module.may_fuse },
        target::Dialect::OpenCl => &opencl::OpenCl { may_fuse: module.may_fuse },
    };
    let mut helpers = Helpers::default();
    let functions: String =
        module.functions.iter().map(|function| c::function(function, dialect, &mut helpers, naming)).collect();
    format!("{}typedef {} verdict;\n{}{functions}", preamble(dialect), module.verdict, helpers.finish())
}

/// What the source of each OpenCL kernel that may not fuse starts with. A device is tested under the same.
pub fn opencl_preamble() -> String {
    preamble(&opencl::OpenCl { may_fuse: false })
}

fn preamble(dialect: &dyn Dialect) -> String {
    integer_types(dialect.words().long) + &dialect.prelude()
}
