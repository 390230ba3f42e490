//! `docs/language.md` and `docs/numerics.md` against the table of known methods.

use offload_descriptor::methods::{Known, Owner};
use std::collections::BTreeSet;

const LANGUAGE: &str = include_str!("../../docs/language.md");
const NUMERICS: &str = include_str!("../../docs/numerics.md");

/// The table has these only so that a call of one is not taken for another's.
const UNSUPPORTED: [Owner; 4] = [Owner::References, Owner::Pointers, Owner::Everything, Owner::Other];
const OF_NUMBERS: [Owner; 8] = [
    Owner::Signed,
    Owner::Unsigned,
    Owner::Byte,
    Owner::Real,
    Owner::Float,
    Owner::Bool,
    Owner::Ord,
    Owner::PartialOrd,
];

/// The words in the tables of the part that lists methods.
fn listed() -> BTreeSet<&'static str> {
    let part = LANGUAGE.split("\n## ").find(|part| part.starts_with("Methods")).expect("the manual lists methods");
    let lists = part.lines().filter_map(|row| row.strip_prefix('|')?.split_once('|')).map(|(_, list)| list);
    lists.flat_map(|list| list.split('`').skip(1).step_by(2)).collect()
}

/// The manual names a method once for its `_mut` and `par_` forms too.
fn stem(name: &str) -> String {
    name.replace("par_", "").trim_end_matches("_mut").into()
}

fn supported() -> impl Iterator<Item = &'static Known> {
    Known::table().iter().filter(|known| known.owners.iter().any(|owner| !UNSUPPORTED.contains(owner)))
}

#[test]
fn the_manual_lists_every_known_method() {
    let listed: BTreeSet<String> = listed().into_iter().map(stem).collect();
    let is_listed = |known: &&Known| {
        // The page on numbers names the families of integer methods, such as `checked_`, by their first word.
        let family = known.name.split_inclusive('_').next().unwrap();
        let names_it = |name: &str| NUMERICS.contains(&format!("`{name}`"));
        listed.contains(&stem(known.name))
            || (known.belongs_to(&OF_NUMBERS) && (names_it(known.name) || names_it(family)))
    };
    let missing: Vec<&str> = supported().filter(|known| !is_listed(known)).map(|known| known.name).collect();
    assert!(missing.is_empty(), "the manual lacks {missing:?}");
}

#[test]
fn the_manual_lists_only_known_methods() {
    let known: BTreeSet<String> = supported().map(|known| stem(known.name)).collect();
    let (listed, of_all_types) = (listed(), ["clone", "into", "try_into"]);
    let unknown: Vec<_> =
        listed.iter().filter(|name| !known.contains(&stem(name)) && !of_all_types.contains(name)).collect();
    assert!(listed.len() > 100 && unknown.is_empty(), "regions do not know {unknown:?}");
}
