//! What every printer uses: indented lines, and lists.

#[derive(Default)]
pub struct Lines {
    text: String,
    depth: usize,
}

impl Lines {
    /// Each line of the text is indented.
    pub fn line(&mut self, text: impl AsRef<str>) {
        for line in text.as_ref().split('\n') {
            if !line.is_empty() {
                self.text += &"    ".repeat(self.depth);
                self.text += line;
            }
            self.text.push('\n');
        }
    }

    /// `head {`, or a bare brace for an empty head.
    pub fn open(&mut self, head: impl AsRef<str>) {
        match head.as_ref() {
            "" => self.line("{"),
            head => self.line(format!("{head} {{")),
        }
        self.depth += 1;
    }

    /// `} else {`.
    pub fn otherwise(&mut self) {
        self.depth -= 1;
        self.open("} else");
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// The items with commas between them.
pub fn list<Item: ToString>(items: impl IntoIterator<Item = Item>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
