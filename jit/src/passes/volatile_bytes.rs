//! Has arrays of bytes read one at a time. NVRTC 13.0 can lose the sign of a byte that it has loaded as part of a vector.
//!
//! ```text
//! shared tile: u8[256]              shared tile: volatile u8[256]
//! private own: i8[4]                private own: volatile i8[4]
//! ```

use crate::ir::Scalar;
use crate::kir::{Function, Space};

pub fn run(function: &mut Function) {
    for buffer in &mut function.buffers {
        let is_at_risk = match buffer.space {
            Space::Shared { .. } => buffer.ty.bytes() == 1,
            Space::Private => buffer.ty == Scalar::I8,
            Space::Behind(_) | Space::Workspace { .. } => false,
        };
        buffer.is_volatile = is_at_risk && buffer.length() > 1;
    }
}
