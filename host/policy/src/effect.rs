//! What a rule is asked about.

use davit_contract::{Kind, Method, ObjectRef, Verb};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::redfish_path;

/// As much of an effect as is known without reading anything.
#[derive(Clone, Copy)]
pub enum EffectTarget<'a> {
    Objects(&'a Kind),
    /// By its link.
    Redfish(&'a str),
    Http,
}

pub enum Effect<'a> {
    /// `before` is null for a creation, and `after` for a deletion.
    Object {
        verb: Verb,
        target: &'a ObjectRef,
        before: Value,
        after: Value,
    },
    Redfish {
        method: Method,
        origin: &'a str,
        link: &'a str,
        body: &'a Value,
    },
    /// `body` is null unless it is JSON.
    Http {
        method: Method,
        url: &'a url::Url,
        body: Value,
    },
}

pub struct RuleInput<'a> {
    pub plugin: &'a str,
    /// What is being reconciled, or null.
    pub object: Value,
    pub effect: Effect<'a>,
    pub subjects: Vec<Value>,
    pub now: Timestamp,
}

impl Effect<'_> {
    pub fn target(&self) -> EffectTarget<'_> {
        match self {
            Self::Object { target, .. } => EffectTarget::Objects(&target.kind),
            Self::Redfish { link, .. } => EffectTarget::Redfish(link),
            Self::Http { .. } => EffectTarget::Http,
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        match self {
            Self::Object { verb, target, before, after } => {
                let namespace = target.namespace.as_deref().unwrap_or_default();
                json!({"verb": verb, "namespace": namespace, "name": target.name, "before": before, "after": after})
            }
            Self::Http { method, url, body } => {
                json!({"method": method, "origin": url.origin().ascii_serialization(), "path": url.path(), "body": body})
            }
            Self::Redfish { method, origin, link, body } => {
                json!({"method": method, "origin": origin, "path": redfish_path::plain(link), "body": body})
            }
        }
    }
}
