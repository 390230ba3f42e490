//! `#[independent]`, where it is true and where it is false.

use crate::semantics::writer::Writer;

/// The key of iteration `j`. Most are permutations; in the last, only two iterations meet.
const KEYS: &[&str] =
    &["j", "n - 1 - j", "n - 1 - j", "(j + 5) % n", "(j + 5) % n", "j / 2", "j % 4", "if j + 1 == n { 0 } else { j }"];

const BODIES: &[&str] = &[
    "$target[@keys[j]] = mix(out[j], $value);",
    "$target[@keys[j]] ^= out[j];",
    "$target[@keys[j]] = $target[@keys[j]].wrapping_add(1);",
    "$target[@keys[j]] = mix($target[@keys[j]], out[j]);",
    "if out[j] % 2 == 0 {\n$target[@keys[j]] = out[j];\n}",
    "let @slot = &mut $target[@keys[j]];\n*@slot = mix(*@slot, out[j]);",
    "$target[j] = mix($target[@keys[j]], out[j]);",
    "$target[j] = mix($target[j.saturating_sub(1)], out[j]);",
    "@total = mix(@total, out[j]);\n$target[@keys[j]] = @total;",
];

/// Adds a second loop, which scatters the results of the first.
pub fn claim(writer: &mut Writer) -> String {
    writer.choose("key", KEYS);
    writer.setup("let @keys: Vec<usize> = (0..n).map(|j| $key).collect();");
    writer.outer_variable("@total", "$word");
    writer.bind("target", "@cells");
    match writer.pick(&["captured", "field", "returned", "returned", "local"]) {
        "captured" => writer.outer_variable("@cells", "case.words(n)"),
        "field" => {
            writer.outer_variable("@pair", "(0u8, case.words(n))");
            writer.bind("target", "@pair.1");
        }
        home => {
            writer.epilogue("let mut @cells = vec![$salt; n];");
            writer.result(if home == "returned" {
                "@cells"
            } else {
                "@cells.iter().fold(0, |sum, cell| mix(sum, *cell))"
            });
        }
    }
    writer.choose("body", BODIES);
    writer.bind("scatter", "#[independent]\nfor j in 0..n {\n$body\n}");
    writer.choose("loops", &["$scatter", "$scatter", "$scatter", "for _ in 0..2 {\n$scatter\n}"]);
    writer.epilogue("$loops");
    writer.block("$value")
}
