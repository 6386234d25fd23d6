//! Counts the objects in each group of a limit, and the slots that writes in flight have reserved.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use davit_contract::ObjectRef;
use jiff::Timestamp;
use parking_lot::Mutex;

/// A write whose outcome is unknown can still land for about as long as a request may take.
const UNCONFIRMED_WRITE_TIMEOUT: Duration = Duration::from_secs(90);

/// An object's namespace and name.
type Name = (Option<String>, String);

fn name_of(object: &ObjectRef) -> Name {
    (object.namespace.clone(), object.name.clone())
}

/// A place in a group, reserved for an object that a write is bringing into it.
struct Slot {
    member: Name,
    group: String,
    /// When the slot expires, or `None` while its write is in flight.
    until: Option<Timestamp>,
}

/// The slots that writes have reserved. Clones share them, so that an edited rule keeps those of its predecessor.
#[derive(Clone, Default)]
pub struct Slots(Arc<Mutex<SlotTable>>);

#[derive(Default)]
struct SlotTable {
    last_id: u64,
    by_id: HashMap<u64, Slot>,
}

#[derive(Default)]
pub struct LimitCounter {
    /// Whether the cache that feeds this counter is current.
    pub is_synced: bool,
    pub slots: Slots,
    groups: HashMap<Name, String>,
    sizes: HashMap<String, usize>,
}

pub enum Admission {
    Granted,
    Full,
    /// The counter is not synced, so the size of the group is unknown.
    NotSynced,
}

impl LimitCounter {
    /// Records which group an object is in, and returns the group that it has left, if any.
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

    /// Decides whether an object may enter a group. An object that is already in the group may stay, however full.
    pub fn admit(&self, object: &ObjectRef, group: &str, max: usize, now: Timestamp) -> Admission {
        let slots = &mut self.slots.0.lock().by_id;
        slots.retain(|_, slot| slot.until.is_none_or(|until| until > now));
        let is_counted = |member: &Name| self.groups.get(member).is_some_and(|own| own == group);
        let reserved = slots.values().filter(|slot| slot.group == group && !is_counted(&slot.member));
        let entering: HashSet<_> = reserved.map(|slot| &slot.member).collect();
        let name = name_of(object);
        match self.sizes.get(group).unwrap_or(&0) + entering.len() {
            _ if is_counted(&name) || entering.contains(&name) => Admission::Granted,
            _ if !self.is_synced => Admission::NotSynced,
            size if size < max => Admission::Granted,
            _ => Admission::Full,
        }
    }
}

/// Reserves a slot in a group for one write. Dropping it frees the slot, by which time the counter shows the write.
pub struct Reservation {
    slots: Slots,
    id: Option<u64>,
    /// Whether the limit counts another API version, so that the counter learns of the write only from its watch.
    is_counted_late: bool,
}

impl Reservation {
    pub(crate) fn new(slots: Slots, object: &ObjectRef, group: String, is_counted_late: bool) -> Self {
        let id = {
            let SlotTable { last_id, by_id } = &mut *slots.0.lock();
            *last_id += 1;
            by_id.insert(*last_id, Slot { member: name_of(object), group, until: None });
            *last_id
        };
        Self { slots, id: Some(id), is_counted_late }
    }

    /// Ends the reservation of a write that has happened or may have. If the counter might not show the write yet, the
    /// slot stays reserved for a while longer.
    pub fn finish(mut self, is_certain: bool, now: Timestamp) {
        if let Some(id) = self.id.take_if(|_| self.is_counted_late || !is_certain) {
            self.slots.0.lock().by_id.entry(id).and_modify(|slot| slot.until = Some(now + UNCONFIRMED_WRITE_TIMEOUT));
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.id.and_then(|id| self.slots.0.lock().by_id.remove(&id));
    }
}
