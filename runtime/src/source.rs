//! Where a region stands in the user's source, for all that reports on it.

use std::fmt;

use offload_descriptor::{Position, SpanId, decode};

use crate::location::Location;
use crate::reason::Reason;

/// The file and the line of one `offload!`, and the positions of its parts.
#[derive(Debug)]
pub(crate) struct Source {
    file: &'static str,
    line: u32,
    positions: &'static [u8],
}

impl Source {
    pub(crate) const fn new(file: &'static str, line: u32, positions: &'static [u8]) -> Self {
        Self { file, line, positions }
    }

    /// The reason and any others, each after the place in the user's source that it is about.
    pub(crate) fn explain(&self, reason: &Reason) -> String {
        let others: String = reason.others().map(|other| format!(". And at {}", self.explain(&other))).collect();
        format!("{}: {reason}{others}", self.locate(reason.span()))
    }

    /// Without a span, the region's first line.
    pub(crate) fn locate(&self, span: Option<SpanId>) -> Location {
        match span.and_then(|span| decode::<Vec<Position>>(self.positions)?.get(span.index()).copied()) {
            Some(Position { line, column }) => Location { file: self.file, line, column: Some(column) },
            None => Location { file: self.file, line: self.line, column: None },
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}
