//! Tells whether anything that a reader has looked up in some caches has changed since. It does no I/O.
//!
//! Each object, each value of an index and each kind hashes to a slot, which keeps the number of its last change. Two
//! that share a slot only cause a needless "yes".

use std::{
    hash::{BuildHasher, Hash, RandomState},
    sync::atomic::{AtomicU64, Ordering::SeqCst},
};

use davit_contract::{Kind, ObjectRef, Query, Watch};

use crate::{
    Event, Key,
    store::{indexed_values, values_of},
};

const SLOTS: u64 = 1 << 16;

pub struct ChangeLog {
    hasher: RandomState,
    count: AtomicU64,
    last_changes: Box<[AtomicU64]>,
}

/// What a reader has looked up, from a moment on.
#[derive(Clone)]
pub struct Reads {
    since: u64,
    slots: Vec<usize>,
}

impl Default for ChangeLog {
    fn default() -> Self {
        let last_changes = (0..SLOTS).map(|_| AtomicU64::new(0)).collect();
        Self { hasher: RandomState::new(), count: AtomicU64::new(0), last_changes }
    }
}

impl ChangeLog {
    /// Notes an event of the watch's cache. The store must show it already.
    pub fn note(&self, watch: &Watch, event: &Event) {
        let number = self.count.fetch_add(1, SeqCst) + 1;
        for object in event.old.iter().chain(&event.new) {
            let indexed = watch.indexes.iter().flat_map(|fields| {
                values_of(fields, object).into_iter().map(move |values| self.slot((&watch.kind, fields, values)))
            });
            for slot in indexed.chain([self.slot((&watch.kind, &object.key)), self.slot(&watch.kind)]) {
                self.last_changes[slot].fetch_max(number, SeqCst);
            }
        }
    }

    pub fn begin(&self) -> Reads {
        Reads { since: self.count.load(SeqCst), slots: Vec::new() }
    }

    pub fn read_object(&self, reads: &mut Reads, target: &ObjectRef) {
        reads.slots.push(self.slot((&target.kind, &Key::from(target))));
    }

    pub fn read_matches(&self, reads: &mut Reads, query: &Query) {
        let (fields, values) = indexed_values(&query.fields);
        reads.slots.push(if fields.is_empty() {
            self.slot(&query.kind)
        } else {
            self.slot((&query.kind, &fields, values))
        });
    }

    pub fn read_kind(&self, reads: &mut Reads, kind: &Kind) {
        reads.slots.push(self.slot(kind));
    }

    pub fn has_changed(&self, reads: &Reads) -> bool {
        reads.slots.iter().any(|slot| self.last_changes[*slot].load(SeqCst) > reads.since)
    }

    fn slot(&self, what: impl Hash) -> usize {
        (self.hasher.hash_one(what) % SLOTS) as usize
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Object;

    const KIND: Kind = Kind::new("v1", "Thing");

    fn thing(name: &str, colour: &str) -> Option<Object> {
        Object::new(json!({"metadata": {"name": name, "resourceVersion": "1"}, "colours": [colour]}))
    }

    #[test]
    fn a_change_affects_its_object_its_old_and_new_values_and_searches_of_the_whole_kind() {
        let (log, field) = (ChangeLog::default(), "fold:/colours/*");
        let object = |name: &str| {
            let mut reads = log.begin();
            log.read_object(&mut reads, &KIND.named(name));
            reads
        };
        let search = |colours: &[&str]| {
            let (mut reads, fields) = (log.begin(), colours.iter().map(|it| (field.into(), (*it).into())).collect());
            log.read_matches(&mut reads, &Query { fields, ..Query::all(KIND) });
            reads
        };
        let affected = [object("a"), search(&["RED"]), search(&["blue"]), search(&[])];
        let others = Vec::from_iter((0..100).flat_map(|it| [object(&it.to_string()), search(&[&it.to_string()])]));
        let event = Event { old: thing("a", "Red"), new: thing("a", "blue"), is_inferred: false };
        log.note(&Watch::new(KIND).index([field]), &event);
        assert!(affected.iter().all(|reads| log.has_changed(reads)) && !log.has_changed(&object("a")));
        // A few may share a slot with what has changed.
        assert!(others.iter().filter(|reads| log.has_changed(reads)).count() < 10);
    }
}
