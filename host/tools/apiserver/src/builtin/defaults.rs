//! The defaults that a real server has in code, and so leaves out of its OpenAPI documents.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::json::{fields, fill, items, items_mut, remove, set, text};

/// The mode 0644.
const FILE_MODE: u32 = 420;
const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

/// Completes one struct. Its parts are complete already, and have the right types.
pub fn fill_in(go_type: &str, value: &mut Value) {
    match go_type {
        "Secret" => secret(value),
        "Namespace" => {
            let name = value["metadata"]["name"].clone();
            set(&mut value["metadata"]["labels"], "kubernetes.io/metadata.name", name);
        }
        "NamespaceStatus" => fill(value, "phase", "Active"),
        "ServiceSpec" => service(value),
        "ServicePort" if value["targetPort"].is_null() || value["targetPort"] == 0 || value["targetPort"] == "" => {
            value["targetPort"] = value["port"].clone();
        }
        "Service" if value["spec"]["type"] == "LoadBalancer" => {
            let ingresses = items_mut(&mut value["status"]["loadBalancer"], "ingress").iter_mut();
            ingresses.filter(|it| it["ip"].is_string()).for_each(|ingress| fill(ingress, "ipMode", "VIP"));
        }
        "Pod" => pod(&mut value["spec"]),
        "PodSpec" => pod_spec(value),
        "PodStatus" => {
            mirror_first_ip(value, "podIP", "podIPs");
        }
        "Container" | "EphemeralContainer" => container(value),
        "Probe" => fill_all(
            value,
            json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}),
        ),
        "HTTPGetAction" => fill_all(value, json!({"path": "/", "scheme": "HTTP"})),
        "ObjectFieldSelector" => fill(value, "apiVersion", "v1"),
        "ResourceFieldSelector" => fill(value, "divisor", "0"),
        "Volume" if fields(value).count() == 1 => value["emptyDir"] = json!({}),
        "ConfigMapVolumeSource" | "SecretVolumeSource" | "DownwardAPIVolumeSource" | "ProjectedVolumeSource" => {
            fill(value, "defaultMode", FILE_MODE);
        }
        "HostPathVolumeSource" => fill(value, "type", ""),
        "ServiceAccountTokenProjection" => fill(value, "expirationSeconds", 3600),
        "PersistentVolumeClaimSpec" => fill(value, "volumeMode", "Filesystem"),
        "PersistentVolumeClaimStatus" => fill(value, "phase", "Pending"),
        "EndpointPort" => fill(value, "protocol", "TCP"),
        "discovery.EndpointPort" => fill_all(value, json!({"name": "", "protocol": "TCP"})),
        "apps.DeploymentSpec" => {
            fill_all(value, json!({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}));
        }
        "apps.DeploymentStrategy" => rolling_update(value, json!({"maxSurge": "25%", "maxUnavailable": "25%"})),
        "apps.DaemonSetSpec" => fill(value, "revisionHistoryLimit", 10),
        "apps.DaemonSetUpdateStrategy" => rolling_update(value, json!({"maxSurge": 0, "maxUnavailable": 1})),
        "apps.ReplicaSetSpec" => fill(value, "replicas", 1),
        "apps.StatefulSetSpec" => stateful_set(value),
        "apps.StatefulSetUpdateStrategy" if value["type"].is_null() || value["rollingUpdate"].is_object() => {
            rolling_update(value, json!({"partition": 0}));
        }
        "batch.Job" => job(value),
        "batch.CronJobSpec" => {
            fill_all(value, json!({"concurrencyPolicy": "Allow", "suspend": false}));
            fill_all(value, json!({"successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1}));
        }
        "rbac.RoleRef" if value["apiGroup"] == "" => value["apiGroup"] = RBAC_GROUP.into(),
        "rbac.Subject" if value["kind"] == "User" || value["kind"] == "Group" => fill(value, "apiGroup", RBAC_GROUP),
        _ => {}
    }
}

fn fill_all(object: &mut Value, defaults: Value) {
    fields(&defaults).for_each(|(name, default)| fill(object, name, default.clone()));
}

fn secret(secret: &mut Value) {
    fill(secret, "type", "Opaque");
    for (key, plain) in fields(&remove(secret, "stringData")) {
        secret["data"][key] = BASE64_STANDARD.encode(text(plain)).into();
    }
}

fn service(spec: &mut Value) {
    fill_all(spec, json!({"type": "ClusterIP", "sessionAffinity": "None"}));
    if spec["sessionAffinity"] == "ClientIP" {
        fill(&mut spec["sessionAffinityConfig"]["clientIP"], "timeoutSeconds", 10_800);
    } else if spec["sessionAffinity"] == "None" {
        remove(spec, "sessionAffinityConfig");
    }
    if super::service::is_external(spec) {
        fill(spec, "externalTrafficPolicy", "Cluster");
    }
    if spec["type"] != "ExternalName" {
        fill(spec, "internalTrafficPolicy", "Cluster");
    }
    if spec["type"] == "LoadBalancer" {
        fill(spec, "allocateLoadBalancerNodePorts", true);
    }
}

/// A Pod gets these defaults, and a template does not.
fn pod(spec: &mut Value) {
    fill(spec, "enableServiceLinks", true);
    let uses_host_network = spec["hostNetwork"] == true;
    for list in ["containers", "initContainers"] {
        for container in items_mut(spec, list) {
            let limits = container["resources"]["limits"].clone();
            if limits.is_object() {
                fill_all(&mut container["resources"]["requests"], limits);
            }
            for port in items_mut(container, "ports").iter_mut().filter(|_| uses_host_network) {
                fill(port, "hostPort", port["containerPort"].clone());
            }
        }
    }
}

fn pod_spec(spec: &mut Value) {
    fill_all(spec, json!({"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "securityContext": {}}));
    fill_all(spec, json!({"schedulerName": "default-scheduler", "terminationGracePeriodSeconds": 30}));
    fill(spec, "serviceAccountName", spec["serviceAccount"].clone());
    set(spec, "serviceAccount", spec["serviceAccountName"].clone());
}

/// Makes a single address and a list of addresses agree. The single one wins.
fn mirror_first_ip(status: &mut Value, single: &str, list: &str) {
    fill(status, single, status[list][0]["ip"].clone());
    if status[list][0]["ip"] != status[single] {
        status[list] = json!([{"ip": status[single]}]);
    }
}

fn container(container: &mut Value) {
    let image = text(&container["image"]);
    let (name, has_digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    let is_latest = tag.map_or(!has_digest && !image.is_empty(), |tag| tag == "latest");
    fill(container, "imagePullPolicy", if is_latest { "Always" } else { "IfNotPresent" });
    fill(container, "terminationMessagePath", "/dev/termination-log");
    fill(container, "terminationMessagePolicy", "File");
}

fn rolling_update(strategy: &mut Value, defaults: Value) {
    fill(strategy, "type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        fill_all(&mut strategy["rollingUpdate"], defaults);
    }
}

fn stateful_set(spec: &mut Value) {
    fill_all(spec, json!({"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady"}));
    fill_all(
        &mut spec["persistentVolumeClaimRetentionPolicy"],
        json!({"whenDeleted": "Retain", "whenScaled": "Retain"}),
    );
    for claim in items_mut(spec, "volumeClaimTemplates") {
        fill_all(claim, json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim"}));
    }
}

fn job(job: &mut Value) {
    let labels = job["spec"]["template"]["metadata"]["labels"].clone();
    fill(&mut job["metadata"], "labels", labels);
    let spec = &mut job["spec"];
    if spec["parallelism"].is_null() {
        fill_all(spec, json!({"parallelism": 1, "completions": 1}));
    }
    fill(spec, "backoffLimit", if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX });
    let has_failure_policy = !items(&spec["podFailurePolicy"]["rules"]).is_empty();
    fill(spec, "podReplacementPolicy", if has_failure_policy { "Failed" } else { "TerminatingOrFailed" });
    fill_all(spec, json!({"completionMode": "NonIndexed", "suspend": false, "manualSelector": false}));
}
