//! Prints the kernel IR as source text. It decides nothing: each node has one spelling in each dialect.

mod c;
mod cuda;
mod dialect;
mod gnu_c;
mod helpers;
mod operations;

use crate::kir::{Module, Naming};
use crate::target;
use dialect::Dialect;
use helpers::Helpers;

const TYPES: &str = "\
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef i64 idx;
";

pub fn source(module: &Module, dialect: target::Dialect, naming: Naming) -> String {
    let dialect: &dyn Dialect = match dialect {
        target::Dialect::Cuda => &cuda::Cuda,
        target::Dialect::GnuC => &gnu_c::GnuC { may_fuse: module.may_fuse },
    };
    let mut helpers = Helpers::default();
    let functions: String =
        module.functions.iter().map(|function| c::function(function, dialect, &mut helpers, naming)).collect();
    format!("{TYPES}typedef {} verdict;\n{}{}{functions}", module.verdict, dialect.prelude(), helpers.finish())
}
