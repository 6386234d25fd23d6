//! Tests of which image a machine boots, and of when a claim is Ready.

use super::*;

const WIPER: &str = "wiper:1";

fn wiping(server: &ObjectRef, policy: &str) -> Value {
    let template = json!({"name": "wipe", "spec": naming(server).with(json!({"image": WIPER}))});
    let spec = json!({"policy": policy, "serverPower": "On", "serverBootConfigurationTemplate": template});
    maintenance("wipe", server, spec)
}

#[track_caller]
fn assert_not_ready(lab: &Lab, claim: &ObjectRef) {
    assert_ne!(condition(&lab.get(claim), "Ready")["status"], "True", "the machine runs {:?}", lab.running());
}

#[test]
fn a_claim_boots_its_image_after_a_maintenance_that_came_before_its_first_boot() {
    Lab::in_each_variant(&[], |mut lab| {
        let server = lab.available(dell(0));
        lab.marks_boot_ready = false;
        let claim = lab.create(claim("claim", naming(&server)));
        lab.reach(&server, state("Reserved", "Off"));
        let held = lab.create(maintenance("m", &server, json!({"policy": "Enforced", "serverPower": "On"})));
        lab.pass_seconds(60);
        lab.delete(&held);
        lab.pass_seconds(60);
        assert_not_ready(&lab, &claim);

        lab.marks_boot_ready = true;
        lab.pass_seconds(A_WHILE);
        assert_eq!(lab.running().as_deref(), Some(IMAGE));
        assert!(!lab.booted().contains(&"disk".into()), "{:?}", lab.booted());
        lab.says(&claim, "Bound");
    });
}

#[test]
fn a_claim_boots_its_image_on_a_machine_that_somebody_has_just_switched_on() {
    Lab::in_each_variant(&[], |mut lab| {
        let server = lab.available(dell(0));
        lab.marks_boot_ready = false;
        lab.service(|service| service.set_power(0, PowerState::On));
        let claim = lab.create(claim("claim", naming(&server)));
        lab.pass_seconds(A_WHILE);
        assert_not_ready(&lab, &claim);
        lab.marks_boot_ready = true;
        lab.pass_seconds(A_WHILE);
        assert_eq!(lab.running().as_deref(), Some(IMAGE));
        lab.says(&claim, "Bound");
    });
}

#[test]
fn a_machine_that_runs_for_its_claim_at_a_takeover_counts_as_booted() {
    Lab::in_each_variant(&[], |lab| {
        lab.stop_plugins();
        let server = lab.reserved_server("inherited", "claim");
        lab.restart();
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        assert_has(&lab.get(&server), state("Reserved", "On"));
        lab.says(&local(&CLAIM, "claim"), "Bound");
    });
}

#[test]
fn a_maintenance_boots_its_template_on_a_free_machine() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.available(dell(0));
        let held = lab.create(wiping(&server, ""));
        lab.pass_seconds(A_WHILE);
        assert_eq!(lab.booted(), [DISCOVERY_IMAGE, WIPER]);
        lab.delete(&held);
        lab.reach(&server, state("Available", "Off"));
    });
}

#[test]
fn a_maintenance_boots_its_template_on_a_tenant_which_then_gets_its_own_image_back() {
    Tenant::in_each_variant(&[], |tenant| {
        let held = tenant.create(wiping(&tenant.server, "Enforced"));
        assert_eq!(tenant.sent_within(A_WHILE), ["GracefulShutdown", "Pxe", "On"]);
        assert_eq!(tenant.running().as_deref(), Some(WIPER));
        assert_not_ready(&tenant, &tenant.claim);
        tenant.delete(&held);
        assert_eq!(tenant.sent_within(A_WHILE), ["GracefulShutdown", "Pxe", "On"]);
        assert_eq!(tenant.running().as_deref(), Some(IMAGE));
        tenant.is_bound();
    });
}

#[test]
fn a_claim_is_not_ready_on_a_maintenances_image_when_its_server_is_made_again() {
    Tenant::in_each_variant(&[], |tenant| {
        let held = tenant.create(wiping(&tenant.server, "Enforced"));
        assert_eq!(tenant.sent_within(A_WHILE), ["GracefulShutdown", "Pxe", "On"]);
        tenant.erase(&held);
        tenant.erase(&tenant.server);
        assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
        tenant.says(&tenant.claim, "ImageOutdated");
    });
}

#[test]
fn a_free_machine_never_boots_its_disk_for_a_bios_flow() {
    for flow in [Flow::BiosSettings, Flow::BiosVersion] {
        Lab::in_each_variant(&[], |lab| {
            let server = lab.available(dell(0));
            lab.reach(&lab.create(flow.object("flow", "bmc", json!({}))), in_state(flow.end()));
            lab.reach(&server, state("Available", "Off"));
            let booted = lab.booted();
            assert!(booted.len() > 1 && booted.iter().all(|image| image == DISCOVERY_IMAGE), "{flow:?}: {booted:?}");
            assert_eq!(lab.list(&BOOT), [Value::Null; 0]);
        });
    }
}

#[test]
fn a_bmc_flow_leaves_the_hosts_power_alone() {
    for (flow, claimed_power) in [Flow::BmcSettings, Flow::BmcVersion]
        .into_iter()
        .flat_map(|flow| [None, Some("Off"), Some("On")].map(|power| (flow, power)))
    {
        let lab = Lab::default();
        let server = lab.available(dell(0));
        claimed_power.map(|power| lab.create(claim("claim", naming(&server).with(json!({"power": power})))));
        lab.pass_seconds(60);
        let before = (lab.booted(), lab.running());
        lab.create(flow.object("flow", "bmc", json!({})));
        lab.pass_seconds(A_WHILE);
        assert_eq!((lab.booted(), lab.running()), before, "{flow:?} {claimed_power:?}");
        assert!(lab.service(|service| flow.is_met(service)), "{flow:?} {claimed_power:?}");
    }
}

#[test]
fn a_maintenance_without_a_template_boots_the_claims_image_or_else_the_discovery_image() {
    for is_claimed in [true, false] {
        let tenant = Tenant::new(&[]);
        if is_claimed {
            tenant.want_power("Off")
        } else {
            tenant.delete(&tenant.claim)
        }
        tenant.pass_seconds(60);
        tenant.create(maintenance("m", &tenant.server, json!({"policy": "Enforced", "serverPower": "On"})));
        tenant.pass_seconds(60);
        assert_eq!(tenant.booted()[2..], [if is_claimed { IMAGE } else { DISCOVERY_IMAGE }]);
    }
}

#[test]
fn the_next_tenant_gets_its_own_image_even_if_it_has_the_same_name() {
    Tenant::in_each_variant(&[], |tenant| {
        let held = tenant.create(maintenance("m", &tenant.server, json!({"policy": "Enforced"})));
        tenant.reach(&held, in_state("InMaintenance"));
        tenant.delete(&tenant.claim);
        tenant.reach(&tenant.claim, Value::Null);
        tenant.create(claim("claim", naming(&tenant.server)));
        tenant.delete(&held);
        tenant.pass_seconds(A_WHILE);
        assert_eq!(tenant.booted(), [DISCOVERY_IMAGE, IMAGE, DISCOVERY_IMAGE, IMAGE]);
        tenant.is_bound();
    });
}

#[test]
fn a_maintenances_new_image_is_booted_only_once_it_is_served() {
    let mut lab = Lab::default();
    let server = lab.available(dell(0));
    let held = lab.create(wiping(&server, ""));
    lab.pass_seconds(60);
    lab.take_effects();
    lab.marks_boot_ready = false;
    lab.patch(&held, json!({"spec": {"serverBootConfigurationTemplate": {"spec": {"image": "wiper:2"}}}}));
    assert_eq!(lab.sent_within(A_WHILE), NOTHING);
    lab.marks_boot_ready = true;
    lab.pass_seconds(60);
    assert_eq!(lab.booted(), [DISCOVERY_IMAGE, WIPER, "wiper:2"]);
}
