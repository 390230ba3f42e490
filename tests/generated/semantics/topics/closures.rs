//! Closures with state: what they capture, and what becomes of it when they are copied.

use crate::semantics::writer::{Scope, Writer};

/// The first value of `@state`, and the `u32` in it that the closure changes.
const STATES: &[(&str, &str)] =
    &[("$word", "@state"), ("$word", "@state"), ("($word, $word)", "@state.1"), ("[$word, $word]", "@state[1]")];

const CALLS: &[&str] = &[
    "@sum = mix(@sum, @next($value));",
    "@sum = mix(@next($leaf), @next(@sum));",
    "for _ in 0..2 {\n@sum = @next(@sum);\n}",
    "if $condition {\n@sum = @next(@sum);\n}",
];

/// Only a closure that owns its state can be copied, or let others touch the variable that the state came from.
const COPIES: &[&str] = &[
    "@sum = (0..3u32).map(@next).fold(@sum, |sum, item| mix(sum, item));",
    "@sum ^= (0..2u32).map(@next).max().unwrap_or(0);",
    "let mut @copy = @next;\n@sum = mix(@copy(@sum), @next($leaf));",
    "for _ in 0..2 {\nlet mut @copy = @next;\n@sum = @copy(@sum);\n}",
    "let mut @wrapper = move |item: u32| @next(item ^ 1);\n@sum = @wrapper(@sum);",
    "$state ^= $salt;",
    "@sum = mix(@sum, $state);",
];

/// Gives the first value of `@state`.
fn choose_state(writer: &mut Writer) -> &'static str {
    let (first, state) = writer.pick(STATES);
    writer.bind("state", state);
    first
}

/// A closure's parameters and body, which may use the variables of `scope`.
fn closure(writer: &mut Writer, scope: Scope) -> String {
    let item = writer.named("@item", false);
    writer.offer("exit", &["", "", "if @item % 4 == 0 {\nreturn $state;\n}"]);
    writer.within(scope.with(item), "|@item: u32| {\n$exit\n$state = mix($state, @item);\nmix($state, $value)\n}")
}

pub fn moving(writer: &mut Writer) -> String {
    let first = choose_state(writer);
    if writer.dares(50) {
        writer.variable("@state", first);
    } else {
        writer.local(&format!("let mut @state = {first};"));
    }
    let closure = closure(writer, Scope { sees_outside: false, ..writer.scope.clone() });
    writer.local(&format!("let mut @next = move {closure};"));
    writer.steps(&[CALLS, COPIES].concat(), "mix(@next(@sum), $state)")
}

pub fn borrowing(writer: &mut Writer) -> String {
    let first = choose_state(writer);
    writer.variable("@state", first);
    let mut scope = writer.scope.clone();
    scope.variables.retain(|variable| !variable.is_mutable);
    let closure = closure(writer, scope);
    writer.local(&format!("let mut @next = {closure};"));
    let shadow = "{\nlet @state = $leaf;\n@sum = mix(@next(@sum), @state);\n}";
    writer.steps(&[CALLS, &[shadow]].concat(), "mix(@sum, $state)")
}

pub fn across_iterations(writer: &mut Writer) -> String {
    let first = choose_state(writer);
    writer.outer_variable("@state", first);
    writer.choose("capture", &["?move", ""]);
    let closure = closure(writer, Scope::EMPTY);
    writer.prologue(&format!("let mut @next = $capture {closure};"));
    writer.steps(CALLS, "@sum")
}
