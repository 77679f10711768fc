//! What a server answered, and waiting for the answer to change.

use std::fmt::Debug;
use std::thread;
use std::time::{Duration, Instant};

/// Success, or the reason for a refusal in the server's own words.
pub type Outcome<T = ()> = Result<T, String>;

/// Ends a wait that would never end. It is far beyond what a busy machine needs.
const PATIENCE: Duration = Duration::from_mins(3);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Repeats `attempt` until it succeeds: a server acts on a write only once its caches have it.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Outcome<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(20);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(reason) => assert!(Instant::now() < deadline, "gave up waiting: {reason}"),
        }
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Succeeds only on a refusal that gives `reason`, so that no other failure can stand in for it.
pub fn refused<T: Debug>(outcome: Outcome<T>, reason: &str) -> Outcome {
    match outcome {
        Err(said) if said.contains(reason) => Ok(()),
        other => Err(format!("expected a refusal with `{reason}`, got {other:?}")),
    }
}

/// A condition as an outcome, for [`eventually`] to wait on.
pub fn ensure(condition: bool, otherwise: String) -> Outcome {
    if condition { Ok(()) } else { Err(otherwise) }
}
