//! Lays a CPU block's shared buffers out in the memory that the runtime lends it.
//!
//! ```text
//! shared a: f32[100]                workspace(0) a: f32[100]
//! shared b: f32[100]                workspace(448) b: f32[100]
//! ```

use crate::kir::{self, Function, Space, Stmt};

/// A cache line, which is also how the workspace is aligned.
const ALIGNMENT: u32 = 64;

pub fn run(function: &mut Function) {
    let Function { body, buffers, workspace_bytes, .. } = function;
    kir::walk(body, &mut |stmt| {
        let Stmt::Declare { buffer, .. } = stmt else { return };
        let buffer = &mut buffers[*buffer];
        if matches!(buffer.space, Space::Shared { .. }) {
            buffer.space = Space::Workspace { offset: *workspace_bytes };
            *workspace_bytes += (buffer.length() as u32 * buffer.ty.bytes() as u32).next_multiple_of(ALIGNMENT);
        }
    });
}
