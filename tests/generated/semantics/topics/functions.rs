//! Free device functions: their bodies, their instances, and what else may go by their names.

use crate::semantics::writer::{Scope, Writer};

/// Puts another topic into a device function, where other machinery describes it than in a region.
pub fn with_any_body(writer: &mut Writer) -> String {
    let scope = Scope::EMPTY.with(writer.named("x", true)).with(writer.named("other", false));
    let body = writer.within(scope, "$topic");
    writer.bind("body", &body);
    writer.choose("exit", &["", "if other % 4 == 0 {\nreturn x;\n}"]);
    writer.choose("absent", &["", "", "", "", "?#[cfg(any())] trace: u32,", "?#[cfg(all())]"]);
    writer.item(
        "$device
        fn @function($absent mut x: u32, other: u32, _unused: u32) -> u32 {
            $exit
            mix($body, x)
        }",
    );
    writer.block("@function($value, $leaf, $salt)")
}

/// Functions that share a name with each other, with one of std's, or with a variable.
pub fn namesakes(writer: &mut Writer) -> String {
    writer.choose("name", &["min", "max", "replace", "swap", "from", "apply"]);
    writer.item(
        "mod @near {
            pub mod cmp {
                $device
                pub fn $name(a: u32, b: u32) -> u32 { a.wrapping_mul($salt) ^ b }
            }
            pub struct u32x;
            $device
            impl u32x {
                pub fn $name(a: u32, b: u32) -> u32 { a.wrapping_mul($salt) ^ b }
            }
        }
        mod @far {
            $device
            pub fn $name(a: u32, b: u32) -> u32 { a.wrapping_add($salt) ^ b }
        }",
    );
    writer.choose("imported", &["@near::cmp::$name", "@far::$name", "std::cmp::min", "std::cmp::max"]);
    writer.item("use $imported as @alias;");
    if writer.scope.sees_outside && writer.dares(30) {
        writer.choose("shadow", &["|a: u32, b: u32| a ^ b", "@far::$name", "@near::cmp::$name as fn(u32, u32) -> u32"]);
        writer.setup("let @alias = $shadow;");
    }
    let steps = [
        "@sum = @near::cmp::$name(@sum, $value);",
        "@sum = @near::u32x::$name(@sum, $value);",
        "@sum = @far::$name($value, @sum);",
        "@sum ^= @alias(@sum, $value);",
        "@sum ^= @alias($value, $salt);",
        "let @alias = |a: u32, b: u32| mix(b, a);\n@sum = @alias(@sum, $leaf);",
    ];
    writer.steps(&steps, "@sum")
}

/// Instances that differ in a type of the same size, or only in a constant. Not all of them are listed.
pub fn generic(writer: &mut Writer) -> String {
    let types = writer.some_of(&["u64", "usize", "i64", "u32"], 3);
    let listed = if writer.dares(50) { &types[..1] } else { &types[..] };
    let instances: Vec<_> = listed.iter().map(|ty| format!("<{ty}, 2>, <{ty}, 3>")).collect();
    writer.item("trait @Tagged: Copy {\nconst TAG: u32;\nfn @low$unique(self) -> u32;\n}");
    for ty in &types {
        writer.item(&format!(
            "$device
            impl @Tagged for {ty} {{
                const TAG: u32 = $salt;
                fn @low$unique(self) -> u32 {{ self as u32 ^ $salt }}
            }}"
        ));
    }
    writer.choose(
        "body",
        &["mix(T::TAG, N as u32)", "mix(items[N - 1].@low$unique(), T::TAG)", "T::@low$unique(items[0]) ^ N as u32"],
    );
    writer.item(&format!(
        "#[offload::device({})]
        fn @tagged<T: @Tagged, const N: usize>(items: [T; N]) -> u32 {{ $body }}",
        instances.join(", ")
    ));
    writer.offer("Number", &types);
    writer.offer("length", &["2", "3"]);
    writer.steps(&["@sum = mix(@sum, @tagged([$value as $Number; $length]));"], "@sum")
}
