//! Validates the built-in kinds that only hold data: ConfigMap, Secret, Event, Lease and Namespace.

use serde_json::Value;

use crate::{
    json::{fields, text},
    metadata::is_deleting,
    names::NameRule,
    violation::{Path, Violations},
};

const MAX_DATA_BYTES: usize = 1 << 20;

pub fn validate_config_map(new: &Value, old: &Value, found: &mut Violations) {
    validate_data(new, old, &["data", "binaryData"], found);
    for (key, _) in fields(&new["data"]).filter(|(key, _)| new["binaryData"].get(key).is_some()) {
        found.add(format_args!("data[{key}]"), "duplicate of key present in binaryData");
    }
    let plain: usize = fields(&new["data"]).map(|(_, value)| text(value).len()).sum();
    validate_size(plain + decoded_bytes(&new["binaryData"]), found);
}

pub fn validate_secret(new: &Value, old: &Value, found: &mut Violations) {
    validate_data(new, old, &["data"], found);
    validate_size(decoded_bytes(&new["data"]), found);
    if !old.is_null() {
        found.immutable(new, old, "/type");
    }
    let has = |key: &str| new["data"].get(key).is_some();
    let required: &[&str] = match text(&new["type"]) {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        "kubernetes.io/basic-auth" if !has("password") => &["username"],
        "kubernetes.io/service-account-token" => {
            let (path, annotations) = (Path::of("metadata.annotations"), &new["metadata"]["annotations"]);
            return found.require(&path, annotations, "kubernetes.io/service-account.name");
        }
        _ => &[],
    };
    required.iter().for_each(|key| found.ensure(has(key), format_args!("data[{key}]"), "Required value"));
}

fn validate_data(new: &Value, old: &Value, maps: &[&str], found: &mut Violations) {
    for map in maps {
        fields(&new[map]).for_each(|(key, _)| NameRule::DataKey.check(key, format_args!("{map}[{key}]"), found));
    }
    for field in maps.iter().chain(&["immutable"]).filter(|_| old["immutable"] == true) {
        found.ensure(new[field] == old[field], field, "Forbidden: field is immutable when `immutable` is set");
    }
}

fn decoded_bytes(map: &Value) -> usize {
    fields(map).map(|(_, value)| text(value).trim_end_matches('=').len() * 3 / 4).sum()
}

fn validate_size(bytes: usize, found: &mut Violations) {
    found.ensure(
        bytes <= MAX_DATA_BYTES,
        "data",
        format_args!("Too long: may not be more than {MAX_DATA_BYTES} bytes"),
    );
}

pub fn validate_core_event(event: &Value, found: &mut Violations) {
    let (own, involved) = (text(&event["metadata"]["namespace"]), text(&event["involvedObject"]["namespace"]));
    let is_placed_well = match (involved, event["eventTime"].is_null()) {
        ("", true) => own == "default",
        ("", false) => own == "default" || own == "kube-system",
        (_, true) => own == involved,
        (_, false) => true,
    };
    found.check(is_placed_well, "involvedObject.namespace", &involved.into(), "does not match event.namespace");
    if !event["eventTime"].is_null() {
        validate_report(event, "reportingComponent", "message", found);
    }
}

pub fn validate_event(event: &Value, found: &mut Violations) {
    ["eventTime", "type"].iter().for_each(|field| found.require(&Path::Root, event, field));
    found.one_of(&Path::Root, event, "type", &["Normal", "Warning"]);
    validate_report(event, "reportingController", "note", found);
}

fn validate_report(event: &Value, reporter: &str, message: &str, found: &mut Violations) {
    NameRule::Qualified.check(text(&event[reporter]), reporter, found);
    for field in ["reportingInstance", "action", "reason"] {
        found.require(&Path::Root, event, field);
        found.ensure(text(&event[field]).len() <= 128, field, "can have at most 128 characters");
    }
    found.ensure(text(&event[message]).len() <= 1024, message, "can have at most 1024 characters");
}

pub fn validate_lease(lease: &Value, found: &mut Violations) {
    let duration = &lease["spec"]["leaseDurationSeconds"];
    found.check(
        duration.as_i64().is_none_or(|it| it > 0),
        "spec.leaseDurationSeconds",
        duration,
        "must be greater than 0",
    );
    found.not_negative(&Path::of("spec"), &lease["spec"], &["leaseTransitions"]);
}

pub fn validate_namespace_status(namespace: &Value, found: &mut Violations) {
    let phase = if is_deleting(namespace) { "Terminating" } else { "Active" };
    found.one_of(&Path::of("status"), &namespace["status"], "phase", &[phase]);
}
