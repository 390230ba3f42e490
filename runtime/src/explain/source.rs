//! The user's source file, if it is still where it was compiled.

use std::ops::Range;
use std::{env, fs};

use super::Location;

pub(super) struct Source(String);

impl Source {
    /// The path is relative to the workspace, and Cargo runs tests in a member's folder.
    pub(super) fn find(file: &str) -> Option<Self> {
        env::current_dir().ok()?.ancestors().find_map(|folder| fs::read_to_string(folder.join(file)).ok()).map(Self)
    }

    pub(super) fn text(&self) -> &str {
        &self.0
    }

    /// The bytes to underline. Stable Rust tells a macro only where an expression starts.
    pub(super) fn range(&self, location: Location) -> Option<Range<usize>> {
        let above = location.line.checked_sub(1)? as usize;
        let line_start: usize = self.0.split_inclusive('\n').take(above).map(str::len).sum();
        let line = self.0[line_start..].lines().next()?;
        let (start, length) = match location.column {
            Some(column) => {
                let (start, _) = line.char_indices().nth(column.checked_sub(1)? as usize)?;
                (start, operand_length(&line[start..]))
            }
            None => (line.len() - line.trim_start().len(), line.trim().len()),
        };
        Some(line_start + start..line_start + start + length)
    }
}

/// Of the path that starts `code`, with its fields, subscripts and arguments; or else of one character.
fn operand_length(code: &str) -> usize {
    let mut depth = 0;
    let mut ends = |&(at, letter): &(usize, char)| {
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            '*' | '&' if at == 0 => {}
            _ => return depth == 0 && !letter.is_alphanumeric() && !"_.:!".contains(letter),
        }
        false
    };
    let length = code.char_indices().find(&mut ends).map_or(code.len(), |(at, _)| at);
    length.max(code.chars().next().map_or(0, char::len_utf8))
}
