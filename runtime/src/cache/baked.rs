//! The file of `cargo offload bake`: entries of the cache that a program takes along.
//!
//! It is a row of frames, so that processes can append to it at the same time, and two files can be joined. A frame is
//! `MAGIC`, the length of its entry as a little-endian `u64`, a checksum of that entry, and the entry.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Arguments;
use std::sync::atomic::{AtomicBool, Ordering};

use offload_jit::SOURCE_HASH;
use once_cell::sync::OnceCell;
use serde::{Deserialize, Serialize};

use crate::key::Key;
use crate::report::log;
use crate::settings::{Baked, Config};
use crate::source::Source;

const MAGIC: &[u8] = b"offload baked 1\n";

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    /// Tells the versions of offload apart.
    compiler: Key,
    /// Such as `sm_90`.
    target: &'a str,
    key: Key,
    payload: &'a [u8],
}

#[derive(Debug, Default)]
struct Contents<'a> {
    targets: BTreeSet<&'a str>,
    payloads: BTreeMap<Key, &'a [u8]>,
    flaw: Option<Flaw>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Flaw {
    #[error("were made by another version of offload")]
    Stale,
    #[error("are damaged, or are no file of `cargo offload bake`")]
    Damaged,
}

pub(crate) fn get(key: Key) -> Option<&'static [u8]> {
    contents().payloads.get(&key).copied()
}

/// The architectures and levels that have kernels.
pub(crate) fn targets() -> impl Iterator<Item = &'static str> {
    contents().targets.iter().copied()
}

pub(crate) fn frame(target: &str, key: Key, payload: &[u8]) -> Vec<u8> {
    framed(&Entry { compiler: this_compiler(), target, key, payload })
}

/// There are baked kernels for this machine, and none for this region.
pub(crate) fn warn_of_a_miss(site: &Source) {
    warn_once(format_args!("have none for {site}, which has changed or was not rehearsed"));
}

fn this_compiler() -> Key {
    Key::of(&SOURCE_HASH)
}

fn framed(entry: &Entry) -> Vec<u8> {
    let entry = offload_descriptor::encode(entry);
    [MAGIC, &(entry.len() as u64).to_le_bytes(), blake3::hash(&entry).as_bytes(), &entry].concat()
}

fn contents() -> &'static Contents<'static> {
    static CONTENTS: OnceCell<Contents> = OnceCell::new();
    CONTENTS.get_or_init(|| {
        let bytes: &'static [u8] = match &Config::current().baked {
            None => &[],
            Some(Baked::Bytes(bytes)) => bytes,
            Some(Baked::File(path)) => std::fs::read(path)
                .inspect_err(|error| warn_once(format_args!("cannot be read from {}: {error}", path.display())))
                .unwrap_or_default()
                .leak(),
        };
        let contents = Contents::read(bytes);
        contents.flaw.inspect(|flaw| warn_once(format_args!("{flaw}")));
        contents
    })
}

/// Whoever names the kernels counts on them, and has no other way to learn that they did nothing.
fn warn_once(problem: Arguments) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    // While they are being baked again, that is no news.
    if Config::current().bake.is_none() && !HAS_WARNED.swap(true, Ordering::Relaxed) {
        log::alarm(format_args!("the baked kernels {problem}; run `cargo offload bake` again"));
    }
}

impl<'a> Contents<'a> {
    fn read(mut bytes: &'a [u8]) -> Self {
        let mut contents = Self::default();
        while !bytes.is_empty() {
            let Some((entry, rest)) = first_entry(bytes) else { return Self { flaw: Some(Flaw::Damaged), ..contents } };
            if entry.compiler == this_compiler() {
                contents.targets.insert(entry.target);
                contents.payloads.insert(entry.key, entry.payload);
            } else {
                contents.flaw = Some(Flaw::Stale);
            }
            bytes = rest;
        }
        contents
    }
}

fn first_entry(bytes: &[u8]) -> Option<(Entry<'_>, &[u8])> {
    let (length, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk::<32>()?;
    let (entry, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
    (blake3::hash(entry) == *checksum).then_some((postcard::from_bytes(entry).ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_of_another_compiler_is_left_out() {
        let (own, other) = (Key([1; 32]), Key([2; 32]));
        let stale = framed(&Entry { compiler: other, target: "sm_80", key: other, payload: b"old" });
        let file = [stale, frame("sm_90", own, b"new")].concat();
        let contents = Contents::read(&file);
        assert_eq!((contents.flaw, contents.targets), (Some(Flaw::Stale), ["sm_90"].into()));
        assert_eq!(contents.payloads, [(own, &b"new"[..])].into());
    }

    #[test]
    fn any_truncation_or_changed_byte_is_found() {
        let whole = frame("sm_90", Key([1; 32]), b"payload");
        for at in 1..whole.len() {
            let mut altered = whole.clone();
            altered[at] ^= 1;
            for damaged in [&whole[..at], &altered] {
                let contents = Contents::read(damaged);
                assert_eq!((contents.flaw, contents.payloads.len()), (Some(Flaw::Damaged), 0), "at byte {at}");
            }
        }
    }
}
