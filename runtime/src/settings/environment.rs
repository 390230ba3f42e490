//! Reads settings from environment variables.

use std::env;
use std::path::PathBuf;

use super::{Settings, SettingsError, Strategy, Target};

const SWITCH: &str = "one of 1, true, yes, on, 0, false, no, off";
const SIZE: &str = "a number of bytes, which may end in K, M or G";

/// Overrides what the environment sets, and returns the variables that have wrong values.
pub(super) fn apply(settings: &mut Settings) -> Vec<SettingsError> {
    let outcomes = [
        read("OFFLOAD_TARGET", "one of auto, cuda, cpu, plain", target, &mut settings.target),
        read("OFFLOAD_STRICT", SWITCH, switch, &mut settings.strict),
        read("OFFLOAD_VERIFY", SWITCH, switch, &mut settings.verify),
        read("OFFLOAD_DEVICE", "the number of a GPU", |word| word.parse().ok().map(Some), &mut settings.device),
        read("OFFLOAD_CACHE", "one of disk, memory", is_memory_only, &mut settings.memory_only),
        read("OFFLOAD_CACHE_LIMIT", SIZE, |word| size(word).map(Some), &mut settings.cache_limit),
        read("OFFLOAD_POOL_LIMIT", SIZE, |word| size(word).map(Some), &mut settings.pool_limit),
        read("OFFLOAD_LOG", SWITCH, switch, &mut settings.log),
        read("OFFLOAD_EXPLAIN_SOURCE", SWITCH, switch, &mut settings.explain_source),
        read("OFFLOAD_TUNE", SWITCH, switch, &mut settings.tune),
        read("OFFLOAD_STRATEGY", "one of full, ppcg", strategy, &mut settings.strategy),
    ];
    read_path("OFFLOAD_CACHE_DIR", &mut settings.cache_dir);
    read_path("OFFLOAD_CC", &mut settings.c_compiler);
    read_path("OFFLOAD_TRACE", &mut settings.trace);
    read_path("OFFLOAD_EXPLAIN", &mut settings.explain);
    read_path("OFFLOAD_DUMP", &mut settings.dump);
    outcomes.into_iter().filter_map(Result::err).collect()
}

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

fn target(word: &str) -> Option<Target> {
    [Target::Auto, Target::Cuda, Target::Cpu, Target::Plain].into_iter().find(|target| target.name() == word)
}

fn strategy(word: &str) -> Option<Strategy> {
    [("full", Strategy::Full), ("ppcg", Strategy::Ppcg)]
        .into_iter()
        .find_map(|(name, each)| (name == word).then_some(each))
}

fn switch(word: &str) -> Option<bool> {
    match word {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn is_memory_only(word: &str) -> Option<bool> {
    matches!(word, "disk" | "memory").then_some(word == "memory")
}

fn size(word: &str) -> Option<u64> {
    let (number, unit) = word.split_at(word.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(word.len()));
    let shift = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(1 << shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_units() {
        assert_eq!(["0", "12", "3k", "5 mib", "2gb"].map(size), [0, 12, 3 << 10, 5 << 20, 2 << 30].map(Some));
        assert_eq!(["m", "-1", "1.5g", "1t", "99999999999999g"].map(size), [None; 5]);
    }
}
