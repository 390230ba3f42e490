//! What brackets mean on a user's types.

use crate::semantics::writer::Writer;

/// A type to index by, a value of it, and the position that such a value `at` stands for.
const KEYS: &[(&str, &str, &str)] = &[
    ("usize", "$index % 4", "at"),
    ("u64", "($index % 4) as u64", "at as usize"),
    ("u32", "$value % 4", "at as usize"),
    ("[usize; 2]", "[$index % 2, 1]", "at[0] * 2 + at[1]"),
    ("[usize; 3]", "[$index % 2, 0, 1]", "at[0] * 2 + at[1] + at[2]"),
    ("(usize, usize)", "($index % 2, 1)", "at.0 * 2 + at.1"),
];

const CELL: &str = "#[derive(Clone, Copy, Debug, offload::Element)]
    struct @Cell { k: u32 }
    $device
    impl @Cell {
        fn bump(&mut self, by: u32) -> u32 { self.k = mix(self.k, by); self.k }
        fn peek(&self) -> u32 { self.k ^ $salt }
        fn spend(mut self) -> u32 { self.k ^= $salt; self.k }
    }
    $device
    impl std::ops::BitXorAssign<u32> for @Cell {
        fn bitxor_assign(&mut self, by: u32) { self.k = mix(by, self.k); }
    }";

/// Some of these call `index` and some `index_mut`, though the brackets look alike.
const USES: &[&str] = &[
    "@sum = mix(@sum, $cell.k);",
    "@sum = mix(@sum, $cell.peek());",
    "@sum = mix(@sum, $cell.spend());",
    "@sum = mix(@sum, $cell.bump($value));",
    "$cell.bump(@sum);",
    "$cell.k = $value;",
    "$cell.k ^= @sum;",
    "$cell ^= @sum;",
    "$cell = @Cell { k: $value };",
    "let @slot = &mut $cell;\n@sum = mix(@sum, @slot.k);",
    "let @Cell { ref mut k } = $cell;\n*k ^= @sum;",
    "let @Cell { ref k } = $cell;\n@sum = mix(@sum, *k);",
];

/// These go through `Deref`, past any `Index`.
const SLICE_USES: &[&str] = &[
    "let @raw: &[@Cell] = &@grid;\n@sum = mix(@sum, @raw[$index % 4].k);",
    "let @raw: &[@Cell] = &@grid;\n@sum = mix(@sum, @raw[$index % 4].k);",
    "let @raw: &mut [@Cell] = &mut @grid;\n@raw[$index % 4].k ^= @sum;",
    "@sum = mix(@sum, @second(&@grid));",
    "@sum = @grid.iter().fold(@sum, |sum, cell| mix(sum, cell.k));",
];

/// A grid whose `Index`, `IndexMut` and `Deref` each lead to other cells.
pub fn overloaded(writer: &mut Writer) -> String {
    let (store, cells, derive) =
        writer.pick(&[("[@Cell; 4]", "$cells", "offload::Element"), ("Vec<@Cell>", "vec!$cells", "")]);
    writer.item(CELL);
    writer.item(&format!("#[derive(Debug, {derive})]\nstruct @Grid {{ front: {store}, back: {store} }}"));
    writer.offer("side", &["front", "back"]);
    writer.offer("shift", &["0", "1", "2", "3"]);
    writer.choose("Output", &["@Cell", "Self::Output"]);
    let keys = writer.some_of(KEYS, 3);
    for (number, (key, _, position)) in keys.iter().enumerate() {
        writer.bind("mark", if number == 0 { "$device" } else { "$rival" });
        writer.item(&format!(
            "$mark
            impl std::ops::Index<{key}> for @Grid {{
                type Output = @Cell;
                fn index(&self, at: {key}) -> &$Output {{ &self.front[({position} + $shift) % 4] }}
            }}
            $mark
            impl std::ops::IndexMut<{key}> for @Grid {{
                fn index_mut(&mut self, at: {key}) -> &mut $Output {{ &mut self.$side[({position} + $shift) % 4] }}
            }}"
        ));
    }
    let (_, key, _) = if writer.dares(50) { writer.pick(&keys) } else { keys[0] };
    writer.bind("cell", &format!("@grid[{key}]"));
    writer.bind("cells", "[@Cell { k: $word }, @Cell { k: $word }, @Cell { k: $word }, @Cell { k: $word }]");
    writer.bind("new", &format!("@Grid {{ front: {cells}, back: {cells} }}"));
    writer.choose("owner", &["?$new", "Box::new($new)", "&mut $new", "&mut $new"]);
    writer.outer_variable("@grid", "$owner");
    if !writer.dares(50) {
        return writer.steps(USES, "@sum");
    }
    writer.item(
        "$rival
        impl std::ops::Deref for @Grid {
            type Target = [@Cell];
            fn deref(&self) -> &[@Cell] { &self.$side }
        }
        $rival
        impl std::ops::DerefMut for @Grid {
            fn deref_mut(&mut self) -> &mut [@Cell] { &mut self.$side }
        }
        $device
        fn @second(cells: &[@Cell]) -> u32 { cells[1].k }",
    );
    writer.steps(&[SLICE_USES, &USES[..4]].concat(), "@sum")
}

/// One of std's containers, indexed by a type of the user's.
pub fn by_own_key(writer: &mut Writer) -> String {
    writer.item(
        "#[derive(Clone, Copy, offload::Element)]
        struct @Key(usize);
        $device
        impl std::ops::Index<@Key> for [u32; 3] {
            type Output = u32;
            fn index(&self, key: @Key) -> &u32 { &self[2 - key.0 % 3] }
        }",
    );
    writer.variable("@table", "[$word, $word, $word]");
    writer.steps(&["@sum = mix(@sum, @table[@Key($index)]);", "@sum = mix(@sum, @table[$index % 3]);"], "@sum")
}

/// An `offload::Matrix` whose cells or shape the region changes behind the trait's back.
pub fn changing_matrix(writer: &mut Writer) -> String {
    writer.item(
        "#[derive(Debug)]
        struct @Field { cells: Vec<u32>, next: Vec<u32>, shape: [usize; 2] }
        impl offload::Matrix for @Field {
            type Element = u32;
            fn shape(&self) -> [usize; 2] { self.shape }
            fn as_slice(&self) -> &[u32] { &self.cells }
            fn as_mut_slice(&mut self) -> &mut [u32] { &mut self.cells }
        }
        impl std::ops::Index<(usize, usize)> for @Field {
            type Output = u32;
            fn index(&self, (row, column): (usize, usize)) -> &u32 { &self.cells[row * self.shape[1] + column] }
        }",
    );
    writer.outer_variable("@field", "@Field { cells: case.words(6), next: case.words(6), shape: [2, 3] }");
    let changes = [
        "",
        "std::mem::swap(&mut @field.cells, &mut @field.next);",
        "@field.shape = [3, 2];",
        "@field.cells[3] = $leaf;",
        "@field.next[3] = $leaf;",
    ];
    let change = writer.pick(&changes);
    writer.prologue(change);
    writer.block("mix(@field[(1, $index % 2)], $value)")
}
