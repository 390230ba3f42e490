//! The order of evaluation. Each operand reads or advances one counter, so any other order gives other values.

use crate::semantics::writer::Writer;

/// Declares `@tick`, and offers `$next`, a `u32` that depends on it, and `$at`, such a position below 4.
fn declare_counter(writer: &mut Writer) {
    writer.item("$device\nfn @advance(tick: &mut u32) -> u32 {\n*tick = mix(*tick, $salt);\n*tick >> 9\n}");
    writer.variable("@tick", "$word");
    let stirred = "({ @tick = mix(@tick, $value); @tick >> 9 })";
    writer.offer("next", &["@tick", stirred, stirred, "@advance(&mut @tick)"]);
    writer.bind("at", "$next as usize % 4");
}

const TALLY: &str = "#[derive(Clone, Copy, Debug, offload::Element)]
    struct @Tally { k: u32, other: u32 }
    $device
    impl std::ops::AddAssign<u32> for @Tally {
        fn add_assign(&mut self, by: u32) { self.k = mix(self.k, by); }
    }
    $device
    impl std::ops::BitXorAssign for @Tally {
        fn bitxor_assign(&mut self, by: Self) { self.k = mix(self.k, by.k); }
    }";

/// Between two numbers the right side comes first. With any other type on either side, the left does.
pub fn compound_assignment(writer: &mut Writer) -> String {
    declare_counter(writer);
    let (element, word, steps): (_, _, &[_]) = if writer.percent(60) {
        writer.item(TALLY);
        let steps =
            &["@cells[$at] += $next;", "@cells[$at] ^= @Tally { k: $next, other: 0 };", "@cells[$at].k ^= $next;"];
        ("@Tally { k: $word, other: 1 }", "cell.k", steps)
    } else {
        let steps =
            &["@cells[$at] ^= $next;", "@cells[$at] ^= &($next ^ 1);", "@cells[$at] = $next;", "@tick ^= $next;"];
        ("$word", "*cell", steps)
    };
    writer.variable("@cells", &format!("[{element}; 4]"));
    writer.steps(steps, &format!("@cells.iter().fold(@tick, |sum, cell| mix(sum, {word}))"))
}

/// In generic code `^=` is a call, even where the type turns out to be a number.
pub fn generic_assignment(writer: &mut Writer) -> String {
    declare_counter(writer);
    writer.item(TALLY);
    writer.choose("element", &["$word", "$word", "$word as u8", "?@Tally { k: $word, other: 1 }"]);
    writer.generic("@T: Copy + Debug + std::ops::BitXorAssign", "@amounts: [@T; 4]", "[(); 4].map(|()| $element)");
    writer.outer_variable("@cells", "@amounts.to_vec()");
    writer.steps(&["@cells[$at] ^= @amounts[$at];"], "@tick")
}

pub fn operands(writer: &mut Writer) -> String {
    declare_counter(writer);
    writer.item(
        "#[derive(Clone, Copy, Debug, offload::Element)]
        struct @Pair { a: u32, b: u32 }
        $device
        impl @Pair {
            fn with(self, by: u32) -> u32 { mix(self.a, by) }
            fn stir(&mut self, by: u32) { self.b = mix(self.b, by); }
        }
        $device
        impl std::ops::Sub<u32> for @Pair {
            type Output = u32;
            fn sub(self, by: u32) -> u32 { mix(by, self.a) }
        }",
    );
    writer.variable("@pair", "@Pair { a: $word, b: $salt }");
    writer.variable("@cells", "[$word, $salt, $salt, $salt]");
    writer.bind("changes_pair", "({ @pair.a = mix(@pair.a, $next); @pair.a })");
    writer.bind("changes_cell", "({ @cells[0] ^= $next; @cells[0] })");
    writer.offer("method", &["wrapping_sub", "min", "abs_diff", "rotate_left", "saturating_sub"]);
    let steps = [
        "@sum ^= @tick.$method($next);",
        "@sum ^= $next.$method($next);",
        "@sum ^= @cells[0].$method($changes_cell);",
        "@sum ^= @pair.with($changes_pair);",
        "@sum ^= @pair - $changes_pair;",
        "@sum ^= @pair.a ^ $changes_pair >> 1;",
        "@sum ^= u32::wrapping_sub($next, $next);",
        "@sum ^= ($next % 8 < $next % 8) as u32;",
        "@sum ^= ($next % 2 == 0 && $next % 2 == 0 || $next % 2 == 0) as u32;",
        "@sum ^= (($next % 2 == 0) & ($next % 2 == 0)) as u32;",
        "@sum ^= $next.checked_sub($next).unwrap_or($next);",
        "@sum ^= $next.checked_sub($next).map_or($next, |rest| rest ^ 1);",
        "@sum ^= ($next % 2 == 0).then_some($next).unwrap_or_else(|| $next);",
        "@sum ^= @cells[$changes_cell as usize % 2];",
        "@pair = @Pair { b: $next, a: $next };",
        "@pair = @Pair { b: $changes_pair, ..@pair };",
        "@pair.stir(@pair.b ^ $next);",
        "@cells = [$next, @cells[0], $changes_cell, @cells[0]];",
        "@cells = [$next; 4];",
        "@cells.swap($at, $at);",
        "(@cells[$at], @cells[$at]) = ($next, $next);",
        "let (@old, @new) = (@pair, $changes_pair);\n@sum ^= mix(@old.a, @new);",
        "for @item in $next % 3..$next % 5 {\n@sum = mix(@sum, @item ^ $next);\n}",
        "for @item in @cells {\n@cells[3] ^= $next;\n@sum = mix(@sum, @item);\n}",
        "?let @other = [$salt; 4];\nlet mut @row = &@cells;\n@sum ^= @row[{ @row = &@other; $at }] ^ @row[0];",
        "let @rows = [@cells, [$salt; 4], [$salt; 4], @cells];\n@sum ^= @rows[$at][$at];",
    ];
    writer.steps(&steps, "@cells.iter().fold(mix(@sum ^ @tick, @pair.a) ^ @pair.b, |sum, cell| mix(sum, *cell))")
}

/// A guard runs once for each alternative that matches.
pub fn guards(writer: &mut Writer) -> String {
    declare_counter(writer);
    let patterns = [
        "?(1, _) | (_, 1)",
        "?(0, _) | (_, 0) | (0, 0)",
        "?(0 | 1, 0 | 0..=1)",
        "?(0..=1, _) | (1..=2, _)",
        "?(0 | 2, _)",
        "(_, 1)",
        "(0..=1, _)",
        "_",
    ];
    writer.offer("pattern", &patterns);
    writer.offer(
        "guard",
        &["if $next % 2 == 0", "if $next % 4 == 0", "if { @tick ^= $salt; @tick = mix(@tick, 1); false }"],
    );
    writer.offer(
        "arm",
        &[
            "$pattern $guard => $next ^ $salt,",
            "$pattern $guard => $leaf,",
            "(1, _) | (_, 1) if @tick % 2 == 0 => $next,",
        ],
    );
    writer.choose("arms", &["$arm", "$arm\n$arm", "$arm\n(2, 0) | (2, 1) => $leaf,\n$arm"]);
    writer.block("mix(match ($value % 3, $leaf % 2) {\n$arms\n_ => $salt,\n}, @tick)")
}
