//! An API server in memory, with resourceVersions, generations, the status subresource and finalizers.
//! It has no schemas, and prunes only the fields that it is told to.

use std::collections::BTreeMap;

use davit_contract::{Change, Error, ErrorKind, Kind, ObjectRef, PatchOptions, Write};
use jiff::Timestamp;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Api {
    pub objects: BTreeMap<ObjectRef, Value>,
    /// JSON pointers to the fields that each kind cannot store.
    pub pruned: BTreeMap<Kind, Vec<String>>,
    pub version: u64,
}

/// The object after a write, or its last state if the write removed it.
pub struct Written {
    pub object: Value,
    pub is_gone: bool,
}

impl Api {
    /// Returns the object as a write would leave it, except for its resourceVersion and generation.
    pub fn preview(&self, Write { target, change }: &Write, now: Timestamp) -> Result<Value, Error> {
        let conflict = |what| Err(ErrorKind::Conflict.because(format!("{target} {what}")));
        let seconds = now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let old = self.objects.get(target);
        let differs = |field: &str, expected: Option<&str>| {
            expected.is_some_and(|expected| old.is_some_and(|old| old["metadata"][field] != expected))
        };
        let mut new = match (change, old) {
            (Change::Create(_), Some(_)) => return conflict("already exists"),
            (Change::Create(document) | Change::Patch(document, PatchOptions { apply_as: Some(_), .. }), None) => {
                let mut created = with_status(document.clone(), &Value::Null);
                let identity =
                    json!({"uid": format!("uid-{}", self.version + 1), "generation": 1, "creationTimestamp": seconds});
                json_patch::merge(&mut created["metadata"], &identity);
                created
            }
            (_, None) => return Err(ErrorKind::NotFound.because(format!("{target} does not exist"))),
            (Change::Patch(patch, _), Some(_))
                if differs("resourceVersion", patch["metadata"]["resourceVersion"].as_str()) =>
            {
                return conflict("has been modified");
            }
            (Change::Patch(patch, options), Some(old)) => {
                let mut patched = old.clone();
                json_patch::merge(&mut patched, patch);
                if options.status {
                    with_status(old.clone(), &patched["status"])
                } else {
                    with_status(patched, &old["status"])
                }
            }
            (Change::Delete(only), Some(_))
                if differs("uid", only.uid.as_deref())
                    || differs("resourceVersion", only.resource_version.as_deref()) =>
            {
                return conflict("does not meet the preconditions");
            }
            (Change::Delete(_), Some(old)) => {
                let mut deleted = old.clone();
                if old["metadata"]["deletionTimestamp"].is_null() {
                    json_patch::merge(
                        &mut deleted["metadata"],
                        &json!({"deletionTimestamp": seconds, "deletionGracePeriodSeconds": 0}),
                    );
                }
                deleted
            }
        };
        for (parent, field) in self.pruned.get(&target.kind).into_iter().flatten().filter_map(|at| at.rsplit_once('/'))
        {
            if let Some(fields) = new.pointer_mut(parent).and_then(Value::as_object_mut) {
                fields.remove(field);
            }
        }
        Ok(new)
    }

    pub fn write(&mut self, write: &Write, now: Timestamp) -> Result<Written, Error> {
        let (target, mut new) = (&write.target, self.preview(write, now)?);
        let old = self.objects.get(target);
        if old != Some(&new) {
            if old.is_some_and(|old| old["spec"] != new["spec"]) {
                new["metadata"]["generation"] = json!(new["metadata"]["generation"].as_u64().unwrap_or_default() + 1);
            }
            self.version += 1;
            new["metadata"]["resourceVersion"] = json!(self.version.to_string());
        }
        let is_gone = !new["metadata"]["deletionTimestamp"].is_null() && new["metadata"]["finalizers"].get(0).is_none();
        if is_gone {
            self.objects.remove(target)
        } else {
            self.objects.insert(target.clone(), new.clone())
        };
        Ok(Written { object: new, is_gone })
    }

    /// Removes an object whatever its finalizers.
    pub fn erase(&mut self, target: &ObjectRef) -> Option<Written> {
        let mut object = self.objects.remove(target)?;
        self.version += 1;
        object["metadata"]["resourceVersion"] = json!(self.version.to_string());
        Some(Written { object, is_gone: true })
    }
}

fn with_status(mut object: Value, status: &Value) -> Value {
    object["status"] = status.clone();
    if let (Some(fields), true) = (object.as_object_mut(), status.is_null()) {
        fields.remove("status");
    }
    object
}
