//! Bounds the log lines of a plugin's many short calls. The sandbox bounds those of each single call.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const LINES_PER_SECOND: u32 = 500;

/// When the current second began, and how many lines the plugin has logged in it.
pub struct LogLimiter(Mutex<(Instant, u32)>);

impl LogLimiter {
    pub fn new() -> Self {
        Self(Mutex::new((Instant::now(), 0)))
    }

    /// Counts a line of the plugin, and returns whether it may be logged.
    pub fn allows(&self, plugin: &str) -> bool {
        let (since, lines) = &mut *self.0.lock();
        if since.elapsed() >= Duration::from_secs(1) {
            (*since, *lines) = (Instant::now(), 0);
        }
        *lines = lines.saturating_add(1);
        if *lines == LINES_PER_SECOND + 1 {
            tracing::warn!(plugin, "dropping log lines beyond {LINES_PER_SECOND} a second");
        }
        *lines <= LINES_PER_SECOND
    }
}
