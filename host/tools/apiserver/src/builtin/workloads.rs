//! Deployments, DaemonSets, StatefulSets and Jobs.

use davit_contract::Selector;
use serde_json::{Value, json};

use super::pod;
use crate::{
    json::{equal_except, fill, items, number, text},
    list::labels_of,
    metadata::validate_labels_and_annotations,
    names::NameRule,
    violation::{Path, Violations},
};

const SPEC: Path = Path::of("spec");
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";
const JOB_UID: &str = "batch.kubernetes.io/controller-uid";

pub fn count_template_generation(new: &mut Value, old: &Value) {
    let earlier = text(&old["metadata"]["annotations"][TEMPLATE_GENERATION]).parse::<u64>().unwrap_or_default();
    let has_changed = new["spec"]["template"] != old["spec"]["template"];
    new["metadata"]["annotations"][TEMPLATE_GENERATION] = (earlier + u64::from(has_changed)).to_string().into();
}

pub fn generate_job_selector(job: &mut Value) {
    if job["spec"]["manualSelector"] == true {
        return;
    }
    let (name, uid) = (job["metadata"]["name"].clone(), job["metadata"]["uid"].clone());
    // A Job without labels shares the map of its template, and so gets the generated labels too.
    let shares_labels = job["metadata"]["labels"] == job["spec"]["template"]["metadata"]["labels"];
    let labels = &mut job["spec"]["template"]["metadata"]["labels"];
    let generated =
        [("job-name", &name), ("batch.kubernetes.io/job-name", &name), ("controller-uid", &uid), (JOB_UID, &uid)];
    generated.into_iter().for_each(|(key, value)| fill(labels, key, value.clone()));
    if shares_labels {
        job["metadata"]["labels"] = labels.clone();
    }
    fill(&mut job["spec"]["selector"]["matchLabels"], JOB_UID, uid);
}

pub fn validate_deployment(new: &Value, old: &Value, found: &mut Violations) {
    validate_common(new, old, &["Always"], found);
    let (path, strategy) = (SPEC.field("strategy"), &new["spec"]["strategy"]);
    found.one_of(&path, strategy, "type", &["Recreate", "RollingUpdate"]);
    let (path, rolling) = (path.field("rollingUpdate"), &strategy["rollingUpdate"]);
    let message = "Forbidden: may not be specified when strategy `type` is 'Recreate'";
    found.ensure(strategy["type"] != "Recreate" || rolling.is_null(), path, message);
    let is_stuck = ["maxSurge", "maxUnavailable"].iter().all(|it| rolling[it] == 0 || rolling[it] == "0%");
    found.ensure(!is_stuck, path.field("maxUnavailable"), "may not be 0 when `maxSurge` is 0");
    let deadline = &new["spec"]["progressDeadlineSeconds"];
    let is_later = number(deadline) > number(&new["spec"]["minReadySeconds"]);
    found.check(is_later, SPEC.field("progressDeadlineSeconds"), deadline, "must be greater than minReadySeconds");
}

pub fn validate_daemon_set(new: &Value, old: &Value, found: &mut Violations) {
    validate_common(new, old, &["Always"], found);
    found.one_of(&SPEC.field("updateStrategy"), &new["spec"]["updateStrategy"], "type", &["OnDelete", "RollingUpdate"]);
}

pub fn validate_stateful_set(new: &Value, old: &Value, found: &mut Violations) {
    const MUTABLE: [&str; 7] = [
        "replicas",
        "ordinals",
        "template",
        "updateStrategy",
        "revisionHistoryLimit",
        "persistentVolumeClaimRetentionPolicy",
        "minReadySeconds",
    ];
    // A container can mount a claim template as if it were a volume.
    let mut with_claims = new.clone();
    let claims = items(&new["spec"]["volumeClaimTemplates"]).iter().map(|it| &it["metadata"]["name"]);
    if let Some(spec) = with_claims.pointer_mut("/spec/template/spec").filter(|spec| spec.is_object()) {
        let mut volumes = items(&spec["volumes"]).to_vec();
        volumes.retain(|volume| claims.clone().all(|name| *name != volume["name"]));
        spec["volumes"] = volumes.into_iter().chain(claims.map(|name| json!({"name": name}))).collect();
    }
    validate_common(&with_claims, old, &["Always"], found);
    found.one_of(&SPEC, &new["spec"], "podManagementPolicy", &["OrderedReady", "Parallel"]);
    found.one_of(&SPEC.field("updateStrategy"), &new["spec"]["updateStrategy"], "type", &["OnDelete", "RollingUpdate"]);
    let message =
        format_args!("Forbidden: updates to statefulset spec for fields other than {MUTABLE:?} are forbidden");
    found.ensure(old.is_null() || equal_except(&new["spec"], &old["spec"], &MUTABLE), SPEC, message);
}

pub fn validate_job(new: &Value, old: &Value, found: &mut Violations) {
    validate_common(new, old, &["OnFailure", "Never"], found);
    found.not_negative(&SPEC, &new["spec"], &["parallelism", "completions", "backoffLimit", "ttlSecondsAfterFinished"]);
    found.one_of(&SPEC, &new["spec"], "completionMode", &["NonIndexed", "Indexed"]);
    if old.is_null() {
        return;
    }
    found.immutable(new, old, "/spec/completionMode");
    if new["spec"]["completionMode"] != "Indexed" {
        found.immutable(new, old, "/spec/completions");
    }
    // The scheduling of a Job that has never run can still be changed.
    if old["spec"]["suspend"] == true && old["status"]["startTime"].is_null() {
        found.immutable(new, old, "/spec/template/spec/containers");
    } else {
        found.immutable(new, old, "/spec/template");
    }
}

fn validate_common(new: &Value, old: &Value, restart_policies: &[&str], found: &mut Violations) {
    let (spec, template, path) = (&new["spec"], &new["spec"]["template"], SPEC.field("template"));
    found.not_negative(&SPEC, spec, &["replicas", "minReadySeconds", "revisionHistoryLimit"]);
    match serde_json::from_value::<Selector>(spec["selector"].clone()) {
        Ok(selector) if selector != Selector::default() => {
            selector.match_labels.keys().for_each(|key| NameRule::Qualified.check(key, "spec.selector", found));
            let (labels, rule) = (&template["metadata"]["labels"], "`selector` does not match template `labels`");
            found.check(selector.matches(&labels_of(template)), path.field("metadata.labels"), labels, rule);
        }
        _ => found.add(SPEC.field("selector"), "Required value"),
    }
    if !old.is_null() {
        found.immutable(new, old, "/spec/selector");
    }
    validate_labels_and_annotations(&template["metadata"], &path.field("metadata"), found);
    pod::validate_spec(&template["spec"], &path.field("spec"), found);
    found.one_of(&path.field("spec"), &template["spec"], "restartPolicy", restart_policies);
}

pub fn validate_replica_counts(object: &Value, found: &mut Violations) {
    let (path, status) = (Path::of("status"), &object["status"]);
    let bounds =
        [("updatedReplicas", "replicas"), ("readyReplicas", "replicas"), ("availableReplicas", "readyReplicas")];
    found.not_negative(&path, status, &["replicas", "observedGeneration", "unavailableReplicas"]);
    for (field, bound) in bounds {
        let fits = (0..=number(&status[bound])).contains(&number(&status[field]));
        found.check(fits, path.field(field), &status[field], format_args!("must be between 0 and status.{bound}"));
    }
}
