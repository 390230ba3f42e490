//! What is copied, what is moved, and when it is dropped.

use crate::semantics::writer::Writer;

/// Makes `@owner` from `$cells`, and `@held` from that. The `Debug` text of a lock or a cell tells whether it is held.
struct Holder {
    owner: &'static str,
    held: &'static str,
    is_writable: bool,
    observed: &'static str,
}

const fn guard(owner: &'static str, held: &'static str, is_writable: bool) -> Holder {
    Holder { owner, held, is_writable, observed: "@owner" }
}

const HOLDERS: &[&Holder] = &[
    &guard("std::cell::RefCell::new($cells)", "@owner.borrow_mut()", true),
    &guard("std::sync::Mutex::new($cells)", "@owner.lock().unwrap()", true),
    &guard("std::sync::RwLock::new($cells)", "@owner.write().unwrap()", true),
    &Holder {
        observed: "@owner.try_borrow_mut().is_ok()",
        ..guard("std::cell::RefCell::new($cells)", "@owner.borrow()", false)
    },
    &Holder { observed: "Arc::strong_count(&@owner)", ..guard("Arc::new($cells)", "Arc::clone(&@owner)", false) },
    &Holder { observed: "Rc::strong_count(&@owner)", ..guard("Rc::new($cells)", "Rc::clone(&@owner)", false) },
    &Holder {
        observed: "Rc::strong_count(&@owner)",
        ..guard("Rc::new($cells)", "Box::new(Rc::clone(&@owner))", false)
    },
    &guard("$cells", "&mut @owner", true),
];

/// Statements before the loop, the name that the loop uses, and statements after it.
type Fate = (&'static str, &'static str, &'static str);

const BORROWS: &[Fate] = &[("", "@held", ""), ("let _ = @held;", "@held", ""), ("let @own = &mut @held;", "@own", "")];

const MOVES: &[Fate] = &[
    ("let mut @own = @held;", "@own", ""),
    ("let mut @own = @held;", "@own", ""),
    ("let (mut @own, _) = (@held, 0);", "@own", ""),
    ("", "@held", "drop(@held);"),
    ("", "@held", "@held;"),
    ("", "@held", "if seed % 2 == 0 {\nlet _last = @held;\n}"),
    ("", "@held", "let _keeper = move || @held[0];"),
    ("", "@held", "match @held {\n_last => {}\n}"),
];

/// A guard or a counted pointer that the region borrows or takes.
pub fn holder(writer: &mut Writer) -> String {
    let Holder { owner, held, is_writable, observed } = writer.pick(HOLDERS);
    let (before, name, after) = writer.pick(if writer.is_doubtful { MOVES } else { BORROWS });
    writer.bind("cells", "case.words(n)");
    writer.setup(&format!("let mut @owner = {owner};\nlet mut @held = {held};"));
    writer.observe(observed);
    writer.prologue(before);
    writer.epilogue(after);
    let change = if *is_writable && writer.percent(70) { format!("{name}[i] ^= $value;") } else { String::new() };
    writer.block(&format!("{change}\nmix({name}[i], $value)"))
}

/// A change to a copy, a constant or a temporary leaves the original alone; one through a reference does not.
pub fn copies(writer: &mut Writer) -> String {
    let (ty, value, part) = writer.pick(&[
        ("[u32; 2]", "[$salt, $part_value]", "[1]"),
        ("[u32; 20]", "[$part_value; 20]", "[17]"),
        ("(u8, u32)", "(1u8, $part_value)", ".1"),
        ("@Record", "@Record { cells: [$part_value; 2] }", ".cells[0]"),
    ]);
    writer.bind("Type", ty);
    writer.bind("part", part);
    writer.bind("new", value);
    writer.bind("part_value", "$salt");
    writer.item(
        "#[derive(Clone, Copy, Debug, offload::Element)]
        struct @Record { cells: [u32; 2] }
        const @FIXED: $Type = $new;
        $device
        fn @spend(mut own: $Type) -> u32 { own$part ^= $salt; own$part }",
    );
    writer.bind("part_value", "$word");
    writer.variable("@original", "$new");
    let steps = [
        "let mut @copy = @original;\n@copy$part ^= $value;\n@sum = mix(@sum, @copy$part);",
        "let @copy = @original;\n@original$part ^= $value;\n@sum = mix(@sum, @copy$part);",
        "let @copy = *&@original;\n@original = $new;\n@sum = mix(@sum, @copy$part);",
        "let @alias = &mut @original;\n(*@alias)$part ^= $value;\n@sum ^= @alias$part;",
        "let @alias = &mut { @original };\n@alias$part ^= $value;\n@sum ^= @alias$part;",
        "let ref mut @alias = @original;\n@alias$part ^= $value;",
        "match @original {\nmut @copy => @copy$part ^= $value,\n}",
        "({ @original })$part ^= $value;",
        "(@original)$part ^= $value;",
        "@original.clone()$part ^= $value;",
        "?@FIXED$part ^= $value;\n@sum = mix(@sum, @FIXED$part);",
        "@sum = mix(@sum, @spend(@original));",
        "@sum ^= std::mem::replace(&mut @original, @FIXED)$part;",
    ];
    writer.steps(&steps, "mix(@sum, @original$part)")
}

/// What a `Vec` has beside its elements: a capacity, and a length even where the elements have no size.
pub fn vectors(writer: &mut Writer) -> String {
    writer.item("#[derive(Clone, Copy, Debug, offload::Element)]\nstruct @Hit;");
    writer.choose("element", &["out[j]", "out[j]", "?()", "?@Hit", "?[0u32; 0]", "(out[j], ())"]);
    writer.choose("push", &["@made.push($element);", "if out[j] % 2 == 0 {\n@made.push($element);\n}"]);
    writer.bind("fill", "for j in 0..n {\n$push\n}");
    writer.setup("let @room = if $word % 8 == 0 { usize::MAX } else { 3 * n };");
    if writer.percent(50) {
        writer.outer_variable("@made", "Vec::new()");
        if writer.percent(50) {
            writer.choose("making", &["$fill", "@made = (0..n).map(|j| $element).collect();"]);
        } else {
            writer.bind("making", "@made = Vec::with_capacity(@room);\n$fill");
            writer.observe("@made.capacity() >= @room");
        }
    } else {
        writer.choose("empty", &["Vec::new()", "Vec::with_capacity(@room)"]);
        writer.choose(
            "making",
            &["let mut @made = $empty;\n$fill", "let @made: Vec<_> = (0..n).map(|j| $element).collect();"],
        );
        writer.result("@made");
    }
    writer.epilogue("$making");
    writer.block("$value")
}

/// `Vec`s of `Vec`s that the region makes or adds to.
pub fn rows(writer: &mut Writer) -> String {
    writer.choose(
        "row",
        &[
            "vec![out[j]; 2]",
            "out[j..(j + 3).min(n)].to_vec()",
            "(0..out[j] % 5).collect::<Vec<_>>()",
            "out[..j % 4].iter().copied().filter(|word| word % 2 == 0).collect::<Vec<_>>()",
            "?(0..out[j] % 300).collect::<Vec<_>>()",
        ],
    );
    writer.choose("push", &["@made.push($row);", "if out[j] % 3 == 0 {\n@made.push($row);\n}"]);
    if writer.percent(50) {
        writer.outer_variable("@made", "vec![vec![7u32]]");
        writer.epilogue("for j in 0..n {\n$push\n}");
    } else {
        writer.choose(
            "making",
            &[
                "let mut @made = Vec::new();\nfor j in 0..n {\n$push\n}",
                "let @made: Vec<_> = (0..n).map(|j| $row).collect();",
            ],
        );
        writer.epilogue("$making");
        writer.result("@made");
    }
    writer.block("$value")
}
