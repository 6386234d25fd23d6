//! Tests that every repeated reboot or shutdown stops at a budget, and that the status says so.

use super::*;

/// A power budget of three, of which a claim's first boot uses one.
const BUDGET: [(&str, &str); 1] = [("power-budget", "3")];

/// Switches the machine off by hand this often. Returns how often it was powered on again.
fn switch_off(lab: &Lab, times: usize) -> usize {
    let once = |_| {
        lab.service(|service| service.set_power(0, PowerState::Off));
        count(&lab.sent_within(A_WHILE), "On")
    };
    (0..times).map(once).sum()
}

#[test]
fn a_machine_that_keeps_going_off_is_powered_on_within_a_budget_that_retry_refills() {
    Tenant::in_each_variant(&BUDGET, |tenant| {
        assert_eq!(switch_off(&tenant, 4), 2);
        tenant.says(&tenant.server, "PowerBudgetSpent");
        tenant.restart();
        tenant.lose_status(&tenant.server);
        assert_eq!(tenant.sent_within(A_WHILE), NOTHING);

        tenant.patch(&tenant.server, annotation(OPERATION, "retry"));
        assert_eq!(tenant.sent_within(60), ["Pxe", "On"]);
        tenant.is_bound();
    });
}

#[test]
fn a_new_wish_refills_the_budget() {
    let tenant = Tenant::new(&BUDGET);
    assert_eq!(switch_off(&tenant, 4), 2);
    for power in ["Off", "On"].repeat(4) {
        tenant.want_power(power);
        tenant.pass_seconds(30);
        assert_eq!(tenant.machine().power.as_str(), power);
    }
}

#[test]
fn outages_that_are_days_apart_do_not_spend_the_budget() {
    let tenant = Tenant::new(&[BUDGET[0], ("server-resync-interval", "4m")]);
    tenant.service(|service| service.set_agent_runs(0, false));
    for _ in 0..2 {
        assert_eq!(switch_off(&tenant, 2), 2);
        tenant.pass_seconds(25 * 3600);
    }
}

#[test]
fn a_shutdown_that_is_ignored_is_repeated_within_the_budget() {
    Tenant::in_each_variant(&BUDGET, |tenant| {
        tenant.service(|service| service.set_ignores_shutdown(true));
        tenant.want_power("Off");
        assert_eq!(tenant.sent_within(3600), ["GracefulShutdown"; 3]);
        tenant.says(&tenant.server, "PowerBudgetSpent");
    });
}

#[test]
fn a_power_on_without_effect_is_repeated_within_the_budget() {
    let tenant = Tenant::new(&BUDGET);
    tenant.want_power("Off");
    assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
    tenant.service(|service| service.set_quirk(davit_sim::Quirk::Q21, true));
    tenant.want_power("On");
    assert_eq!(count(&tenant.sent_within(3600), "On"), 3);
    tenant.says(&tenant.server, "PowerBudgetSpent");
}

#[test]
fn a_discovery_that_never_registers_gives_up_until_it_is_retried() {
    Lab::in_each_variant(&[BUDGET[0], ("discovery-timeout", "100s")], |lab| {
        let server = lab.plug_in(dell(0));
        lab.service(|service| service.set_agent_runs(0, false));
        assert_eq!(count(&lab.sent_within(3600), "On"), 3);
        lab.says(&server, "DiscoveryFailed");
        lab.service(|service| service.set_agent_runs(0, true));
        lab.patch(&server, annotation(OPERATION, "retry"));
        lab.reach(&server, state("Available", "Off"));
    });
}

#[test]
fn an_operation_that_git_keeps_applying_without_a_token_ends() {
    for is_on_claim in [false, true] {
        let tenant = Tenant::new(&BUDGET);
        let target = if is_on_claim { &tenant.claim } else { &tenant.server };
        for _ in 0..6 {
            tenant.patch(target, annotation(OPERATION, "ForceRestart"));
            tenant.pass_seconds(60);
        }
        assert_eq!(count(&tenant.sent_within(0), "ForceRestart"), 3);
        assert!(tenant.has_event(target, "OperationRefused"));

        tenant.patch(target, annotation(OPERATION, "ForceRestart").with(annotation(OPERATION_TOKEN, "1")));
        assert_eq!(count(&tenant.sent_within(60), "ForceRestart"), 1);
    }
}

#[test]
fn a_setting_that_keeps_being_undone_is_repaired_within_a_budget() {
    Tenant::in_each_variant(&[("firmware-drift-interval", "1m")], |tenant| {
        let flow = tenant.create(Flow::BiosSettings.object("flow", "bmc", json!({})));
        tenant.reach(&flow, in_state("Applied"));
        tenant.take_effects();
        for _ in 0..6 {
            tenant.service(|service| service.set_bios_attribute(0, "fooreboot", 123));
            tenant.pass_seconds(150);
        }
        assert_eq!(count(&tenant.sent_within(0), "GracefulShutdown"), 3);
        assert_has(&tenant.get(&flow), in_state("Failed"));
        tenant.says(&flow, "RepairBudgetSpent");
        tenant.is_bound();

        tenant.patch(&flow, annotation(OPERATION, "retry"));
        tenant.reach(&flow, in_state("Applied"));
        assert!(tenant.service(|service| Flow::BiosSettings.is_met(service)));
    });
}

#[test]
fn the_repairs_of_a_sets_child_have_the_same_budget() {
    let tenant = Tenant::new(&[("firmware-drift-interval", "1m"), ("firmware-drift-repairs", "1")]);
    tenant.reach_reason(&tenant.create(Flow::BiosSettings.set("set", json!({}))), "Completed: 1 of 1");
    tenant.take_effects();
    for _ in 0..4 {
        tenant.service(|service| service.set_bios_attribute(0, "fooreboot", 123));
        tenant.pass_seconds(150);
    }
    assert_eq!(count(&tenant.sent_within(0), "GracefulShutdown"), 1);
    tenant.says(&target_of(&tenant.list(&BIOS_SETTINGS)[0]), "RepairBudgetSpent");
}

#[test]
fn a_flow_that_times_out_while_it_powers_off_asks_for_nothing_more() {
    Tenant::in_each_variant(&[("bios-setting-timeout", "3m")], |tenant| {
        tenant.service(|service| service.set_ignores_shutdown(true));
        let flow = tenant.create(Flow::BiosSettings.object("flow", "bmc", json!({})));
        tenant.reach(&flow, in_state("Failed"));
        assert!(count(&tenant.sent_within(0), "GracefulShutdown") > 0);
        assert_eq!(tenant.sent_within(1800), NOTHING);
        assert_has(&json!(tenant.list(&MAINTENANCE)), json!([{"spec": {"serverPower": null}}]));
    });
}
