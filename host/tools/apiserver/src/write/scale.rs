//! The scale subresource.

use davit_contract::{Error, Selector};
use serde_json::{Value, json};

use super::{Outcome, Request, invalid};
use crate::{
    apply::Subresource,
    json::{at, copy, fill, number, set},
    kinds::ScalePaths,
    violation::Violations,
};

pub fn scale_of(object: &Value, paths: &ScalePaths) -> Value {
    let replicas = number(at(object, &paths.status_replicas));
    let mut scale =
        json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {}, "status": {"replicas": replicas}});
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        copy(&mut scale["metadata"], field, &object["metadata"]);
    }
    set(&mut scale["spec"], "replicas", at(object, &paths.spec_replicas).as_i64().filter(|it| *it != 0));
    let selector = paths.selector.as_ref().and_then(|pointer| match at(object, pointer) {
        Value::String(text) => Some(text.clone()),
        other => Some(serde_json::from_value::<Selector>(other.clone()).ok()?.to_string()),
    });
    set(&mut scale["status"], "selector", selector.filter(|text| !text.is_empty()));
    scale
}

impl Request<'_> {
    pub(super) fn scale(&self, patch: &Value) -> Result<Outcome, Error> {
        let paths = self.kind.scale.as_ref().ok_or_else(|| self.no_subresource("scale"))?;
        let mut scale = scale_of(self.existing()?, paths);
        json_patch::merge(&mut scale, patch);
        let replicas = &scale["spec"]["replicas"];
        if !replicas.is_null() && !is_count(replicas) {
            return Err(invalid(self.target, format!("spec.replicas: {replicas} is not a non-negative integer")));
        }
        let mut object = self.old.clone();
        let change =
            paths.spec_replicas[1..].rsplit('/').fold(json!(number(replicas)), |inner, name| json!({name: inner}));
        json_patch::merge(&mut object, &change);
        copy(&mut object["metadata"], "resourceVersion", &scale["metadata"]);
        fill(&mut object["metadata"], "resourceVersion", self.old["metadata"]["resourceVersion"].clone());
        self.update(object, Subresource::Scale)
    }

    /// A custom resource must fit into a Scale, whatever its schema allows.
    pub(super) fn validate_replicas(&self, object: &Value, found: &mut Violations) {
        for pointer in self.kind.scale.iter().flat_map(|paths| [&paths.spec_replicas, &paths.status_replicas]) {
            let (value, path) = (at(object, pointer), pointer[1..].replace('/', "."));
            found.check(value.is_null() || is_count(value), path, value, "should be a non-negative integer");
        }
    }
}

fn is_count(value: &Value) -> bool {
    value.as_i64().is_some_and(|it| (0..=i64::from(i32::MAX)).contains(&it))
}
