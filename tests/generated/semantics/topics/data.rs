//! Enums with fields, `Result`, text, wide and wrapping numbers, derived traits, and the caller's data of such types.

use super::with_two_values;
use crate::semantics::writer::Writer;

fn declare_enum(writer: &mut Writer) {
    writer.choose("repr", &["", "", "#[repr(u8)]", "#[repr(C)]"]);
    writer.item(
        "#[derive(Clone, Copy, Debug, PartialEq, offload::Element)]\n$repr\n\
         enum @Shape {\nEmpty,\nOne(u32),\nTwo { low: u8, high: u32, is_odd: bool },\nNested(Option<bool>, [u16; 2]),\n}\n\
         $device\nimpl @Shape {\n\
         fn of(word: u32) -> Self {\nmatch word % 4 {\n0 => Self::Empty,\n1 => Self::One(word >> 3),\n\
         2 => Self::Two { high: word, low: word as u8, is_odd: word & 8 == 8 },\n\
         _ => Self::Nested((word & 4 == 0).then_some(word & 8 == 0), [word as u16, 7]),\n}\n}\n\
         fn worth(&self) -> u32 {\nmatch *self {\nSelf::Empty => $salt,\nSelf::Two { low, is_odd: true, .. } => low as u32,\n\
         Self::One(word) | Self::Two { high: word, .. } => word,\nSelf::Nested(Some(flag), [first, _]) => first as u32 + flag as u32,\n\
         Self::Nested(None, _) => $salt,\n}\n}\n}",
    );
}

pub fn enums(writer: &mut Writer) -> String {
    declare_enum(writer);
    let steps = [
        "@sum = mix(@sum, @Shape::of(@a).worth());",
        "let mut @shape = @Shape::Empty;\nfor @turn in 0..@b % 3 {\n@shape = @Shape::of(mix(@a, @turn));\n}\n@sum ^= @shape.worth();",
        "let mut @shape = @Shape::of(@a);\nif let @Shape::One(@word) | @Shape::Two { high: @word, .. } = &mut @shape {\n*@word ^= @b;\n}\n@sum ^= @shape.worth();",
        "let @all = [@Shape::of(@a), @Shape::One(@b), @Shape::of(@sum)];\n@sum = @all[@b as usize % 3].worth();",
        "@sum ^= (@Shape::of(@a % 24) == @Shape::of(@b % 24)) as u32;",
        "@sum ^= Some(@a).map(@Shape::One).map_or(0, |@shape| @shape.worth());",
        "let @Shape::One(@word) = @Shape::of(@b | 1) else {\npanic!(\"no word\")\n};\n@sum ^= @word;",
        "@sum ^= match @Shape::of(@a) {\n@Shape::One(@word) | @Shape::Two { high: @word, .. } if @word & 16 == 0 => @word,\n_ => @b,\n};",
    ];
    with_two_values(writer, &steps)
}

pub fn results(writer: &mut Writer) -> String {
    writer.item("$device\nfn @halved(word: u32) -> Result<u32, u8> {\nif word % 2 == 0 { Ok(word / 2) } else { Err(word as u8) }\n}");
    writer.item("$device\nfn @quartered(word: u32) -> Result<u32, u8> {\n@halved(@halved(word)?)\n}");
    let steps = [
        "@sum ^= match @halved(@a) {\nOk(@half) => @half,\nErr(@code) => @code as u32,\n};",
        "@sum ^= @halved(@a).and_then(@halved).map(|@word| @word ^ @b).unwrap_or_else(|@code| @code.into());",
        "@sum ^= @halved(@a).map_err(|@code| @code as u32 + 1).or_else(|@code| @halved(@code)).ok().unwrap_or(@b);",
        "@sum ^= @quartered(@a & !1).unwrap_or(@b);",
        "@sum ^= u8::try_from(@a % 400).map_or(@b, u32::from);",
        "let @small: Result<i16, _> = (@a as i32 >> 15).try_into();\n@sum ^= @small.is_ok() as u32;",
        "let mut @maybe = (@a % 2 == 0).then_some(@b);\nif let Some(@inside) = @maybe.as_mut() {\n*@inside ^= 1;\n}\n@sum ^= @maybe.take().ok_or(3u8).unwrap_or(5) ^ @maybe.is_none() as u32;",
        "@sum ^= u32::from_le_bytes([@a, @b][1].to_be_bytes()[..(@a % 16).min(4) as usize].try_into().unwrap_or([1; 4]));",
    ];
    with_two_values(writer, &steps)
}

pub fn numbers_and_text(writer: &mut Writer) -> String {
    writer.offer(
        "wide",
        &[
            "(@a as u128 * 0x1234_5678_9abc_def1_2345)",
            "((@b as u128) << (@a % 96))",
            "u128::from(@sum)",
            "(!(@a as u128) >> 1)",
        ],
    );
    writer.offer("wrap", &["std::num::Wrapping"]);
    writer.offer("op", &["+", "-", "*", "^", "|"]);
    let steps = [
        "@sum ^= (($wide % ($wide | 1)) >> (@b % 128)) as u32;",
        "@sum ^= ($wide / (@b as u128 + 1)) as u32 ^ ($wide < $wide) as u32;",
        "@sum ^= ($wide.wrapping_mul($wide).wrapping_sub($wide) >> 70) as u32;",
        "@sum ^= ($wide.abs_diff($wide) >> (@b % 99)) as u32;",
        "let mut @long = $wide;\n@long += $wide;\n@sum ^= @long.max($wide).leading_zeros() + (@a as i32 as u128).count_ones();",
        "@sum = ($wrap(@a) $op $wrap(@b) $op -$wrap(@sum)).0;",
        "let mut @own = $wrap(@a as u8);\n@own *= 77;\n@own >>= @b as usize;\n@sum ^= (@own / $wrap(@b as u8 | 1)).0 as u32;",
        "let @letter = (@a as u8 % 128) as char;\n@sum ^= @letter.to_digit(2 + @b % 35).unwrap_or(@letter.to_ascii_uppercase() as u32);",
        "@sum ^= match char::from(@a as u8) {\n'a'..='z' | 'é' => 1,\n@other => @other.max('Z') as u32,\n};",
        "@sum ^= \"an offloaded text\".as_bytes()[@a as usize % 17] as u32 ^ b\"ACGT\"[@b as usize % 4] as u32;",
        "@sum ^= \"x7 Y\".chars().filter(|@letter| @letter.is_alphanumeric()).fold(@a, |@all, @letter| mix(@all, @letter as u32));",
    ];
    with_two_values(writer, &steps)
}

pub fn derived(writer: &mut Writer) -> String {
    let has_own_traits = writer.percent(40);
    writer.bind("traits", if has_own_traits { "" } else { ", Default, PartialEq, Eq, PartialOrd, Ord" });
    writer.item("#[derive(Clone, offload::Element $traits)]\nstruct @Pair<T> {\nsecond: T,\nfirst: u8,\n}");
    if has_own_traits {
        writer.item(
            "$device\nimpl Default for @Pair<u32> {\nfn default() -> Self {\nSelf { second: $salt, first: 1 }\n}\n}",
        );
        writer.item("$device\nimpl PartialEq for @Pair<u32> {\nfn eq(&self, other: &Self) -> bool {\nself.first == other.first\n}\n}");
    }
    writer.local("let @make = |@word: u32| @Pair { first: @word as u8 % 2, second: @word % 3 };");
    let steps = [
        "@sum ^= @Pair::<u32>::default().second;",
        "@sum ^= @Pair { first: 3, ..Default::default() }.second & @a;",
        "@sum ^= (@make(@a) == @make(@b).clone()) as u32;",
        "let mut @old = @make(@a);\n@sum ^= std::mem::take(&mut @old).second + @old.second;",
        "@sum ^= (@make(@a) < @make(@b)) as u32 + @make(@a).max(@make(@sum)).first as u32;",
    ];
    let steps = steps.map(|step| step.replace("..Default::default()", "..@Pair::<u32>::default()"));
    with_two_values(writer, &steps.each_ref().map(String::as_str)[..if has_own_traits { 4 } else { 5 }])
}

/// Arrays of enums, and of structs that hold pointers.
pub fn of_the_caller(writer: &mut Writer) -> String {
    declare_enum(writer);
    writer.item("#[derive(Debug, offload::Element)]\nstruct @Row<'a> {\nshape: @Shape,\nown: Vec<u32>,\nlent: &'a [u32],\nextra: Option<Box<u32>>,\n}");
    writer.setup("let @pool = case.words(9);");
    writer.outer_variable("@shapes", "case.words(n).into_iter().map(@Shape::of).collect::<Vec<_>>()");
    writer.outer_variable(
        "@rows",
        "case.words(n).into_iter().map(|word| @Row {\nshape: @Shape::of(word),\nown: vec![word; word as usize % 3 + 1],\n\
         lent: &@pool[..word as usize % 9],\nextra: (word & 32 == 0).then(|| Box::new(word)),\n}).collect::<Vec<_>>()",
    );
    writer.setup("let @optional = (case.word() % 2 == 0).then(|| case.words(3));");
    writer.setup(
        "let @names: Vec<String> = case.words(n).iter().map(|word| (word >> (word % 32)).to_string()).collect();",
    );
    let steps = [
        "@sum ^= @shapes[i].worth();",
        "@shapes[i] = @Shape::of(@a);",
        "if let @Shape::One(@word) = &mut @shapes[i] {\n*@word ^= @b;\n}",
        "@rows[i].own[0] ^= @a;\n@rows[i].shape = @Shape::of(@b);",
        "@sum = @rows[i].lent.iter().chain(&@rows[i].own).fold(@sum, |@all, &@word| mix(@all, @word));",
        "@sum ^= @rows[i].extra.as_ref().map_or(@rows[i].shape.worth(), |@boxed| **@boxed);",
        "if let Some(@words) = &@optional {\n@sum ^= @words[@a as usize % 3];\n}",
        "@sum ^= @names[i].bytes().fold(@names[i].len() as u32, |@all, @byte| mix(@all, @byte as u32));",
    ];
    with_two_values(writer, &steps)
}
