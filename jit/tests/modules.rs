//! Which of the compiler's top-level modules may know which.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use walkdir::WalkDir;

/// The code of each top-level module, without its comment lines.
fn modules() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::<String, String>::new();
    for entry in WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let top = entry.path().strip_prefix(&root).unwrap().iter().next().unwrap();
        let name = Path::new(top).file_stem().unwrap().to_str().unwrap();
        let text = fs::read_to_string(entry.path()).unwrap();
        modules
            .entry(name.into())
            .or_default()
            .extend(text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")));
    }
    modules.remove("lib");
    modules
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()
}

/// What follows `prefix` in the paths of `code`: `a` in `prefix::a::b`, and both in `prefix::{a, b}`.
fn named_after(prefix: &str, code: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for path in code.split(prefix).skip(1) {
        let group = path.strip_prefix('{').and_then(|group| group.split_once('}'));
        names.extend(
            group
                .map_or(vec![path], |(inside, _)| inside.split(',').collect())
                .into_iter()
                .map(|path| first_word(path).to_owned()),
        );
    }
    names.remove("");
    names
}

/// The other modules that each module names.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let modules = modules();
    let mut imports = BTreeMap::new();
    for (name, code) in &modules {
        let mut others = named_after("crate::", code);
        others.remove(name);
        for other in &others {
            assert!(
                modules.contains_key(other),
                "`{name}` should name `crate::{other}` through the module that defines it"
            );
        }
        imports.insert(name.clone(), others);
    }
    imports
}

/// All that `module` names, and all that those name in turn.
fn reached_from(module: &str, imports: &BTreeMap<String, BTreeSet<String>>) -> BTreeSet<String> {
    let (mut reached, mut waiting) = (BTreeSet::new(), Vec::from_iter(&imports[module]));
    while let Some(next) = waiting.pop() {
        if reached.insert(next.clone()) {
            waiting.extend(&imports[next]);
        }
    }
    reached
}

#[test]
fn no_module_is_in_a_cycle() {
    let imports = imports();
    assert!(reached_from("pipeline", &imports).contains("isl"));
    let in_cycles: Vec<&String> =
        imports.keys().filter(|module| reached_from(module, &imports).contains(*module)).collect();
    assert!(in_cycles.is_empty(), "these are in cycles: {in_cycles:?}");
}

#[test]
fn the_stages_before_the_mapping_see_only_switches() {
    let (modules, imports) = (modules(), imports());
    let mut early: BTreeSet<String> = ["lower", "model", "schedule"].map(String::from).into();
    early.extend(early.clone().iter().flat_map(|module| reached_from(module, &imports)));
    early.remove("target");
    assert!(early.contains("scop") && !early.contains("mapping"));
    for module in early {
        let mut named = named_after("crate::target::", &modules[&module]);
        named.remove("Switches");
        assert!(named.is_empty(), "`{module}` asks the target for {named:?}");
    }
}

#[test]
fn the_back_end_knows_no_isl_and_the_passes_no_dialect() {
    let (modules, imports) = (modules(), imports());
    for module in ["kir", "passes", "emit", "program"] {
        assert!(!reached_from(module, &imports).contains("isl"), "`{module}` reaches isl");
        assert!(!modules[module].contains("isl_rs"), "`{module}` uses isl");
    }
    for module in ["kir", "build", "passes"] {
        assert!(!reached_from(module, &imports).contains("emit"), "`{module}` reaches the emitters");
        assert!(!modules[module].to_lowercase().contains("dialect"), "`{module}` asks for the dialect");
    }
}
