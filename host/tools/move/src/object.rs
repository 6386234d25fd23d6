//! Objects of any kind, and the references between them.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use kube::api::{DynamicObject, ObjectMeta};
use serde_json::{Map, Value, json};

/// The Server's field that can be set or cleared, but never changed.
pub const CLAIM_REF: &str = "serverClaimRef";

/// An object's kind, namespace and name, which are the same in both clusters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(formatter, "{} {namespace}/{}", self.kind, self.name),
            None => write!(formatter, "{} {}", self.kind, self.name),
        }
    }
}

pub type Objects = BTreeMap<Id, DynamicObject>;

/// Maps an object's UID in the source to its UID in the target.
pub type Uids = HashMap<String, String>;

pub fn uid(object: &DynamicObject) -> &str {
    object.metadata.uid.as_deref().unwrap_or_default()
}

/// The object without its status, its finalizers and the metadata that its cluster has assigned.
pub fn portable(object: &DynamicObject) -> DynamicObject {
    let ObjectMeta { name, namespace, labels, annotations, owner_references, .. } = object.metadata.clone();
    let metadata = ObjectMeta { name, namespace, labels, annotations, owner_references, ..ObjectMeta::default() };
    let mut data = object.data.clone();
    data.as_object_mut().and_then(|fields| fields.remove("status"));
    // Some releases' CRDs fill these in and others lack them, which loses nothing.
    let defaults = [("unclaimable", json!(false)), ("reclaimPolicy", json!("Recycle")), ("priority", json!(0))];
    if let Some(spec) = data.get_mut("spec").and_then(Value::as_object_mut) {
        spec.retain(|name, value| !defaults.iter().any(|(field, default)| field == name && default == value));
    }
    DynamicObject { types: object.types.clone(), metadata, data }
}

/// Calls `visit` with the name and contents of every `…Ref` field, and each entry of a `…Refs` list.
pub fn each_reference(value: &mut Value, visit: &mut impl FnMut(&str, &mut Map<String, Value>)) {
    fn walk(field: &str, value: &mut Value, visit: &mut impl FnMut(&str, &mut Map<String, Value>)) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| walk(field, item, visit)),
            Value::Object(fields) => {
                let singular = field.strip_suffix('s').unwrap_or(field);
                if singular.ends_with("Ref") {
                    visit(singular, fields);
                }
                fields.iter_mut().for_each(|(field, value)| walk(field, value, visit));
            }
            _ => {}
        }
    }
    walk("", value, visit);
}

/// Replaces the source's UIDs in references with the target's, where those are known.
pub fn remap(value: &mut Value, uids: &Uids) {
    each_reference(value, &mut |_, reference| {
        if let Some(new) = reference.get("uid").and_then(|old| uids.get(old.as_str()?)) {
            reference.insert("uid".into(), new.as_str().into());
        }
    });
}

/// The claims and maintenances that the object's spec names.
pub fn claims_and_maintenances(object: &DynamicObject) -> Vec<Id> {
    let mut found = Vec::new();
    each_reference(&mut object.data["spec"].clone(), &mut |field, reference| {
        let kind = match field {
            CLAIM_REF => "ServerClaim",
            "serverMaintenanceRef" => "ServerMaintenance",
            _ => return,
        };
        let text = |key| reference.get(key).and_then(Value::as_str).map(str::to_owned);
        found.extend(text("name").map(|name| Id { kind: kind.into(), namespace: text("namespace"), name }));
    });
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn uids_are_remapped_in_references_only() {
        let spec = |uid| {
            json!({
                "serverClaimRef": {"uid": uid},
                "serverMaintenanceRefs": [{"uid": uid}, {"serverMaintenanceRef": {"uid": uid}}],
                "bootConfigurationRef": {"uid": "unknown"},
                "settings": {"uid": "old"},
            })
        };
        let mut remapped = spec("old");
        remap(&mut remapped, &[("old".into(), "new".into())].into());
        assert_eq!(remapped, spec("new"));
    }
}
