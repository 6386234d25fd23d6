//! Tests that nothing cuts the power, or sends a second image, while a flash could be under way.

use davit_tests::firmware::{Flow::*, *};

use super::*;

fn in_mid_flash(flow: Flow) -> Bench {
    let bench = Bench::unclaimed(flow, dell());
    bench.service(|service| service.set_tasks_hang(true));
    bench.start(json!({}));
    bench.says("at 20 percent");
    bench
}

#[test]
fn an_abort_keeps_the_machine_while_the_task_cannot_be_found() {
    let bench = in_mid_flash(BiosVersion);
    bench.service(|service| service.set_read_fault(Some(("TaskService", 404))));
    bench.ask("abort");
    bench.pass_seconds(200);
    bench.fails("WaitingForFlash");
    assert_has(&bench.get(&bench.server), state("Maintenance", "On"));
    bench.pass_seconds(300);
    assert_eq!(bench.maintenances(), 0);
}

#[test]
fn a_task_list_that_cannot_be_read_is_not_taken_for_an_empty_one() {
    let bench = Bench::new(BiosVersion, dell());
    bench.service(|service| service.set_read_fault(Some(("TaskService/Tasks", 500))));
    bench.start(json!({}));
    bench.pass_seconds(120);
    assert_eq!((bench.maintenances(), bench.submissions()), (1, 0));
    bench.service(|service| service.set_read_fault(None));
    bench.succeeds();
}

#[test]
fn a_version_that_is_reverted_in_mid_flash_is_still_seen_through() {
    let bench = in_mid_flash(BmcVersion);
    bench.apply_admission(false);
    bench.edit(BmcVersion.update_to(OLD_BMC));
    bench.service(|service| service.set_tasks_hang(false));
    bench.finishes();
    assert_eq!((bench.submissions(), bench.service(|service| service.bmc_version().to_owned())), (2, OLD_BMC.into()));
}

#[test]
fn a_deletion_in_the_foreground_leaves_the_flow_its_machine_until_it_has_finished() {
    let bench = in_mid_flash(BiosVersion);
    bench.apply_admission(false);
    let mut finalizers = bench.object()["metadata"]["finalizers"].clone();
    finalizers.as_array_mut().unwrap().push("foregroundDeletion".into());
    bench.patch(&bench.key, json!({"metadata": {"finalizers": finalizers}}));
    bench.delete(&bench.key);
    // Delete the flow's maintenance, as the garbage collector would.
    bench.delete(&target_of(&bench.list(&MAINTENANCE)[0]));
    bench.pass_seconds(120);
    assert_has(&bench.get(&bench.server), state("Maintenance", "On"));
    bench.service(|service| service.set_tasks_hang(false));
    assert!(bench.run(Duration::from_secs(600), || bench.maintenances() == 0));
    assert!(bench.service(|service| BiosVersion.is_met(service)));
}

#[test]
fn a_power_cycle_waits_for_the_update_of_another_node() {
    let bench = Bench::unclaimed(BiosVersion, two_nodes());
    bench.service(|service| service.set_tasks_hang(true));
    bench.start(json!({"serverRef": {"name": "bmc-system-1"}}));
    bench.says("at 20 percent");
    let settings = bench.create(BiosSettings.object("settings", "bmc", json!({})));
    bench.reach_reason(&settings, "WaitingForOtherUpdate");
    assert_has(&bench.get(&bench.server), state("Maintenance", "On"));
    bench.service(|service| service.set_tasks_hang(false));
    bench.reach_reason(&settings, "Applied");
}
