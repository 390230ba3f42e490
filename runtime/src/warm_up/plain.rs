//! Without the engine, a warm-up only lists the regions that are called, each with the reason.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::{WarmUp, WarmUpError};
use crate::watch::Watch;

type Refusals = Mutex<BTreeSet<String>>;

static REHEARSALS: Mutex<Vec<Weak<Refusals>>> = Mutex::new(Vec::new());

pub(super) fn for_this_machine(work: impl FnOnce()) -> WarmUp {
    let (refusals, _watch) = (Arc::new(Refusals::default()), Watch::new());
    lock(&REHEARSALS).retain(|other| other.strong_count() > 0);
    lock(&REHEARSALS).push(Arc::downgrade(&refusals));
    work();
    WarmUp { ready: 0, refusals: lock(&refusals).iter().cloned().collect() }
}

pub(super) fn for_architecture(_: &str, work: impl FnOnce()) -> Result<WarmUp, WarmUpError> {
    Ok(for_this_machine(work))
}

pub(crate) fn refused(refusal: &str) {
    for refusals in lock(&REHEARSALS).iter().filter_map(Weak::upgrade) {
        lock(&refusals).insert(refusal.into());
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
