//! Lets a test see every step that a rig takes, and fail the test at the step that is wrong.

use std::time::Duration;

use davit_apiserver::Client;
use davit_contract::ObjectRef;
use serde_json::Value;

use crate::{Bmcs, state::State};

/// Who made a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Author {
    Test,
    Plugin,
    GarbageCollector,
}

impl Author {
    pub(crate) fn client(self) -> Client {
        if self == Self::Plugin { Client::Plugin } else { Client::Test }
    }
}

/// Something that happens in a rig.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step<'a> {
    /// An object has changed. `object` is null if it is gone.
    Written { author: Author, target: &'a ObjectRef, object: &'a Value },
    /// A Redfish write is about to reach the BMC with this number.
    Requested { bmc: usize, path: &'a str, body: &'a Value },
    /// Plugins are running, their caches are up to date, and nothing is due.
    Settled,
}

/// Sees each step of a rig, with the simulated time. An error from it fails the test.
pub trait Observer: Send {
    fn observe(&mut self, step: Step, now: Duration, bmcs: &mut Bmcs) -> Result<(), String>;
}

impl State {
    /// Shows a step to the observer. The rig reports the first error once the plugin's call has returned.
    pub fn show(&mut self, step: Step) {
        if let Some(Err(error)) = self.observer.as_mut().map(|it| it.observe(step, self.elapsed, &mut self.bmcs)) {
            self.first_error.get_or_insert(error);
        }
    }
}
