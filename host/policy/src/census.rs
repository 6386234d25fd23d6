//! Which objects a limit counts, and which are about to be counted.

use std::{collections::HashMap, sync::Arc, time::Duration};

use davit_contract::ObjectRef;
use jiff::Timestamp;

use crate::Rule;

/// A write whose outcome is unknown can still land for about as long as a request may take.
const DOUBT: Duration = Duration::from_secs(90);

type Name = (Option<String>, String);

fn name_of(object: &ObjectRef) -> Name {
    (object.namespace.clone(), object.name.clone())
}

struct Seat {
    member: Name,
    group: String,
    /// None while its write is in flight.
    until: Option<Timestamp>,
}

#[derive(Default)]
pub struct Census {
    /// The cache has been filled.
    pub is_complete: bool,
    groups: HashMap<Name, String>,
    sizes: HashMap<String, usize>,
    seats: HashMap<u64, Seat>,
    tickets: u64,
}

impl Census {
    /// Returns the group that the object has left, if any.
    pub fn set(&mut self, object: &ObjectRef, group: Option<String>) -> Option<String> {
        let old = match &group {
            Some(group) => {
                *self.sizes.entry(group.clone()).or_default() += 1;
                self.groups.insert(name_of(object), group.clone())
            }
            None => self.groups.remove(&name_of(object)),
        }?;
        self.sizes.get_mut(&old).into_iter().for_each(|size| *size -= 1);
        self.sizes.retain(|_, size| *size > 0);
        Some(old).filter(|old| group.as_ref() != Some(old))
    }

    /// One that is in the group already may stay, however full that is.
    pub fn admits(&mut self, object: &ObjectRef, group: &str, max: usize, now: Timestamp) -> bool {
        self.seats.retain(|_, seat| seat.until.is_none_or(|until| until > now));
        let is_counted = |member: &Name| self.groups.get(member).is_some_and(|own| own == group);
        let mut entering: Vec<_> = self.seats.values().filter(|seat| seat.group == group).map(|seat| &seat.member).collect();
        entering.retain(|member| !is_counted(member));
        entering.sort();
        entering.dedup();
        let (name, size) = (name_of(object), self.sizes.get(group).unwrap_or(&0) + entering.len());
        is_counted(&name) || entering.contains(&&name) || (self.is_complete && size < max)
    }
}

/// Holds a place in a group until it is dropped, by when the cache shows the write.
pub struct Reservation {
    rule: Arc<Rule>,
    ticket: Option<u64>,
}

impl Reservation {
    pub(crate) fn new(rule: Arc<Rule>, object: &ObjectRef, group: String) -> Self {
        let ticket = {
            let census = &mut *rule.census.lock();
            census.tickets += 1;
            census.seats.insert(census.tickets, Seat { member: name_of(object), group, until: None });
            census.tickets
        };
        Self { rule, ticket: Some(ticket) }
    }

    /// For a write whose outcome is unknown.
    pub fn keep_in_doubt(mut self, now: Timestamp) {
        let mut census = self.rule.census.lock();
        self.ticket.take().and_then(|ticket| census.seats.get_mut(&ticket)).into_iter().for_each(|seat| seat.until = Some(now + DOUBT));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.ticket.and_then(|ticket| self.rule.census.lock().seats.remove(&ticket));
    }
}
