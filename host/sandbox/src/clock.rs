//! The clocks that a call sees through WASI.

use std::time::Duration;

use davit_services::{Fault, HostServices};

/// A runtime may pause briefly, as Go does before it reports a panic. A plugin that waits for longer is stopped.
const MAX_SLEEP: Duration = Duration::from_secs(1);
/// The time while a plugin describes itself and has no services. Go takes zero for a broken clock.
const WITHOUT_SERVICES: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_micros(1);

/// A garbage collector reads the clock thousands of times, so the host is asked only once after each other request.
#[derive(Default)]
pub struct Clock {
    wall: Option<Duration>,
    monotonic: Duration,
    slept: Duration,
}

impl Clock {
    pub fn mark_stale(&mut self) {
        self.wall = None;
    }

    pub fn wall(&mut self, services: Option<&mut Box<dyn HostServices>>) -> Duration {
        let since_epoch = |services: &mut Box<dyn HostServices>| services.now().as_duration().unsigned_abs();
        *self.wall.get_or_insert_with(|| services.map_or(WITHOUT_SERVICES, since_epoch))
    }

    /// Follows the wall clock, and moves on with each reading and each sleep.
    pub fn monotonic(&mut self, services: Option<&mut Box<dyn HostServices>>) -> Duration {
        self.monotonic = self.wall(services).max(self.monotonic + TICK);
        self.monotonic
    }

    /// Lets the time pass on the monotonic clock, without waiting.
    pub fn sleep(&mut self, span: Duration) -> Result<(), Fault> {
        (self.slept, self.monotonic) = (self.slept + span, self.monotonic + span);
        let too_long = || format!("it slept for more than {MAX_SLEEP:?}; return a time to be called again instead");
        if self.slept <= MAX_SLEEP { Ok(()) } else { Err(Fault::Contract(too_long())) }
    }

    pub fn sleep_until(&mut self, instant: Duration) -> Result<(), Fault> {
        self.sleep(instant.saturating_sub(self.monotonic))
    }
}
