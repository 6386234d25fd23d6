//! Tests of the static resources that `csi-driver-set` applies, such as RBAC and StorageClasses.

use davit_contract::{Change, Write};
use davit_testkit::{Effect, Mishap};
use davit_tests::{objects::*, openshift::*};
use serde_json::{Value, json};

use super::{MINUTE, Site};

const PROFILE: &str = "security.openshift.io/csi-ephemeral-volume-profile";

#[test]
fn accounts_are_created_first_then_roles_then_bindings_each_with_an_event() {
    let site = Site::installed(&[]);
    let created = site.take_effects().into_iter().filter_map(|effect| match effect {
        Effect::Cluster(Write { target, change: Change::Create(_) }) => Some(target.kind),
        _ => None,
    });
    let order = [ACCOUNT, CLUSTER_ROLE, CLUSTER_BINDING, CSI_DRIVER, STORAGE_CLASS];
    let mut kinds: Vec<_> = created.filter(|kind| order.contains(kind)).collect();
    kinds.dedup();
    assert_eq!(kinds, order);
    assert_eq!(order.map(|kind| site.events(&format!("{}Created", kind.kind)).len()), [2, 5, 6, 1, 1]);
}

#[test]
fn metadata_is_merged_a_dash_removes_a_key_and_an_accounts_secrets_stay() {
    let site = Site::running();
    let account = ACCOUNT.object(Some(DRIVER_NAMESPACE), "ovirt-csi-driver-node-sa");
    let labels = json!({"old": "1", "tier": "theirs", "foreign": "1"});
    site.patch(&account, json!({"metadata": {"labels": labels}, "secrets": [{"name": "token"}]}));
    site.upgrade(
        "name: ovirt-csi-driver-node-sa\n",
        "name: ovirt-csi-driver-node-sa\n  labels: {old-: '', tier: ours}\n",
    );
    assert_eq!(site.metadata(&account, "labels"), json!({"tier": "ours", "foreign": "1"}));
    assert_eq!(site.get(&account)["secrets"], json!([{"name": "token"}]));
    site.assert_quiet();
}

#[test]
fn the_rules_of_an_aggregated_role_are_left_to_the_cluster() {
    let site = Site::running();
    let aggregation = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}\nrules:";
    site.upgrade("rules:", aggregation);
    site.edit(&site.at.role, json!({"rules": []}));
    assert_has(&site.get(&site.at.role), json!({"rules": null, "aggregationRule": {"clusterRoleSelectors": [{}]}}));
    site.restart(&[]);
    assert_has(&site.get(&site.at.role), json!({"rules": [{}, {}, {}, {}, {}], "aggregationRule": null}));
}

#[test]
fn a_stale_read_never_overwrites_the_choice_of_default_class() {
    for (from, to) in [("allowVolumeExpansion: true", "allowVolumeExpansion: false"), (": nfs", ": ssd")] {
        let site = Site::running();
        site.try_start(&[("csi-manifests", &OVIRT_MANIFESTS.replace(from, to))]).unwrap();
        site.stall_watches();
        site.patch(&site.at.class, annotation(IS_DEFAULT_CLASS, "false"));
        site.run_for(MINUTE / 60);
        assert_eq!(site.verdict("StaticResourcesDegraded"), "False AsExpected");
        site.resume_watches();
        site.settle();
        let class = site.get(&site.at.class);
        assert_has(&class, annotation(IS_DEFAULT_CLASS, "false"));
        assert!(class["allowVolumeExpansion"] == false || class["parameters"]["storageDomainName"] == "ssd");
    }
}

#[test]
fn a_class_that_a_finalizer_holds_is_awaited_and_still_hands_on_its_metadata() {
    let site = Site::running();
    site.patch(
        &site.at.class,
        annotation(IS_DEFAULT_CLASS, "false").with(json!({"metadata": {"finalizers": ["a/b"]}})),
    );
    site.upgrade(": nfs", ": ssd");
    assert_eq!(
        site.verdict("StaticResourcesDegraded"),
        "True SyncError: StorageClass ovirt-csi-sc: its re-creation awaits its removal, which a/b holds up"
    );
    site.assert_quiet();
    site.edit(&site.at.class, json!({"metadata": {"finalizers": null}}));
    let replaced = json!({"parameters": {"storageDomainName": "ssd"}});
    assert_has(&site.get(&site.at.class), annotation(IS_DEFAULT_CLASS, "false").with(replaced));
    assert_eq!(site.verdict("StaticResourcesDegraded"), "False AsExpected");
}

#[test]
fn an_unmanaged_class_is_ignored_and_a_manifest_without_the_default_key_adds_none() {
    let site = Site::idle();
    site.ask(json!({"storageClassState": "Unmanaged"}));
    site.upgrade(&format!("{IS_DEFAULT_CLASS}: \"true\""), "# none");
    assert_eq!(site.get(&site.at.class), Value::Null);
    site.create(bare(&STORAGE_CLASS.named("other"), annotation(IS_DEFAULT_CLASS, "true")));
    site.ask(json!({"storageClassState": "Managed"}));
    assert_has(&site.get(&site.at.class), json!({"metadata": {"annotations": null}}));
}

#[test]
fn a_csi_driver_is_mended_in_place_and_a_field_that_the_server_drops_causes_no_loop() {
    let site = Site::running();
    let uid = site.metadata(&site.at.csi_driver, "uid");
    site.edit(&site.at.csi_driver, json!({"spec": {"podInfoOnMount": true, "fsGroupPolicy": null}}));
    assert_has(&site.get(&site.at.csi_driver), json!({"metadata": {"uid": uid}, "spec": {"podInfoOnMount": false}}));
    site.assert_quiet();
}

#[test]
fn ephemeral_volumes_need_a_profile_and_the_live_one_wins() {
    let site = Site::running();
    let ephemeral = "\nspec:\n  volumeLifecycleModes: [Ephemeral]\n";
    site.upgrade("\nspec:\n", ephemeral);
    assert!(site.verdict("StaticResourcesDegraded").ends_with(&format!("needs the label {PROFILE}")));
    site.patch(&site.at.csi_driver, json!({"metadata": {"labels": {PROFILE: "restricted"}}}));
    site.upgrade("\nspec:\n", &format!("\n  labels: {{{PROFILE}: privileged}}{ephemeral}"));
    let expected =
        json!({"metadata": {"labels": {PROFILE: "restricted"}}, "spec": {"volumeLifecycleModes": ["Ephemeral"]}});
    assert_has(&site.get(&site.at.csi_driver), expected);
}

#[test]
fn s08_each_refused_object_has_a_line_and_a_warning_and_stops_no_other() {
    let site = Site::idle();
    site.sabotage(|effect| {
        matches!(effect, Effect::Cluster(write) if write.target.kind == ACCOUNT).then_some(Mishap::Denied)
    });
    site.restart(&[]);
    let line = |name| format!("ServiceAccount {DRIVER_NAMESPACE}/ovirt-csi-driver-{name}-sa: the test denied it");
    assert_eq!(
        site.verdict("StaticResourcesDegraded"),
        format!("True SyncError: {}\n{}", line("controller"), line("node"))
    );
    assert!(site.events("ServiceAccountCreateFailed").contains(&json!(line("node"))));
    assert_eq!(site.operands().len(), Site::installed(&[]).operands().len() - 2);
}
