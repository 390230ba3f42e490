//! Overloaded operators and std's other traits, beside inherent methods of the same names.

use crate::semantics::writer::Writer;

const NUMBER: &str = "#[derive(Clone, Copy, Debug, offload::Element)]\nstruct @Number { k: u32 }";

/// The type of a right operand, a value of it, and the `u32` in a parameter `other` of that type.
const RIGHT_OPERANDS: &[(&str, &str, &str)] = &[
    ("u32", "$value", "other"),
    ("u64", "($value as u64)", "other as u32"),
    ("usize", "($value as usize)", "other as u32"),
    ("@Number", "(@Number { k: $value })", "other.k"),
    ("&@Number", "(&@Number { k: $value })", "other.k"),
];

/// Declares `@number`, and gives the types that implement the operator, with an operand of the first as `$left`.
fn declare_left(writer: &mut Writer, (interface, method, symbol): (&str, &str, &str)) -> Vec<&'static str> {
    writer.bind("Trait", interface);
    writer.bind("method", method);
    writer.bind("symbol", symbol);
    writer.item(NUMBER);
    writer.item("use std::ops::$Trait as _;");
    if writer.dares(50) {
        writer.variable("@number", "@Number { k: $word }");
    } else {
        writer.local("let mut @number = @Number { k: $word };");
    }
    writer.offer("receiver", &["@number", "(&@number)", "(&mut @number)"]);
    writer.choose("self", &["self", "&self", "&mut self"]);
    let types = writer.some_of(&["@Number", "&@Number"], 2);
    writer.bind("left", if types[0] == "@Number" { "@number" } else { "(&@number)" });
    types
}

pub fn binary(writer: &mut Writer) -> String {
    let operator = writer.pick(&[("Add", "add", "+"), ("Mul", "mul", "*"), ("Shl", "shl", "<<"), ("Rem", "rem", "%")]);
    let lefts = declare_left(writer, operator);
    let rights = writer.some_of(RIGHT_OPERANDS, 2);
    writer.choose("Output", &["@Number", "Self::Output"]);
    for left in lefts {
        for (number, (right, _, word)) in rights.iter().enumerate() {
            writer.bind("mark", if number == 0 { "$device" } else { "$rival" });
            writer.item(&format!(
                "$mark
                impl std::ops::$Trait<{right}> for {left} {{
                    type Output = @Number;
                    fn $method(self, other: {right}) -> $Output {{ @Number {{ k: mix(self.k ^ $salt, {word}) }} }}
                }}"
            ));
        }
    }
    let (right, operand, word) = if writer.dares(40) { writer.pick(&rights) } else { rights[0] };
    writer.bind("right", operand);
    if writer.percent(60) {
        writer.item(&format!(
            "$device
            impl @Number {{
                fn $method($self, other: {right}) -> @Number {{ @Number {{ k: mix(self.k ^ $salt, {word}) }} }}
            }}"
        ));
    }
    let steps = [
        "@sum ^= ($left $symbol $right).k;",
        "@number = $left $symbol $right;",
        "?@sum ^= $receiver.$method($right).k;",
        "@sum ^= std::ops::$Trait::$method($left, $right).k;",
    ];
    writer.steps(&steps, "mix(@sum, @number.k)")
}

pub fn unary(writer: &mut Writer) -> String {
    let operator = writer.pick(&[("Neg", "neg", "-"), ("Not", "not", "!")]);
    for operand in declare_left(writer, operator) {
        writer.item(&format!(
            "$device
            impl std::ops::$Trait for {operand} {{
                type Output = @Number;
                fn $method(self) -> @Number {{ @Number {{ k: mix(self.k, $salt) }} }}
            }}"
        ));
    }
    writer.item("$device\nimpl @Number {\nfn $method($self) -> @Number { @Number { k: mix(self.k, $salt) } }\n}");
    writer.steps(&["@number = $symbol$left;", "?@sum = mix(@sum, $receiver.$method().k);"], "mix(@sum, @number.k)")
}

/// `ne` and `lt` need not agree with `eq` and `partial_cmp`, and each of std's containers calls its own choice of them.
pub fn comparison(writer: &mut Writer) -> String {
    writer.choose("ne", &["", "fn ne(&self, other: &Self) -> bool { self.k % 3 < other.k % 3 }"]);
    writer.choose("lt", &["", "fn lt(&self, other: &Self) -> bool { self.k % 5 > other.k % 5 }"]);
    writer.item(NUMBER);
    writer.item(
        "$device
        impl PartialEq for @Number {
            fn eq(&self, other: &Self) -> bool { self.k % 2 == other.k % 2 }
            $ne
        }
        $device
        impl PartialOrd for @Number {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                (self.k % 7).partial_cmp(&(other.k % 7))
            }
            $lt
        }",
    );
    writer.variable("@a", "@Number { k: $word }");
    writer.local("let @b = @Number { k: $value };");
    writer.offer("equality", &["==", "!=", "!="]);
    writer.offer("relation", &["$equality", "$equality", "$equality", "?<", "?>="]);
    let tests = [
        "@a $relation @b",
        "&@a $relation &@b",
        "&&@a $equality &&@b",
        "?(@a, 1) $equality (@b, 1)",
        "?[@a, @b] $equality [@b, @b]",
        "?Some(@a) $equality Some(@b)",
        "?@a.ne(&@b)",
    ];
    writer.offer("test", &tests);
    writer.steps(&["@sum = mix(@sum, ($test) as u32);"], "@sum")
}

/// An inherent method against that of a trait in the prelude, which references to the type have too.
pub fn namesake_of_std(writer: &mut Writer) -> String {
    writer.choose("self", &["self", "&self"]);
    writer.bind("made", "@Number { k: mix(self.k, $salt) }");
    let (method, calls): (_, &[_]) = writer.pick(&[
        ("fn max(self, other: Self) -> Self { $made }", &["@a.max(@b)", "(&@a).max(&@b)", "Ord::max(@a, @b)"][..]),
        ("fn min(&self, other: Self) -> Self { $made }", &["@a.min(@b)", "(&@a).min(@b)", "@Number::min(&@a, @b)"]),
        ("fn clone($self) -> Self { $made }", &["@a.clone()", "(&@a).clone()", "(&&@a).clone()", "Clone::clone(&@a)"]),
        ("fn to_owned($self) -> Self { $made }", &["@a.to_owned()", "(&@a).to_owned()"]),
        ("fn into($self) -> Self { $made }", &["{ let same: @Number = @a.into(); same }"]),
        ("fn default() -> Self { Self { k: $salt } }", &["@Number::default()", "<@Number as Default>::default()"]),
        ("fn from(other: Self) -> Self { Self { k: !other.k } }", &["@Number::from(@a)"]),
    ]);
    writer.item(&format!(
        "#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, offload::Element)]
        struct @Number {{ k: u32 }}
        $device
        impl @Number {{
            {method}
        }}"
    ));
    writer.variable("@a", "@Number { k: $word }");
    writer.local("let @b = @Number { k: $value };");
    writer.choose("call", calls);
    writer.block("mix($call.k, @b.k)")
}
