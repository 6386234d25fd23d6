//! Tests of the `namespace-security` plugin, which gives each namespace a UID range and an SELinux label.

mod histories;

use std::{collections::BTreeSet, ops::Deref, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_contract::{Change, Kind, Write};
use davit_testkit::{Effect, Mishap, Rig};
use davit_tests::{fixtures::bundled, objects::*, openshift::*};
use serde_json::{Value, json};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const FIVE_BLOCKS: (&str, &str) = ("uid-allocator-range", "10-20/2");

#[derive(Default)]
struct Allocator(Rig);

impl Deref for Allocator {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.0
    }
}

impl Allocator {
    fn with(settings: &[(&str, &str)]) -> Self {
        let allocator = Self::default();
        allocator.restart(settings);
        allocator
    }

    fn restart(&self, settings: &[(&str, &str)]) {
        self.start(bundled("namespace-security"), settings).unwrap();
        self.settle();
    }

    /// Creates a namespace, and returns the UID range that it gets.
    fn add(&self, name: &str) -> String {
        self.create(namespace(name));
        self.settle();
        self.range(name)
    }

    fn preset(&self, name: &str, range: &str) {
        self.create(namespace(name).with(annotation(UID_RANGE, range)));
    }

    fn range(&self, name: &str) -> String {
        share_of(&self.get(&NAMESPACE.named(name)))[0].into()
    }

    fn bits_set(&self) -> u32 {
        let bytes = BASE64_STANDARD.decode(self.get(&ledger())["data"].as_str().unwrap()).unwrap();
        bytes.iter().map(|byte| byte.count_ones()).sum()
    }

    /// Injects `mishap` into the next write to this kind.
    fn spoil_next(&self, kind: Kind, mishap: Mishap) {
        let mut mishap = Some(mishap);
        self.sabotage(move |effect| mishap.take_if(|_| written(effect).target.kind == kind));
    }

    fn warnings(&self) -> Vec<Value> {
        let full = self.list(&EVENT).into_iter().filter(|event| event["reason"] == "UIDRangeFull");
        full.map(|event| event["involvedObject"]["name"].clone()).collect()
    }
}

fn written(effect: &Effect) -> &Write {
    let Effect::Cluster(write) = effect else { panic!("{effect:?}") };
    write
}

#[test]
fn the_bit_is_saved_before_one_conditional_patch_of_the_annotations_alone() {
    let allocator = Allocator::with(&[("mcs-labels-per-project", "0")]);
    allocator.add("first");
    allocator.take_effects();
    let target = allocator.create(namespace("a").with(annotation(GROUPS, "5/5")).with(annotation("team", "x")));
    let version = allocator.get(&target)["metadata"]["resourceVersion"].clone();
    allocator.settle();
    let effects = allocator.take_effects();
    let writes = Vec::from_iter(effects.iter().map(written));
    assert_eq!(
        Vec::from_iter(writes.iter().map(|write| &*write.target.kind.kind)),
        ["RangeAllocation", "Namespace", "Event"]
    );
    let annotations = json!({UID_RANGE: "1000010000/10000", GROUPS: "1000010000/10000", MCS: "s0:c3,c2"});
    let patch = json!({"metadata": {"annotations": annotations, "resourceVersion": version}});
    assert_eq!(writes[1].change, Change::Patch(patch, Default::default()));
}

#[test]
fn once_settled_neither_repairs_nor_a_restart_write() {
    let allocator = Allocator::with(&[]);
    allocator.add("a");
    allocator.take_effects();
    allocator.run_for(17 * HOUR);
    allocator.restart(&[]);
    assert_eq!(allocator.take_effects(), []);
}

#[test]
fn odd_annotations_are_logged_and_all_that_they_overlap_is_reserved() {
    let allocator = Allocator::default();
    for (name, range) in [("a", "0/11"), ("b", "13-14, 18/1,junk"), ("c", "14/2"), ("empty", "")] {
        allocator.preset(name, range);
    }
    (0..150).for_each(|number| allocator.preset(&format!("junk-{number}"), "junk"));
    allocator.restart(&[FIVE_BLOCKS]);
    assert_eq!((allocator.bits_set(), allocator.add("new"), allocator.range("empty")), (4, "16/2".into(), "".into()));
    let log = allocator.log();
    assert!(log[0].starts_with("the UID range of Namespace b is unreadable") && log.len() == 11, "{log:?}");

    let allocator = Allocator::default();
    [("a", "10/100"), ("b", "12/2")].into_iter().for_each(|(name, range)| allocator.preset(name, range));
    allocator.restart(&[]);
    assert_eq!(allocator.log(), ["the namespaces a and b share UIDs in 12/2"]);
}

#[test]
fn removing_the_annotation_brings_a_fresh_block() {
    let allocator = Allocator::with(&[FIVE_BLOCKS]);
    allocator.add("a");
    allocator.patch(&NAMESPACE.named("a"), annotation(UID_RANGE, Value::Null));
    allocator.settle();
    assert_eq!(share_of(&allocator.get(&NAMESPACE.named("a"))), ["12/2", "s0:c1,c0"]);
}

#[test]
fn s05_a_damaged_ledger_is_rebuilt_at_once_from_the_api_server_and_not_the_cache() {
    for damage in [json!({"data": "not base64"}), json!({"range": "1-2/1", "data": ""})] {
        let allocator = Allocator::with(&[FIVE_BLOCKS]);
        allocator.add("a");
        allocator.patch(&ledger(), damage);
        allocator.stall_watches();
        allocator.preset("unseen", "14/2");
        allocator.settle();
        assert_has(&allocator.get(&ledger()), json!({"range": "10-20/2", "data": "BQ=="}));
    }
}

#[test]
fn s06_the_block_of_a_deleted_namespace_rests_until_the_periodic_repair() {
    let allocator = Allocator::with(&[FIVE_BLOCKS]);
    assert_eq!(["a", "b", "c"].map(|name| allocator.add(name)), ["10/2", "12/2", "14/2"]);
    allocator.delete(&NAMESPACE.named("b"));
    allocator.run_for(7 * HOUR);
    assert_eq!(allocator.add("d"), "16/2");
    allocator.run_for(HOUR);
    assert_eq!(allocator.add("e"), "12/2");
}

#[test]
fn a_failed_first_repair_is_tried_every_ten_seconds_and_then_the_waiting_are_served() {
    let allocator = Allocator::default();
    allocator.create(namespace("a"));
    allocator.spoil_next(RANGE_ALLOCATION, Mishap::Denied);
    allocator.restart(&[FIVE_BLOCKS]);
    allocator.run_for(9 * SECOND);
    assert_eq!(allocator.range("a"), "");
    allocator.run_for(SECOND);
    assert_eq!(allocator.range("a"), "10/2");
}

#[test]
fn s07_200_namespaces_get_distinct_shares_through_conflicts_on_both_writes() {
    let allocator = Allocator::with(&[]);
    let targets = Vec::from_iter((0..200).map(|number| allocator.create(namespace(&format!("n{number}")))));
    // The caches miss the patches below, so the plugin's first write to each of these objects conflicts.
    allocator.stall_watches();
    for target in targets.iter().chain([&ledger()]) {
        allocator.patch(target, annotation("touched", "yes"));
    }
    allocator.run_for(SECOND);
    assert_eq!(allocator.bits_set(), 0);
    allocator.reconcile("namespace-security", &RANGE_ALLOCATION.named("repair")).unwrap();
    allocator.run_for(SECOND);
    let namespaces = allocator.list(&NAMESPACE);
    for part in 0..2 {
        assert_eq!(BTreeSet::from_iter(namespaces.iter().map(|namespace| share_of(namespace)[part])).len(), 200);
    }
    assert!(namespaces.iter().all(|namespace| has(namespace, &annotation("touched", "yes"))));
    assert_eq!(allocator.get(&ledger())["data"], BASE64_STANDARD.encode([0xff; 25]));
}

#[test]
fn s08_a_block_in_doubt_stays_reserved_until_a_repair_and_a_refused_one_does_not() {
    for (mishap, range, bits) in [
        (Mishap::CrashBefore, "12/2", 2),
        (Mishap::RequestLost, "12/2", 2),
        (Mishap::ReplyLost, "10/2", 1),
        (Mishap::CrashAfter, "10/2", 1),
        (Mishap::Denied, "10/2", 1),
    ] {
        let allocator = Allocator::with(&[FIVE_BLOCKS]);
        allocator.spoil_next(NAMESPACE, mishap);
        allocator.add("a");
        allocator.run_for(5 * SECOND);
        assert_eq!((allocator.range("a").as_str(), allocator.bits_set()), (range, bits), "{mishap:?}");
        allocator.restart(&[FIVE_BLOCKS]);
        assert_eq!((allocator.range("a").as_str(), allocator.bits_set()), (range, 1), "{mishap:?}");
    }
}

#[test]
fn a_namespace_that_vanished_or_got_a_range_meanwhile_gives_its_block_back() {
    let allocator = Allocator::with(&[FIVE_BLOCKS]);
    let [gone, preset] = ["gone", "preset"].map(|name| allocator.create(namespace(name)));
    allocator.stall_watches();
    allocator.delete(&gone);
    allocator.patch(&preset, annotation(UID_RANGE, "0/1"));
    allocator.settle();
    assert_eq!((allocator.get(&gone), allocator.range("preset"), allocator.bits_set()), (Value::Null, "0/1".into(), 0));
    assert_eq!(allocator.log(), [""; 0]);
}

#[test]
fn namespaces_that_are_always_refused_hold_up_no_other_and_use_up_nothing() {
    let allocator = Allocator::with(&[]);
    allocator.sabotage(|effect| written(effect).target.name.starts_with("guarded").then_some(Mishap::Denied));
    (0..60).for_each(|number| drop(allocator.create(namespace(&format!("guarded-{number}")))));
    allocator.add("open");
    allocator.run_for(10 * SECOND);
    assert_eq!((allocator.range("open").is_empty(), allocator.bits_set()), (false, 1));
}

#[test]
fn s09_a_full_range_is_repaired_early_but_at_most_once_a_minute() {
    let allocator = Allocator::with(&[FIVE_BLOCKS]);
    let ranges = ["a", "b", "c", "d", "e", "f"].map(|name| allocator.add(name));
    assert_eq!(ranges, ["10/2", "12/2", "14/2", "16/2", "18/2", ""]);
    assert_eq!(allocator.warnings(), ["f"]);
    allocator.delete(&NAMESPACE.named("b"));
    allocator.settle();
    assert_eq!(allocator.range("f"), "12/2");
    allocator.delete(&NAMESPACE.named("c"));
    allocator.add("g");
    allocator.run_for(59 * SECOND);
    assert_eq!(allocator.range("g"), "");
    allocator.run_for(SECOND);
    assert_eq!(allocator.range("g"), "14/2");
}

#[test]
fn s10_too_few_labels_limit_the_blocks_with_a_warning_and_no_product_wraps() {
    for (labels, step, served, last) in [
        ("s0:/2,10", "5", 9, "s0:c9,c4"),
        ("s0:/2", "2147483648", 1, "s0:c1,c0"),
        ("s0:/4", "4294967295", 11, "s0:c1009,c485,c406,c289"),
    ] {
        let allocator = Allocator::with(&[("mcs-allocator-range", labels), ("mcs-labels-per-project", step)]);
        assert!(
            allocator.log()[0].starts_with(&format!("only {served} of the 100000 blocks")),
            "{:?}",
            allocator.log()
        );
        assert_eq!((1..=12).filter(|number| !allocator.add(&format!("n{number}")).is_empty()).count(), served);
        assert_eq!(share_of(&allocator.get(&NAMESPACE.named(&format!("n{served}"))))[1], last);
    }
}

#[test]
fn s11_a_malformed_setting_is_refused_by_name() {
    let uids = ["20-10/2", "10-20/0", "10-20"].map(|text| ("uid-allocator-range", text));
    let labels = ["s0:/0", "s0:/6", "s0:/2,1025", "s0:"].map(|text| ("mcs-allocator-range", text));
    for setting in
        uids.into_iter().chain(labels).chain([("mcs-labels-per-project", "-1"), ("uid-repair-interval", "0")])
    {
        let error = Rig::default().start(bundled("namespace-security"), &[setting]).unwrap_err().to_string();
        assert!(error.contains(setting.0), "{error}");
    }
}
