//! The current and pending values of one resource's attributes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::tree::{AttributeSet, Definition, Refusal};

/// Holds only what differs from the tree. An enumeration is held by its `ValueName`.
pub(crate) struct Attributes {
    pub set: Arc<AttributeSet>,
    changed: BTreeMap<String, Value>,
    pending: BTreeMap<String, Value>,
    /// Pending values have taken effect at least once.
    pub has_applied: bool,
}

impl Attributes {
    pub fn new(set: Arc<AttributeSet>) -> Self {
        Self { set, changed: BTreeMap::new(), pending: BTreeMap::new(), has_applied: false }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.changed.get(name).or_else(|| self.set.initial.get(name))
    }

    pub fn pending(&self, name: &str) -> Option<&Value> {
        self.pending.get(name)
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.changed.insert(name.to_owned(), value);
    }

    /// Asking for the current value withdraws a pending one.
    pub fn defer(&mut self, name: &str, value: Value) {
        if self.get(name) == Some(&value) {
            self.pending.remove(name);
        } else {
            self.pending.insert(name.to_owned(), value);
        }
    }

    pub fn apply_pending(&mut self) {
        self.has_applied |= self.has_pending();
        self.changed.append(&mut self.pending);
    }

    pub fn drop_pending(&mut self) {
        self.pending.clear();
    }

    /// Whether a client may write this value.
    pub fn check(&self, name: &str, value: &Value) -> Result<(), Refusal> {
        let initial = self.set.initial.get(name).ok_or(Refusal::Unknown)?;
        if self.set.registry.is_none() {
            return Refusal::unless_like(initial, value);
        }
        let definition = self.set.definition(name).ok_or(Refusal::Unknown)?;
        if self.is_read_only(definition) {
            return Err(Refusal::ReadOnly);
        }
        definition.check(value)
    }

    /// A registry's `ReadOnly` is a snapshot: it is permanent only if no dependency explains it.
    pub fn is_read_only(&self, definition: &Definition) -> bool {
        let permanent = definition.read_only && !definition.is_locked(|it| self.set.initial.get(it));
        permanent || definition.is_locked(|name| self.get(name))
    }

    /// Lays the changed values over a document's `Attributes`.
    pub fn show_current(&self, shown: &mut Map<String, Value>) {
        self.show(&self.changed, shown);
    }

    pub fn show_pending(&self, shown: &mut Map<String, Value>) {
        self.show(&self.pending, shown);
    }

    fn show(&self, values: &BTreeMap<String, Value>, shown: &mut Map<String, Value>) {
        shown.extend(values.iter().map(|(name, it)| (name.clone(), self.set.spell(name, it))));
    }
}
