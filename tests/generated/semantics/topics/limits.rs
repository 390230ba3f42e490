//! Arithmetic on values that the loop does not change, which a compiler is tempted to treat as exact.

use crate::semantics::writer::Writer;

const TYPES: &[(&str, u32)] = &[
    ("u8", 8),
    ("u8", 8),
    ("i8", 8),
    ("u16", 16),
    ("i16", 16),
    ("u32", 32),
    ("i32", 32),
    ("u64", 64),
    ("i64", 64),
    ("usize", 64),
];

/// `X` and `Y` are operands.
const OPERATIONS: &[&str] = &[
    "(X << $amount)",
    "(X << $amount)",
    "(X << $amount)",
    "(X >> $amount)",
    "X.wrapping_shl(Y as u32)",
    "X.wrapping_add(Y)",
    "X.wrapping_sub(Y)",
    "X.wrapping_mul(Y)",
    "X.wrapping_mul(3)",
    "X.wrapping_neg()",
    "X.wrapping_pow(2)",
    "X.saturating_add(Y)",
    "X.saturating_sub(Y)",
    "X.checked_add(Y).unwrap_or(1)",
    "(X.abs_diff(Y) as $Int)",
    "(X as $Other as $Int)",
    "(!X)",
    "(X / 3)",
    "(X % 7)",
    "X.rem_euclid(5)",
    "X.min(Y)",
    "(X & Y)",
    "?(X + 1)",
    "(X / 2 - Y / 2)",
];

/// Declares `@a` and `@b` near the ends of the type `$Int`, and offers `$term`, which computes with them.
fn declare_terms(writer: &mut Writer) {
    let (ty, bits) = writer.pick(TYPES);
    writer.bind("Int", ty);
    writer.offer("Other", &["u8", "i8", "u16", "i32", "u32", "i64", "usize"]);
    let amounts = [1, 4, bits / 2, bits - 1].map(|amount| amount.to_string());
    writer.offer("amount", &amounts.each_ref().map(String::as_str));
    writer.setup("let (@a, @b): ($Int, $Int) = (case.edge(), case.edge());");
    writer.offer("atom", &["@a", "@a", "@a", "@b", "@b", "$Int::MAX", "(100 as $Int)", "(i as $Int)"]);
    for (rule, operand) in [("shallow", "$atom"), ("deep", "$shallow")] {
        let forms: Vec<_> = OPERATIONS.iter().map(|form| form.replace('X', operand).replace('Y', "$atom")).collect();
        writer.offer(rule, &forms.iter().map(String::as_str).collect::<Vec<_>>());
    }
    writer.offer("term", &["$shallow", "$shallow", "$deep"]);
}

/// Terms as values, conditions, subscripts and the bounds of loops.
pub fn invariant(writer: &mut Writer) -> String {
    declare_terms(writer);
    writer.setup("let @table = case.words(256 + n);");
    let steps = [
        "let @wide = $term as u64;\n@sum = mix(@sum ^ @wide as u32, (@wide >> 32) as u32);",
        "let @wide = ($term as i64).wrapping_add(i as i64);\n@sum = mix(@sum ^ @wide as u32, (@wide >> 32) as u32);",
        "@sum ^= (($term as u32 as u64 + i as u64) >> 7) as u32;",
        "@sum ^= ($term as f64 / 3.0) as u32;",
        "if $term < $term {\n@sum = mix(@sum, $value);\n}",
        "if ($term as i64) > i as i64 {\n@sum = mix(@sum, $value);\n}",
        "@sum = mix(@sum, @table[$term as u8 as usize + i]);",
        "@sum = mix(@sum, @table.get($term as usize).copied().unwrap_or(1));",
        "for j in 0..$term as u8 as usize {\n@sum ^= @table[j];\n}",
        "for _ in 0..($term as usize).min(300) {\n@sum = @sum.wrapping_add(3);\n}",
        "let mut @count = $atom;
        for _ in 0..i * 5 {
            @count = @count.wrapping_add(1);
        }
        @sum ^= (@count as i64 >> 1) as u32;",
    ];
    writer.steps(&steps, "@sum")
}

/// Ranges that touch the end of their type, or would run past it.
pub fn range(writer: &mut Writer) -> String {
    declare_terms(writer);
    writer.choose("start", &["@a", "@a", "$shallow", "$Int::MAX - 3", "$Int::MAX - 120", "@a / 2"]);
    writer.local("let @start: $Int = $start;");
    let sources = [
        "(@start..)",
        "(@start..)",
        "(@start..)",
        "(@start..=$Int::MAX)",
        "(@start..@start.wrapping_add(3))",
        "(@start..=@start.saturating_add(2)).rev()",
        "($Int::MIN..@start).rev()",
        "(@b..@start)",
    ];
    writer.offer("source", &sources);
    writer.offer("adaptor", &["", "", ".step_by(2)", ".step_by(50)", ".skip(2)", ".skip(1).step_by(100)"]);
    writer.offer("few", &["1", "2", "3", "4"]);
    let steps = [
        "for @item in $source$adaptor.take($few) {\n@sum = mix(@sum, @item as u32);\n}",
        "for (@item, _) in $source$adaptor.zip(0..$few) {\n@sum = mix(@sum, @item as u32);\n}",
        "for (_, @item) in (0..$few).zip($source$adaptor) {\n@sum = mix(@sum, @item as u32);\n}",
        "for (j, @item) in $source$adaptor.enumerate() {
            if j == $few { break; }
            @sum = mix(@sum, @item as u32);
        }",
        "@sum = $source$adaptor.take($few).fold(@sum, |sum, item| mix(sum, (item as i64 >> 4) as u32));",
    ];
    writer.offer("walk", &steps);
    writer.block("let mut @sum = $value;\n$walk\n@sum")
}
