//! Tests of how `csi-driver-set` parses its manifests and substitutes settings into them.

use davit_tests::{objects::*, openshift::*};
use serde_json::{Value, json};

use super::Site;

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = Site::installed(&[]).operands();
    let objects: Vec<Value> = serde_saphyr::from_multiple(OVIRT_MANIFESTS).unwrap();
    let metadata = json!({"uid": "old", "resourceVersion": "9", "generation": 7, "managedFields": [{}]});
    let leftovers = json!({"metadata": metadata, "status": {"observedGeneration": 7}})
        .with(annotation("deployment.kubernetes.io/revision", "7"));
    let exported = Vec::from_iter(objects.into_iter().map(|object| object.with(leftovers.clone())));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": exported});
    for (how, text) in [
        ("on Windows", format!("\u{feff}{}", OVIRT_MANIFESTS.replace('\n', "\r\n"))),
        ("by Helm", format!("---\n{}\n---\n", OVIRT_MANIFESTS.replace("---\n", "---\n# Source: a\n--- # b\n\n---\n"))),
        (
            "with empty keys",
            OVIRT_MANIFESTS.replace("\nmetadata:\n", "\nmetadata:\n  labels:\n  creationTimestamp: null\n"),
        ),
        ("by kubectl as YAML", serde_saphyr::to_string(&list).unwrap()),
        ("by kubectl as JSON", format!("{list:#}")),
    ] {
        assert_eq!(Site::installed(&[("csi-manifests", &text)]).operands(), clean, "saved {how}");
    }
}

#[test]
fn a_file_mode_is_octal_as_it_is_to_kubectl() {
    let site = Site::idle();
    site.upgrade("{name: socket-dir, emptyDir: {}}", "{name: socket-dir, secret: {defaultMode: 0644}}");
    assert_eq!(site.get(&site.at.controller)["spec"]["template"]["spec"]["volumes"][0]["secret"]["defaultMode"], 420);
}

#[test]
fn a_setting_stays_text_and_other_expansions_stay_as_written() {
    let image = "a\"\n  hostPID: true # ${LOG_LEVEL}";
    let site = Site::installed(&[("csi-driver-image", image)]);
    let pod = site.get(&site.at.controller)["spec"]["template"]["spec"].clone();
    let arguments = json!(["--endpoint=$(CSI_ENDPOINT)", "--logtostderr", "--v=2"]);
    assert_has(&pod["containers"][0], json!({"image": image, "args": arguments}));
    assert!(pod["initContainers"][0]["command"][2].as_str().unwrap().contains("${OVIRT_INSECURE:-false}"));
}

#[test]
fn malformed_manifests_and_settings_are_refused_with_the_cause() {
    let site = Site::idle();
    let account = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n";
    let daemon_set = |name| format!("apiVersion: apps/v1\nkind: DaemonSet\nmetadata: {{name: {name}}}\n");
    for (text, cause) in [
        (format!("{account}a: [1,\n"), "line 4"),
        ("# nothing\n".into(), "csi-manifests: there is neither a Deployment nor a DaemonSet"),
        (format!("{account}---\njust words"), "object 2: it needs an apiVersion and a kind"),
        (account.replace("ServiceAccount", "Pod"), "object 1: Pod is not one of ServiceAccount, Role,"),
        (
            daemon_set("a").replace("apps/v1", "extensions/v1beta1"),
            "needs the apiVersion apps/v1, not extensions/v1beta1",
        ),
        (account.replace("name: a", ""), "object 1: it needs a metadata.name"),
        (
            account.replace("name: a", "name: a, labels: {b: 1}"),
            "its metadata: invalid type: integer `1`, expected a string",
        ),
        (
            account.replace("name: a", "name: a, namespace: b"),
            "a is in the namespace b, and csi-namespace is openshift-",
        ),
        (format!("{account}---\n{account}"), "object 2: ServiceAccount openshift-cluster-csi-drivers/a is there twice"),
        (format!("{}---\n{}", daemon_set("a"), daemon_set("b")), "object 2: a driver has one DaemonSet"),
        (SMB_MANIFESTS.into(), "the CSIDriver is smb.csi.k8s.io, and csi-driver-name is csi.ovirt.org"),
    ] {
        let error = site.try_start(&[("csi-manifests", &text)]).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    for (setting, value) in [("csi-namespace", "Storage"), ("csi-condition-prefix", "My Driver")] {
        assert!(site.try_start(&[(setting, value)]).unwrap_err().contains(&format!("{setting} {value:?} is not")));
    }
}
