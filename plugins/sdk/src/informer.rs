//! The events that a plugin receives, in order, for every change to the kind of an [`crate::Informer`].
//!
//! Use [`crate::cache`] as the informer's lister. The cache is never older than the event.

use crate::{ApiObject, Result, Stored, bindings::exports::davit::operator::informer as wire};

/// A change to an object of the informer's kind. [`Event::parse`] gives it a type.
pub struct Event(pub(crate) wire::Event);

/// An informer's event, with its objects parsed.
pub enum Change<R> {
    Added(Stored<R>),
    Updated {
        old: Stored<R>,
        new: Stored<R>,
    },
    Deleted {
        /// The last known state of the object.
        last: Stored<R>,
        /// The watch missed the deletion, so `last` may also lack the changes that came before it.
        may_be_stale: bool,
    },
}

impl Event {
    pub fn parse<R: ApiObject>(self) -> Result<Change<R>> {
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
    /// The states of the object that the event carries: the old and the new for an update, and otherwise one.
    pub fn states(&self) -> Vec<&R> {
        match self {
            Self::Added(only) | Self::Deleted { last: only, .. } => vec![only],
            Self::Updated { old, new } => vec![old, new],
        }
    }
}
