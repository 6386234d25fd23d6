//! Sends nothing while the API server has asked this client to wait.

use std::time::{Duration, Instant};

use davit_contract::{Error, ErrorKind};
use parking_lot::Mutex;

/// The longest wait that is honoured. Priority and fairness asks for at most 32 s.
const MAX_WAIT: Duration = Duration::from_secs(60);
/// Leases have a priority level of their own, and a leader that stopped renewing would have to exit.
const LEASES: &str = "/apis/coordination.k8s.io/";

/// The time until which requests are refused.
///
/// A request is refused and not delayed, since a delayed write could be sent after the gate has stopped allowing it.
#[derive(Default)]
pub struct Throttle(Mutex<Option<Instant>>);

impl Throttle {
    pub fn check(&self, path: &str) -> Result<(), Error> {
        let left = self.0.lock().and_then(|until| until.checked_duration_since(Instant::now()));
        left.filter(|_| !path.starts_with(LEASES)).map_or(Ok(()), |left| Err(throttled(left)))
    }

    /// Starts the wait, and returns the error for the request that was turned away.
    pub fn start(&self, wait: Duration) -> Error {
        let (mut until, wait) = (self.0.lock(), wait.min(MAX_WAIT));
        *until = (*until).max(Some(Instant::now() + wait));
        throttled(wait)
    }
}

/// The message has no time in it, so that a plugin that copies it into a condition writes that only once.
fn throttled(wait: Duration) -> Error {
    let error = ErrorKind::Unreachable.because("the API server is throttling the operator's requests");
    error.with_reason("Throttled").with_retry_after(wait)
}
