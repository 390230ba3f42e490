//! What verification has found out about one region, in this process and in earlier ones.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use offload_jit::{Precision, SOURCE_HASH, TypedRegion};
use once_cell::race::{OnceBool, OnceBox};

use crate::cache::disk::EntryKind;
use crate::key::Key;
use crate::reason::Reason;
use crate::report::{Verdict, log};
use crate::settings::{Config, Target};
use crate::source::Source;
use crate::{cache, stderr};

/// No thread waits for another here. Those that race verify a call each.
#[derive(Debug)]
pub(crate) struct Verdicts {
    site: &'static Source,
    precision: Precision,
    /// Names the entry that holds a difference. It is set once that has been looked for.
    key: OnceBox<Key>,
    difference: OnceBox<String>,
    on_gpu: Agreement,
    on_cpu: Agreement,
    /// The bits of the largest error that has been reported, which order as the errors do.
    largest_error: AtomicU64,
    /// Counted only while times as written are wanted.
    offloaded_calls: AtomicU64,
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
    pub(crate) fn new(site: &'static Source, precision: Precision) -> Self {
        let (key, difference, on_gpu, on_cpu, largest_error, offloaded_calls) = Default::default();
        Self { site, precision, key, difference, on_gpu, on_cpu, largest_error, offloaded_calls }
    }

    /// Counts a call. True for the first, the 16th, the 256th and so on.
    pub(crate) fn is_sampled(&self) -> bool {
        let number = self.offloaded_calls.fetch_add(1, Ordering::Relaxed) + 1;
        number == 16_u64.pow(number.ilog(16))
    }

    /// Fails if the region is known to differ. It does not look in the cache.
    pub(crate) fn check(&'static self) -> Result<(), Reason> {
        self.difference.get().map_or(Ok(()), |difference| Err(Reason::Differed(difference)))
    }

    /// Fails if the region has differed, here or in a process that shared the cache.
    #[inline]
    pub(crate) fn recall(&'static self, region: &TypedRegion) -> Result<(), Reason> {
        self.key(region);
        self.check()
    }

    fn agreement(&self, target: Target) -> &Agreement {
        if target == Target::Cpu { &self.on_cpu } else { &self.on_gpu }
    }

    #[inline]
    fn key(&self, region: &TypedRegion) -> Key {
        let look_up = || {
            let key = Key::of(&(SOURCE_HASH, region));
            // Whoever asks for verification wants to see the kernels tried again.
            if !Config::current().verify
                && let Some(difference) = cache::load(EntryKind::Verdict, key)
            {
                let _ = self.difference.set(Box::new(difference));
            }
            Box::new(key)
        };
        *self.key.get_or_init(look_up)
    }

    /// Names the empty entry that says that these kernels agreed.
    fn agreement_key(&self, region: &TypedRegion, kernels: Kernels) -> Key {
        Key::of(&(self.key(region), kernels.schedule_hash))
    }

    pub(crate) fn have_agreed(&self, region: &TypedRegion, kernels: Kernels) -> bool {
        let agreement = self.agreement(kernels.target);
        let look_up = || cache::load::<()>(EntryKind::Verdict, self.agreement_key(region, kernels)).is_some();
        agreement.in_this_process.load(Ordering::Relaxed) || agreement.in_the_cache.get_or_init(look_up)
    }

    /// Keeps a verdict, and tells the user of one that is news.
    pub(crate) fn note(&self, region: &TypedRegion, kernels: Kernels, verdict: &Verdict) {
        let site = self.site;
        match verdict {
            Verdict::Same => {
                let is_news = !self.agreement(kernels.target).in_this_process.swap(true, Ordering::Relaxed);
                if is_news && self.precision != Precision::Approximate {
                    cache::store(EntryKind::Verdict, self.agreement_key(region, kernels), &());
                }
            }
            Verdict::Close { largest_error, .. } => {
                if self.largest_error.fetch_max(largest_error.to_bits(), Ordering::Relaxed) < largest_error.to_bits() {
                    stderr::line(format_args!("{site}: {verdict}"));
                }
            }
            Verdict::Different(difference) => {
                if self.difference.set(Box::new(difference.clone())).is_ok() {
                    cache::store(EntryKind::Verdict, self.key(region), difference);
                    log::alarm(format_args!(
                        "{site}: {difference}; the result as written is kept, and the region runs as written from now on"
                    ));
                }
            }
        }
    }
}
