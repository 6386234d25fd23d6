//! Time, randomness, the log and settings.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::DeserializeOwned};

pub use crate::bindings::davit::operator::runtime::{Level, set_verbosity};
use crate::{
    ObjectRef, Result, Timestamp,
    bindings::{davit::operator::runtime as host, decode},
};

/// Writes to the operator's log, with the caller's file and line. The host adds the key that is being reconciled.
#[track_caller]
pub fn log(level: Level, message: &str) {
    let caller = std::panic::Location::caller();
    host::log(level, message, Some(&format!("{}:{}", caller.file(), caller.line())));
}

pub fn now() -> Timestamp {
    Timestamp::from_millisecond(host::now()).expect("the host's clock is within range")
}

/// The time from `now` until `span` has passed since `start`, or `None` if it has passed already.
pub fn remaining(start: Timestamp, span: Duration, now: Timestamp) -> Option<Duration> {
    let elapsed = Duration::try_from(now.duration_since(start)).unwrap_or_default();
    span.checked_sub(elapsed).filter(|left| !left.is_zero())
}

pub fn random<const N: usize>() -> [u8; N] {
    let length = u16::try_from(N).expect("at most 65535 random bytes at once");
    host::random(length).try_into().expect("the host returns as many bytes as asked for")
}

/// Deserializes the plugin's settings by their names. A `Duration` field needs [`duration`].
pub fn settings<S: DeserializeOwned>() -> Result<S> {
    decode("settings", &host::settings())
}

/// Deserializes a duration setting from its milliseconds. Use it in `#[serde(deserialize_with)]`.
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    u64::deserialize(deserializer).map(Duration::from_millis)
}

/// Queues a key of one of this plugin's controllers.
pub fn wake(key: &ObjectRef) {
    host::wake(&key.into());
}

/// Like [`println`], at the level of a warning.
#[doc(inline)]
pub use crate::__eprintln as eprintln;
/// Writes a line to the operator's log. Import it in place of the standard library's, which prints nowhere in a plugin.
#[doc(inline)]
pub use crate::__println as println;

#[doc(hidden)]
#[macro_export]
macro_rules! __println {
    ($($format:tt)*) => { $crate::runtime::log($crate::runtime::Level::Info, &::std::format!($($format)*)) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __eprintln {
    ($($format:tt)*) => { $crate::runtime::log($crate::runtime::Level::Warn, &::std::format!($($format)*)) };
}
