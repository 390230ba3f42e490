//! Indented lines of C.

#[derive(Default)]
pub struct Writer {
    pub text: String,
    depth: usize,
}

impl Writer {
    pub fn indented() -> Self {
        Self { text: String::new(), depth: 1 }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(["    ".repeat(self.depth).as_str(), line.as_ref(), "\n"]);
    }

    /// `head {`, or a bare brace for an empty head.
    pub fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.depth += 1;
    }

    pub fn otherwise(&mut self) {
        self.depth -= 1;
        self.open("} else");
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }
}

/// Without the parentheses round the whole, if there are any.
pub fn bare(expr: &str) -> &str {
    let Some(inside) = expr.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return expr };
    let mut depth = 0;
    let stays_open = inside.bytes().all(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth >= 0
    });
    if stays_open { inside } else { expr }
}
