//! An attribute registry: which values each attribute takes, and when it can be written.

use std::collections::HashMap;
use std::mem::discriminant;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::{Documents, ROOT, normalize};

pub(crate) struct AttributeRegistry {
    pub uri: String,
    pub definitions: HashMap<String, Definition>,
}

pub(crate) struct Definition {
    pub kind: Kind,
    pub read_only: bool,
    pub reset_required: Option<bool>,
    /// The conditions of the `Dependencies` that make the attribute read-only.
    locks: Vec<Vec<Term>>,
}

pub(crate) enum Kind {
    Boolean,
    Integer(RangeInclusive<i128>),
    String { length: RangeInclusive<i128> },
    Password,
    Enumeration(Vec<EnumValue>),
}

pub(crate) struct EnumValue {
    pub name: String,
    pub display_name: String,
}

/// Why a value cannot be written.
pub(crate) enum Refusal {
    Unknown,
    ReadOnly,
    WrongType(&'static str),
    OutOfRange(String),
    NotInList(Vec<String>),
}

impl Refusal {
    /// Checks that `value` has the JSON type of the present value. This is for properties that no registry describes.
    pub fn check_same_type(present: &Value, value: &Value) -> Result<(), Refusal> {
        Err(Self::WrongType(match present {
            _ if discriminant(present) == discriminant(value) => return Ok(()),
            Value::Null => return Ok(()),
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
        }))
    }
}

impl AttributeRegistry {
    /// Reads the registry whose entry under `Registries` has `name` in its `Id`.
    pub(super) fn find(name: &str, documents: &Documents) -> Option<Self> {
        let (uri, entries) = documents
            .members(&documents.get(ROOT)?["Registries"])
            .filter(|file| file["Id"].as_str().is_some_and(|id| id.contains(name)))
            .flat_map(|file| items(&file["Location"]))
            .filter_map(|location| location["Uri"].as_str())
            .find_map(|uri| Some((uri, documents.get(uri)?.get("RegistryEntries")?)))?;
        let mut definitions: HashMap<_, _> = items(&entries["Attributes"])
            .filter_map(|it| Some((it["AttributeName"].as_str()?.to_owned(), Definition::read(it))))
            .collect();
        for rule in items(&entries["Dependencies"]).map(|it| &it["Dependency"]) {
            if rule["MapToProperty"] == "ReadOnly"
                && rule["MapToValue"] == true
                && let Some(target) = definitions.get_mut(text(&rule["MapToAttribute"]))
            {
                target.locks.push(items(&rule["MapFrom"]).map(Term::read).collect());
            }
        }
        Some(Self { uri: normalize(uri).to_owned(), definitions })
    }
}

impl Definition {
    fn read(entry: &Value) -> Self {
        let range = |low: &str, high: &str| {
            integer(&entry[low]).unwrap_or(i128::MIN)..=integer(&entry[high]).unwrap_or(i128::MAX)
        };
        let choice = |it: &Value| EnumValue {
            name: text(&it["ValueName"]).to_owned(),
            display_name: text(it.get("ValueDisplayName").unwrap_or(&it["ValueName"])).to_owned(),
        };
        let kind = match text(&entry["Type"]) {
            "Boolean" => Kind::Boolean,
            "Integer" => Kind::Integer(range("LowerBound", "UpperBound")),
            "Password" => Kind::Password,
            "Enumeration" => Kind::Enumeration(items(&entry["Value"]).map(choice).collect()),
            _ => Kind::String { length: range("MinLength", "MaxLength") },
        };
        Self {
            kind,
            read_only: ["ReadOnly", "Readonly", "Immutable"].iter().any(|key| entry[key] == true),
            reset_required: entry["ResetRequired"].as_bool(),
            locks: Vec::new(),
        }
    }

    pub fn choices(&self) -> &[EnumValue] {
        match &self.kind {
            Kind::Enumeration(choices) => choices,
            _ => &[],
        }
    }

    pub fn has_dependencies(&self) -> bool {
        !self.locks.is_empty()
    }

    pub fn is_locked<'a>(&self, value_of: impl Fn(&str) -> Option<&'a Value>) -> bool {
        self.locks.iter().any(|terms| {
            let outcomes = terms.iter().map(|term| (term, term.holds(value_of(&term.attribute))));
            let join = |(first, left), (term, right): (&Term, bool)| {
                (first, if term.is_and { left && right } else { left || right })
            };
            outcomes.reduce(join).is_some_and(|(_, holds)| holds)
        })
    }

    pub fn check(&self, value: &Value) -> Result<(), Refusal> {
        let string = || value.as_str().ok_or(Refusal::WrongType("a string"));
        match &self.kind {
            Kind::Boolean => value.as_bool().map(drop).ok_or(Refusal::WrongType("a boolean")),
            Kind::Integer(bounds) => within(bounds, integer(value).ok_or(Refusal::WrongType("an integer"))?, ""),
            Kind::String { length } => within(length, string()?.chars().count() as i128, " characters long"),
            Kind::Password => string().map(drop),
            Kind::Enumeration(choices) => {
                let name = string()?;
                if choices.iter().any(|choice| choice.name == name) {
                    return Ok(());
                }
                Err(Refusal::NotInList(choices.iter().map(|it| it.name.clone()).collect()))
            }
        }
    }
}

fn within(range: &RangeInclusive<i128>, number: i128, unit: &str) -> Result<(), Refusal> {
    if number < *range.start() {
        Err(Refusal::OutOfRange(format!("at least {}{unit}", range.start())))
    } else if number > *range.end() {
        Err(Refusal::OutOfRange(format!("at most {}{unit}", range.end())))
    } else {
        Ok(())
    }
}

/// One comparison of a dependency's `MapFrom`.
struct Term {
    attribute: String,
    condition: String,
    operand: Value,
    /// Whether "and" joins this term to those before it. Dell leaves `MapTerms` out and means "or".
    is_and: bool,
}

impl Term {
    fn read(term: &Value) -> Self {
        Self {
            attribute: text(&term["MapFromAttribute"]).to_owned(),
            condition: text(&term["MapFromCondition"]).to_owned(),
            operand: term["MapFromValue"].clone(),
            is_and: term["MapTerms"] == "AND",
        }
    }

    fn holds(&self, value: Option<&Value>) -> bool {
        let Some(value) = value else { return false };
        match (self.condition.as_str(), integer(value).zip(integer(&self.operand))) {
            ("EQU", _) => *value == self.operand,
            ("NEQ", _) => *value != self.operand,
            ("GTR", Some((left, right))) => left > right,
            ("GEQ", Some((left, right))) => left >= right,
            ("LSS", Some((left, right))) => left < right,
            ("LEQ", Some((left, right))) => left <= right,
            _ => false,
        }
    }
}

/// Reads an integer as `i128`, because registries' bounds use the whole range of both `i64` and `u64`.
fn integer(value: &Value) -> Option<i128> {
    value.as_number()?.as_i128()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
