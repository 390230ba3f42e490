//! The compiler's file tests, which need no rustc, driver or C compiler. `UPDATE_EXPECT=1` refreshes them.
//!
//! A file in `cases/` is a region's text, followed by sections such as `==== gpu schedule`. Each holds one output of
//! compiling the region for one target. For a pass, as in `==== gpu barriers`, that is what the pass has changed. To add
//! a case, write the region and the headings, and refresh.

mod support;

use offload_jit::RegionIr;
use similar::TextDiff;
use std::fs;
use std::path::{Path, PathBuf};

const HEADING: &str = "\n==== ";

fn files_in(folder: &str) -> Vec<PathBuf> {
    let files = support::files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder)).unwrap();
    assert!(!files.is_empty());
    files
}

/// `4-schedule.txt` is called `schedule`.
fn short_name(output: &str) -> &str {
    let stem = output.rsplit_once('.').map_or(output, |(stem, _)| stem);
    stem.split_once('-').map_or(stem, |(_, name)| name)
}

/// What goes under the heading `target name`.
fn section(text: &str, heading: &str) -> String {
    let region = match text.parse::<RegionIr>() {
        Ok(region) => region,
        Err(error) => return format!("{error}\n"),
    };
    if heading == "verify" {
        return region.verify().map_or_else(|fault| format!("{fault}\n"), |()| "ok\n".into());
    }
    let (target, name) = heading.split_once(' ').expect("a heading names a target and an output");
    let outputs = support::outputs(&region, &support::target(target, &region));
    let Some(position) = outputs.iter().rposition(|(output, _)| short_name(output) == name) else {
        panic!("there is no output named {name}; the last is {:?}", outputs.last());
    };
    match &outputs[..=position] {
        [.., (earlier, before), (this, after)] if earlier.ends_with(".kir") && this.ends_with(".kir") => {
            changes(before, after)
        }
        _ => outputs[position].1.clone(),
    }
}

/// The lines that went and came, with one line around them.
fn changes(before: &str, after: &str) -> String {
    let diff = TextDiff::from_lines(before, after);
    let hunks = diff.grouped_ops(1).into_iter().map(|hunk| {
        let lines = hunk.iter().flat_map(|op| diff.iter_changes(op));
        lines.map(|line| format!("{}{line}", line.tag()).trim_end().to_owned() + "\n").collect::<String>()
    });
    hunks.collect::<Vec<_>>().join("…\n")
}

#[test]
fn cases_give_their_outputs() {
    for file in files_in("cases") {
        println!("{}", file.display());
        let text = fs::read_to_string(&file).unwrap();
        let mut parts = text.split(HEADING);
        let region = parts.next().unwrap();
        let mut actual = region.to_owned();
        for heading in parts.map(|part| part.lines().next().unwrap()) {
            actual += &format!("{HEADING}{heading}\n{}", section(region, heading));
        }
        assert_ne!(actual, region, "the case asks for no output");
        expect_test::expect_file![file].assert_eq(&actual);
    }
}

#[test]
fn each_pass_has_a_case() {
    let cases: String = files_in("cases").iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let shown: Vec<&str> =
        cases.split(HEADING).filter_map(|section| Some(section.lines().next()?.split_once(' ')?.1)).collect();
    for file in files_in("../src/passes") {
        let pass = file.file_stem().unwrap().to_str().unwrap();
        assert!(pass == "mod" || shown.contains(&pass), "no case shows what `{pass}` does");
    }
}

#[test]
fn the_corpus_prints_as_it_was_parsed() {
    for file in files_in("corpus") {
        let text = fs::read_to_string(&file).unwrap();
        let region: RegionIr = text.parse().unwrap();
        assert_eq!(region.verify(), Ok(()), "{}", file.display());
        assert_eq!(region.to_string(), text, "{}", file.display());
    }
}

/// With debug assertions, that runs each verifier after each step.
fn assert_the_corpus_compiles(target: &str) {
    for file in files_in("corpus") {
        let region = fs::read_to_string(&file).unwrap().parse().unwrap();
        let outputs = support::outputs(&region, &support::target(target, &region));
        let (name, text) = outputs.last().unwrap();
        assert_eq!(name, "program", "{}: {text}", file.display());
    }
}

#[test]
fn the_corpus_compiles_for_a_gpu() {
    assert_the_corpus_compiles("gpu");
}

#[test]
fn the_corpus_compiles_for_a_large_call() {
    assert_the_corpus_compiles("fitted:1000");
}

#[test]
fn the_corpus_compiles_as_ppcg_would() {
    assert_the_corpus_compiles("ppcg");
}

#[test]
fn the_corpus_compiles_for_a_cpu() {
    assert_the_corpus_compiles("cpu");
}
