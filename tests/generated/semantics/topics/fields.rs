//! Which field a name finds, and how much of a struct an operator sees.

use crate::semantics::writer::Writer;

/// A wrapper and its target each have a field `k`. The wrapper's hides the other only where it is visible.
pub fn behind_deref(writer: &mut Writer) -> String {
    writer.choose("visibility", &["?", "?", "?pub(self)", "pub", "pub(super)"]);
    writer.choose("element", &["?", "offload::Element", "offload::Element"]);
    writer.item(
        "#[derive(Clone, Copy, Debug, offload::Element)]
        pub struct @Inner { pub k: u32, pub other: u32 }
        mod @private {
            use super::*;
            #[derive(Clone, Copy, Debug, $element)]
            pub struct @Outer { $visibility k: u32, inner: @Inner }
            $device
            impl @Outer {
                pub fn new(k: u32) -> Self { Self { k, inner: @Inner { k: k ^ $salt, other: $salt } } }
                pub fn own(&self) -> u32 { self.k }
                pub fn stir(&mut self, by: u32) { self.k = mix(self.k, by); }
            }
            $device
            impl std::ops::Deref for @Outer {
                type Target = @Inner;
                fn deref(&self) -> &@Inner { &self.inner }
            }
            $device
            impl std::ops::DerefMut for @Outer {
                fn deref_mut(&mut self) -> &mut @Inner { &mut self.inner }
            }
        }
        $device
        fn @read(outer: &@private::@Outer) -> u32 { outer.k }",
    );
    writer.bind("new", "@private::@Outer::new($word)");
    let (value, place) =
        writer.pick(&[("$new", "@held"), ("[$new, $new]", "@held[$index % 2]"), ("(0u8, $new)", "@held.1")]);
    writer.bind("place", place);
    if writer.scope.sees_outside {
        let boxed = if writer.dares(25) { format!("Box::new({value})") } else { value.into() };
        writer.outer_variable("@held", &boxed);
    } else {
        writer.variable("@held", value);
    }
    let steps = [
        "@sum = mix(@sum, $place.k);",
        "@sum = mix(@sum, $place.k);",
        "@sum = mix(@sum, $place.own());",
        "?@sum = mix($place.other, @sum);",
        "?@sum = mix(@sum, @read(&$place));",
        "$place.k ^= $value;",
        "$place.stir($value);",
        "let @view = &$place;\n@sum = mix(@sum, @view.k);",
        "?let @view: &@Inner = &$place;\n@sum = mix(@sum, @view.k);",
    ];
    writer.steps(&steps, "@sum")
}

/// `==` on structs of which the region names only some fields.
pub fn opaque_comparison(writer: &mut Writer) -> String {
    writer.choose("element", &["", "", "offload::Element"]);
    writer.item(
        "#[derive(Debug, PartialEq, $element)]
        struct @Size { width: u32, height: u32 }
        #[derive(Debug)]
        struct @Layer { size: @Size }",
    );
    writer.setup("let [@a, @b] = [(); 2].map(|()| @Layer { size: @Size { width: 3, height: $word % 2 } });");
    writer.setup("let (@first, @second) = (&@a, &@b);");
    writer.choose("relation", &["==", "!="]);
    writer.choose("test", &["@first.size $relation @second.size", "@left.size $relation @right.size"]);
    writer.block(
        "let (@left, @right) = (@first, @second);
        if $test { mix(@first.size.width, @second.size.width) } else { $value }",
    )
}
