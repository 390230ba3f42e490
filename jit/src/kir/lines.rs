//! Lays statements out as indented lines with braces, for the dumps and for the emitters.

use super::Stmt;
use crate::text::Lines;

pub trait Spelling {
    /// A statement without the statements inside it. It may have several lines.
    fn head(&mut self, stmt: &Stmt) -> String;

    /// A line that follows the statement's closing brace.
    fn tail(&mut self, _stmt: &Stmt) -> Option<String> {
        None
    }
}

/// `head { body }`.
pub fn lines(head: &str, body: &[Stmt], spelling: &mut dyn Spelling) -> String {
    let mut out = Lines::default();
    out.open(head);
    write(body, spelling, &mut out);
    out.close();
    out.finish()
}

fn write(body: &[Stmt], spelling: &mut dyn Spelling, out: &mut Lines) {
    for stmt in body {
        let head = spelling.head(stmt);
        let bodies = stmt.bodies();
        let Some(inside) = bodies.first() else {
            out.line(head);
            continue;
        };
        out.open(head);
        write(inside, spelling, out);
        if let Some(otherwise) = bodies.get(1).filter(|otherwise| !otherwise.is_empty()) {
            out.otherwise();
            write(otherwise, spelling, out);
        }
        out.close();
        if let Some(tail) = spelling.tail(stmt) {
            out.line(tail);
        }
    }
}
