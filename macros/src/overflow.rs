//! Finds out whether the crate that is being compiled lets integers wrap.
//!
//! No `cfg` says so on stable Rust, but a procedural macro runs inside rustc, and can read its arguments.

use proc_macro2::TokenStream;
use quote::quote;
use std::path::Path;

/// What rustc's arguments say.
#[derive(Debug, PartialEq, Eq)]
struct Flags {
    /// Without the flag, the checks go with the debug assertions.
    has_checks: Option<bool>,
    /// No other crate compiles this one's generic code, and this one takes none that another has compiled.
    compiles_all_its_code: bool,
}

/// An expression for the runtime's `Overflow`.
pub fn of_this_crate() -> TokenStream {
    let arguments: Vec<String> = std::env::args_os().map(|argument| argument.to_string_lossy().into()).collect();
    let Some(flags) = flags(&arguments).filter(|flags| flags.has_checks != Some(true)) else {
        return quote!(__offload::Overflow::MayPanic);
    };
    let wraps = if flags.compiles_all_its_code { quote!(Wraps) } else { quote!(WrapsInOperators) };
    let goes_by_assertions = flags.has_checks.is_none();
    quote!([__offload::Overflow::#wraps, __offload::Overflow::MayPanic][(#goes_by_assertions & ::core::cfg!(debug_assertions)) as usize])
}

/// `None` unless these are all of rustc's own arguments. Another driver may add some, and a file may hold more.
fn flags(arguments: &[String]) -> Option<Flags> {
    let (program, arguments) = arguments.split_first()?;
    if Path::new(program).file_stem()? != "rustc" || arguments.iter().any(|argument| argument.starts_with('@')) {
        return None;
    }
    let codegen = |name: &str| {
        let options =
            values(arguments, "-C", "--codegen").into_iter().map(|own| own.split_once('=').unwrap_or((own, "yes")));
        options.rev().find(|(own, _)| own.replace('_', "-") == name).map(|(_, value)| value)
    };
    // rustc takes a short flag out of a cluster too, as in `-gCoverflow-checks`.
    let is_cluster = |argument: &String| {
        argument.contains("overflow")
            && !argument.starts_with("-C")
            && argument.starts_with('-')
            && !argument.starts_with("--")
    };
    let has_checks = codegen("overflow-checks").map(|value| !["n", "no", "off", "false"].contains(&value));
    let is_final = values(arguments, "--crate-type", "--crate-type").iter().all(|&kind| kind == "bin")
        && arguments.iter().any(|argument| argument == "--test" || argument.ends_with("bin"));
    let compiles_all_its_code = is_final && matches!(codegen("opt-level"), Some("2" | "3"));
    (!arguments.iter().any(is_cluster)).then_some(Flags { has_checks, compiles_all_its_code })
}

/// Of an option, in each of its spellings.
fn values<'a>(arguments: &'a [String], short: &str, long: &str) -> Vec<&'a str> {
    let value = |(at, argument): (usize, &'a String)| match argument
        .strip_prefix(long)
        .or_else(|| argument.strip_prefix(short))?
    {
        "" => arguments.get(at + 1).map(String::as_str),
        joined => Some(joined.trim_start_matches('=')),
    };
    arguments.iter().enumerate().filter_map(value).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<(Option<bool>, bool)> {
        let arguments: Vec<String> = line.split(' ').map(String::from).collect();
        flags(&arguments).map(|flags| (flags.has_checks, flags.compiles_all_its_code))
    }

    #[test]
    fn the_last_flag_counts_in_any_spelling() {
        for on in [
            "-C overflow-checks",
            "-Coverflow_checks=y",
            "--codegen overflow-checks=on",
            "--codegen=overflow-checks=true",
        ] {
            assert_eq!(read(&format!("rustc -C overflow-checks=off {on}")), Some((Some(true), false)), "{on}");
        }
        assert_eq!(read("rustc -Coverflow-checks -C overflow-checks=no"), Some((Some(false), false)));
        assert_eq!(read("/bin/rustc --crate-type lib -C opt-level=3"), Some((None, false)));
        assert_eq!(read("rustc --crate-type bin -C opt-level=3"), Some((None, true)));
        assert_eq!(read("rustc --test -C opt-level=1"), Some((None, false)));
    }

    #[test]
    fn arguments_that_may_be_incomplete_say_nothing() {
        for line in ["rustc @more", "clippy-driver rustc", "rust-analyzer-proc-macro-srv", "rustc -gCoverflow-checks"] {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
