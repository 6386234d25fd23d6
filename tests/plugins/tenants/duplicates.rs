//! Tests of two BMC objects that lead to the same machine.

use super::*;

const DUPLICATE_OF: &str = "davit.dev/duplicate-of";

/// Lists the lab's BMC a second time, under a name that sorts first. Returns the second Server.
fn add_twin(lab: &Lab, host: &str, port: u16) -> ObjectRef {
    let second = format!("http://{host}:{port}");
    if second != Lab::ORIGIN {
        lab.alias_bmc(Lab::ORIGIN, &second);
    }
    lab.create(bmc("again", port).with(json!({"spec": {"access": {"ip": host}}})));
    SERVER.named("again-system-0")
}

#[test]
fn a_second_bmc_object_for_a_tenants_machine_is_reported_and_inert() {
    for (host, port) in [("127.0.0.1", Lab::PORT), ("127.0.0.2", 8001), ("bmc.example", Lab::PORT)] {
        Tenant::in_each_variant(&[], |tenant| {
            println!("{host}:{port}");
            let twin = add_twin(&tenant, host, port);
            tenant.stays_undisturbed();
            tenant.is_bound();
            tenant.says(&twin, "Duplicate");
            tenant.says(&BMC.named("again"), "Duplicate");
            assert_eq!(tenant.annotation_of(&twin, DUPLICATE_OF), tenant.server.name);
            assert!(tenant.has_event(&twin, "Duplicate"));
        });
    }
}

#[test]
fn only_one_of_two_servers_for_a_machine_can_be_claimed() {
    Lab::in_each_variant(&[], |lab| {
        let first = lab.available(dell(0));
        let twin = add_twin(&lab, "127.0.0.1", Lab::PORT);
        lab.pass_seconds(60);
        lab.take_effects();
        lab.create(claim("claim", naming(&first)));
        assert_eq!(lab.sent_within(A_WHILE), ["Pxe", "On"]);

        let hopefuls = [("named", naming(&twin)), ("any", json!({}))].map(|(name, spec)| lab.create(claim(name, spec)));
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        hopefuls.iter().for_each(|it| assert_has(&lab.get(it), json!({"status": {"phase": "Unbound"}})));
    });
}

#[test]
fn a_machine_that_is_listed_twice_at_once_is_discovered_once() {
    Lab::in_each_variant(&[], |lab| {
        let servers = [lab.plug_in(dell(0)), add_twin(&lab, "127.0.0.1", Lab::PORT)];
        lab.pass_seconds(A_WHILE);
        assert_eq!(lab.booted(), [DISCOVERY_IMAGE]);
        let mut reasons = servers.map(|server| condition(&lab.get(&server), "Ready")["reason"].to_string());
        reasons.sort();
        assert_eq!(reasons, ["\"Available\"", "\"Duplicate\""]);
    });
}

#[test]
fn a_duplicate_takes_no_operation_maintenance_or_firmware() {
    let tenant = Tenant::new(&[]);
    let twin = add_twin(&tenant, "127.0.0.1", Lab::PORT);
    tenant.pass_seconds(60);
    tenant.patch(&twin, annotation(OPERATION, "ForceRestart").with(json!({"spec": {"indicatorLED": "Lit"}})));
    tenant.stays_undisturbed();
    for flow in Flow::ALL {
        println!("{flow:?}");
        tenant.create(flow.object("flow", "again", json!({})));
        tenant.stays_undisturbed();
    }
    tenant.create(maintenance("m", &twin, json!({"policy": "Enforced", "serverPower": "Off"})));
    tenant.stays_undisturbed();
    tenant.is_bound();
}

#[test]
fn a_duplicate_takes_over_a_free_machine_when_the_first_server_goes() {
    Lab::in_each_variant(&[], |lab| {
        let first = lab.available(dell(0));
        let twin = add_twin(&lab, "127.0.0.1", Lab::PORT);
        lab.take_effects();
        assert_eq!(lab.sent_within(60), NOTHING);
        lab.delete(&BMC.named("bmc"));
        lab.reach(&first, Value::Null);
        lab.reach(&twin, state("Available", "Off").with(annotation(DUPLICATE_OF, Value::Null)));
        lab.create(claim("claim", json!({})));
        lab.reach(&twin, state("Reserved", "On"));
        assert_eq!(lab.running().as_deref(), Some(IMAGE));
        lab.says(&BMC.named("again"), "Connected");
    });
}

#[test]
fn a_duplicate_leaves_the_tenant_alone_when_the_claimed_server_vanishes() {
    Tenant::in_each_variant(&[], |tenant| {
        let twin = add_twin(&tenant, "127.0.0.1", Lab::PORT);
        tenant.stays_undisturbed();
        tenant.erase(&BMC.named("bmc"));
        tenant.erase(&tenant.server);
        tenant.stays_undisturbed();
        tenant.says(&twin, "ClaimedElsewhere");

        // The Server that the claim names wins, although it is recreated after its duplicate.
        tenant.create(bmc("bmc", Lab::PORT));
        tenant.stays_undisturbed();
        tenant.is_bound();
        tenant.says(&twin, "Duplicate");
    });
}

#[test]
fn deleting_a_duplicate_sends_nothing() {
    Tenant::in_each_variant(&[], |tenant| {
        let twin = add_twin(&tenant, "127.0.0.1", Lab::PORT);
        tenant.pass_seconds(60);
        tenant.delete(&BMC.named("again"));
        tenant.stays_undisturbed();
        assert_eq!(tenant.get(&twin), Value::Null);
        tenant.is_bound();
    });
}
