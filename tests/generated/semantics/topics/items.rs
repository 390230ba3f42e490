//! Items and `unsafe` blocks inside a region or a function.

use super::with_two_values;
use crate::semantics::writer::Writer;

pub fn inside(writer: &mut Writer) -> String {
    writer.item("const @LIMIT: u32 = $salt;\nmod @inner {\npub const @LIMIT: u32 = $salt;\n#[offload::device]\npub fn @stir(word: u32) -> u32 {\nword ^ $salt\n}\n}");
    writer.item("$device\nfn @stir(word: u32) -> u32 {\nword.rotate_left(1)\n}");
    writer.item("#[derive(Clone, Copy, offload::Element)]\nenum @Side {\nLeft,\nRight,\n}");
    writer.item(
        "$device\nunsafe fn @unchecked(words: &[u32], at: usize) -> u32 {\nunsafe { *words.get_unchecked(at) }\n}",
    );
    let steps = [
        "@sum ^= @LIMIT;\n{\nuse @inner::@LIMIT;\n@sum = mix(@sum, @LIMIT);\n}",
        "@sum = @stir(@sum);\n{\nuse @inner::@stir;\n@sum = @stir(@sum ^ @a);\n}",
        "{\n@sum ^= @LIMIT ^ @stir(@a);\nconst @LIMIT: u32 = $salt;\nfn @stir(word: u32) -> u32 {\nword / 3\n}\n}",
        "{\nuse @Side::*;\n@sum ^= match if @a % 2 == 0 { Left } else { Right } {\nLeft => @b,\nRight => 1,\n};\n}",
        "macro_rules! @tripled {\n($operand:expr) => {\n$operand % 7 * 3\n};\n}\n@sum ^= @tripled!(@a % 9 + 5);",
        "macro_rules! @apply {\n($target:ident $sign:tt $amount:expr) => {\n$target $sign $amount;\n$target $sign @b;\n};\n}\n@apply!(@sum ^= @a >> 1);",
        "?macro_rules! @hidden {\n($operand:expr) => {{\nlet @a = 5;\nmix(@a, $operand)\n}};\n}\n@sum ^= @hidden!(@a);",
        "?{\nmacro_rules! @earlier {\n() => {\n@b\n};\n}\nlet @b = @a;\n@sum ^= mix(@earlier!(), @b);\n}",
        "@sum ^= unsafe { @unchecked(&[@a, @b, @LIMIT], @a as usize % 3) };",
        "@sum ^= vec![@a, @b, 3][@sum as usize % 3];\ndebug_assert!(@a != 7 || @b != 7);",
    ];
    with_two_values(writer, &steps)
}
