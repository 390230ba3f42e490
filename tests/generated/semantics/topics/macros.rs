//! Code from `macro_rules!`, where equal names may be different variables and fragments need no parentheses.

use crate::semantics::writer::Writer;

/// Makes the whole region the body of a macro, whose caller has a variable named like one of the region's.
pub fn fragment(writer: &mut Writer) -> String {
    writer.choose("twin", &["i", "x", "x", "seed", "n", "input"]);
    let (kind, argument, uses): (_, _, &[_]) = writer.pick(&[
        (
            "expr",
            "$twin | $salt",
            &["$@given & $value", "$@given.rotate_left(3)", "!$@given", "$@given as u8 as u32"][..],
        ),
        ("expr", "$twin", &["mix($@given, $value)", "$@given ^= $value;\n$@given"]),
        ("expr", "{ $twin = $twin.wrapping_add(1); $twin }", &["mix($@given, $@given)"]),
        ("ident", "$twin", &["mix($@given, $value)", "$@given = mix($@given, $value);\n$@given"]),
        ("ident", "$twin", &["let $@given = $value ^ $salt;\nmix($@given, $leaf) ^ i as u32"]),
        ("pat", "$twin", &["let $@given = $salt;\nmix($leaf, $value)"]),
        ("literal", "-7i32", &["$@given.pow(2) as u32 ^ $value", "($@given >> 1) as u32 ^ $value"]),
        ("ty", "i8", &["$value as $@given as u32", "<$@given>::MAX as u32 ^ $value"]),
        ("tt", "^", &["$value $@given $leaf & $salt"]),
    ]);
    writer.fragment(&format!("$@given:{kind}"), "let mut $twin = $word;", argument);
    writer.observe("$twin");
    let usage = writer.pick(uses);
    writer.block(usage)
}

/// A device function that a macro writes, with parameters and locals from both sides.
pub fn defined_function(writer: &mut Writer) -> String {
    writer.offer("twin", &["x", "y", "z"]);
    writer.item(
        "macro_rules! @define {
            ($function:ident, $parameter:ident, $extra:expr) => {
                $device
                fn $function($parameter: u32, x: u32) -> u32 {
                    let y = mix(x, $salt);
                    mix($parameter, y) ^ $extra * 3
                }
            };
        }
        @define!(@defined, $twin, $salt + 1);",
    );
    writer.block("@defined($value, $leaf)")
}

/// std's macros evaluate their arguments once, or not at all. A user's macro brings a variable of its own.
pub fn inside_region(writer: &mut Writer) -> String {
    writer.item("macro_rules! @twice {\n($operand:expr) => {{ let x = $salt; mix($operand, x) ^ $operand }};\n}");
    writer.bind("stirred", "({ @sum = mix(@sum, $leaf); @sum })");
    let steps = [
        "?assert!($stirred != 1, \"{}\", $stirred);",
        "?assert_ne!($stirred, $stirred);",
        "?debug_assert!($stirred != 1);",
        "?assert!($stirred % 512 != 0, \"the sum is {@sum}\");",
        "assert!(@sum != 1, \"{}\", $stirred);",
        "@sum ^= matches!($stirred % 4, 0 | 2 if @sum > $salt) as u32;",
        "?if matches!($stirred % 4, 0 | 2 if $stirred % 2 == 0) {\n@sum ^= $value;\n}",
        "?@sum ^= @twice!($leaf);",
    ];
    writer.steps(&steps, "@sum")
}
