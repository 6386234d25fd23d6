//! Settings, tasks and staged images, in the shapes that vendors give them.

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

/// Our own writes wake us again at once, and a pass that decides nothing need not trouble the BMC.
pub const RECENT: Duration = Duration::from_secs(5);

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// For a check that not every BMC supports. A BMC that does not answer at all is still an error.
fn if_served<T: Default>(reading: Result<T>) -> Result<T> {
    match reading {
        Err(error) if error.reason == REFUSED || error.reason == "NotRedfish" => Ok(T::default()),
        other => other,
    }
}
