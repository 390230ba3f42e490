//! Iterators that are advanced, users' own iterators, and scratch `Vec`s.

use super::with_two_values;
use crate::semantics::writer::Writer;

pub fn advanced(writer: &mut Writer) -> String {
    writer.item("$device\nfn @evens(words: &[u32]) -> impl Iterator<Item = (u64, u32)> + '_ {\n(4_000_000_000..).zip(words.iter().copied()).map(|(at, word)| (at * 4, word & !1))\n}");
    writer.local("let @words: [u32; 6] = std::array::from_fn(|@at| mix(@at as u32, $salt) % 64);");
    let sources = [
        "@words.iter().copied()",
        "(0..$leaf % 6).map(|@item| @item * 5)",
        "@words.iter().map(|@item| @item ^ 3).filter(|@item| @item % 3 != 0)",
        "std::iter::zip(@words, 2..7).map(|(@left, @right)| @left + @right).rev()",
        "?@evens(&@words).map(|(@at, @item)| (@at >> 30) as u32 ^ @item)",
        "?@words.into_iter().chain([1, 2])",
    ];
    writer.choose("source", &sources);
    writer.local("let mut @items = $source;");
    let steps = [
        "@sum ^= @items.next().unwrap_or(@a);",
        "@sum ^= @items.nth(@a as usize % 3).unwrap_or(1);",
        "@sum ^= @items.find(|@item| @item % 4 == @b % 4).unwrap_or(2);",
        "@sum ^= @items.any(|@item| @item > @a % 64) as u32;",
        "@sum = @items.by_ref().take(@b as usize % 3).fold(@sum, mix);",
        "for @item in &mut @items {\n@sum ^= @item;\nif @item % 2 == @a % 2 {\nbreak;\n}\n}",
        "while let Some(@item) = @items.next() {\nif @item % 3 == @a % 3 {\nbreak;\n}\n}",
        "@sum ^= @items.by_ref().take(2).zip(7..).map(|(@item, @at)| @item + @at).sum::<u32>();",
        "@sum ^= @items.by_ref().step_by(2).skip(@a as usize % 2).take(@b as usize % 3).sum::<u32>();",
        "@sum ^= @items.by_ref().skip_while(|@item| @item % 2 == @a % 2).next().unwrap_or(3);",
        "@sum ^= @items.by_ref().take_while(|@item| @item % 3 != @b % 3).count() as u32;",
        "?@sum ^= @items.by_ref().zip(0..@a % 3).map(|(@item, @at)| @item + @at).sum::<u32>();",
        "@sum ^= @evens(&@words).map(|(@at, @item)| (@at >> 30) as u32 ^ @item).fold(@a, mix);",
        "?@sum ^= (0..@a % 3).zip(@items.by_ref()).count() as u32;",
    ];
    writer.local("let (@a, @b): (u32, u32) = ($value, $leaf);");
    writer.steps(&steps, "@items.enumerate().fold(@sum, |@all, (@at, @item)| mix(@all, @item + @at as u32))")
}

pub fn own(writer: &mut Writer) -> String {
    writer.item("#[derive(offload::Element)]\nstruct @Digits(u32);");
    writer.item(
        "$device\nimpl Iterator for @Digits {\ntype Item = u32;\nfn next(&mut self) -> Option<u32> {\n\
         let digit = (self.0 > 0).then_some(self.0 % 256)?;\nself.0 /= 256;\nSome(digit)\n}\n}",
    );
    writer.item("#[derive(Clone, Copy, offload::Element)]\nstruct @Total(u32);");
    writer.item("$device\nimpl std::iter::Sum<u32> for @Total {\nfn sum<I: Iterator<Item = u32>>(items: I) -> Self {\nSelf(items.fold($salt, mix))\n}\n}");
    writer.item("$device\nimpl From<u32> for @Total {\nfn from(word: u32) -> Self {\nSelf(word ^ $salt)\n}\n}");
    writer.item("$device\nimpl IntoIterator for @Total {\ntype Item = u32;\ntype IntoIter = @Digits;\nfn into_iter(self) -> @Digits {\n@Digits(self.0 >> 4)\n}\n}");
    let steps = [
        "for @digit in @Digits(@a) {\n@sum = mix(@sum, @digit);\n}",
        "@sum ^= @Digits(@a).skip(1).zip(1..3).map(|(@digit, @at)| @digit * @at).max().unwrap_or(@b);",
        "let mut @digits = @Digits(@a);\n@sum ^= @digits.next().unwrap_or(0) + @digits.by_ref().take(1).sum::<u32>();\n@sum ^= @digits.0;",
        "@sum ^= @Digits(@b).sum::<@Total>().0 ^ [@a, @b].into_iter().sum::<@Total>().0;",
        "let @total: @Total = @a.into();\nfor @digit in @total {\n@sum ^= @digit;\n}",
    ];
    with_two_values(writer, &steps)
}

pub fn scratch(writer: &mut Writer) -> String {
    writer
        .choose("start", &["vec![@a % 9, @b % 9]", "vec![@a % 5; 3]", "(0..4).map(|@at| mix(@a, @at) % 9).collect()"]);
    writer.local("let (@a, @b): (u32, u32) = ($value, $leaf);");
    writer.local("let mut @list: Vec<u32> = $start;");
    let steps = [
        "for @at in 0..@a % 5 {\n@list.push(mix(@b, @at) % 9);\n}",
        "if @a % 2 == 0 {\n@list.push(@b % 9);\n}",
        "@sum ^= @list.pop().unwrap_or(1);",
        "while let Some(@top) = @list.pop() {\n@sum = mix(@sum, @top);\nif @top > 6 {\n@list.push(@top / 2);\n}\n}",
        "@list.truncate(@b as usize % 4);\n@list.extend_from_slice(&[@a % 9, 4]);",
        "@list.resize(@a as usize % 6, 8);\n@list.reverse();",
        "@list.sort();\n@sum ^= match @list.binary_search(&(@b % 9)) {\nOk(@at) => @at,\nErr(@at) => 16 + @at,\n} as u32;",
        "@list.sort_by_key(|@item| @item % 3);",
        "@list.sort_unstable_by(|@left, @right| @right.cmp(@left));\n@sum ^= @list.partition_point(|&@item| @item > @b % 9) as u32;",
        "let mut @copy = [@a, @b, @sum, 7, 9];\n@sum = *@copy.select_nth_unstable(@a as usize % 5).1;",
        "?@list.sort_unstable_by_key(|@item| @item % 2);",
        "?@list.resize(@a as usize % 300, 1);",
    ];
    writer.steps(&steps, "@list.iter().fold(@sum, |@all, &@item| mix(@all, @item))")
}
