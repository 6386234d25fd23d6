//! Tests of retry, abort, ignore, deletion, deadlines and holds, which are the same for every kind of flow.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use davit_tests::firmware::{
    Flow::{BiosVersion, BmcVersion},
    *,
};

use super::*;

fn each_flow() -> impl Iterator<Item = Bench> {
    Flow::ALL.into_iter().map(|flow| Bench::new(flow, dell()))
}

#[test]
fn s07_f19_only_a_retry_leaves_failed_and_it_is_used_up() {
    for bench in each_flow() {
        bench.create(bench.flow.object("flow", "bmc", bench.flow.no_change()).with(in_state("Failed")));
        bench.says("Failed: ");
        bench.edit(bench.flow.template());
        bench.pass_seconds(600);
        bench.fails("to retry");
        bench.ask("retry");
        assert_eq!(bench.succeeds()["metadata"]["annotations"][OPERATION], Value::Null);
    }
}

#[test]
fn f19_a_retry_that_git_keeps_applying_happens_once_for_its_token() {
    let bench = Bench::new(BmcVersion, dell());
    bench.start(BmcVersion.update_to("corrupt"));
    bench.fails("corrupt");
    for (token, submissions) in [("1", 2), ("1", 2), ("2", 3)] {
        bench.patch(&bench.key, annotation(OPERATION, "retry").with(annotation("davit.dev/operation-token", token)));
        bench.pass_seconds(120);
        assert_eq!(bench.submissions(), submissions);
    }
    // Somebody aborts by hand, and Git restores its annotation.
    bench.ask("abort");
    assert_eq!(bench.maintenances(), 0);
    bench.ask("retry");
    bench.pass_seconds(120);
    assert_eq!(bench.submissions(), 3);
}

#[test]
fn a_retry_policy_is_spent_and_a_new_goal_refills_it() {
    let bench = Bench::with(BmcVersion, dell(), &[("default-failed-auto-retry-count", "5")]);
    bench.start(BmcVersion.update_to("corrupt").with(json!({"retryPolicy": {"maxAttempts": 2}})));
    bench.says("WaitingForRetry");
    assert_eq!(bench.fails("UpgradeTaskFailed")["status"]["failedAttempts"], 3);
    assert_eq!(bench.submissions(), 3);
    bench.edit(BmcVersion.template());
    assert_eq!(bench.succeeds()["status"]["failedAttempts"], Value::Null);
}

#[test]
fn an_abort_or_the_deadline_withdraws_a_request_for_approval() {
    for bench in each_flow() {
        bench.start(asking());
        bench.says("WaitingForMaintenance");
        bench.ask("abort");
        bench.fails("Aborted");
        assert_eq!(bench.maintenances(), 0);

        bench.ask("retry");
        bench.reach_within(Duration::from_secs(3 * 3600 + 1), &bench.key, in_state("Failed"));
        bench.fails("TimedOut: gave up after 10800s (WaitingForMaintenance)");
        assert_eq!((bench.maintenances(), bench.take_redfish_bodies().len()), (0, 0));
    }
}

#[test]
fn an_abort_in_mid_flash_keeps_the_machine_until_the_task_ends_and_a_retry_only_restarts_it() {
    for flow in Flow::UPDATES {
        let bench = Bench::unclaimed(flow, dell());
        bench.service(|service| service.set_tasks_hang(true));
        bench.start(json!({}));
        bench.says("at 20 percent");
        bench.ask("abort");
        bench.pass_seconds(120);
        bench.fails("WaitingForFlash");
        assert_has(&bench.get(&bench.server), state("Maintenance", if flow.is_for_bios() { "On" } else { "Off" }));

        bench.ask("retry");
        bench.fails("WaitingForFlash");
        bench.service(|service| service.set_tasks_hang(false));
        bench.succeeds();
        assert_eq!(bench.submissions(), 1);
    }
}

#[test]
fn f21_a_failed_flow_is_retried_released_and_deleted_without_its_bmc() {
    for operation in ["abort", "retry", "delete"] {
        let bench = Bench::new(BiosVersion, dell());
        bench.start(BiosVersion.update_to("corrupt"));
        bench.fails("or abort to end its maintenance");
        bench.remove_bmc(Lab::ORIGIN);
        match operation {
            "delete" => bench.delete(&bench.key),
            _ => bench.ask(operation),
        }
        bench.settle();
        let outcome = (bench.object()["status"]["state"].as_str().map(str::to_owned), bench.maintenances());
        let expected = match operation {
            "abort" => (Some("Failed".into()), 0),
            "retry" => (Some("Pending".into()), 1),
            _ => (None, 0),
        };
        assert_eq!(outcome, expected);
    }
}

#[test]
fn f21_a_flow_whose_target_is_deleted_in_mid_change_lets_go() {
    for bench in each_flow() {
        bench.apply_admission(false);
        bench.start(json!({}));
        bench.says(bench.flow.pick(["is to be Off", "WaitingForTask", "WaitingForBMC", "WaitingForTask"]));
        bench.delete(&bench.key);
        bench.settle();
        assert_has(&bench.object(), bench.flow.running());
        bench.delete(&BMC.named("bmc"));
        bench.delete(&bench.server);
        bench.reach(&bench.key, Value::Null);
        assert_eq!(bench.maintenances(), 0);
    }
}

#[test]
fn a_deletion_waits_for_a_change_that_has_begun_and_prevents_one_that_has_not() {
    for bench in each_flow() {
        bench.apply_admission(false);
        bench.start(asking());
        bench.says("WaitingForMaintenance");
        bench.delete(&bench.key);
        bench.reach(&bench.key, Value::Null);
        assert_eq!((bench.maintenances(), bench.take_redfish_bodies().len()), (0, 0));

        bench.start(json!({}));
        bench.settle();
        bench.delete(&bench.key);
        bench.reach(&bench.key, Value::Null);
        assert!(bench.service(|service| bench.flow.is_met(service)) && bench.maintenances() == 0);
    }
}

#[test]
fn an_ignored_flow_does_nothing_until_it_is_let_go() {
    for bench in each_flow() {
        bench.create(bench.flow.object("flow", "bmc", json!({})).with(annotation(OPERATION, "ignore")));
        bench.pass_seconds(60);
        assert_eq!(bench.take_effects(), []);
        bench.patch(&bench.key, annotation(OPERATION, Value::Null));
        bench.succeeds();
    }
}

#[test]
fn f18_settings_that_lose_their_target_to_a_higher_version_stop() {
    for flow in Flow::SETTINGS {
        let bench = Bench::new(flow, dell());
        bench.apply_admission(false);
        bench.start(asking());
        bench.says("WaitingForMaintenance");
        bench.create(flow.object("newer", "bmc", flow.no_change().with(json!({"version": NEW}))));
        assert_has(&bench.says("Superseded"), in_state("Pending"));
        bench.approve();
        bench.pass_seconds(600);
        assert_eq!((bench.maintenances(), bench.take_redfish_bodies().len()), (0, 0));

        bench.delete(&flow.kind().named("newer"));
        bench.says("WaitingForMaintenance");
        bench.approve();
        bench.succeeds();
    }
}

#[test]
fn f22_absent_references_crash_nothing_and_a_target_wakes_every_flow_that_names_it() {
    for flow in Flow::ALL {
        let lab = Lab::default();
        lab.apply_admission(false);
        let hollow = json!({flow.target_field(): null, "serverMaintenanceRef": {}, "serverMaintenanceRefs": [{}]});
        let hollow = lab.create(flow.object("hollow", "bmc", hollow).with(flow.running()));
        lab.reach_reason(&hollow, "NoTarget");
        let early = ["a", "b"].map(|name| lab.create(flow.object(name, "bmc", flow.no_change())));
        early.iter().for_each(|key| lab.reach_reason(key, "TargetNotFound"));
        lab.plug_in(dell());
        lab.settle();
        assert!(early.iter().all(|key| !why(&lab.get(key)).contains("TargetNotFound")));
        lab.delete(&hollow);
        lab.reach(&hollow, Value::Null);
    }
}

#[test]
fn a_denied_request_is_shown_counts_to_no_deadline_and_goes_on_by_itself() {
    let requests: [&[&str]; 4] = [
        &["Bios/Settings", "ComputerSystem.Reset"],
        &["SimpleUpdate", "ComputerSystem.Reset"],
        &["/Settings", "Manager.Reset"],
        &["SimpleUpdate", "Manager.Reset"],
    ];
    for (flow, ending) in Flow::ALL.into_iter().flat_map(|flow| flow.pick(requests).iter().map(move |it| (flow, *it))) {
        let timeouts = TIMEOUTS.map(|(name, _)| (name, "2m"));
        let bench = Bench::with(flow, dell(), &timeouts);
        let is_frozen = Arc::new(AtomicBool::new(true));
        let freeze = is_frozen.clone();
        bench.sabotage(move |effect| {
            (is_request(effect, ending) && freeze.load(Ordering::Relaxed)).then_some(Mishap::Denied)
        });
        bench.start(json!({}));
        bench.says("Denied");
        bench.pass_seconds(180);
        assert_has(&bench.says("the test denied it"), flow.running());
        is_frozen.store(false, Ordering::Relaxed);
        bench.succeeds();
    }
}

#[test]
fn a_finished_flow_writes_nothing_while_it_watches_for_drift() {
    for bench in each_flow() {
        bench.start(json!({}));
        bench.succeeds();
        bench.reach(&bench.server, state("Reserved", "On"));
        bench.pass_seconds(3600);
        bench.take_effects();
        bench.restart();
        bench.pass_seconds(2 * 3600);
        assert_eq!(bench.take_effects(), []);
    }
}
