//! The cache on disk: one file for each entry, which any number of processes may read and write at once.
//!
//! An entry is `MAGIC`, the format's version, its kind, its key, a checksum of the payload, and the payload. Entries
//! are code that will run, so only those that no other user could have written are believed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;

use crate::os::{create_private_folder, limits, others_can_write};

const MAGIC: &[u8] = b"offload\0";
const FORMAT_VERSION: u32 = 1;

/// A temporary file of this age was left by a process that died while writing.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
const TEMPORARY_PREFIX: &str = ".tmp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    Region,
    Module,
    Tuning,
    Verdict,
}

impl EntryKind {
    const ALL: [Self; 4] = [Self::Region, Self::Module, Self::Tuning, Self::Verdict];

    fn name(self) -> &'static str {
        match self {
            Self::Region => "region",
            Self::Module => "module",
            Self::Tuning => "tuning",
            Self::Verdict => "verdict",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum DiskCacheError {
    #[error("cannot write to the cache folder {} ({source}); set OFFLOAD_CACHE_DIR to another", dir.display())]
    Io { dir: PathBuf, source: io::Error },
    #[error(
        "other users can write to the cache folder {}, and its entries are run as code; \
         make it yours alone (chmod go-w), or set OFFLOAD_CACHE_DIR to another",
        dir.display()
    )]
    Shared { dir: PathBuf },
}

#[derive(Debug)]
pub(crate) struct DiskCache {
    /// The subfolder of this format's version.
    entries: PathBuf,
    limit_bytes: u64,
}

impl DiskCache {
    /// Opens the cache in `dir`, which is made if need be.
    pub(crate) fn open(dir: PathBuf, limit_bytes: u64) -> Result<Self, DiskCacheError> {
        // The application may change its working folder later.
        let dir = std::path::absolute(&dir).map_err(io_error(&dir))?;
        let entries = dir.join(format!("v{FORMAT_VERSION}"));
        make_private_folder(&dir)?;
        make_private_folder(&entries)?;
        Ok(Self { entries, limit_bytes })
    }

    /// The payload, unless the entry is absent, damaged or not ours.
    pub(crate) fn get(&self, kind: EntryKind, key: &[u8; 32]) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(kind, key)).ok()?;
        if others_can_write(&file.metadata().ok()?) {
            return None;
        }
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (checksum, payload) = entry.strip_prefix(&*header(kind, key))?.split_first_chunk::<32>()?;
        // The time of change serves as the time of last use. A read-only cache works without it.
        let _ = file.set_modified(SystemTime::now());
        (blake3::hash(payload) == *checksum).then(|| payload.to_vec())
    }

    /// Readers see the old entry or the new one, whole. Nothing is synced: what a crash tears fails its checksum.
    pub(crate) fn put(&self, kind: EntryKind, key: &[u8; 32], payload: &[u8]) -> Result<(), DiskCacheError> {
        // The user may have cleared the cache since it was opened.
        make_private_folder(&self.entries)?;
        let write = || {
            let file = NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, &self.entries)?;
            limits::append(
                file.as_file(),
                &[&header(kind, key), &blake3::hash(payload).as_bytes()[..], payload].concat(),
            )?;
            // As exact a time as `get` sets: the file system's own clock is coarser.
            file.as_file().set_modified(SystemTime::now())?;
            file.persist(self.path(kind, key))?;
            self.evict()
        };
        write().map_err(io_error(&self.entries))
    }

    /// Removes the least recently used entries until the rest fit the limit. Other processes may be doing the same.
    fn evict(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.entries)?.flatten() {
            let Ok((used, bytes)) = file.metadata().and_then(|data| Ok((data.modified()?, data.len()))) else {
                continue;
            };
            let path = file.path();
            if path.extension().is_some_and(|end| EntryKind::ALL.iter().any(|kind| end == kind.name())) {
                entries.push((used, bytes, path));
            } else if file.file_name().as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
                && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
            {
                let _ = fs::remove_file(path);
            }
        }
        entries.sort();
        let mut kept = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            kept += bytes;
            if kept > self.limit_bytes {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn path(&self, kind: EntryKind, key: &[u8; 32]) -> PathBuf {
        self.entries.join(format!("{}.{}", blake3::Hash::from_bytes(*key), kind.name()))
    }
}

fn header(kind: EntryKind, key: &[u8; 32]) -> Vec<u8> {
    [MAGIC, &FORMAT_VERSION.to_le_bytes(), kind.name().as_bytes(), key].concat()
}

fn make_private_folder(dir: &Path) -> Result<(), DiskCacheError> {
    create_private_folder(dir).map_err(io_error(dir))?;
    if others_can_write(&fs::metadata(dir).map_err(io_error(dir))?) {
        return Err(DiskCacheError::Shared { dir: dir.to_owned() });
    }
    Ok(())
}

fn io_error(dir: &Path) -> impl FnOnce(io::Error) -> DiskCacheError {
    move |source| DiskCacheError::Io { dir: dir.to_owned(), source }
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::thread;

    use tempfile::TempDir;

    use super::EntryKind::{Module, Region};
    use super::*;

    const KEY: &[u8; 32] = &[7; 32];
    const OTHER_KEY: &[u8; 32] = &[8; 32];

    fn filled_cache() -> (TempDir, DiskCache) {
        let scratch = tempfile::tempdir().unwrap();
        let cache = DiskCache::open(scratch.path().join("cache"), u64::MAX).unwrap();
        cache.put(Region, KEY, b"payload").unwrap();
        (scratch, cache)
    }

    #[test]
    fn entries_outlive_the_handle_and_are_found_by_kind_and_key() {
        let (scratch, _) = filled_cache();
        let cache = DiskCache::open(scratch.path().join("cache"), u64::MAX).unwrap();
        assert_eq!(cache.get(Region, KEY).unwrap(), b"payload");
        assert_eq!(cache.get(Module, KEY), None);
        assert_eq!(cache.get(Region, OTHER_KEY), None);
        cache.put(Region, KEY, b"").unwrap();
        assert_eq!(cache.get(Region, KEY).unwrap(), b"");
    }

    #[test]
    fn any_truncation_or_changed_byte_is_a_miss() {
        let (_scratch, cache) = filled_cache();
        let path = cache.path(Region, KEY);
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut altered = whole.clone();
            altered[at] ^= 1;
            for damaged in [&whole[..at], &altered] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.get(Region, KEY), None, "damage at byte {at}");
            }
        }
    }

    #[test]
    fn entry_under_another_name_is_a_miss() {
        let (_scratch, cache) = filled_cache();
        for (kind, key) in [(Module, KEY), (Region, OTHER_KEY)] {
            fs::copy(cache.path(Region, KEY), cache.path(kind, key)).unwrap();
            assert_eq!(cache.get(kind, key), None);
        }
    }

    #[test]
    fn cleared_cache_misses_and_fills_again() {
        let (scratch, cache) = filled_cache();
        fs::remove_dir_all(scratch.path().join("cache")).unwrap();
        assert_eq!(cache.get(Region, KEY), None);
        cache.put(Region, KEY, b"again").unwrap();
        assert_eq!(cache.get(Region, KEY).unwrap(), b"again");
    }

    #[test]
    fn everything_is_for_the_owner_alone() {
        let (scratch, cache) = filled_cache();
        for path in [scratch.path().join("cache"), cache.entries.clone(), cache.path(Region, KEY)] {
            assert_eq!(fs::metadata(&path).unwrap().mode() & 0o077, 0, "{path:?}");
        }
    }

    #[test]
    fn what_others_can_write_is_not_believed() {
        let (scratch, cache) = filled_cache();
        fs::set_permissions(cache.path(Region, KEY), Permissions::from_mode(0o666)).unwrap();
        assert_eq!(cache.get(Region, KEY), None);
        let dir = scratch.path().join("cache");
        for mode in [0o770, 0o707] {
            fs::set_permissions(&dir, Permissions::from_mode(mode)).unwrap();
            assert!(matches!(DiskCache::open(dir.clone(), 0), Err(DiskCacheError::Shared { .. })));
        }
    }

    #[test]
    fn file_in_place_of_the_folder_is_an_error() {
        let file = NamedTempFile::new().unwrap();
        assert!(matches!(DiskCache::open(file.path().to_owned(), 0), Err(DiskCacheError::Io { .. })));
    }

    #[test]
    fn readers_never_see_half_a_write() {
        let (_scratch, cache) = filled_cache();
        thread::scope(|scope| {
            for byte in 0..4 {
                let cache = &cache;
                scope.spawn(move || {
                    for _ in 0..20 {
                        cache.put(Region, KEY, &[byte; 20_000]).unwrap();
                        assert_eq!(cache.get(Region, KEY).unwrap().len(), 20_000);
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&cache.entries).unwrap().count(), 1, "temporary files were left behind");
    }

    #[test]
    fn least_recently_used_entry_goes_first() {
        let scratch = tempfile::tempdir().unwrap();
        let cache = DiskCache::open(scratch.path().join("cache"), 2500).unwrap();
        cache.put(Region, KEY, &[1; 1000]).unwrap();
        cache.put(Module, KEY, &[2; 1000]).unwrap();
        cache.get(Region, KEY).unwrap();
        cache.put(Region, OTHER_KEY, &[3; 1000]).unwrap();
        let kept =
            [(Region, KEY), (Module, KEY), (Region, OTHER_KEY)].map(|(kind, key)| cache.get(kind, key).is_some());
        assert_eq!(kept, [true, false, true]);
    }

    #[test]
    fn only_old_temporary_files_are_swept() {
        let (_scratch, cache) = filled_cache();
        let files = [(".tmpOld", 2), (".tmpNew", 0), ("notes.txt", 2)].map(|(name, age)| {
            let path = cache.entries.join(name);
            File::create(&path).unwrap().set_modified(SystemTime::now() - age * ABANDONED_AFTER).unwrap();
            path
        });
        cache.put(Module, KEY, b"").unwrap();
        assert_eq!(files.map(|path| path.exists()), [false, true, true]);
    }
}
