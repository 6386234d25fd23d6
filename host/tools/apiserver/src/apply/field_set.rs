//! Sets of paths into an object.

use std::collections::BTreeMap;

use crate::schema::{ANY, Schema, Shape};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Field(String),
    /// The item of a list that has this key.
    Item(String),
}

/// A tree of paths. A path can be a member without the paths below it, and the other way round. No child is empty.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct FieldSet {
    pub is_member: bool,
    pub children: BTreeMap<Step, FieldSet>,
}

impl FieldSet {
    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    pub fn contains(&self, pointer: &str) -> bool {
        let found = pointer.split('/').skip(1).try_fold(self, |set, name| set.children.get(&Step::Field(name.into())));
        found.is_some_and(|set| set.is_member)
    }

    pub fn insert(&mut self, step: Step, child: Self) {
        if !child.is_empty() {
            self.children.insert(step, child);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.is_member |= other.is_member;
        for (step, child) in &other.children {
            self.children.entry(step.clone()).or_default().add(child);
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        self.is_member &= !other.is_member;
        for (step, child) in &other.children {
            self.edit(step, |own| own.subtract(child));
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut common = Self { is_member: self.is_member && other.is_member, ..Self::default() };
        for (step, child) in &self.children {
            if let Some(other) = other.children.get(step) {
                common.insert(step.clone(), child.intersection(other));
            }
        }
        common
    }

    /// Removes a path and everything below it.
    pub fn remove_tree(&mut self, path: &[&str]) {
        match path {
            _ if self.is_empty() => {}
            [] => *self = Self::default(),
            [first, rest @ ..] => self.edit(&Step::Field((*first).into()), |child| child.remove_tree(rest)),
        }
    }

    /// Removes a field, and keeps the paths below it.
    pub fn remove_member(&mut self, field: &str) {
        self.edit(&Step::Field(field.into()), |child| child.is_member = false);
    }

    /// Adds each declared field that has a member below it.
    pub fn with_structs(mut self, schema: &Schema) -> Self {
        for (step, child) in &mut self.children {
            let child_schema = match (step, &schema.shape) {
                (Step::Field(name), Shape::Object(object)) => {
                    child.is_member |= object.fields.contains_key(name);
                    object.field(name).unwrap_or(&ANY)
                }
                (Step::Item(_), Shape::List(items, _)) => items,
                _ => &ANY,
            };
            *child = std::mem::take(child).with_structs(child_schema);
        }
        self
    }

    /// Returns the members as a real server prints them, such as `.spec.ports[port=80].name`.
    pub fn paths(&self) -> Vec<String> {
        let below = self.children.iter().flat_map(|(step, child)| {
            child.paths().into_iter().map(move |rest| match step {
                Step::Field(name) => format!(".{name}{rest}"),
                Step::Item(key) => format!("[{key}]{rest}"),
            })
        });
        self.is_member.then(String::new).into_iter().chain(below).collect()
    }

    fn edit(&mut self, step: &Step, change: impl FnOnce(&mut Self)) {
        let Some(child) = self.children.get_mut(step) else { return };
        change(child);
        if child.is_empty() {
            self.children.remove(step);
        }
    }
}
