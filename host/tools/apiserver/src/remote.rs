//! Mirrors the replies of a real API server.

use davit_contract::{Error, ListOptions, ObjectRef, Page, Query, Write};
use jiff::Timestamp;
use serde_json::Value;

use crate::json::{number, remove, set, time_after};

/// A real API server. Its methods block, and return the errors that the operator would.
pub trait Remote: Send {
    /// Installs or replaces a CustomResourceDefinition, and waits until it is in force.
    fn define(&self, definition: &Value) -> Result<(), Error>;

    /// Sends a write. Returns the object itself, even after a write to a subresource, or `None` if it has gone.
    fn write(&self, write: &Write) -> Result<Option<Value>, Error>;

    /// Returns the object as a creation or a patch would leave it.
    fn preview(&self, write: &Write) -> Result<Value, Error>;

    fn get(&self, target: &ObjectRef) -> Result<Option<Value>, Error>;

    fn list_page(&self, query: &Query, options: &ListOptions) -> Result<Page, Error>;

    /// Removes an object whatever its finalizers.
    fn erase(&self, target: &ObjectRef) -> Result<(), Error>;
}

/// Puts an object's timestamps on the simulated clock. `mirrored` is the object's last known state, or null.
pub fn localize(mut object: Value, mirrored: &Value, now: Timestamp) -> Value {
    let metadata = &mut object["metadata"];
    let known = if mirrored["metadata"]["uid"] == metadata["uid"] { &mirrored["metadata"] } else { &Value::Null };
    remove(metadata, "managedFields");
    let grace = &metadata["deletionGracePeriodSeconds"];
    let is_same_deletion = known["deletionGracePeriodSeconds"] == *grace;
    let times = [("creationTimestamp", true, 0), ("deletionTimestamp", is_same_deletion, number(grace))];
    for (field, is_unchanged, delay) in times {
        if !metadata[field].is_null() {
            let earlier = known.get(field).filter(|_| is_unchanged).cloned();
            set(metadata, field, earlier.unwrap_or_else(|| time_after(now, delay).into()));
        }
    }
    object
}
