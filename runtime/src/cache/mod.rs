//! Compiled regions and modules, kept between calls and between processes.

pub(crate) mod baked;
pub(crate) mod disk;

use std::collections::BTreeMap;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::key::Key;
use crate::report::log;
use crate::settings::Config;
use disk::{DiskCache, DiskCacheError, EntryKind};

/// Makes each value once. Threads wait only for the key that they want.
pub(crate) struct MemoryCache<T>(Mutex<BTreeMap<Key, Arc<OnceCell<T>>>>);

impl<T: Clone> MemoryCache<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// A failure is not kept.
    pub(crate) fn get_or_try<E>(&self, key: Key, make: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let cell = Arc::clone(self.0.lock().entry(key).or_default());
        cell.get_or_try_init(make).cloned()
    }
}

pub(crate) fn load<T: DeserializeOwned>(kind: EntryKind, key: Key) -> Option<T> {
    if let Some(payload) = matches!(kind, EntryKind::Region | EntryKind::Module).then(|| baked::get(key)).flatten() {
        return offload_descriptor::decode(payload);
    }
    offload_descriptor::decode(&on_disk()?.get(kind, &key.0)?)
}

/// A failure costs the next process a compile, and nothing else.
pub(crate) fn store(kind: EntryKind, key: Key, entry: &impl Serialize) {
    if let Some(Err(error)) = on_disk().map(|cache| cache.put(kind, &key.0, &offload_descriptor::encode(entry))) {
        warn_once(&error);
    }
}

pub(crate) fn has_disk() -> bool {
    on_disk().is_some()
}

fn on_disk() -> Option<&'static DiskCache> {
    static CACHE: OnceCell<Result<DiskCache, DiskCacheError>> = OnceCell::new();
    let Config { cache_dir, cache_limit, .. } = Config::current();
    let dir = cache_dir.as_ref()?;
    CACHE.get_or_init(|| DiskCache::open(dir.clone(), *cache_limit)).as_ref().inspect_err(|error| warn_once(error)).ok()
}

fn warn_once(error: &DiskCacheError) {
    static WARNED: OnceCell<()> = OnceCell::new();
    if WARNED.set(()).is_ok() {
        log::warn(format_args!("{error}"));
    }
}
