//! What Kubernetes' garbage collector would write next, going by owner references. It does no I/O.

use std::collections::{BTreeMap, HashMap};

use davit_contract::{Change, ObjectRef, PatchOptions, Preconditions, Propagation, Write};
use serde_json::{Value, json};

const FOREGROUND: &str = "foregroundDeletion";
const ORPHAN: &str = "orphan";

fn listed<'a>(object: &'a Value, field: &str) -> &'a [Value] {
    object["metadata"][field].as_array().map_or(&[], Vec::as_slice)
}

pub fn owners(object: &Value) -> &[Value] {
    listed(object, "ownerReferences")
}

pub fn is_deleting(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn awaits(object: &Value, finalizer: &str) -> bool {
    is_deleting(object) && listed(object, "finalizers").iter().any(|it| it == finalizer)
}

/// A patch that replaces a list of the metadata.
fn set_list(field: &str, items: Vec<&Value>) -> Change {
    let items = if items.is_empty() { Value::Null } else { json!(items) };
    Change::Patch(json!({"metadata": {field: items}}), PatchOptions::default())
}

/// Returns the collector's next writes, at most one for each object.
pub fn plan(objects: &BTreeMap<ObjectRef, Value>) -> Vec<Write> {
    let by_uid: HashMap<_, _> = objects.values().map(|object| (&object["metadata"]["uid"], object)).collect();
    let references_to = |owner: &Value| {
        let all = objects.values().flat_map(owners);
        all.filter(|reference| reference["uid"] == owner["metadata"]["uid"]).collect::<Vec<_>>()
    };
    let next = |object: &Value| {
        let is_done_with = |finalizer: &str| match finalizer {
            _ if !awaits(object, finalizer) => false,
            FOREGROUND => references_to(object).iter().all(|reference| reference["blockOwnerDeletion"] != true),
            _ => references_to(object).is_empty(),
        };
        if let Some(done) = [ORPHAN, FOREGROUND].into_iter().find(|finalizer| is_done_with(finalizer)) {
            let others = listed(object, "finalizers").iter().filter(|it| *it != done);
            return Some(set_list("finalizers", others.collect()));
        }
        let references = owners(object);
        let owner_awaits =
            |reference: &Value, finalizer| by_uid.get(&reference["uid"]).is_some_and(|it| awaits(it, finalizer));
        let is_solid =
            |reference: &&Value| by_uid.contains_key(&reference["uid"]) && !owner_awaits(reference, FOREGROUND);
        let kept: Vec<_> = if references.iter().any(|reference| owner_awaits(reference, ORPHAN)) {
            references.iter().filter(|reference| !owner_awaits(reference, ORPHAN)).collect()
        } else if references.is_empty() || is_deleting(object) {
            return None;
        } else if references.iter().any(|reference| is_solid(&reference)) {
            references.iter().filter(is_solid).collect()
        } else {
            // A deletion in the foreground is passed down to a dependent that has dependents itself.
            let is_awaited = references.iter().any(|reference| owner_awaits(reference, FOREGROUND));
            let passes_down = is_awaited && !references_to(object).is_empty();
            return Some(Change::Delete(Preconditions {
                uid: object["metadata"]["uid"].as_str().map(Into::into),
                propagation_policy: passes_down.then_some(Propagation::Foreground),
                ..Preconditions::default()
            }));
        };
        (kept.len() < references.len()).then(|| set_list("ownerReferences", kept))
    };
    let writes =
        objects.iter().filter_map(|(target, object)| Some(Write { change: next(object)?, target: target.clone() }));
    let mut writes: Vec<_> = writes.collect();
    // A dependent that does not block its owner must still be deleted in the foreground.
    writes.sort_by_key(|write| !matches!(write.change, Change::Delete(_)));
    writes
}
