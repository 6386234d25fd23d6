//! The reasons why an object is invalid, each with the path of its field.

use std::fmt::{self, Display};

use serde_json::Value;

use crate::json::{at, number};

/// The place of a value in an object. It is only spelt out if there is something to report.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub const fn of(name: &'a str) -> Self {
        Self::Field(&Path::Root, name)
    }

    pub fn field(&'a self, name: &'a str) -> Self {
        Self::Field(self, name)
    }

    pub fn index(&'a self, index: usize) -> Self {
        Self::Index(self, index)
    }
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("<root>"),
            Self::Field(Self::Root, name) => f.write_str(name),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

#[derive(Default)]
pub struct Violations(Vec<(String, String)>);

impl Violations {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, path: impl Display, message: impl Display) {
        self.0.push((path.to_string(), message.to_string()));
    }

    pub fn ensure(&mut self, holds: bool, path: impl Display, message: impl Display) {
        if !holds {
            self.add(path, message);
        }
    }

    pub fn invalid(&mut self, path: impl Display, value: &Value, rule: impl Display) {
        self.add(path, format_args!("Invalid value: {value}: {rule}"));
    }

    pub fn check(&mut self, holds: bool, path: impl Display, value: &Value, rule: impl Display) {
        if !holds {
            self.invalid(path, value, rule);
        }
    }

    pub fn require(&mut self, parent: &Path, object: &Value, field: &str) {
        self.ensure(!object[field].is_null() && object[field] != "", parent.field(field), "Required value");
    }

    /// Accepts an absent field.
    pub fn one_of(&mut self, parent: &Path, object: &Value, field: &str, supported: &[&str]) {
        let value = &object[field];
        let holds = value.is_null() || supported.iter().any(|it| value == it);
        let message = format_args!("Unsupported value: {value}: supported values: {supported:?}");
        self.ensure(holds, parent.field(field), message);
    }

    pub fn not_negative(&mut self, parent: &Path, object: &Value, fields: &[&str]) {
        for field in fields {
            let value = &object[field];
            self.check(number(value) >= 0, parent.field(field), value, "must be greater than or equal to 0");
        }
    }

    pub fn immutable(&mut self, new: &Value, old: &Value, pointer: &str) {
        if at(new, pointer) != at(old, pointer) {
            self.invalid(pointer[1..].replace('/', "."), at(new, pointer), "field is immutable");
        }
    }

    /// Removes the violations that an earlier state had too. Positions in lists do not count, since items move.
    pub fn forgive(&mut self, earlier: &Self) {
        let is_same_field =
            |one: &str, other: &str| one.split(['[', ']']).step_by(2).eq(other.split(['[', ']']).step_by(2));
        for (path, message) in &earlier.0 {
            if let Some(found) = self.0.iter().position(|it| it.1 == *message && is_same_field(&it.0, path)) {
                self.0.remove(found);
            }
        }
    }

    pub fn into_result(self) -> Result<(), String> {
        let lines: Vec<_> = self.0.iter().map(|(path, message)| format!("{path}: {message}")).collect();
        match &lines[..] {
            [] => Ok(()),
            [only] => Err(only.clone()),
            _ => Err(format!("[{}]", lines.join(", "))),
        }
    }
}
