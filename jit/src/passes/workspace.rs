//! Lays a CPU block's shared buffers out in the memory that the runtime lends it.
//!
//! ```text
//! shared a: f32[100]                workspace(0) a: f32[100]
//! shared b: f32[100]                workspace(448) b: f32[100]
//! ```

use crate::ir::Scalar;
use crate::kir::{self, Contents, Function, Space, Stmt};

/// A cache line, which is also how the workspace is aligned.
const ALIGNMENT: u32 = 64;

pub fn run(function: &mut Function) {
    let Function { body, buffers, workspace_bytes, .. } = function;
    kir::walk_mut(body, &mut |stmt| {
        let Stmt::Declare { buffer, contents } = stmt else { return };
        let buffer = &mut buffers[*buffer];
        if matches!(buffer.space, Space::Shared { .. }) {
            // A variable may be copied before it is set, and what an earlier block has left need not be a `bool`.
            if buffer.ty == Scalar::Bool {
                *contents = Contents::Zeros;
            }
            buffer.space = Space::Workspace { offset: *workspace_bytes };
            *workspace_bytes += (buffer.length() as u32 * buffer.ty.bytes() as u32).next_multiple_of(ALIGNMENT);
        }
    });
}
