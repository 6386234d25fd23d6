//! Records Kubernetes Events, which `kubectl describe` shows beside an object.

use serde_json::json;

use crate::{
    ApiObject, Error, ErrorKind, FullRef, Kind, ObjectRef, ObjectRule, Verb,
    bindings::{davit::operator::cluster as host, encode},
    patch::document,
    runtime::{self, Level},
    stable_hash,
};

const EVENT: Kind = Kind::new("v1", "Event");
const MAX_MESSAGE_CHARS: usize = 1000;

/// The rule that a manifest needs for [`warn`] and [`note`].
pub fn permission() -> ObjectRule {
    ObjectRule::new(EVENT, [Verb::Create])
}

/// Records a Warning Event. Repeating a warning about the same version of an object makes no second Event. A failure to
/// record it is only logged, since that is no reason to fail a reconcile.
#[track_caller]
pub fn warn(about: &impl ApiObject, reason: &str, message: &str) {
    record("Warning", about, reason, message);
}

/// Records a Normal Event, in the same way as [`warn`].
#[track_caller]
pub fn note(about: &impl ApiObject, reason: &str, message: &str) {
    record("Normal", about, reason, message);
}

#[track_caller]
fn record(r#type: &str, about: &impl ApiObject, reason: &str, message: &str) {
    let (metadata, ObjectRef { kind, namespace, name }) = (about.object_meta(), about.object_ref());
    let message: String = message.chars().take(MAX_MESSAGE_CHARS).filter(|c| !c.is_control()).collect();
    let identity = format!("{:?} {:?} {reason} {message}", metadata.uid, metadata.resource_version);
    let target = EVENT
        .object(Some(namespace.as_deref().unwrap_or("default")), &format!("davit.{:016x}", stable_hash(&identity)));
    let involved = FullRef {
        api_version: Some(kind.api_version.into()),
        kind: Some(kind.kind.into()),
        namespace,
        name: Some(name),
        uid: metadata.uid.clone(),
        ..FullRef::default()
    };
    let now = runtime::now();
    let event = json!({
        "involvedObject": document(&involved),
        "type": r#type,
        "reason": reason,
        "message": message,
        "source": {"component": "davit"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    let Err(refusal) = host::create(&(&target).into(), &encode(&event)) else { return };
    let error = Error::from(refusal);
    if error.kind != ErrorKind::Conflict {
        runtime::log(Level::Warn, &format!("the Event could not be recorded: {error}"));
    }
}
