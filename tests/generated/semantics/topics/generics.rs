//! Generic device functions without a list of instances, and functions as values.

use super::with_two_values;
use crate::semantics::writer::Writer;

pub fn instances(writer: &mut Writer) -> String {
    writer.item(
        "$device\ntrait @Stir$unique: Copy {\nconst SALT: u32;\nfn @plain$unique(self) -> u32;\n\
         fn @salted$unique(self) -> u32 {\nmix(self.@plain$unique(), Self::SALT)\n}\n}",
    );
    for ty in ["u8", "u64", "usize", "(u32, u8)"] {
        let word = if ty.starts_with('(') { "self.0" } else { "self as u32" };
        writer.item(&format!(
            "$device\nimpl @Stir$unique for {ty} {{\nconst SALT: u32 = $salt;\nfn @plain$unique(self) -> u32 {{\n({word}) ^ $salt\n}}\n}}"
        ));
    }
    writer.item("#[derive(Clone, Copy, offload::Element)]\nstruct @Many<T, const N: usize>([T; N]);");
    writer.item(
        "$device\nimpl<T: @Stir$unique, const N: usize> @Many<T, N> {\n\
         fn all(&self) -> u32 {\nself.0.iter().fold(N as u32, |all, &own| mix(all, own.@salted$unique()))\n}\n\
         fn with<U: @Stir$unique>(&self, other: U) -> u32 {\nmix(self.all(), U::SALT ^ other.@plain$unique())\n}\n\
         fn salt_of<U: @Stir$unique>(&self) -> u32 {\nU::SALT\n}\n}",
    );
    writer.item(
        "$device\nimpl<T: @Stir$unique, const N: usize> std::ops::BitXor<T> for @Many<T, N> {\ntype Output = u32;\n\
         fn bitxor(self, other: T) -> u32 {\nself.0[N - 1].@plain$unique() ^ other.@salted$unique()\n}\n}",
    );
    writer.item("$device\nfn @either<T: @Stir$unique>(own: &T, other: impl @Stir$unique) -> u32 {\nmix(T::@salted$unique(*own), other.@plain$unique())\n}");
    let kinds = ["(@a as u8)", "(@a as u64)", "(@b as usize)", "(@a, @b as u8)"];
    writer.choose("own", &kinds);
    writer.offer("other", &kinds);
    let steps = [
        "@sum ^= @either(&$other, $other);",
        "@sum ^= @Many([$own; 2]).all() ^ @Many([$other]).all();",
        "@sum ^= @Many([$own; 2]).with($other) ^ @Many([$own; 2]).with($other);",
        "@sum ^= @Many([$own; 3]) ^ $own;",
        "@sum ^= $other.@salted$unique();",
        "@sum ^= @Many::<_, 1>::salt_of::<u64>(&@Many([$own]));",
        "?@sum ^= @Many([$own]).salt_of::<u64>() ^ @Many([$own]).salt_of::<usize>();",
    ];
    with_two_values(writer, &steps)
}

fn declare_takers(writer: &mut Writer) {
    writer.item("$device\nfn @one(word: u32) -> u32 {\nmix(word, $salt)\n}\n$device\nfn @other(word: u32) -> u32 {\nword ^ $salt\n}");
    writer.item("$device\nfn @twice(mut change: impl FnMut(u32) -> u32, word: u32) -> u32 {\nlet once = change(word);\nchange(once)\n}");
    writer.item("$device\nfn @last<F: Fn(&u32) -> u8>(word: u32, narrow: F) -> u32 {\nnarrow(&word) as u32\n}");
    writer.item("$device\nfn @pointed(word: u32, change: fn(u32) -> u32) -> u32 {\nchange(word ^ 1)\n}");
}

pub fn functions_as_values(writer: &mut Writer) -> String {
    declare_takers(writer);
    writer.item(
        "$device\nfn @shifter(by: u32) -> impl Fn(u32) -> u64 {\nmove |word| (1 << (by % 64)) | u64::from(word)\n}",
    );
    let steps = [
        "@sum = @twice(@one, @a);",
        "@sum = @twice(u32::swap_bytes, @sum) ^ @twice(|@word| @word ^ @b, @a);",
        "let mut @calls = 0;\n@sum = @twice(|@word| {\n@calls += 1;\n@word ^ @calls\n}, @a) ^ @calls;",
        "@sum ^= @last(@a, |@word| (@word % 200) as u8 / 3);",
        "@sum ^= @pointed(@a, |@word| @word.rotate_left(3) ^ 9) ^ @pointed(@b, @other);",
        "@sum ^= (@shifter(@a)(@b) >> 20) as u32;",
        "let @renamed = @one;\n@sum = @renamed(@sum);",
        "?let @chosen = if @a % 2 == 0 { @one } else { @other };\n@sum = @chosen(@b);",
    ];
    with_two_values(writer, &steps)
}

pub fn from_outside(writer: &mut Writer) -> String {
    declare_takers(writer);
    writer.setup("let (@key, @table) = (case.word(), case.words(4));");
    writer.choose("capture", &["move", ""]);
    writer.setup("let @seen = offload::closure!($capture |word: u32| mix(word, @key) ^ @table[word as usize % 4]);");
    writer.setup("let @pointer: fn(u32) -> u32 = if case.word() % 2 == 0 { @one } else { @other };");
    writer.setup("let (@item, @unseen) = (@other, |word: u32| word ^ @key);");
    let steps = [
        "@sum = @seen(@a) ^ @b;",
        "@sum ^= @twice(&@seen, @a);",
        "@sum ^= (0..2).map(&@seen).fold(@a, mix);",
        "@sum ^= @item(@a) ^ @twice(@item, @b);",
        "?@sum ^= @pointer(@a);",
        "?@sum ^= @unseen(@a);",
    ];
    with_two_values(writer, &steps)
}

pub fn recursion(writer: &mut Writer) -> String {
    writer.choose("depth", &["2", "6"]);
    writer.item(
        "#[offload::device(depth = $depth)]\nfn @digits(word: u32, seen: &mut u32) -> u32 {\n*seen += 1;\n\
         if word < 100 { word } else { mix(@digits(word / 100, seen), word % 100) }\n}",
    );
    writer.item("$device\nfn @tree(word: u32, left: u32) -> u32 {\nif left == 0 { word } else { mix(@tree(word ^ 1, left - 1), @tree(word >> 1, left - 1)) }\n}");
    let steps = [
        "let mut @seen = 0;\n@sum ^= @digits(@a >> (@b % 32), &mut @seen) ^ @seen;",
        "@sum ^= @tree(@a, 2);",
        "?@sum ^= @tree(@a, @b % 3);",
    ];
    with_two_values(writer, &steps)
}
