//! Tests of how Davit tells which machine a Server stands for, and of what it does while it cannot tell.

use super::*;

const MACHINE: &str = "davit.dev/machine";
const NEW_UUID: &str = "11111111-2222-4333-8444-555555555555";
const PLACEHOLDER_UUID: &str = "03000200-0400-0500-0006-000700080009";

fn replace_board(lab: &Lab) {
    lab.service(|service| {
        service.set_power(0, PowerState::Off);
        service.set_uuid(0, NEW_UUID);
        service.set_serial_number(0, "REPLACEMENT");
    });
}

#[test]
fn a_server_records_its_machine_and_a_claim_its_fingerprint() {
    Tenant::in_each_variant(&[], |tenant| {
        let text = tenant.annotation_of(&tenant.server, MACHINE);
        let record: Value = serde_json::from_str(text.as_str().expect("the Server has the record")).unwrap();
        let machine = tenant.machine();
        assert_has(&record, json!({"uri": machine.uri, "uuid": machine.uuid, "serial": "DVS0001"}));
        assert!(record["bmcUUID"].is_string(), "{record}");
        assert!(tenant.get(&tenant.claim)["metadata"]["labels"][MACHINE].is_string());
    });
}

#[test]
fn a_power_state_that_is_omitted_causes_no_write() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.service(|service| service.set_omits_power_state(0, true));
        assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
        tenant.says(&tenant.server, "PowerStateUnknown");
        tenant.service(|service| service.set_omits_power_state(0, false));
        tenant.stays_undisturbed();
        tenant.is_bound();
    });
}

#[test]
fn a_new_machine_whose_power_state_is_omitted_is_not_discovered() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.plug_in(BmcConfig { power: Some(PowerState::On), ..dell(0) });
        lab.service(|service| service.set_omits_power_state(0, true));
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        lab.says(&server, "PowerStateUnknown");
    });
}

#[test]
fn a_running_machine_that_was_never_seen_is_not_armed_until_somebody_asks() {
    let lab = Lab::default();
    let server = lab.plug_in(BmcConfig { power: Some(PowerState::On), ..dell(0) });
    lab.create(maintenance("m", &server, json!({"policy": "OwnerApproval", "serverPower": "Off"})));
    assert_eq!(lab.sent_within(3600), NOTHING);
    assert_has(&lab.get(&server), state("Initial", "On"));
    lab.says(&server, "AlreadyRunning");

    lab.delete(&local(&MAINTENANCE, "m"));
    lab.patch(&server, annotation(OPERATION, "discover"));
    lab.reach(&server, state("Available", "Off").with(annotation(OPERATION, Value::Null)));
    assert_eq!(lab.booted(), [DISCOVERY_IMAGE]);
}

#[test]
fn discover_does_nothing_to_a_tenant() {
    let tenant = Tenant::new(&[]);
    tenant.patch(&tenant.server, annotation(OPERATION, "discover"));
    tenant.stays_undisturbed();
    tenant.is_bound();
}

#[test]
fn a_bmc_whose_address_is_edited_keeps_its_tenant() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.move_bmc(Lab::ORIGIN, "http://127.0.0.9:8000");
        tenant.stays_undisturbed();
        tenant.patch(&BMC.named("bmc"), json!({"spec": {"access": {"ip": "127.0.0.9"}}}));
        tenant.stays_undisturbed();
        tenant.is_bound();
        tenant.want_power("Off");
        tenant.pass_seconds(60);
        assert_eq!(tenant.take_writes(), [("http://127.0.0.9:8000".into(), "GracefulShutdown".into())]);
    });
}

#[test]
fn an_address_that_is_mistyped_as_another_tenants_disturbs_neither() {
    Lab::in_each_variant(&[], |lab| {
        let tenants = add_tenants(&lab, 2);
        let point_at = |port| lab.patch(&BMC.named("m0"), json!({"spec": {"protocol": protocol(port)}}));
        point_at(Lab::PORT + 1);
        lab.patch(&tenants[0].1, json!({"spec": {"power": "Off"}}));
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        lab.says(&tenants[0].0, "WrongMachine");
        lab.says(&tenants[1].0, "Reserved");

        point_at(Lab::PORT);
        lab.pass_seconds(A_WHILE);
        assert_eq!(lab.take_writes(), [(Lab::ORIGIN.into(), "GracefulShutdown".into())]);
    });
}

#[test]
fn a_uuid_that_a_bios_setting_changes_is_followed() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.available(BmcConfig { power_delay: Duration::from_secs(10), ..dell(0) });
        let flow = lab.create(Flow::BiosSettings.object("flow", "bmc", json!({})));
        let is_pending = || lab.service(|service| service.pending_bios_attribute(0, "fooreboot").is_some());
        assert!(lab.run(Duration::from_secs(600), || is_pending() && lab.machine().power == PowerState::PoweringOn));
        lab.service(|service| service.set_uuid(0, NEW_UUID));
        lab.pass_seconds(A_WHILE);
        assert_eq!(lab.running(), None, "{}", why(&lab.get(&server)));
        assert_has(&lab.get(&server), state("Available", "Off").with(json!({"spec": {"systemUUID": NEW_UUID}})));
        lab.says(&flow, "Applied");
        assert!(lab.has_event(&server, "IdentityChanged"));
        assert!(lab.annotation_of(&server, MACHINE).as_str().unwrap().contains(NEW_UUID));
    });
}

#[test]
fn a_tenant_whose_uuid_changes_keeps_its_machine_even_if_the_server_is_then_lost() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.service(|service| service.set_uuid(0, NEW_UUID));
        tenant.stays_undisturbed();
        tenant.is_bound();
        tenant.erase(&tenant.server);
        tenant.stays_undisturbed();
        tenant.is_bound();
    });
}

#[test]
fn a_restored_claim_that_accepts_its_machines_new_uuid_keeps_it_running() {
    Tenant::in_each_variant(&[], |tenant| {
        let backup = tenant.backup();
        tenant.lose_everything();
        tenant.service(|service| service.set_uuid(0, NEW_UUID));
        tenant.restore(&backup, &[CLAIM, BMC_SECRET, BMC], 0);
        tenant.stays_undisturbed();
        tenant.says(&tenant.claim, "WrongMachine");

        tenant.patch(&tenant.claim, json!({"metadata": {"labels": {MACHINE: null}}}));
        tenant.stays_undisturbed();
        tenant.is_bound();
    });
}

#[test]
fn a_tenants_new_board_is_refused_until_a_person_accepts_it() {
    for removes_record in [false, true] {
        Tenant::in_each_variant(&[], |tenant| {
            replace_board(&tenant);
            assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
            tenant.says(&tenant.server, "WrongMachine");

            let record = if removes_record { annotation(MACHINE, Value::Null) } else { json!({}) };
            tenant.patch(&tenant.server, record.with(json!({"spec": {"systemUUID": NEW_UUID}})));
            assert_eq!(tenant.sent_within(A_WHILE), ["Pxe", "On"]);
            assert_eq!(tenant.running().as_deref(), Some(IMAGE));
            tenant.is_bound();
        });
    }
}

#[test]
fn a_free_servers_new_board_is_discovered_once_it_is_accepted() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.available(dell(0));
        lab.take_effects();
        replace_board(&lab);
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        lab.says(&server, "WrongMachine");
        lab.patch(&server, json!({"spec": {"systemUUID": NEW_UUID}}));
        lab.pass_seconds(A_WHILE);
        assert_eq!(lab.booted(), [DISCOVERY_IMAGE; 2]);
        assert_has(&lab.get(&server), state("Available", "Off"));
    });
}

/// Adds two machines that report the same UUID. The discovery agent runs only on the second.
fn plug_in_lookalikes(lab: &Lab, shows_interfaces: bool) -> [ObjectRef; 2] {
    [0, 1].map(|number| {
        let server = plug_in_another(lab, number);
        lab.with_bmc(&origin(Lab::PORT + number), |service| {
            service.set_uuid(0, PLACEHOLDER_UUID);
            service.set_agent_runs(0, number == 1);
            service.set_read_fault((!shows_interfaces).then_some(("Systems/1/EthernetInterfaces", 404)));
        });
        server
    })
}

#[test]
fn a_registration_completes_only_the_discovery_that_it_came_from() {
    for shows_interfaces in [true, false] {
        Lab::in_each_variant(&[("discovery-timeout", "100s")], |lab| {
            println!("the BMCs show the interfaces: {shows_interfaces}");
            let [silent, heard] = plug_in_lookalikes(&lab, shows_interfaces);
            lab.pass_seconds(A_WHILE);
            assert_ne!(lab.get(&silent)["status"]["state"], "Available");
            assert_has(&lab.get(&silent), json!({"status": {"networkInterfaces": null}}));
            assert_has(&lab.get(&heard), state("Available", "Off"));

            lab.with_bmc(Lab::ORIGIN, |service| service.set_agent_runs(0, true));
            let interfaces = [&silent, &heard]
                .map(|server| lab.reach(server, state("Available", "Off"))["status"]["networkInterfaces"].take());
            assert_ne!(interfaces[0], interfaces[1]);
        });
    }
}

#[test]
fn boards_that_nothing_tells_apart_are_discovered_in_turn() {
    let lab = Lab::default();
    let servers = plug_in_lookalikes(&lab, false);
    lab.with_bmc(&origin(Lab::PORT + 1), |service| service.set_agent_runs(0, false));
    assert_eq!(count(&lab.sent_within(A_WHILE), "On"), 1);
    let waits = |server: &&ObjectRef| why(&lab.get(server)).starts_with("WaitingForTurn");
    assert_eq!(servers.iter().filter(waits).count(), 1);
}

#[test]
fn a_label_that_is_removed_from_a_bmc_leaves_its_server() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.available(dell(0));
        lab.patch(&server, json!({"metadata": {"labels": {"own": "yes"}}}));
        for labels in [json!({"rack": "r1", "pool": "a"}), json!({"pool": null})] {
            lab.patch(&BMC.named("bmc"), json!({"metadata": {"labels": labels}}));
            lab.settle();
        }
        assert_has(&lab.get(&server), json!({"metadata": {"labels": {"own": "yes", "rack": "r1", "pool": null}}}));
    });
}

#[test]
fn a_server_that_is_off_does_not_say_that_it_is_powering_on() {
    let tenant = Tenant::new(&[]);
    tenant.want_power("Off");
    tenant.pass_seconds(60);
    let server = tenant.get(&tenant.server);
    assert_has(&server, state("Reserved", "Off"));
    assert_ne!(condition(&server, "PoweringOn")["status"], "True");
}
