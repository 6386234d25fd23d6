//! Tests of how a Set paces its rollout, with canaries, limits, halts and pauses.

use davit_tests::firmware::{Flow::*, *};

use super::{fleet::Fleet, *};

fn paced(rollout: Value) -> Value {
    json!({"rollout": rollout})
}

#[test]
fn every_kind_goes_canary_first_and_then_one_machine_a_rack() {
    for flow in Flow::ALL {
        let fleet = Fleet::new(flow, &["a", "a", "a", "b", "b"]);
        fleet.start(paced(json!({"canary": 1, "maxInProgressPerLabel": {"key": "rack", "limit": 1}})));
        assert_eq!(fleet.says("WaitingForCanary: 0 of 5 done, 1 under way, 4 waiting")["status"]["waiting"], 4);
        let moments = fleet.watch_racks();
        assert_eq!(moments[..2], ["a", "ab"]);
        assert!(moments.iter().all(|racks| ["a", "b", "ab"].contains(&racks.as_str())), "{moments:?}");
        assert_eq!(fleet.met().len(), 5);
    }
}

#[test]
fn the_limits_hold_when_replies_are_lost_and_the_plugins_restart() {
    let fleet = Fleet::new(BiosVersion, &["a", "b", "c", "d", "e"]);
    let mut mishaps = Mishap::ALL.into_iter().cycle();
    let mut is_due = false;
    fleet.sabotage(move |effect| {
        let makes_child = matches!(effect, Effect::Cluster(it) if it.target.kind == BiosVersion.kind() && matches!(it.change, davit_contract::Change::Create(_)));
        is_due ^= makes_child;
        (makes_child && is_due).then(|| mishaps.next().unwrap())
    });
    fleet.start(paced(json!({"maxInProgress": 2})));
    fleet.says("WaitingForSlot");
    fleet.restart();
    assert_eq!(fleet.watch_racks().iter().map(String::len).max(), Some(2));
    assert_eq!(fleet.submissions(), [1; 5]);
}

#[test]
fn a_bad_image_halts_after_its_canary_and_a_mended_template_goes_on() {
    let fleet = Fleet::new(BmcVersion, &["a", "b", "c"]);
    fleet.start(paced(json!({"canary": 1})).with(json!({"bmcVersionTemplate": BmcVersion.update_to("corrupt")})));
    fleet.says("Halted: 0 of 3 done, 2 waiting, 1 failed; a canary has failed");
    fleet.pass_seconds(3600);
    assert_eq!(fleet.submissions(), [1, 0, 0]);

    fleet.edit_template(BmcVersion.template());
    fleet.says("WaitingForCanary");
    fleet.says("Completed");
    assert_eq!((fleet.submissions(), fleet.list(&MAINTENANCE).len()), (vec![2, 1, 1], 0));

    // An edited template needs a new canary, even though the previous template succeeded.
    fleet.edit_template(BmcVersion.update_to("corrupt"));
    fleet.says("Halted");
    assert_eq!(fleet.submissions(), [3, 1, 1]);
}

#[test]
fn failures_halt_the_rollout_and_their_retries_are_paced() {
    let fleet = Fleet::new(BiosVersion, &["a", "b", "c", "d"]);
    let refuse = |status| (0..3).for_each(|number| fleet.machine(number, |service| service.set_update_status(status)));
    refuse(Some(400));
    fleet.start(paced(json!({"maxInProgress": 1, "haltAfterFailures": 2})));
    fleet.says("Halted: 0 of 4 done, 2 waiting, 2 failed; haltAfterFailures is reached");
    refuse(None);
    fleet.ask("retry");
    assert_eq!(fleet.watch_racks(), ["a", "b", "c", "d"]);
    assert_eq!(fleet.get(&fleet.set)["metadata"]["annotations"][OPERATION], Value::Null);
}

#[test]
fn drift_all_over_the_fleet_is_repaired_at_the_rollouts_pace() {
    let fleet = Fleet::new(BiosSettings, &["a", "b", "c"]);
    fleet.start(json!({}));
    fleet.says("Completed");
    fleet.edit(paced(json!({"maxInProgress": 1, "paused": true})));
    (0..3).for_each(|number| fleet.machine(number, |service| service.set_bios_attribute(0, "fooreboot", 0)));
    fleet.pass_seconds(3700);
    fleet.says("WaitingForResume: 0 of 3 done, 3 waiting");
    fleet.edit(paced(json!({"paused": null})));
    assert_eq!(fleet.watch_racks(), ["a", "b", "c"]);
    assert_eq!(fleet.met(), [0, 1, 2]);
}

#[test]
fn a_pause_lets_started_work_finish_and_an_abort_does_not() {
    let fleet = Fleet::new(BiosVersion, &["a", "b", "c"]);
    fleet.start(paced(json!({"maxInProgress": 1})));
    fleet.says("WaitingForSlot");
    fleet.edit(paced(json!({"paused": true})));
    fleet.says("WaitingForResume: 1 of 3 done, 2 waiting");
    fleet.pass_seconds(3600);
    assert_eq!(fleet.met(), [0]);

    fleet.edit(paced(json!({"paused": false})));
    fleet.says("WaitingForSlot");
    fleet.edit(paced(json!({"paused": true})));
    fleet.ask("abort");
    fleet.says("1 of 3 done, 1 waiting, 1 failed");
    assert_eq!((fleet.submissions(), fleet.list(&MAINTENANCE).len()), (vec![1, 0, 0], 0));
}

#[test]
fn a_retry_policy_waits_for_the_rollout_too() {
    let fleet = Fleet::new(BmcVersion, &["a"]);
    let template = BmcVersion.update_to("corrupt").with(json!({"retryPolicy": {"maxAttempts": 1}}));
    fleet.start(paced(json!({"maxInProgress": 1})).with(json!({"bmcVersionTemplate": template})));
    fleet.says("1 under way");
    fleet.edit(paced(json!({"paused": true})));
    fleet.pass_seconds(3600);
    assert_eq!(fleet.submissions(), [1]);
    fleet.edit(paced(json!({"paused": false})));
    fleet.pass_seconds(3600);
    assert_eq!(fleet.submissions(), [2]);
}
