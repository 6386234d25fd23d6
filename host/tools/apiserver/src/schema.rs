//! The shape of a value, for built-in kinds and custom resources alike.

mod constraints;
mod normalize;
mod openapi;
mod validate;

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use serde_json::Value;

pub use constraints::{Constraints, compile_pattern};
pub use normalize::{fill_defaults, prune};
pub use validate::validate;

pub static ANY: LazyLock<Arc<Schema>> = LazyLock::new(|| Schema::of(Shape::Any));

#[derive(Clone, Default)]
pub struct Schema {
    pub shape: Shape,
    pub is_nullable: bool,
    /// The name of a built-in struct. The API server decodes such a value into a Go type.
    pub go_type: Option<&'static str>,
    pub constraints: Option<Arc<Constraints>>,
}

#[derive(Clone, Default)]
pub enum Shape {
    /// Any value, which is not pruned. An apply merges its maps and replaces its lists.
    #[default]
    Any,
    Scalar(Scalar),
    List(Arc<Schema>, ListType),
    Object(Object),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Boolean,
    Int32,
    Int64,
    Number,
    String,
    IntOrString,
    Bytes,
    Time,
    MicroTime,
    Quantity,
}

#[derive(Clone, PartialEq, Eq)]
pub enum ListType {
    Atomic,
    Set,
    /// Items are identified by the values of these fields.
    Map(Vec<String>),
}

#[derive(Clone, Default)]
pub struct Object {
    pub fields: BTreeMap<String, Arc<Schema>>,
    pub defaults: BTreeMap<String, Value>,
    /// The schema of every field that has none of its own. Without it, such fields are pruned.
    pub others: Option<Arc<Schema>>,
    pub is_atomic: bool,
}

impl Object {
    pub fn field(&self, name: &str) -> Option<&Schema> {
        self.fields.get(name).or(self.others.as_ref()).map(Arc::as_ref)
    }
}

impl Schema {
    pub fn of(shape: Shape) -> Arc<Self> {
        Arc::new(Self { shape, ..Self::default() })
    }

    pub fn object(&self) -> Option<&Object> {
        match &self.shape {
            Shape::Object(object) => Some(object),
            _ => None,
        }
    }

    /// Returns the schema of a field that this schema lists by name.
    pub fn declared(&self, name: &str) -> Option<&Schema> {
        self.object()?.fields.get(name).map(Arc::as_ref)
    }

    /// Returns what identifies an item of this list, or `None` if the list is atomic or the item has no key.
    pub fn key_of(&self, item: &Value) -> Option<String> {
        match &self.shape {
            Shape::List(_, ListType::Set) => Some(format!("={item}")),
            Shape::List(items, ListType::Map(keys)) => {
                let value_of = |key: &String| item.get(key).or_else(|| items.object()?.defaults.get(key));
                let parts: Vec<_> = keys.iter().filter_map(|key| Some(format!("{key}={}", value_of(key)?))).collect();
                (!parts.is_empty()).then(|| parts.join(","))
            }
            _ => None,
        }
    }
}

impl Shape {
    /// Whether the value has the right JSON type. Its contents are not examined.
    pub fn admits(&self, value: &Value) -> bool {
        let is_integer = || value.is_i64() || value.as_f64().is_some_and(|it| it.fract() == 0.0 && it.abs() < 9e15);
        match self {
            Self::Any => true,
            Self::List(..) => value.is_array(),
            Self::Object(_) => value.is_object(),
            Self::Scalar(Scalar::Boolean) => value.is_boolean(),
            Self::Scalar(Scalar::Int32 | Scalar::Int64) => is_integer(),
            Self::Scalar(Scalar::Number) => value.is_number(),
            Self::Scalar(Scalar::IntOrString) => value.is_string() || is_integer(),
            Self::Scalar(Scalar::Quantity) => value.is_string() || value.is_number(),
            Self::Scalar(Scalar::String | Scalar::Bytes | Scalar::Time | Scalar::MicroTime) => value.is_string(),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::List(..) => "array",
            Self::Object(_) => "object",
            Self::Scalar(Scalar::Boolean) => "boolean",
            Self::Scalar(Scalar::Int32) => "int32",
            Self::Scalar(Scalar::Int64) => "integer",
            Self::Scalar(Scalar::Number) => "number",
            Self::Scalar(Scalar::IntOrString) => "integer or string",
            Self::Scalar(Scalar::Quantity) => "quantity",
            Self::Scalar(Scalar::String) => "string",
            Self::Scalar(Scalar::Bytes) => "base64 string",
            Self::Scalar(Scalar::Time) => "RFC 3339 time",
            Self::Scalar(Scalar::MicroTime) => "RFC 3339 time with six decimals",
        }
    }
}
