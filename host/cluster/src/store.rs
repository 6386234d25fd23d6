//! The objects and indexes of one cache. It does no I/O.
//!
//! Two sources feed it: the watch, which is complete and ordered but late, and replies to our
//! own requests, which are early. Neither may undo what the other has already shown.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bytes::Bytes;
use davit_contract::{FOLD, Labels, Projection, Query, Row, Selector, fold};
use serde::Deserialize;

use crate::{
    Event, Key, Object,
    label_sets::{LabelSet, LabelSets},
};

/// The JSON pointers that an index looks up together.
pub type Fields = BTreeSet<String>;

#[derive(Default)]
pub struct Store {
    entries: BTreeMap<Key, Entry>,
    indexes: HashMap<Fields, Index>,
    label_sets: LabelSets,
    /// The watch has reported everything up to this version.
    watched: u64,
    /// The last version of each object that a reply showed to be gone, until the watch reports that too.
    removed: HashMap<Key, u64>,
    /// The resourceVersion of the latest list that has begun.
    list_version: u64,
    /// The objects whose latest version cannot be read, with that version and the cause.
    ///
    /// An entry keeps the last version that could be read. Searches still find that, so the object does not seem deleted.
    unreadable: BTreeMap<Key, (u64, String)>,
    /// The objects whose cached version some plugin cannot decode. They are only counted, since others may be able to.
    undecodable: BTreeSet<Key>,
}

struct Entry {
    version: u64,
    labels: LabelSet,
    json: Bytes,
}

impl Entry {
    fn label(&self, key: &str) -> Option<&String> {
        self.labels.iter().find_map(|(name, value)| (name == key).then_some(value))
    }

    fn parse(&self, key: &Key) -> Object {
        let json = serde_json::from_slice(&self.json).expect("an entry holds the JSON that we wrote");
        Object { key: key.clone(), version: self.version, json }
    }
}

#[derive(Default)]
struct Index {
    users: usize,
    /// The keys for each value, in a sorted list. Most values have one key, and a set would take ten times the memory.
    keys: HashMap<Vec<String>, Vec<Key>>,
}

impl Index {
    fn insert(&mut self, values: Vec<String>, key: &Key) {
        let keys = self.keys.entry(values).or_insert_with(|| Vec::with_capacity(1));
        if let Err(place) = keys.binary_search(key) {
            keys.insert(place, key.clone());
        }
    }

    fn remove(&mut self, values: &[String], key: &Key) {
        let Some(keys) = self.keys.get_mut(values) else { return };
        if let Ok(place) = keys.binary_search(key) {
            keys.remove(place);
        }
        if keys.is_empty() {
            self.keys.remove(values);
        }
    }
}

/// Each combination of values under which an index on these fields has the object.
pub(crate) fn values_of(fields: &Fields, object: &Object) -> Vec<Vec<String>> {
    fields.iter().fold(vec![Vec::new()], |combinations, field| {
        let extend = |text: &String| {
            combinations.iter().map(|earlier| [earlier, std::slice::from_ref(text)].concat()).collect::<Vec<_>>()
        };
        object.texts_at(field).iter().flat_map(extend).collect()
    })
}

/// The index that a search of these fields uses, and its values as that index has them.
pub(crate) fn indexed_values(fields: &BTreeMap<String, String>) -> (Fields, Vec<String>) {
    let as_indexed = |(field, value): (&String, &String)| {
        (field.clone(), if field.starts_with(FOLD) { fold(value) } else { value.clone() })
    };
    fields.iter().map(as_indexed).unzip()
}

fn labels_of(object: &Object) -> Labels {
    Labels::deserialize(&object.json["metadata"]["labels"]).unwrap_or_default()
}

impl Store {
    pub fn get(&self, key: &Key) -> Option<Bytes> {
        self.entries.get(key).map(|entry| entry.json.clone())
    }

    pub fn version(&self, key: &Key) -> Option<u64> {
        self.entries.get(key).map(|entry| entry.version)
    }

    /// Returns why the object's latest version cannot be read, if it is set aside.
    pub fn why_unreadable(&self, key: &Key) -> Option<&str> {
        self.unreadable.get(key).map(|(_, cause)| cause.as_str())
    }

    pub fn unreadable_count(&self) -> usize {
        self.unreadable.len() + self.undecodable.iter().filter(|key| !self.unreadable.contains_key(key)).count()
    }

    pub fn count_as_undecodable(&mut self, key: &Key, version: u64) -> bool {
        self.version(key) == Some(version) && self.undecodable.insert(key.clone())
    }

    /// Notes that this version of an object cannot be read. Returns whether the object was readable until now.
    pub fn set_aside(&mut self, key: &Key, version: u64, cause: &str) -> bool {
        self.version(key) <= Some(version) && self.unreadable.insert(key.clone(), (version, cause.into())).is_none()
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn keys(&self) -> Vec<Key> {
        self.entries.keys().cloned().collect()
    }

    /// Returns an event for each object, as if it had just been added.
    pub fn additions(&self) -> impl Iterator<Item = Event> {
        self.entries.iter().map(|(key, entry)| Event { old: None, new: Some(entry.parse(key)), is_inferred: false })
    }

    /// Returns the keys whose indexed fields have these values. Without an index on those fields it returns none.
    pub fn lookup(&self, fields: &BTreeMap<String, String>) -> std::slice::Iter<'_, Key> {
        let (pointers, values) = indexed_values(fields);
        self.indexes.get(&pointers).and_then(|index| index.keys.get(&values)).map_or(&[][..], Vec::as_slice).iter()
    }

    /// How many objects have each value of an indexed field.
    pub fn tally(&self, field: &str) -> Vec<(String, usize)> {
        let index = self.indexes.get(&Fields::from([field.into()]));
        index.iter().flat_map(|index| &index.keys).map(|(values, keys)| (values.concat(), keys.len())).collect()
    }

    pub fn count(&self, query: &Query) -> usize {
        match (query.namespace.is_none() && query.selector == Selector::default(), query.fields.is_empty()) {
            (true, true) => self.size(),
            (true, false) => self.lookup(&query.fields).len(),
            (false, _) => self.matching(query).count(),
        }
    }

    pub fn find(&self, query: &Query) -> Vec<Bytes> {
        let start = match query.offset as usize {
            0 => 0,
            offset => offset % self.count(query).max(1),
        };
        let rotated = self.matching(query).skip(start).chain(self.matching(query).take(start));
        let limit = query.limit.map_or(usize::MAX, |limit| limit as usize);
        rotated.take(limit).map(|key| self.entries[key].json.clone()).collect()
    }

    /// Returns the rows in order of their keys. Without an index on the projection's fields it returns none.
    pub fn rows(&self, Projection { fields, labels, selector, among, .. }: &Projection) -> Vec<Row> {
        let Some((indexed, index)) = self.indexes.get_key_value(&fields.iter().cloned().collect::<Fields>()) else {
            return Vec::new();
        };
        let column = |field: &String| indexed.iter().position(|own| own == field);
        let columns = Vec::from_iter(fields.iter().filter_map(column));
        let filters = Vec::from_iter(among.iter().map(|(field, wanted)| (column(field), wanted)));
        let mut rows = Vec::new();
        for (values, keys) in &index.keys {
            if filters.iter().all(|(column, wanted)| column.is_some_and(|at| wanted.contains(&values[at]))) {
                let entries = keys.iter().map(|key| (key, &self.entries[key]));
                let selected = entries.filter(|(_, entry)| selector.matches_by(|label| entry.label(label)));
                rows.extend(selected.map(|(key, entry)| Row {
                    namespace: key.namespace.as_deref().map(Into::into),
                    name: key.name.to_string(),
                    fields: columns.iter().map(|at| values[*at].clone()).collect(),
                    labels: labels.iter().map(|label| entry.label(label).cloned()).collect(),
                }));
            }
        }
        rows.sort_unstable();
        rows
    }

    fn matching<'a>(&'a self, query: &'a Query) -> impl Iterator<Item = &'a Key> {
        let candidates: Box<dyn Iterator<Item = &Key>> =
            if query.fields.is_empty() { Box::new(self.entries.keys()) } else { Box::new(self.lookup(&query.fields)) };
        let selects_all = query.selector == Selector::default();
        candidates
            .filter(|key| query.namespace.is_none() || key.namespace.as_deref() == query.namespace.as_deref())
            .filter(move |key| selects_all || query.selector.matches_by(|label| self.entries[*key].label(label)))
    }

    pub fn retain_index(&mut self, fields: &Fields) {
        let index = self.indexes.entry(fields.clone()).or_default();
        if index.users == 0 {
            for (key, entry) in &self.entries {
                values_of(fields, &entry.parse(key)).into_iter().for_each(|values| index.insert(values, key));
            }
        }
        index.users += 1;
    }

    pub fn release_index(&mut self, fields: &Fields) {
        if let Some(index) = self.indexes.get_mut(fields) {
            index.users -= 1;
            if index.users == 0 {
                self.indexes.remove(fields);
            }
        }
    }

    /// The watch reports that the object was added or modified.
    pub fn watch_applied(&mut self, object: Object) -> Option<Event> {
        self.watched = self.watched.max(object.version);
        // A reply has shown that this object is gone, so its watch events are stale until the deletion arrives.
        if self.removed.contains_key(&object.key) { None } else { self.put(object) }
    }

    pub fn watch_deleted(&mut self, last: &Object) -> Option<Event> {
        self.watched = self.watched.max(last.version);
        self.clear_unreadable(&last.key, last.version);
        if self.removed.get(&last.key).is_some_and(|version| *version <= last.version) {
            self.removed.remove(&last.key);
        }
        if self.entries.get(&last.key)?.version <= last.version { self.replace(&last.key, None) } else { None }
    }

    /// Prepares the store for the objects of a list at this resourceVersion.
    pub fn list_started(&mut self, version: u64) {
        self.list_version = version;
        if version < self.watched {
            // The cluster was restored from a backup, so the versions that we hold mean nothing.
            self.entries.values_mut().for_each(|entry| entry.version = 0);
            self.removed.clear();
            self.unreadable.clear();
            self.watched = 0;
        }
    }

    pub fn listed(&mut self, object: Object) -> Option<Event> {
        if self.removed.get(&object.key).is_some_and(|version| object.version <= *version) {
            return None;
        }
        self.removed.remove(&object.key);
        // The list has the truth about all that happened before it, even where a restore has taken an object back.
        let is_taken_back = |cached: &u64| (object.version + 1..=self.list_version).contains(cached);
        if self.version(&object.key).as_ref().is_some_and(is_taken_back) {
            self.unreadable.remove(&object.key);
            return self.replace(&object.key.clone(), Some(object));
        }
        self.put(object)
    }

    /// Removes what the list lacked, unless we wrote it after the list was taken.
    pub fn list_ended(&mut self, version: u64, listed: &HashSet<Key>) -> Vec<Event> {
        self.watched = version;
        self.removed.retain(|key, last| listed.contains(key) || *last > version);
        self.unreadable.retain(|key, _| listed.contains(key));
        let vanished = self.entries.iter().filter(|(key, entry)| entry.version <= version && !listed.contains(key));
        let vanished: Vec<_> = vanished.map(|(key, _)| key.clone()).collect();
        vanished.iter().filter_map(|key| Some(Event { is_inferred: true, ..self.replace(key, None)? })).collect()
    }

    /// The API server answered one of our requests with this object.
    pub fn replied(&mut self, object: Object, selector: &Selector) -> Option<Event> {
        let cached = self.entries.get(&object.key).map(|entry| entry.version);
        if object.is_gone() {
            return self.deleted(&object.key, object.uid());
        }
        let known = [Some(self.watched), cached, self.removed.get(&object.key).copied()].into_iter().max().flatten();
        if Some(object.version) <= known {
            None
        } else if selector.matches(&labels_of(&object)) {
            self.put(object)
        } else {
            self.remove_early(&object.key)
        }
    }

    /// The API server confirmed that the object with this UID is gone.
    pub fn deleted(&mut self, key: &Key, uid: Option<&str>) -> Option<Event> {
        if self.entries.get(key)?.parse(key).uid() == uid { self.remove_early(key) } else { None }
    }

    /// The API server answered that the object does not exist. `seen` is the version that was cached before the request
    /// began; a later one may belong to a new object of that name, and so stays.
    pub fn not_found(&mut self, key: &Key, seen: u64) -> Option<Event> {
        let event = if self.version(key)? == seen { self.remove_early(key) } else { None };
        event.map(|event| Event { is_inferred: true, ..event })
    }

    fn clear_unreadable(&mut self, key: &Key, up_to: u64) {
        if self.unreadable.get(key).is_some_and(|(version, _)| *version <= up_to) {
            self.unreadable.remove(key);
        }
    }

    fn remove_early(&mut self, key: &Key) -> Option<Event> {
        self.removed.insert(key.clone(), self.entries.get(key)?.version);
        self.replace(key, None)
    }

    fn put(&mut self, object: Object) -> Option<Event> {
        let is_news = self.entries.get(&object.key).is_none_or(|entry| entry.version < object.version);
        if !is_news {
            return None;
        }
        self.clear_unreadable(&object.key, object.version);
        self.replace(&object.key.clone(), Some(object))
    }

    fn replace(&mut self, key: &Key, new: Option<Object>) -> Option<Event> {
        self.undecodable.remove(key);
        let previous = match &new {
            Some(object) => {
                let labels = self.label_sets.share(labels_of(object));
                self.entries.insert(key.clone(), Entry { version: object.version, labels, json: object.to_bytes() })
            }
            None => Some(self.entries.remove(key)?),
        };
        let old = previous.as_ref().map(|entry| entry.parse(key));
        previous.into_iter().for_each(|entry| self.label_sets.release(entry.labels));
        for (fields, index) in &mut self.indexes {
            let [before, after] = [&old, &new].map(|object| object.as_ref().map(|object| values_of(fields, object)));
            if before == after {
                continue;
            }
            before.into_iter().flatten().for_each(|values| index.remove(&values, key));
            after.into_iter().flatten().for_each(|values| index.insert(values, key));
        }
        Some(Event { old, new, is_inferred: false })
    }
}

#[cfg(test)]
mod tests;
