//! Server-side apply: which manager owns which field, and what an apply therefore changes.

mod field_set;
mod merge;
mod parts;

use std::collections::BTreeMap;

use davit_contract::{Error, ErrorKind};
use serde_json::Value;

use crate::schema::Schema;
pub use field_set::FieldSet;
pub use parts::check_types;
use parts::{Difference, remove};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subresource {
    None,
    Status,
    Scale,
}

/// Managers that differ in any of these fields own separately, and can conflict with each other.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Manager {
    pub name: String,
    pub applies: bool,
    pub subresource: Subresource,
}

/// What a write needs to know about its kind in order to track ownership.
pub struct Tracking<'a> {
    pub schema: &'a Schema,
    /// The fields that this write cannot change, and so cannot come to own.
    pub ignored: &'a [&'a [&'a str]],
}

/// The fields that no manager owns.
const UNOWNED: [&[&str]; 9] = [
    &["apiVersion"],
    &["kind"],
    &["metadata", "name"],
    &["metadata", "namespace"],
    &["metadata", "uid"],
    &["metadata", "resourceVersion"],
    &["metadata", "generation"],
    &["metadata", "creationTimestamp"],
    &["metadata", "managedFields"],
];

/// The equivalent of one object's `metadata.managedFields`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Owners(BTreeMap<Manager, FieldSet>);

impl Tracking<'_> {
    fn ownable(&self, mut set: FieldSet) -> FieldSet {
        UNOWNED.iter().chain(self.ignored).for_each(|path| set.remove_tree(path));
        set.remove_member("metadata");
        set
    }

    fn compare(&self, old: &Value, new: &Value) -> Difference {
        let Difference { changed, removed } = Difference::between(old, new, self.schema);
        Difference { changed: self.ownable(changed), removed: self.ownable(removed) }
    }
}

impl Owners {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any manager owns the field at this JSON pointer.
    pub fn covers(&self, pointer: &str) -> bool {
        self.0.values().any(|set| set.contains(pointer))
    }

    /// Takes the field at this JSON pointer from the selected managers.
    pub fn disown(&mut self, pointer: &str, selects: impl Fn(&Manager) -> bool) {
        let path: Vec<_> = pointer.split('/').skip(1).collect();
        self.0.retain(|manager, set| {
            if selects(manager) {
                set.remove_tree(&path);
            }
            !set.is_empty()
        });
    }

    /// Records a write that is not an apply. Its manager takes over whatever it changes.
    pub fn update(&mut self, manager: Manager, old: &Value, new: &Value, tracking: &Tracking) {
        let difference = tracking.compare(old, new);
        self.release(&difference);
        if !difference.changed.is_empty() {
            self.0.entry(manager).or_default().add(&difference.changed);
        }
    }

    /// Returns `live` with the configuration applied, and without the fields that the manager alone applied before.
    pub fn apply(
        &mut self,
        manager: Manager,
        live: &Value,
        configuration: &Value,
        is_forced: bool,
        tracking: &Tracking,
    ) -> Result<Value, Error> {
        let mentioned = FieldSet::of(configuration, tracking.schema);
        let applied = tracking.ownable(mentioned.clone());
        let mut new = merge::merge(live, configuration, tracking.schema);
        if let Some(previous) = self.0.remove(&manager) {
            new = self.without_abandoned(new, previous, mentioned, tracking.schema);
        }
        let difference = tracking.compare(live, &new);
        if !is_forced {
            self.check_conflicts(&difference.changed)?;
        }
        self.release(&difference);
        if !applied.is_empty() {
            self.0.insert(manager, applied);
        }
        Ok(new)
    }

    /// Follows the three passes of structured-merge-diff, since their side effects show: a struct goes with the last of
    /// its owned fields, and takes its defaulted fields along.
    fn without_abandoned(&self, merged: Value, previous: FieldSet, mut owned: FieldSet, schema: &Schema) -> Value {
        self.0.values().for_each(|set| owned.add(set));
        let (owned, previous) = (owned.with_structs(schema), previous.with_structs(schema));
        let present = FieldSet::of(&merged, schema).with_structs(schema);
        let without = |set: &FieldSet| {
            let mut rest = merged.clone();
            remove(&mut rest, set, schema);
            rest
        };
        let lost_by_removing = |set: &FieldSet| {
            let mut lost = present.clone();
            lost.subtract(&FieldSet::of(&without(set), schema).with_structs(schema));
            lost
        };
        let mut unowned = lost_by_removing(&previous);
        unowned.subtract(&owned);
        without(&lost_by_removing(&unowned).intersection(&previous))
    }

    fn check_conflicts(&self, changed: &FieldSet) -> Result<(), Error> {
        let conflicts = self.0.iter().flat_map(|(manager, set)| {
            set.intersection(changed)
                .paths()
                .into_iter()
                .map(|path| format!("conflict with {:?}: {path}", manager.name))
        });
        match &conflicts.collect::<Vec<_>>()[..] {
            [] => Ok(()),
            all => {
                let count = if all.len() == 1 { "1 conflict".into() } else { format!("{} conflicts", all.len()) };
                Err(ErrorKind::Conflict.because(format!("Apply failed with {count}: {}", all.join(", "))))
            }
        }
    }

    fn release(&mut self, difference: &Difference) {
        self.0.retain(|_, set| {
            set.subtract(&difference.changed);
            set.subtract(&difference.removed);
            !set.is_empty()
        });
    }
}
