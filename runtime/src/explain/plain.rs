//! Without the engine, each region has the same refusal.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use super::{Explanation, Location, Refusal, RefusalKind};
use crate::settings::Settings;

/// `reason` is a cause and then, after a semicolon, a remedy.
pub(crate) fn refused(location: Location, kind: RefusalKind, reason: &str) {
    static IN_THE_FILE: Mutex<Vec<Location>> = Mutex::new(Vec::new());
    let (cause, remedy) =
        reason.split_once("; ").map_or((reason, None), |(cause, remedy)| (cause, Some(remedy.into())));
    let refusal = Refusal { kind, message: cause.into(), help: remedy, location };
    let explanation = Explanation { refusal: Some(refusal), ..Explanation::empty(location) };
    if let Some(path) = &Settings::current().explain {
        let mut seen = IN_THE_FILE.lock().unwrap_or_else(PoisonError::into_inner);
        if !seen.contains(&location) {
            seen.push(location);
            let file = File::options().append(true).create(true).open(path);
            let _ = file.and_then(|mut file| file.write_all(format!("{explanation}\n\n").as_bytes()));
        }
    }
    if super::is_wanted(location) {
        super::add(location, explanation);
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Refusal { message, help, location, .. }) = &self.refusal else { return Ok(()) };
        write!(out, "warning: this region runs as written: {message}\n --> {location}")?;
        help.iter().try_for_each(|help| write!(out, "\n  = help: {help}"))
    }
}
