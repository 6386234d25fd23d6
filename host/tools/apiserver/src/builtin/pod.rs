//! Pods, and the Pod specs in templates.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::quantity::Quantity;
use crate::{
    json::{fields, fill, items, items_mut, number, remove, text},
    names::NameRule,
    violation::{Path, Violations},
};

const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

/// Does the work of the admission plugins Priority and DefaultTolerationSeconds, and starts the status.
pub fn prepare(new: &mut Value, old: &Value) {
    let spec = &mut new["spec"];
    let priority = match text(&spec["priorityClassName"]) {
        "system-node-critical" => 2_000_001_000,
        "system-cluster-critical" => 2_000_000_000,
        _ => 0,
    };
    for (field, default) in [("priority", json!(priority)), ("preemptionPolicy", json!("PreemptLowerPriority"))] {
        fill(spec, field, if old.is_null() { default } else { old["spec"][field].clone() });
    }
    let mut tolerations = items(&spec["tolerations"]).to_vec();
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers =
            |it: &Value| ["", key].contains(&text(&it["key"])) && ["", "NoExecute"].contains(&text(&it["effect"]));
        if !tolerations.iter().any(covers) {
            tolerations
                .push(json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
        }
    }
    spec["tolerations"] = tolerations.into();
    if old.is_null() {
        new["status"] = json!({"phase": "Pending", "qosClass": qos_class(&new["spec"])});
    }
}

fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    CONTAINER_LISTS.iter().flat_map(|list| items(&spec[list]))
}

fn qos_class(spec: &Value) -> &'static str {
    let amounts = || {
        containers(spec).flat_map(|container| {
            ["cpu", "memory"].map(|name| ["requests", "limits"].map(|side| &container["resources"][side][name]))
        })
    };
    let is_set = |amount: &Value| !amount.is_null() && amount != "0";
    if !amounts().flatten().any(is_set) {
        "BestEffort"
    } else if amounts().all(|[request, limit]| is_set(limit) && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

pub fn validate(new: &Value, old: &Value, found: &mut Violations) {
    validate_spec(&new["spec"], &Path::of("spec"), found);
    if old.is_null() {
        return;
    }
    let message = "Forbidden: pod updates may not change fields other than the images, activeDeadlineSeconds, \
                   tolerations and schedulingGates";
    found.ensure(fixed_part(new) == fixed_part(old), "spec", message);
    let tolerations = |pod: &Value| {
        let mut tolerations = items(&pod["spec"]["tolerations"]).to_vec();
        tolerations.iter_mut().for_each(|it| drop(remove(it, "tolerationSeconds")));
        tolerations
    };
    let kept = tolerations(new);
    let message = "Forbidden: existing toleration can not be modified except its tolerationSeconds";
    found.ensure(tolerations(old).iter().all(|it| kept.contains(it)), "spec.tolerations", message);
}

/// Returns the spec without the fields that an update may change.
fn fixed_part(pod: &Value) -> Value {
    let mut spec = pod["spec"].clone();
    for field in ["activeDeadlineSeconds", "tolerations", "schedulingGates"] {
        remove(&mut spec, field);
    }
    for list in CONTAINER_LISTS {
        items_mut(&mut spec, list).iter_mut().for_each(|container| drop(remove(container, "image")));
    }
    spec
}

pub fn validate_spec(spec: &Value, path: &Path, found: &mut Violations) {
    found.require(path, spec, "containers");
    found.one_of(path, spec, "restartPolicy", &["Always", "OnFailure", "Never"]);
    found.one_of(path, spec, "dnsPolicy", &["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    crate::metadata::validate_labels(&spec["nodeSelector"], &path.field("nodeSelector"), found);
    for field in ["nodeName", "serviceAccountName"] {
        spec[field].as_str().into_iter().for_each(|name| NameRule::Subdomain.check(name, path.field(field), found));
    }
    let (mut volumes, mut names) = (BTreeSet::new(), BTreeSet::new());
    for (index, volume) in items(&spec["volumes"]).iter().enumerate() {
        let list = path.field("volumes");
        validate_unique_name(volume, &mut volumes, &list.index(index), found);
        found.ensure(fields(volume).count() <= 2, list.index(index), "may not specify more than 1 volume type");
    }
    for list in CONTAINER_LISTS {
        let path = path.field(list);
        for (index, container) in items(&spec[list]).iter().enumerate() {
            validate_unique_name(container, &mut names, &path.index(index), found);
            validate_container(container, &volumes, &path.index(index), found);
        }
    }
}

pub fn validate_unique_name<'a>(item: &'a Value, seen: &mut BTreeSet<&'a str>, path: &Path, found: &mut Violations) {
    let (name, path) = (text(&item["name"]), path.field("name"));
    NameRule::Label.check(name, path, found);
    found.ensure(seen.insert(name), path, format_args!("Duplicate value: {name:?}"));
}

pub fn validate_port(port: &Value, field: &str, path: &Path, found: &mut Violations) {
    let is_in_range = (1..=65_535).contains(&number(&port[field]));
    found.check(is_in_range, path.field(field), &port[field], "must be between 1 and 65535, inclusive");
}

fn validate_container(container: &Value, volumes: &BTreeSet<&str>, path: &Path, found: &mut Violations) {
    found.require(path, container, "image");
    found.one_of(path, container, "imagePullPolicy", &["Always", "IfNotPresent", "Never"]);
    let [ports, env, mounts] = ["ports", "env", "volumeMounts"].map(|field| path.field(field));
    for (index, port) in items(&container["ports"]).iter().enumerate() {
        validate_port(port, "containerPort", &ports.index(index), found);
        found.one_of(&ports.index(index), port, "protocol", &["TCP", "UDP", "SCTP"]);
        found.ensure(text(&port["name"]).len() <= 15, ports.index(index), "name must be no more than 15 characters");
    }
    for (index, variable) in items(&container["env"]).iter().enumerate() {
        found.require(&env.index(index), variable, "name");
        let has_both = !variable["value"].is_null() && !variable["valueFrom"].is_null();
        found.ensure(!has_both, env.index(index), "valueFrom may not be specified when `value` is not empty");
    }
    for (index, mount) in items(&container["volumeMounts"]).iter().enumerate() {
        let (path, name) = (mounts.index(index), &mount["name"]);
        found.ensure(volumes.contains(text(name)), path.field("name"), format_args!("Not found: {name}"));
        found.require(&path, mount, "mountPath");
    }
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"].into_iter().filter(|it| container[it].is_object())
    {
        let handlers = ["exec", "httpGet", "tcpSocket", "grpc"].iter().filter(|it| container[probe][it].is_object());
        found.ensure(handlers.count() == 1, path.field(probe), "must specify exactly 1 handler type");
    }
    for (name, request) in fields(&container["resources"]["requests"]) {
        let [asked, limit] = [request, &container["resources"]["limits"][name]].map(|it| Some(Quantity::of(it)?.nanos));
        let fits = asked.is_none_or(|asked| (0..=limit.unwrap_or(asked)).contains(&asked));
        let rule = format_args!("must be between 0 and the {name} limit");
        found.check(fits, path.field("resources.requests"), request, rule);
    }
}
