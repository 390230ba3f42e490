//! Where a region stands in the user's source, for all that reports on it.

use std::fmt;

use offload_descriptor::{Position, SpanId, decode};

use crate::reason::Reason;

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// As `file!()` gives it.
    pub file: &'static str,
    /// From 1.
    pub line: u32,
    /// From 1, in characters. `None` stands for the whole line.
    pub column: Option<u32>,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)?;
        self.column.map_or(Ok(()), |column| write!(out, ":{column}"))
    }
}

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

    /// The reason, after the place in the user's source that it is about.
    pub(crate) fn explain(&self, reason: &Reason) -> String {
        format!("{}: {reason}", self.locate(reason.span()))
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
