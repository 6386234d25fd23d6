//! Which objects a limit counts, and which are about to be counted.

use std::{collections::HashMap, sync::Arc, time::Duration};

use davit_contract::ObjectRef;
use jiff::Timestamp;
use parking_lot::Mutex;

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

/// The places that writes have reserved. An edited rule takes them over from the one before.
#[derive(Clone, Default)]
pub struct Seats(Arc<Mutex<(u64, HashMap<u64, Seat>)>>);

#[derive(Default)]
pub struct Census {
    /// The cache that feeds it is current.
    pub is_complete: bool,
    pub seats: Seats,
    groups: HashMap<Name, String>,
    sizes: HashMap<String, usize>,
}

pub enum Admission {
    Granted,
    Full,
    Uncounted,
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
    pub fn admit(&self, object: &ObjectRef, group: &str, max: usize, now: Timestamp) -> Admission {
        let (_, seats) = &mut *self.seats.0.lock();
        seats.retain(|_, seat| seat.until.is_none_or(|until| until > now));
        let is_counted = |member: &Name| self.groups.get(member).is_some_and(|own| own == group);
        let seated = seats.values().filter(|seat| seat.group == group && !is_counted(&seat.member));
        let entering: std::collections::HashSet<_> = seated.map(|seat| &seat.member).collect();
        let name = name_of(object);
        match self.sizes.get(group).unwrap_or(&0) + entering.len() {
            _ if is_counted(&name) || entering.contains(&name) => Admission::Granted,
            _ if !self.is_complete => Admission::Uncounted,
            size if size < max => Admission::Granted,
            _ => Admission::Full,
        }
    }
}

/// Holds a place in a group until it is dropped, by when the count shows the write.
pub struct Reservation {
    seats: Seats,
    ticket: Option<u64>,
    /// The count is of another API version, so only its watch will tell it of the write.
    is_counted_late: bool,
}

impl Reservation {
    pub(crate) fn new(seats: Seats, object: &ObjectRef, group: String, is_counted_late: bool) -> Self {
        let ticket = {
            let (tickets, all) = &mut *seats.0.lock();
            *tickets += 1;
            all.insert(*tickets, Seat { member: name_of(object), group, until: None });
            *tickets
        };
        Self { seats, ticket: Some(ticket), is_counted_late }
    }

    /// For a write that has happened, or that may have.
    pub fn conclude(mut self, is_certain: bool, now: Timestamp) {
        if let Some(ticket) = self.ticket.take_if(|_| self.is_counted_late || !is_certain) {
            self.seats.0.lock().1.entry(ticket).and_modify(|seat| seat.until = Some(now + DOUBT));
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.ticket.and_then(|ticket| self.seats.0.lock().1.remove(&ticket));
    }
}
