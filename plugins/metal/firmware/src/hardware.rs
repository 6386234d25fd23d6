//! Reads attributes, tasks and staged images from a BMC, in the forms that different vendors use.

mod attributes;
mod comparison;
mod registry;
pub(crate) mod staged;
pub mod task;

use std::time::Duration;

pub use attributes::Attributes;
pub use comparison::{Change, Comparison, Wanted};
use davit_sdk::{Result, redfish::REFUSED};
pub use registry::RegistryName;
use serde_json::Value;

/// The cache age that a drift check accepts. A flow's own status write triggers another pass at once, which need not
/// read the BMC again.
pub const DRIFT_MAX_AGE: Duration = Duration::from_secs(5);

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Treats a refused or non-Redfish reply as empty, for a read that not every BMC supports. An unreachable BMC is still
/// an error.
fn if_served<T: Default>(reading: Result<T>) -> Result<T> {
    match reading {
        Err(error) if error.reason == REFUSED || error.reason == "NotRedfish" => Ok(T::default()),
        other => other,
    }
}
