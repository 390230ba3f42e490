//! What a lone name means. Its spelling does not tell.

use crate::semantics::writer::{Variable, Writer};

/// Spelt like variants, constants, keywords and the names that a macro might use itself.
const ODD_NAMES: &[&str] = &["Ex", "Total", "LIMIT", "N", "r#type", "_hidden", "__offload", "value", "min"];

/// Each binds `$name` for `$inner` alone.
const BINDINGS: &[&str] = &[
    "{\nlet $mut $name = $value;\n$inner\n}",
    "{\nlet ($mut $name, _) = ($value, $leaf);\n$inner\n}",
    "{\nlet @before = $value;\nlet $mut $name;\n$name = @before;\n$inner\n}",
    "match $value % 3 {\n0 => $leaf,\n$mut $name => $inner,\n}",
    "match $value % 8 {\n$mut $name @ 2..=6 => $inner,\n_ => $leaf,\n}",
    "if let Some($mut $name) = $value.checked_sub($leaf) { $inner } else { $leaf }",
    "{\nlet mut @sum = 0u32;\nfor $mut $name in $leaf % 2..3 {\n@sum ^= $inner;\n}\n@sum\n}",
    "'@block: {\nlet Some($mut $name) = $value.checked_sub($leaf) else { break '@block $leaf };\n$inner\n}",
];

pub fn shadowing(writer: &mut Writer) -> String {
    let visible: Vec<_> = writer.scope.variables.iter().map(|variable| variable.name.clone()).collect();
    let name =
        if !visible.is_empty() && writer.percent(50) { writer.pick(&visible) } else { writer.pick(ODD_NAMES).into() };
    let is_mutable = writer.percent(50);
    writer.bind("name", &name);
    writer.bind("mut", if is_mutable { "mut" } else { "" });
    let scope = writer.scope.clone().with(Variable { name, is_mutable });
    let inner = writer.within(scope, "mix($value, $name)");
    writer.bind("inner", &inner);
    writer.choose("binding", BINDINGS);
    writer.block("mix($binding, $leaf)")
}

/// A variable from before the region, with an odd name, that the region changes and reads.
pub fn outer_variable(writer: &mut Writer) -> String {
    writer.choose("name", &["@Ex", "@Ex", "@TOTAL", "@Some", "r#@raw", "@_quiet"]);
    writer.outer_variable("$name", "$word");
    let steps = [
        "$name = $value;",
        "$name ^= $value;",
        "($name, @sum) = (@sum, $name);",
        "if $condition {\n$name = @sum;\n}",
        "@sum ^= std::mem::replace(&mut $name, $value);",
    ];
    writer.steps(&steps, "mix(@sum, $name)")
}

/// A name in a pattern tests for a constant or a variant if there is one in scope, and otherwise binds.
pub fn constant_or_binding(writer: &mut Writer) -> String {
    if writer.percent(50) {
        writer.choose("name", &["@Limit", "@LIMIT", "?@limit"]);
        writer.choose("meaning", &["", "const $name: u32 = 2;"]);
        writer.item("$meaning");
        return writer.block("match $value % 4 {\n0 => $leaf,\n$name => mix($name, $salt),\n_ => $value,\n}");
    }
    // Regions assume that a name which a variant has means that variant.
    let (meaning, name) = writer.pick(&[
        ("use @Mode::*;", "@High"),
        ("use @Mode::@Low as @Level;", "@Level"),
        ("const @Level: @Mode = @Mode::@Low;", "@Level"),
        ("", "@Level"),
    ]);
    writer.bind("name", name);
    writer.item("#[derive(Clone, Copy, PartialEq, offload::Element)]\nenum @Mode { @Low = 3, @High = 8 }");
    writer.item(meaning);
    writer.block(
        "let @mode = if $condition { @Mode::@Low } else { @Mode::@High };
        match @mode {
            $name => mix($name as u32, $leaf),
            _ => $value,
        }",
    )
}
