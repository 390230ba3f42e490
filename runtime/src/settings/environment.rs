//! Reads settings from environment variables.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use super::{Baked, Occasions, Settings, SettingsError, Strategy, Target, from_home};

const SWITCH: &str = "one of 1, true, yes, on, 0, false, no, off";
const SIZE: &str = "a number of bytes, such as 4096, 256M or 1.5G";

/// Overrides what the environment sets, and returns the variables that have wrong values.
pub(super) fn apply(settings: &mut Settings) -> Vec<SettingsError> {
    let outcomes = [
        read("OFFLOAD_TARGET", "one of auto, cuda, gpu, opencl, cpu, plain, off", target, &mut settings.target),
        read("OFFLOAD_STRICT", SWITCH, switch, &mut settings.strict),
        read("OFFLOAD_VERIFY", SWITCH, switch, &mut settings.verify),
        read("OFFLOAD_TIME_AS_WRITTEN", SWITCH, switch, &mut settings.times_as_written),
        read("OFFLOAD_DEVICE", "the number of a GPU", |word| word.parse().ok().map(Some), &mut settings.device),
        read("OFFLOAD_CACHE", "one of disk, memory, off", is_memory_only, &mut settings.memory_only),
        read("OFFLOAD_CACHE_LIMIT", SIZE, |word| size(word).map(Some), &mut settings.cache_limit),
        read("OFFLOAD_POOL_LIMIT", SIZE, |word| size(word).map(Some), &mut settings.pool_limit),
        read("OFFLOAD_SCRATCH_LIMIT", SIZE, |word| size(word).map(Some), &mut settings.scratch_limit),
        read("OFFLOAD_LOG", SWITCH, switch, &mut settings.log),
        read("OFFLOAD_EXPLAIN_SOURCE", SWITCH, switch, &mut settings.explain_source),
        read("OFFLOAD_TUNE", SWITCH, switch, &mut settings.tune),
        read("OFFLOAD_STRATEGY", "one of full, ppcg", strategy, &mut settings.strategy),
        read("OFFLOAD_FIT", "one of large, always, off", occasions, &mut settings.fitting),
        read("OFFLOAD_OVERLAP", "one of large, always, off", occasions, &mut settings.overlap),
        read("OFFLOAD_OPENCL_DEVICE", "any text", |words| Some(Some(words.into())), &mut settings.opencl_device),
        read("OFFLOAD_BAKE_FOR", "any text", |words| Some(names(words)), &mut settings.bake_for),
        read_command("OFFLOAD_CC", &mut settings.c_compiler),
    ];
    read_path("OFFLOAD_CACHE_DIR", &mut settings.cache_dir);
    read_path("OFFLOAD_TRACE", &mut settings.trace);
    read_path("OFFLOAD_EXPLAIN", &mut settings.explain);
    read_path("OFFLOAD_DUMP", &mut settings.dump);
    read_path("OFFLOAD_BAKE", &mut settings.bake);
    let mut baked = None;
    read_path("OFFLOAD_BAKED", &mut baked);
    settings.baked = baked.map(Baked::File).or(settings.baked.take());
    outcomes.into_iter().filter_map(Result::err).collect()
}

#[cfg(engine)]
pub(super) fn c_flags() -> Vec<String> {
    env::var("OFFLOAD_CFLAGS").unwrap_or_default().split_whitespace().map(String::from).collect()
}

/// An empty variable counts as unset.
fn read<T>(
    variable: &'static str,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
    setting: &mut T,
) -> Result<(), SettingsError> {
    let value = env::var_os(variable).unwrap_or_default().to_string_lossy().trim().to_owned();
    if !value.is_empty() {
        *setting = parse(&value.to_ascii_lowercase()).ok_or(SettingsError::Invalid { variable, value, expected })?;
    }
    Ok(())
}

fn read_path(variable: &str, setting: &mut Option<PathBuf>) {
    let value = env::var_os(variable).unwrap_or_default();
    let path = value.to_str().map_or(value.as_os_str(), |text| text.trim().as_ref());
    if !path.is_empty() {
        *setting = Some(path.into());
    }
}

/// The name of a file is one program, whatever it holds. Anything else is split into words as a shell would.
fn read_command(variable: &'static str, setting: &mut Option<Vec<OsString>>) -> Result<(), SettingsError> {
    let mut whole = None;
    read_path(variable, &mut whole);
    let Some(whole) = whole else { return Ok(()) };
    let words = match whole.to_str().filter(|_| !from_home(whole.clone()).is_file()) {
        None => vec![whole],
        Some(text) => {
            let mistake = || SettingsError::Invalid {
                variable,
                value: text.into(),
                expected: "a command whose quotes are closed",
            };
            shlex::split(text)
                .filter(|words| !words.is_empty())
                .ok_or_else(mistake)?
                .into_iter()
                .map(PathBuf::from)
                .collect()
        }
    };
    *setting = Some(words.into_iter().map(|word| from_home(word).into()).collect());
    Ok(())
}

fn target(word: &str) -> Option<Target> {
    match (word, switch(word)) {
        ("gpu", _) => Some(Target::Cuda),
        ("none", _) | (_, Some(false)) => Some(Target::Plain),
        (_, Some(true)) => Some(Target::Auto),
        _ => [Target::Auto, Target::Cuda, Target::OpenCl, Target::Cpu, Target::Plain]
            .into_iter()
            .find(|target| target.name() == word),
    }
}

/// With commas or spaces between them.
fn names(words: &str) -> Vec<String> {
    words.replace(',', " ").split_whitespace().map(String::from).collect()
}

fn strategy(word: &str) -> Option<Strategy> {
    [("full", Strategy::Full), ("ppcg", Strategy::Ppcg)]
        .into_iter()
        .find_map(|(name, each)| (name == word).then_some(each))
}

fn occasions(word: &str) -> Option<Occasions> {
    match (word, switch(word)) {
        ("always", _) => Some(Occasions::Always),
        ("large" | "auto", _) | (_, Some(true)) => Some(Occasions::LargeCalls),
        ("never", _) | (_, Some(false)) => Some(Occasions::Never),
        _ => None,
    }
}

fn switch(word: &str) -> Option<bool> {
    match word {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn is_memory_only(word: &str) -> Option<bool> {
    match word {
        "disk" => Some(false),
        "memory" | "none" => Some(true),
        _ => switch(word).map(|is_on| !is_on),
    }
}

fn size(word: &str) -> Option<u64> {
    parse_size::Config::new().with_binary().parse_size(word).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_units() {
        assert_eq!(["0", "12", "3k", "5 mib", "2gb"].map(size), [0, 12, 3 << 10, 5 << 20, 2 << 30].map(Some));
        assert_eq!(["1.5g", "0.5 mb", "1t", "1e3"].map(size), [3 << 29, 1 << 19, 1 << 40, 1000].map(Some));
        assert_eq!(["m", "-1", "1,5g", "1 lot", "99999999999999g"].map(size), [None; 5]);
    }
}
