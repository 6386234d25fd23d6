//! The keywords of an OpenAPI schema that restrict a value beyond its type.

use std::net::{Ipv4Addr, Ipv6Addr};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{Timestamp, civil::Date};
use regex::Regex;
use serde_json::Value;

use crate::{
    json::{fields, items, text},
    violation::{Path, Violations},
};

pub struct Constraints {
    rules: Vec<Rule>,
    /// The value has the CEL rule `self == oldSelf`.
    pub is_immutable: bool,
}

enum Rule {
    Required(String),
    Enum(Vec<Value>),
    Minimum { bound: f64, is_exclusive: bool },
    Maximum { bound: f64, is_exclusive: bool },
    MultipleOf(f64),
    MinSize(usize),
    MaxSize(usize),
    Pattern(Regex),
    Format(String),
    AllOf(Vec<Branch>),
    AnyOf(Vec<Branch>),
    OneOf(Vec<Branch>),
    Not(Box<Branch>),
}

/// A schema below `allOf`, `anyOf`, `oneOf` or `not`. It has constraints but no types.
struct Branch {
    own: Option<Constraints>,
    properties: Vec<(String, Branch)>,
    items: Option<Box<Branch>>,
}

/// Compiles a pattern. Go takes a brace that starts no repetition literally, which the `regex` crate refuses.
pub fn compile_pattern(pattern: &str) -> Option<Regex> {
    let escaped = || pattern.replace("\\{", "{").replace('{', "\\{");
    Regex::new(pattern).or_else(|_| Regex::new(&escaped())).ok()
}

impl Constraints {
    pub fn of(source: &Value) -> Option<Self> {
        let mut rules: Vec<_> = fields(source).filter_map(|(name, value)| Rule::of(name, value, source)).collect();
        let implied: &[&str] =
            if source["x-kubernetes-embedded-resource"] == true { &["apiVersion", "kind"] } else { &[] };
        let required = items(&source["required"]).iter().map(text).chain(implied.iter().copied());
        rules.extend(required.map(|name| Rule::Required(name.into())));
        let is_immutable = items(&source["x-kubernetes-validations"])
            .iter()
            .any(|it| matches!(text(&it["rule"]).trim(), "self == oldSelf" | "oldSelf == self"));
        (is_immutable || !rules.is_empty()).then_some(Self { rules, is_immutable })
    }

    pub fn check(&self, value: &Value, path: &Path, found: &mut Violations) {
        for rule in self.rules.iter().filter(|rule| !rule.accepts(value)) {
            rule.report(value, path, found);
        }
    }
}

impl Rule {
    fn of(keyword: &str, value: &Value, source: &Value) -> Option<Self> {
        let branches = || items(value).iter().map(Branch::of).collect();
        let size = || usize::try_from(value.as_u64()?).ok();
        Some(match keyword {
            "enum" => Self::Enum(value.as_array().filter(|values| !values.is_empty())?.clone()),
            "minimum" => Self::Minimum { bound: value.as_f64()?, is_exclusive: source["exclusiveMinimum"] == true },
            "maximum" => Self::Maximum { bound: value.as_f64()?, is_exclusive: source["exclusiveMaximum"] == true },
            "multipleOf" => Self::MultipleOf(value.as_f64()?),
            "minLength" | "minItems" | "minProperties" => Self::MinSize(size()?),
            "maxLength" | "maxItems" | "maxProperties" => Self::MaxSize(size()?),
            "pattern" => Self::Pattern(compile_pattern(value.as_str()?)?),
            "format" => Self::Format(value.as_str()?.into()),
            "allOf" => Self::AllOf(branches()),
            "anyOf" => Self::AnyOf(branches()),
            "oneOf" => Self::OneOf(branches()),
            "not" => Self::Not(Box::new(Branch::of(value))),
            _ => return None,
        })
    }

    fn accepts(&self, value: &Value) -> bool {
        let number = value.as_f64();
        match self {
            Self::Required(name) => value.as_object().is_none_or(|fields| fields.contains_key(name)),
            Self::Enum(values) => values.contains(value),
            Self::Minimum { bound, is_exclusive } => {
                number.is_none_or(|it| it > *bound || it == *bound && !is_exclusive)
            }
            Self::Maximum { bound, is_exclusive } => {
                number.is_none_or(|it| it < *bound || it == *bound && !is_exclusive)
            }
            Self::MultipleOf(step) => number.is_none_or(|it| (it / step - (it / step).round()).abs() < 1e-9),
            Self::MinSize(bound) => size(value).is_none_or(|size| size >= *bound),
            Self::MaxSize(bound) => size(value).is_none_or(|size| size <= *bound),
            Self::Pattern(pattern) => value.as_str().is_none_or(|it| pattern.is_match(it)),
            Self::Format(format) => value.as_str().is_none_or(|it| has_format(it, format)),
            Self::AllOf(branches) => branches.iter().all(|branch| branch.accepts(value)),
            Self::AnyOf(branches) => branches.iter().any(|branch| branch.accepts(value)),
            Self::OneOf(branches) => branches.iter().filter(|branch| branch.accepts(value)).count() == 1,
            Self::Not(branch) => !branch.accepts(value),
        }
    }

    fn report(&self, value: &Value, path: &Path, found: &mut Violations) {
        let or_equal = |is_exclusive: &bool| if *is_exclusive { "" } else { " or equal to" };
        let unit = if value.is_string() { "characters" } else { "items" };
        let message = match self {
            Self::Required(name) => return found.add(path.field(name), "Required value"),
            Self::Enum(values) => {
                let supported = Value::from(values.clone());
                return found.add(path, format_args!("Unsupported value: {value}: supported values: {supported}"));
            }
            Self::Minimum { bound, is_exclusive } => {
                format!("should be greater than{} {bound}", or_equal(is_exclusive))
            }
            Self::Maximum { bound, is_exclusive } => format!("should be less than{} {bound}", or_equal(is_exclusive)),
            Self::MultipleOf(step) => format!("should be a multiple of {step}"),
            Self::MinSize(bound) => format!("should have at least {bound} {unit}"),
            Self::MaxSize(bound) => return found.add(path, format_args!("Too long: may have at most {bound} {unit}")),
            Self::Pattern(pattern) => format!("should match '{pattern}'"),
            Self::Format(format) => format!("must be of type {format}"),
            Self::AllOf(_) => "must validate all the schemas (allOf)".into(),
            Self::AnyOf(_) => "must validate at least one schema (anyOf)".into(),
            Self::OneOf(_) => "must validate one and only one schema (oneOf)".into(),
            Self::Not(_) => "must not validate the schema (not)".into(),
        };
        found.invalid(path, value, message);
    }
}

impl Branch {
    fn of(source: &Value) -> Self {
        Self {
            own: Constraints::of(source),
            properties: fields(&source["properties"]).map(|(name, it)| (name.clone(), Self::of(it))).collect(),
            items: source.get("items").map(|it| Box::new(Self::of(it))),
        }
    }

    fn accepts(&self, value: &Value) -> bool {
        self.own.iter().flat_map(|own| &own.rules).all(|rule| rule.accepts(value))
            && self.properties.iter().all(|(name, branch)| value.get(name).is_none_or(|it| branch.accepts(it)))
            && self.items.iter().all(|branch| items(value).iter().all(|it| branch.accepts(it)))
    }
}

fn size(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(fields) => Some(fields.len()),
        _ => None,
    }
}

fn has_format(text: &str, format: &str) -> bool {
    match format {
        "date-time" | "datetime" => text.contains(['T', 't']) && text.parse::<Timestamp>().is_ok(),
        "date" => text.len() == 10 && text.parse::<Date>().is_ok(),
        "byte" => BASE64_STANDARD.decode(text).is_ok(),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        _ => true,
    }
}
