//! Which of the runtime's top-level modules may know which.

use std::fs;
use std::path::Path;
use walkdir::WalkDir;

/// The layers of `docs/internals/architecture.md`, lowest first. A module may name only those before it.
const LAYERS: [&str; 7] = [
    "os stderr watch location matrix key rates validity",
    "driver settings nvrtc toolchain",
    "reason source report cache verdicts",
    "room gpu mirror capture resident bind",
    "task compiler unit plan prepared execute choice inquests region",
    "backend fits cpu on_gpu kernels tree instance",
    "machine explain outcome warm_up bake verify observer call site plain",
];

/// For each file: its top-level module, and its code without comments and unit tests.
fn files() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/src");
    let entries = WalkDir::new(&root).into_iter().map(Result::unwrap);
    let sources = entries.filter(|entry| entry.path().extension().is_some_and(|end| end == "rs"));
    let read = |entry: walkdir::DirEntry| {
        let top = entry.path().strip_prefix(&root).unwrap().iter().next().unwrap();
        let text = fs::read_to_string(entry.path()).unwrap();
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = product.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect();
        (top.to_str().unwrap().trim_end_matches(".rs").to_owned(), code)
    };
    sources.filter(|entry| !["lib.rs", "tests.rs"].contains(&entry.file_name().to_str().unwrap())).map(read).collect()
}

fn rank(module: &str) -> usize {
    let mut modules = LAYERS.iter().flat_map(|layer| layer.split(' '));
    modules.position(|known| known == module).unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a bundle for a GPU is a release build, and has no sources")]
fn a_module_names_only_lower_ones() {
    let mut imports = 0;
    for (module, code) in files() {
        for path in code.split("crate::").skip(1) {
            let names = path
                .strip_prefix('{')
                .map_or(vec![path], |group| group.split('}').next().unwrap().split(',').collect());
            for name in names {
                let other =
                    name.trim().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap();
                assert!(rank(other) <= rank(&module), "`{module}` names `{other}`, which is above it");
                imports += 1;
            }
        }
    }
    assert!(imports > 100, "only {imports} imports were found");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a bundle for a GPU is a release build, and has no sources")]
fn only_one_module_knows_the_system() {
    let knows_the_system =
        |code: &str| ["libc::", "rustix::", "std::os::", "\"/proc/", "\"/sys/"].iter().any(|word| code.contains(word));
    let mut modules: Vec<String> =
        files().into_iter().filter(|(_, code)| knows_the_system(code)).map(|(module, _)| module).collect();
    modules.dedup();
    assert_eq!(modules, ["os"]);
}
