//! metal-operator's main branch, and a stand-in for metal-maintenance-operator.

use davit_sim::{BmcConfig, PowerState, RunningBmc};
use davit_tests::commands_to;

use super::*;

const QUICK: [&str; 2] = ["--server-resync-interval=200ms", "--bmc-reset-waiting-interval=1s"];

/// Reboots a held machine past Davit, and asks for a BMC reset. Davit must report the power and send only that reset.
async fn work_on(stage: &Stage, machine: &RunningBmc, server: &ObjectRef, held_in: &str) {
    let before = commands_to(machine).len();
    for (power, name) in [(PowerState::On, "On"), (PowerState::Off, "Off"), (PowerState::On, "On")] {
        machine.with(|service| service.set_power(0, power));
        stage.reach(server, state(held_in, name)).await;
    }
    let bmc = BMC.named("bmc");
    stage.patch(&bmc, annotation(OPERATION, "graceful-restart-bmc")).await;
    stage.until(&bmc, "a reset", |bmc| condition(bmc, "Reset")["reason"] == "ResetComplete").await;
    machine.with(|service| service.set_power(0, PowerState::Off));
    stage.reach(server, state(held_in, "Off")).await;
    assert_eq!((commands_to(machine).len() - before, machine.with(|service| service.manager_resets())), (1, 1));
}

#[tokio::test]
async fn r17_on_the_main_branch_a_claim_boots_and_a_machine_is_held_by_parking() {
    let stage = on_release("head").await;
    let (_operator, _boot) = (stage.operator(&QUICK), stage.boot_controller());
    let (machine, server) = stage.available(BmcConfig::default()).await;
    stage.patch(&server, json!({"spec": {"power": null}})).await;
    stage.apply(claim("claim", json!({}))).await;
    stage.reach(&server, state("Reserved", "On")).await;

    let lock = "maintenance.metal.ironcore.dev/server-maintenance";
    stage.patch(&server, annotation(OPERATION, "park").with(annotation(lock, "default/work"))).await;
    stage.reach(&server, state("Parked", "Off")).await;
    work_on(&stage, &machine, &server, "Parked").await;
    assert_has(&stage.get(&server).await, annotation(lock, "default/work"));
    stage
        .patch(
            &server,
            json!({"metadata": {"annotations": {OPERATION: "unpark", lock: null}}, "spec": {"power": null}}),
        )
        .await;
    stage.reach(&server, state("Reserved", "On")).await;
}

#[tokio::test]
async fn r17_a_reference_to_the_other_operators_maintenance_holds_the_machine() {
    let stage = on_crds(&[data::release_crds("v0.7.0"), data::release_crds("maintenance-operator")].concat()).await;
    let (_operator, _boot) =
        (stage.operator(&[&QUICK[..], &["--holder-grace-period=0s"]].concat()), stage.boot_controller());
    let (machine, server) = stage.available(BmcConfig::default()).await;
    stage.apply(claim("claim", json!({}))).await;
    stage.reach(&server, state("Reserved", "On")).await;

    let kind = Kind::new("maintenance.metal.ironcore.dev/v1alpha1", "ServerMaintenance");
    stage.apply(object(&local(&kind, "work"), naming(&server).with(json!({"policy": "Enforced"})))).await;
    stage
        .patch(
            &server,
            json!({"spec": {"serverMaintenanceRef": {"namespace": "default", "name": "work"}, "power": null}}),
        )
        .await;
    work_on(&stage, &machine, &server, "Maintenance").await;
    stage.patch(&server, json!({"spec": {"serverMaintenanceRef": null}})).await;
    stage.reach(&server, state("Reserved", "On")).await;
}
