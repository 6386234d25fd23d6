//! Counts the Servers whose claim or maintenance has vanished, for `--release-brake`.
//!
//! Many at once suggest an accident, and then the grace period frees none of them.

use std::time::Duration;

use davit_sdk::{Metadata, Resource, Result, Timestamp, cache, runtime::remaining};
use metal_api::{Server, record::annotate};

/// An annotation on a Server whose holder has vanished: `pending` during the grace period, `braked` if the brake has
/// stopped the release, and `done` for an hour after the release.
pub const UNASKED_RELEASE: &str = "davit.dev/unasked-release";
pub const PENDING: &str = "pending";
pub const BRAKED: &str = "braked";
const DONE: &str = "done";
const RELEASED_AT: &str = "davit.dev/unasked-release-at";
/// The index of Servers by [`UNASKED_RELEASE`].
pub const FIELD: &str = "/metadata/annotations/davit.dev~1unasked-release";
const WINDOW: Duration = Duration::from_secs(3600);

/// How many Servers besides this one count against the brake.
pub fn count_others(server: &Server) -> Result<u32> {
    let count = |value| cache::search::<Server>().field(FIELD, value).count();
    let own = server.metadata.annotation(UNASKED_RELEASE).is_some();
    Ok([PENDING, BRAKED, DONE].into_iter().map(count).sum::<Result<u32>>()?.saturating_sub(own.into()))
}

pub fn record_release(metadata: &mut Metadata, now: Timestamp) {
    annotate(metadata, UNASKED_RELEASE, Some(DONE));
    annotate(metadata, RELEASED_AT, Some(&now.to_string()));
}

/// For how much longer this Server's release counts against the brake.
pub fn remaining_window(server: &Server, now: Timestamp) -> Option<Duration> {
    let metadata = Some(server.metadata()).filter(|metadata| metadata.annotation(UNASKED_RELEASE) == Some(DONE))?;
    remaining(metadata.annotation(RELEASED_AT)?.parse().ok()?, WINDOW, now)
}
