//! Catches a panic quietly, with its place.

use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// A caught panic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Panic {
    /// Its text.
    pub message: String,
    /// File, line and column.
    pub location: String,
}

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LAST_LOCATION: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `work`; a panic is returned and not printed.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    let (mut work, mut value) = (Some(work), None);
    catch_erased(&mut || value = work.take().map(|work| work()))?;
    Ok(value.expect("the closure ran"))
}

/// Not generic, so that thousands of generated callers compile quickly.
fn catch_erased(work: &mut dyn FnMut()) -> Result<(), Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match panic.location() {
            Some(location) if CATCHING.get() => LAST_LOCATION.set(location.to_string()),
            _ => usual(panic),
        }));
    });
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    result.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Panic { message: text.unwrap_or("(not text)").into(), location: LAST_LOCATION.take() }
    })
}
