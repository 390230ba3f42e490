//! Trait objects.

use super::with_two_values;
use crate::semantics::writer::Writer;

/// A trait with a default method, and types of each kind that implement it.
fn declare(writer: &mut Writer) {
    writer.item(
        "$device\ntrait @Rule {\nfn @apply(&self, word: u32) -> u32;\n\
         fn @twice(&self, word: u32) -> u32 {\nself.@apply(self.@apply(word) ^ $salt)\n}\n}",
    );
    writer.item(
        "#[derive(offload::Element)]\nstruct @Plain(u32);\n#[derive(offload::Element)]\nstruct @Around<R>(u8, R);",
    );
    writer.item("#[derive(offload::Element)]\nstruct @All(Vec<Box<dyn @Rule>>);");
    let bodies = [
        ("", "@Plain", "mix(word, self.0)"),
        ("", "u32", "mix(*self, word) ^ $salt"),
        ("", "Vec<u32>", "self.iter().fold(word, |all, &own| mix(all, own))"),
        ("<R: @Rule>", "@Around<R>", "self.1.@apply(word ^ self.0 as u32)"),
        ("", "@All", "self.0.iter().fold(word, |all, own| own.@apply(all))"),
    ];
    for (parameters, ty, body) in bodies {
        let own_default = if writer.percent(30) { "fn @twice(&self, word: u32) -> u32 {\nword ^ $salt\n}" } else { "" };
        let methods = format!("fn @apply(&self, word: u32) -> u32 {{\n{body}\n}}\n{own_default}");
        writer.item(&format!("$device\nimpl{parameters} @Rule for {ty} {{\n{methods}\n}}"));
    }
    // A pointer that is a rule itself does not pass the call on.
    if writer.dares(60) {
        writer.choose("pointer", &["Box<dyn @Rule>", "&dyn @Rule", "&@Plain"]);
        writer.item("$rival\nimpl @Rule for $pointer {\nfn @apply(&self, word: u32) -> u32 {\nword ^ $salt\n}\n}");
    }
    writer.item("$device\nfn @through(rule: &dyn @Rule, word: u32) -> u32 {\nrule.@twice(word)\n}");
    writer.offer("method", &["@apply", "@twice"]);
}

pub fn made_here(writer: &mut Writer) -> String {
    declare(writer);
    writer.offer("rule", &["@Plain(@a)", "@b", "@Around(3, @Plain(@b))", "@Around(@a as u8, @b)"]);
    let steps = [
        "@sum ^= @through(&$rule, @sum);",
        "let @own = $rule;\nlet @rule: &dyn @Rule = &@own;\n@sum ^= @rule.$method(@sum) ^ (&@rule).$method(@a);",
        "let @both = ($rule, $rule);\n@sum ^= (if @a % 2 == 0 { &@both.0 as &dyn @Rule } else { &@both.1 as &dyn @Rule }).$method(@b);",
    ];
    with_two_values(writer, &steps)
}

pub fn of_the_caller(writer: &mut Writer) -> String {
    declare(writer);
    writer.offer("leaf_rule", &["@Plain($word)", "case.word()", "case.words(2)", "@Around(1, case.words(1))"]);
    writer.offer("rule", &["$leaf_rule", "$leaf_rule", "@All(vec![Box::new($leaf_rule), Box::new($leaf_rule)])"]);
    writer.setup("let @rules: Vec<Box<dyn @Rule>> = vec![Box::new($rule), Box::new($rule), Box::new($rule)];");
    writer.setup("let @counted: std::sync::Arc<dyn @Rule> = std::sync::Arc::new($rule);");
    writer.setup("let @lent: &dyn @Rule = &*@rules[$word as usize % 3];");
    let steps = [
        "@sum ^= @rules[@a as usize % 3].$method(@b);",
        "for @rule in &@rules {\n@sum = @rule.$method(@sum);\n}",
        "@sum ^= @through(@rules[i % 3].as_ref(), @a) ^ @through(&*@counted, @b);",
        "@sum ^= @counted.clone().$method(@a) ^ @lent.$method(@b);",
    ];
    with_two_values(writer, &steps)
}
