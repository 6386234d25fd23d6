//! Time, randomness, the log and settings.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::DeserializeOwned};

pub use crate::bindings::davit::operator::runtime::{Level, set_verbosity};
use crate::{
    ObjectRef, Result, Timestamp,
    bindings::{davit::operator::runtime as host, decode},
};

/// The host adds the object that is being reconciled, and this the caller's file and line.
#[track_caller]
pub fn log(level: Level, message: &str) {
    let caller = std::panic::Location::caller();
    host::log(level, message, Some(&format!("{}:{}", caller.file(), caller.line())));
}

pub fn now() -> Timestamp {
    Timestamp::from_millisecond(host::now()).expect("the host's clock is within range")
}

/// How much of `span`, counted from `start`, is left at `now`, if any.
pub fn remaining(start: Timestamp, span: Duration, now: Timestamp) -> Option<Duration> {
    let elapsed = Duration::try_from(now.duration_since(start)).unwrap_or_default();
    span.checked_sub(elapsed).filter(|left| !left.is_zero())
}

pub fn random<const N: usize>() -> [u8; N] {
    let length = u16::try_from(N).expect("at most 65535 random bytes at once");
    host::random(length).try_into().expect("the host returns as many bytes as asked for")
}

/// Use [`duration`] for fields that hold one.
pub fn settings<S: DeserializeOwned>() -> Result<S> {
    decode("settings", &host::settings())
}

/// For `#[serde(deserialize_with)]` on a duration setting.
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    u64::deserialize(deserializer).map(Duration::from_millis)
}

/// Queues a key of one of this plugin's controllers.
pub fn wake(key: &ObjectRef) {
    host::wake(&key.into());
}
