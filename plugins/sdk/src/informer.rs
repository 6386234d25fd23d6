//! Every change to a kind, in order, for a plugin that declares an [`crate::Informer`].
//!
//! The listers that go with it are [`crate::cache`], which is never older than the event.

use crate::{Resource, Result, Stored, bindings::exports::davit::operator::informer as wire};

/// A change to an object of the informer's kind.
pub struct Event(pub(crate) wire::Event);

pub enum Change<R> {
    Added(Stored<R>),
    Updated {
        old: Stored<R>,
        new: Stored<R>,
    },
    Deleted {
        last: Stored<R>,
        /// The deletion itself was missed, and so may have been changes before it.
        may_be_stale: bool,
    },
}

impl Event {
    pub fn parse<R: Resource>(self) -> Result<Change<R>> {
        Ok(match self.0 {
            wire::Event::Added(new) => Change::Added(Stored::parse(new)?),
            wire::Event::Updated(wire::Update { old, new }) => {
                Change::Updated { old: Stored::parse(old)?, new: Stored::parse(new)? }
            }
            wire::Event::Deleted(wire::Deletion { last, may_be_stale }) => {
                Change::Deleted { last: Stored::parse(last)?, may_be_stale }
            }
        })
    }
}

impl<R> Change<R> {
    /// The states before and after, as far as there are any.
    pub fn states(&self) -> Vec<&R> {
        match self {
            Self::Added(only) | Self::Deleted { last: only, .. } => vec![only],
            Self::Updated { old, new } => vec![old, new],
        }
    }
}
