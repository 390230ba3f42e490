//! What verification has found out about one region, in this process and in earlier ones.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use offload_jit::{Precision, SOURCE_HASH};
use once_cell::race::{OnceBool, OnceBox};

use super::Verdict;
use crate::cache::disk::EntryKind;
use crate::cache::{self, Key};
use crate::reason::Reason;
use crate::report::log;
use crate::settings::{Config, Target};
use crate::site::Region;

/// No thread waits for another here. Those that race verify a call each.
#[derive(Debug, Default)]
pub(crate) struct Verdicts {
    /// Names the entry that holds a difference. It is set once that has been looked for.
    key: OnceBox<Key>,
    difference: OnceBox<String>,
    on_cuda: Agreement,
    on_cpu: Agreement,
    /// The bits of the largest error that has been reported, which order as the errors do.
    largest_error: AtomicU64,
}

/// Whether a target's kernels have agreed with the block as written.
#[derive(Debug, Default)]
struct Agreement {
    in_this_process: AtomicBool,
    in_the_cache: OnceBool,
}

/// The kernels that a call runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernels {
    pub(crate) target: Target,
    pub(crate) schedule_hash: Key,
}

impl Verdicts {
    /// Fails if the region is known to differ. It does not look in the cache.
    pub(crate) fn check(&'static self) -> Result<(), Reason> {
        self.difference.get().map_or(Ok(()), |difference| Err(Reason::Differed(difference)))
    }

    fn agreement(&self, target: Target) -> &Agreement {
        if target == Target::Cpu { &self.on_cpu } else { &self.on_cuda }
    }
}

/// Fails if the region has differed, here or in a process that shared the cache.
#[inline]
pub(super) fn recall(region: &'static Region) -> Result<(), Reason> {
    key(region);
    region.verdicts.check()
}

#[inline]
fn key(region: &Region) -> Key {
    let look_up = || {
        let key = Key::of(&(SOURCE_HASH, &region.typed));
        // Whoever asks for verification wants to see the kernels tried again.
        if !Config::current().verify
            && let Some(difference) = cache::load(EntryKind::Verdict, key)
        {
            let _ = region.verdicts.difference.set(Box::new(difference));
        }
        Box::new(key)
    };
    *region.verdicts.key.get_or_init(look_up)
}

/// Names the empty entry that says that these kernels agreed.
fn agreement_key(region: &Region, kernels: Kernels) -> Key {
    Key::of(&(key(region), kernels.schedule_hash))
}

pub(super) fn have_agreed(region: &Region, kernels: Kernels) -> bool {
    let agreement = region.verdicts.agreement(kernels.target);
    let look_up = || cache::load::<()>(EntryKind::Verdict, agreement_key(region, kernels)).is_some();
    agreement.in_this_process.load(Ordering::Relaxed) || agreement.in_the_cache.get_or_init(look_up)
}

/// Keeps a verdict, and tells the user of one that is news.
pub(super) fn note(region: &Region, kernels: Kernels, verdict: &Verdict) {
    let (site, verdicts) = (region.site, &region.verdicts);
    match verdict {
        Verdict::Same => {
            let is_news = !verdicts.agreement(kernels.target).in_this_process.swap(true, Ordering::Relaxed);
            if is_news && region.precision != Precision::Approximate {
                cache::store(EntryKind::Verdict, agreement_key(region, kernels), &());
            }
        }
        Verdict::Close { largest_error, .. } => {
            if verdicts.largest_error.fetch_max(largest_error.to_bits(), Ordering::Relaxed) < largest_error.to_bits() {
                log::line(format_args!("{site}: {verdict}"));
            }
        }
        Verdict::Different(difference) => {
            if verdicts.difference.set(Box::new(difference.clone())).is_ok() {
                cache::store(EntryKind::Verdict, key(region), difference);
                log::alarm(format_args!(
                    "{site}: {difference}; the result as written is kept, and the region runs as written from now on"
                ));
            }
        }
    }
}
