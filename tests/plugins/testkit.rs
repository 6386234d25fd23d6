//! Tests of the parts of Kubernetes that the testkit stands in for.

use davit_contract::{ErrorKind, ObjectRef};
use davit_testkit::{Propagation, Rig};
use davit_tests::{Lab, Variant, objects::*};
use serde_json::{Value, json};

/// A rig that collects garbage, with an owner, its child and its grandchild, which has a finalizer.
fn family() -> (Rig, [ObjectRef; 3]) {
    let rig = Rig::default();
    rig.collect_garbage(true);
    let members = ["owner", "child", "grandchild"].map(|name| local(&CONFIG_MAP, name));
    rig.create(object(&members[0], json!({})));
    for pair in members.windows(2) {
        rig.create(object(&pair[1], json!({})).with(owned_by(&rig.get(&pair[0]))));
    }
    rig.patch(&members[2], json!({"metadata": {"finalizers": ["example.com/keep"]}}));
    (rig, members)
}

fn states(rig: &Rig, members: &[ObjectRef; 3]) -> [&'static str; 3] {
    rig.settle();
    members.each_ref().map(|member| match rig.get(member) {
        Value::Null => "gone",
        object if object["metadata"]["deletionTimestamp"].is_null() => "live",
        _ => "deleting",
    })
}

#[test]
fn dependents_go_after_their_owner_or_before_it_or_stay() {
    for (propagation, meanwhile, at_last) in [
        (Propagation::Background, ["gone", "gone", "deleting"], ["gone"; 3]),
        (Propagation::Foreground, ["deleting"; 3], ["gone"; 3]),
        (Propagation::Orphan, ["gone", "live", "live"], ["gone", "live", "live"]),
    ] {
        let (rig, members) = family();
        rig.delete_with(&members[0], propagation).unwrap();
        assert_eq!(states(&rig, &members), meanwhile, "{propagation:?}");
        rig.patch(&members[2], json!({"metadata": {"finalizers": null}}));
        assert_eq!(states(&rig, &members), at_last, "{propagation:?}");
    }
}

#[test]
fn an_owner_is_known_by_its_uid_and_one_that_exists_is_enough() {
    let (rig, members) = family();
    let other = rig.create(object(&local(&CONFIG_MAP, "other"), json!({})));
    let owners = [&members[0], &other].map(|owner| full_ref(&rig.get(owner)));
    rig.patch(&members[1], json!({"metadata": {"ownerReferences": owners}}));
    rig.erase(&members[0]);
    assert_eq!(states(&rig, &members), ["gone", "live", "live"]);
    rig.erase(&other);
    rig.create(object(&other, json!({})));
    assert_eq!(states(&rig, &members), ["gone", "gone", "deleting"]);
}

#[test]
fn a_rig_collects_nothing_unless_it_is_told_to() {
    let (rig, members) = family();
    rig.collect_garbage(false);
    rig.delete(&members[0]);
    assert_eq!(states(&rig, &members), ["gone", "live", "live"]);
}

#[test]
fn admission_rules_bind_tests_and_the_collector_while_their_plugin_runs() {
    let lab = Lab::default();
    let owner = lab.create(object(&local(&CONFIG_MAP, "owner"), json!({})));
    let running = json!({"status": {"state": "InProgress"}}).with(annotation(OPERATION, "ignore"));
    let flow = object(&BIOS_SETTINGS.named("flow"), json!({"version": "1"})).with(running);
    let flow = lab.create(flow.with(owned_by(&lab.get(&owner))));
    let refusal = lab.try_delete(&flow).unwrap_err();
    assert!(refusal.kind == ErrorKind::Invalid && refusal.message.contains("is in progress"), "{refusal}");

    lab.delete(&owner);
    lab.settle();
    assert_has(&lab.get(&flow), json!({"metadata": {"deletionTimestamp": null}}));
    lab.patch(&flow, json!({"status": {"state": "Applied"}}));
    lab.reach(&flow, Value::Null);
}

#[test]
fn metal_operators_crds_drop_our_fields() {
    for pruning in [false, true] {
        let lab = Lab::of(Variant { pruning, ..Variant::default() }, &[]);
        let claim = lab.create(claim("claim", json!({"tolerations": [{"operator": "Exists"}]})));
        lab.settle();
        let claim = lab.get(&claim);
        assert_eq!([claim["spec"]["tolerations"].is_null(), claim["status"]["conditions"].is_null()], [pruning; 2]);
    }
}
