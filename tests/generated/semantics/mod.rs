//! Programs about what Rust means, rather than about the shapes of loops.
//!
//! Each has one small loop that stirs a `u32`. The interest lies in its operands, which are [topics](topics) nested at
//! random. Wherever rustc has a choice, each candidate stirs in a constant of its own, so a wrong choice shows.

mod methods;
mod topics;
mod writer;

use writer::{Parts, Writer};

/// What these programs need beyond the prelude that all programs have.
pub const PRELUDE: &str = include_str!("prelude.rs");

/// Each gives `$body` the position `i` and a variable `x`, and stores `x` afterwards.
const LOOPS: &[&str] = &[
    "for i in 0..n {\nlet mut x = input[i];\n$body\nout[i] = x;\n}",
    "for i in 0..n {\nlet mut x = input[i];\n$body\nout[i] = x;\n}",
    "for i in (0..n).rev() {\nlet mut x = input[i] ^ out[i];\n$body\nout[i] = x;\n}",
    "for (i, &(mut x)) in input.iter().enumerate() {\n$body\nout[i] = x;\n}",
    "for (i, slot) in out.iter_mut().enumerate() {\nlet mut x = input[i];\n$body\n*slot = x;\n}",
    "out.iter_mut().enumerate().for_each(|(i, slot)| {\nlet mut x = input[i];\n$body\n*slot = x;\n});",
];

const STATEMENTS: &[&str] = &[
    "x = mix(x, $topic);",
    "x = mix(x, $topic);",
    "x ^= $topic;",
    "x = $topic.wrapping_sub(x);",
    "if x % 3 != 0 {\nx = mix($topic, x);\n}",
    "for _ in 0..2 {\nx = mix(x, $topic);\n}",
];

/// The items of a program's module, among them `run`.
pub fn program(seed: u64) -> String {
    let mut writer = Writer::new(seed);
    // A topic that is declined would hide the faults of a second one.
    let count = if writer.is_doubtful { 1 } else { writer.pick(&[1, 2]) };
    writer.offer("statement", STATEMENTS);
    writer.bind("body", &vec!["$statement"; count].join("\n"));
    let form = writer.pick(LOOPS);
    let main_loop = writer.code(form);
    let parts = writer.parts;
    let region = [parts.prologue.join("\n"), main_loop, parts.epilogue.join("\n"), parts.results.join(", ")];
    let region = format!("{{\n{}\n{}\n{}\n({})\n}}", region[0], region[1], region[2], region[3]);
    let arguments: String = parts.generics.iter().map(|generic| format!("{}, ", generic.argument)).collect();
    let lines = [
        parts.items.join("\n"),
        function("offloaded", &parts, &format!("offload::offload! {region}")),
        function("plain", &parts, &region.replace("#[independent]", "")),
        "pub fn run(case: &mut Case) -> bool {".into(),
        format!("compare(case, |out, case| plain({arguments}out, case), |out, case| offloaded({arguments}out, case))"),
        "}".into(),
    ];
    lines.join("\n").lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

/// Sets the variables up, runs `region`, and describes what it left behind.
///
/// `support::compare!` would not do: its closure takes over what the region moves, and it clones what is changed.
fn function(name: &str, parts: &Parts, region: &str) -> String {
    let bounds: String = parts.generics.iter().map(|generic| format!("{}, ", generic.bound)).collect();
    let parameters: String = parts.generics.iter().map(|generic| format!("{}, ", generic.parameter)).collect();
    let observed: String = parts.observed.iter().map(|value| format!("({value:?}, &({value})), ")).collect();
    let lines = [
        format!("fn {name}<{bounds}>({parameters}out: &mut [u32], case: &mut Case) -> Outcome {{"),
        "let (n, seed) = (out.len(), case.word());".into(),
        "let input: Vec<u32> = case.values(n, 0, u32::MAX.into());".into(),
        parts.setup.join("\n"),
        evaluation(parts, region),
        format!("Outcome::new(&Ok(value), &[{observed}])\n}}"),
    ];
    lines.join("\n")
}

/// Statements that put the region's value in `value`, by way of a macro if the region uses any fragment.
fn evaluation(parts: &Parts, region: &str) -> String {
    if parts.fragments.is_empty() {
        return format!("let value = {region};");
    }
    let list = |part: fn(&writer::Fragment) -> &str| parts.fragments.iter().map(part).collect::<Vec<_>>();
    let matchers = list(|fragment| &fragment.matcher).join(", ");
    let declarations = list(|fragment| &fragment.declaration).join("\n");
    let arguments = list(|fragment| &fragment.argument).join(", ");
    let definition = format!("macro_rules! region {{\n({matchers}) => {{\n{region}\n}};\n}}");
    format!("{definition}\n{declarations}\nlet value = region!({arguments});")
}
