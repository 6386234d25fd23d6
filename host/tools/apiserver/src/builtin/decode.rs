//! What becomes of JSON that a real server decodes into a Go type and encodes again.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{defaults, quantity::Quantity};
use crate::{
    json::{text, time},
    schema::{Object, Scalar, Schema, Shape},
    violation::{Path, Violations},
};

/// Drops unknown and empty fields, and fills in defaults. A value of the wrong type stays, and is reported.
pub fn decode(value: &mut Value, schema: &Schema, path: &Path, malformed: &mut Violations) {
    let earlier = malformed.count();
    match (&schema.shape, &mut *value) {
        (Shape::Any, _) => {}
        (Shape::Scalar(Scalar::String | Scalar::Bytes), Value::Null) => *value = "".into(),
        (shape @ Shape::Scalar(scalar), value) => {
            let is_readable = shape.admits(value) && decode_scalar(value, *scalar).is_some();
            malformed.check(is_readable, path, value, format_args!("must be of type {}", shape.name()));
        }
        (Shape::List(schema, _), Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                decode(item, schema, &path.index(index), malformed);
            }
        }
        (Shape::Object(object), Value::Object(fields)) => {
            if let Some(go_type) = schema.go_type {
                tidy_struct(fields, object, go_type);
            }
            for (name, value) in fields {
                if let Some(field) = object.field(name).filter(|_| schema.go_type.is_none() || !value.is_null()) {
                    decode(value, field, &path.field(name), malformed);
                }
            }
            if let Some(go_type) = schema.go_type.filter(|_| malformed.count() == earlier) {
                defaults::fill_in(go_type, value);
            }
        }
        (shape, _) => malformed.invalid(path, value, format_args!("must be of type {}", shape.name())),
    }
}

/// Returns an empty Go struct as JSON. A new object is compared with this to find what its creator owns.
pub fn zero_value(schema: &Schema) -> Value {
    let Some(object) = schema.object().filter(|_| schema.go_type.is_some()) else { return Map::new().into() };
    let zeros = object.defaults.iter().filter_map(|(name, default)| match default {
        Value::Object(_) => Some((name.clone(), zero_value(&object.fields[name]))),
        _ => (default == "" || default == 0 || default == false).then(|| (name.clone(), default.clone())),
    });
    let times = schema.go_type.into_iter().flat_map(null_times).map(|name| (name.to_string(), Value::Null));
    zeros.chain(times).collect()
}

fn tidy_struct(fields: &mut Map<String, Value>, object: &Object, go_type: &str) {
    fields.retain(|name, value| object.fields.get(name).is_some_and(|field| !is_omitted(go_type, name, value, field)));
    for (name, default) in &object.defaults {
        if !fields.contains_key(name) {
            fields.insert(name.clone(), default.clone());
        }
    }
    for name in null_times(go_type) {
        fields.entry(*name).or_insert(Value::Null);
    }
}

/// Whether Go's `omitempty` drops the value. OpenAPI does not say which fields are pointers, and so keep a zero. Most
/// strings are not, and most numbers and booleans are, so the exceptions are listed here.
fn is_omitted(go_type: &str, name: &str, value: &Value, schema: &Schema) -> bool {
    match (value, &schema.shape) {
        (Value::Null, _) => true,
        (Value::Array(items), Shape::List(..)) => items.is_empty(),
        (Value::Object(fields), Shape::Object(_)) => fields.is_empty() && schema.go_type.is_none(),
        (Value::String(text), Shape::Scalar(Scalar::String | Scalar::Bytes)) if text.is_empty() => !matches!(
            (go_type, name),
            ("PersistentVolumeClaimSpec", "storageClassName")
                | ("coordination.LeaseSpec", "holderIdentity")
                | ("discovery.EndpointPort", "name")
                | ("HostPathVolumeSource", "type")
                | ("TypedLocalObjectReference" | "TypedObjectReference", "apiGroup")
        ),
        (Value::Bool(false), Shape::Scalar(Scalar::Boolean)) => match name {
            "readOnly" => go_type != "CSIVolumeSource",
            "hostNetwork" | "hostPID" | "hostIPC" | "stdin" | "stdinOnce" | "tty" | "paused" | "unschedulable" => true,
            _ => name == "publishNotReadyAddresses",
        },
        (Value::Number(number), Shape::Scalar(Scalar::Int32 | Scalar::Int64)) if number.as_i64() == Some(0) => {
            match name {
                "collisionCount"
                | "terminatingReplicas"
                | "terminating"
                | "ready"
                | "terminationGracePeriodSeconds" => false,
                "minReadySeconds" | "hostPort" | "nodePort" | "healthCheckNodePort" | "count" | "generation" => true,
                _ => matches!(go_type, "Probe" | "Condition" | "PodCondition") || go_type.ends_with("Status"),
            }
        }
        _ => false,
    }
}

/// The times that are no pointers in Go, which encodes them as null while they are unset.
fn null_times(go_type: &str) -> &'static [&'static str] {
    match go_type {
        "Event" => &["firstTimestamp", "lastTimestamp", "eventTime"],
        "events.Event" => &["deprecatedFirstTimestamp", "deprecatedLastTimestamp", "eventTime"],
        "PodCondition" | "batch.JobCondition" => &["lastProbeTime", "lastTransitionTime"],
        "NodeCondition" => &["lastHeartbeatTime", "lastTransitionTime"],
        "apps.DeploymentCondition" => &["lastUpdateTime", "lastTransitionTime"],
        "ContainerStateRunning" => &["startedAt"],
        "ContainerStateTerminated" => &["startedAt", "finishedAt"],
        "Condition" | "NamespaceCondition" | "apps.DaemonSetCondition" | "apps.StatefulSetCondition" => {
            &["lastTransitionTime"]
        }
        _ => &[],
    }
}

/// Brings a value of the right JSON type into its canonical form. Returns `None` if Go could not parse it.
fn decode_scalar(value: &mut Value, scalar: Scalar) -> Option<()> {
    match scalar {
        Scalar::Int32 => return i32::try_from(value.as_i64()?).ok().map(drop),
        Scalar::Bytes => drop(BASE64_STANDARD.decode(text(value)).ok()?),
        Scalar::Quantity => *value = Quantity::of(value)?.to_string().into(),
        Scalar::Time => *value = time(text(value).parse().ok()?).into(),
        Scalar::MicroTime => {
            let decimals = text(value).split_once('.')?.1.bytes().take_while(u8::is_ascii_digit).count();
            let at: Timestamp = text(value).parse().ok().filter(|_| decimals == 6)?;
            *value = format!("{at:.6}").into();
        }
        Scalar::Boolean | Scalar::Int64 | Scalar::Number | Scalar::String | Scalar::IntOrString => {}
    }
    Some(())
}
