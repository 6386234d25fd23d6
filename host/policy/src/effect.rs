//! The description of an effect that rules are evaluated against.

use davit_contract::{Kind, Method, ObjectRef, Verb};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::redfish_path;

/// What an effect writes to. This is known without any I/O, and selects the rules to evaluate.
#[derive(Clone, Copy)]
pub enum EffectTarget<'a> {
    Objects(&'a Kind),
    /// A resource on a BMC, given by its link.
    Redfish(&'a str),
    Http,
}

pub enum Effect<'a> {
    /// A write to a Kubernetes object. `before` is null for a creation, and `after` for a deletion.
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
    /// A request to another HTTP server. `body` is null unless it is JSON.
    Http {
        method: Method,
        url: &'a url::Url,
        body: Value,
    },
}

/// The values of the variables in a rule's `when`.
pub struct RuleInput<'a> {
    pub plugin: &'a str,
    /// The object that is being reconciled, or null.
    pub object: Value,
    pub effect: Effect<'a>,
    /// The objects that the effect acts on, such as the Servers behind a BMC.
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
                let origin = url.origin().ascii_serialization();
                json!({"method": method, "origin": origin, "path": url.path(), "body": body})
            }
            Self::Redfish { method, origin, link, body } => {
                json!({"method": method, "origin": origin, "path": redfish_path::normalise(link), "body": body})
            }
        }
    }
}
