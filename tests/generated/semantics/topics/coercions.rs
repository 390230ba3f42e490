//! Values whose type their context decides. Coercions through a user's `Deref` are with methods, fields and indexing.

use crate::semantics::writer::Writer;

/// Arrays of up to 16 elements are kept in another way than longer ones.
const LENGTHS: [usize; 6] = [1, 2, 3, 5, 17, 20];

/// Arrays of different lengths and origins that become slices.
pub fn slices(writer: &mut Writer) -> String {
    for (array, ty) in [("first", "First"), ("second", "Second")] {
        let length = writer.pick(&LENGTHS);
        writer.bind(array, &format!("[{}]", "$salt, ".repeat(length)));
        writer.bind(ty, &format!("[u32; {length}]"));
    }
    writer.item(
        "mod @tables {
            pub const FIRST: $First = $first;
            pub const SECOND: &$Second = &$second;
            pub static KEPT: $Second = $second;
        }
        $device
        fn @last(taps: &[u32]) -> u32 { taps[taps.len() - 1] }",
    );
    writer.variable("@own", "[$word, $word, $word]");
    let arrays =
        ["&@tables::FIRST", "@tables::SECOND", "&@tables::KEPT", "&@own", "&@own[1..]", "&[1, 2, 3]", "&[7; 4]"];
    writer.offer("array", &arrays);
    writer.choose(
        "declaration",
        &[
            "let @taps: &[u32] = $array;",
            "let @taps: &[u32] = $array;",
            "let @taps = &@own as &[u32];",
            "let (@taps, _): (&[u32], u8) = ($array, 0);",
            "?let @taps: &[u32] = if $condition { $array } else { $array };",
            "?let @taps: &[u32];\nif $condition {\n@taps = $array;\n} else {\n@taps = $array;\n}",
            "?let mut @taps: &[u32] = $array;\nif $condition {\n@taps = $array;\n}",
        ],
    );
    writer.local("$declaration");
    let steps = [
        "@sum = mix(@sum, @taps.len() as u32);",
        "@sum = mix(@sum, @taps[$index % @taps.len()]);",
        "for @tap in @taps {\n@sum = mix(@sum, *@tap);\n}",
        "@sum = mix(@last(@taps), @last($array)) ^ @sum;",
    ];
    writer.steps(&steps, "@sum")
}

/// Literals, functions and variables whose type is settled only by later code.
pub fn inferred_types(writer: &mut Writer) -> String {
    writer.choose("Number", &["u8", "i8", "u16", "i32", "u64", "usize"]);
    let mut steps = vec![
        "let @late = !0;\n@sum = mix(@sum, (@late >> 3) as u32);\nlet _: $Number = @late;",
        "let @late = 100 << 2;\n@sum = mix(@sum, @late as u32);\nlet _: $Number = @late;",
        "let @late = 0.1;\n@sum ^= (@late * 1e9) as u32;\nlet _: f32 = @late;",
        "let @cut: $Number = $value as _;\n@sum = mix(@sum, @cut as u32);",
        "let mut @seen = [None; 4];\n@seen[$index % 4] = Some($value);\n@sum ^= @seen[1].unwrap_or(5);",
        "?let @larger = std::cmp::max;\n@sum = @larger(@sum, $value);",
        "?let @flip: fn(u32) -> u32 = u32::swap_bytes;\n@sum = @flip(@sum ^ $leaf);",
        "let @promoted: &'static u32 = &(3 + 4);\n@sum = mix(@sum, *@promoted);",
        "let (@a, _, _, _, @b, _, _, _, @c) = (1, 2, 3, 4, 5, 6, 7, 8, 9);\n@sum ^= @a + @b * @c;",
        "let @zero: $Number = Default::default();\n@sum = mix(@sum, !@zero as u32);",
        "let @wide: u64 = $value.into();\n@sum = mix(@sum, (@wide << 9 >> 12) as u32);",
    ];
    if writer.scope.sees_outside {
        writer.setup("let @outer = !0;");
        writer.observe("{ let settled: $Number = @outer; settled }");
        steps.push("@sum = mix(@sum, (@outer >> 1) as u32);");
    }
    writer.steps(&steps, "@sum")
}
