//! Tests of the UID allocator. The numbered steps are its scenarios, which share a control plane and run in order.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_dev::openshift_crds;
use davit_tests::{Operator, Stage, eventually, objects::*, openshift::*};
use futures::StreamExt;
use serde_json::{Value, json};

use crate::DAVIT;

const ON: &str = "--plugins=namespace-security";

/// Starts the operator, and waits for its first repair and the allocation that follows it.
async fn start(stage: &Stage, flags: &[&str]) -> Operator {
    let operator = stage.operator(&[&[ON, "--zap-log-level=debug"], flags].concat());
    for key in ["repair", "allocate"] {
        operator.logs(1, json!({"message": "reconciled", "object": format!("RangeAllocation {key}")})).await;
    }
    operator
}

async fn add(stage: &Stage, name: &str) -> [String; 2] {
    stage.apply(namespace(name)).await;
    stage.reach_share(name).await
}

async fn reach_full(stage: &Stage, name: &str) {
    let warning = json!({"reason": "UIDRangeFull", "type": "Warning", "involvedObject": {"name": name}});
    stage.apply(namespace(name)).await;
    stage.reach_count(&EVENT, 1, |event| has(event, &warning)).await;
    assert_eq!(share_of(&stage.get(&NAMESPACE.named(name)).await), ["", ""]);
}

async fn s11_off_or_misconfigured_it_writes_nothing(stage: &Stage) {
    let writes = stage.count_writes().await;
    let mut alone = stage.operator(&[ON, "--uid-allocator-range=20-10/2"]);
    assert_eq!(alone.process.exited().await.unwrap().code(), Some(1));
    assert!(alone.text().contains("it ends before it starts"));

    let admin = format!("--kubeconfig={}", stage.kubeconfig());
    let in_company = stage.operator(&[&admin, &format!("{ON},csi-driver-set"), "--mcs-allocator-range=s0:/6"]);
    let refusal = in_company.logs(1, json!({"message": "plugin refused", "plugin": "namespace-security"})).await;
    assert!(refusal["cause"].as_str().unwrap().contains(r#"mcs-allocator-range "s0:/6": a label has from 1 to 5"#));
    in_company.runs("csi-driver-set", 1).await;

    let by_default = stage.operator(&[&admin]);
    by_default.runs("csi-driver-set", 1).await;
    assert!(!by_default.text().contains("namespace-security"));
    assert_eq!((stage.count_writes().await, stage.get(&ledger()).await), (writes, Value::Null));
}

async fn s01_s03_namespaces_are_served_in_turn_and_presets_are_kept(stage: &Stage) {
    let system = stage.list(&NAMESPACE).await;
    for (namespace, preset) in system.iter().zip(["0/10000", "junk", "", "5-4"]) {
        stage.patch(&target_of(namespace), annotation(UID_RANGE, preset)).await;
    }
    let presets = stage.list(&NAMESPACE).await;
    let _operator = start(stage, &[]).await;
    assert_eq!(stage.list(&NAMESPACE).await, presets);
    for (name, range, label) in [
        ("a", "1000000000/10000", "s0:c1,c0"),
        ("b", "1000010000/10000", "s0:c3,c2"),
        ("c", "1000020000/10000", "s0:c5,c0"),
    ] {
        assert_eq!(add(stage, name).await, [range, label]);
        assert_has(&stage.get(&NAMESPACE.named(name)).await, annotation(GROUPS, range));
    }
    assert_has(&stage.get(&ledger()).await, json!({"range": "1000000000-1999999999/10000", "data": "Bw=="}));
    stage.reach_count(&EVENT, 3, |event| event["reason"] == "CreatedSCCRanges").await;
}

async fn s05_a_restart_writes_nothing_and_a_lost_ledger_is_rebuilt(stage: &Stage) {
    let (namespaces, writes) = (stage.list(&NAMESPACE).await, stage.count_writes().await);
    let _operator = start(stage, &[]).await;
    assert_eq!(stage.count_writes().await, writes);
    stage.try_delete(&ledger()).await.unwrap();
    stage.reach(&ledger(), json!({"data": "Bw=="})).await;
    assert_eq!(stage.list(&NAMESPACE).await, namespaces);
}

async fn s06_s08_only_a_repair_frees_a_deleted_or_stray_block(stage: &Stage) {
    let operator = start(stage, &[]).await;
    stage.remove_namespace("b").await;
    stage.apply(namespace("d").with(annotation(MCS, "s0:c99,c98"))).await;
    assert_eq!(stage.reach_share("d").await, ["1000030000/10000", "s0:c99,c98"]);
    drop(operator);
    // Leave the state of a crash: block 4 is reserved for a namespace that never got it.
    stage.patch(&ledger(), json!({"data": BASE64_STANDARD.encode([0b11111])})).await;
    stage.apply(namespace("e")).await;
    let _operator = start(stage, &[]).await;
    assert_eq!(stage.reach_share("e").await[0], "1000010000/10000");
    assert_eq!(stage.get(&ledger()).await["data"], BASE64_STANDARD.encode([0b1111]));
}

async fn s07_a_crowd_gets_distinct_shares_while_others_write_too(stage: &Stage) {
    let _operator = start(stage, &[]).await;
    let arrive = async |number: usize| {
        let target = stage.apply(namespace(&format!("crowd-{number}"))).await;
        stage.patch(&target, annotation("touched", "yes")).await;
        if number.is_multiple_of(5) {
            stage.patch(&ledger(), annotation("touched", number.to_string())).await;
        }
    };
    futures::stream::iter(0..200).for_each_concurrent(16, arrive).await;
    let served = stage.reach_count(&NAMESPACE, 204, |namespace| !share_of(namespace)[1].is_empty()).await;
    for part in 0..2 {
        assert_eq!(BTreeSet::from_iter(served.iter().map(|namespace| share_of(namespace)[part])).len(), 204);
    }
    eventually(async || {
        let bytes = BASE64_STANDARD.decode(stage.get(&ledger()).await["data"].as_str().unwrap()).unwrap();
        let bits: u32 = bytes.iter().map(|byte| byte.count_ones()).sum();
        (bits == 204).then_some(()).ok_or(format!("{bits} bits are set"))
    })
    .await;
}

async fn s04_a_block_that_was_set_by_hand_is_passed_over(stage: &Stage) {
    let _operator = start(stage, &["--uid-allocator-range=2000000000-2999999999/10000"]).await;
    stage.apply(namespace("by-hand").with(annotation(UID_RANGE, "2000005000/10000"))).await;
    assert_eq!(add(stage, "after-it").await, ["2000020000/10000", "s0:c5,c0"]);
}

async fn s09_a_full_range_waits_for_a_deletion_or_for_more_room(stage: &Stage) {
    // The range lies beyond 0/10000, which an earlier step has preset on a namespace.
    let operator = start(stage, &["--uid-allocator-range=10010-10020/2"]).await;
    for first in (10010..=10018).step_by(2) {
        assert_eq!(add(stage, &format!("small-{first}")).await[0], format!("{first}/2"));
    }
    reach_full(stage, "sixth").await;
    stage.remove_namespace("small-10012").await;
    assert_eq!(stage.reach_share("sixth").await[0], "10012/2");
    reach_full(stage, "seventh").await;
    drop(operator);
    let _operator = start(stage, &["--uid-allocator-range=10010-10030/2"]).await;
    assert_eq!(stage.reach_share("seventh").await[0], "10020/2");
}

async fn s10_nine_labels_serve_nine_namespaces(stage: &Stage) {
    let _operator = start(stage, &["--uid-allocator-range=20000-29999/10", "--mcs-allocator-range=s0:/2,10"]).await;
    for number in 0..9 {
        assert_eq!(add(stage, &format!("labelled-{number}")).await[0], format!("200{number}0/10"));
    }
    reach_full(stage, "tenth").await;
}

#[tokio::test]
async fn every_namespace_gets_a_block_of_its_own() {
    let mut stage = Stage::bare(DAVIT).await;
    stage.install(&openshift_crds()).await;
    stage.reach_count(&NAMESPACE, 4, |_| true).await;
    s11_off_or_misconfigured_it_writes_nothing(&stage).await;
    s01_s03_namespaces_are_served_in_turn_and_presets_are_kept(&stage).await;
    s05_a_restart_writes_nothing_and_a_lost_ledger_is_rebuilt(&stage).await;
    s06_s08_only_a_repair_frees_a_deleted_or_stray_block(&stage).await;
    s07_a_crowd_gets_distinct_shares_while_others_write_too(&stage).await;
    s04_a_block_that_was_set_by_hand_is_passed_over(&stage).await;
    s09_a_full_range_waits_for_a_deletion_or_for_more_room(&stage).await;
    s10_nine_labels_serve_nine_namespaces(&stage).await;
}
