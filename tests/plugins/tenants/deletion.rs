//! Tests of deleting a tenant's Server or BMC.

use davit_testkit::Propagation;

use super::*;

fn force(tenant: &Tenant) {
    tenant.patch(&tenant.server, forced());
}

#[test]
fn deleting_a_claimed_server_is_refused_or_waits_and_sends_nothing() {
    Tenant::in_each_variant(&[], |tenant| {
        let uid = tenant.get(&tenant.server)["metadata"]["uid"].take();
        let outcome = tenant.try_delete(&tenant.server);
        tenant.stays_undisturbed();
        assert_eq!(tenant.get(&tenant.server)["metadata"]["uid"], uid);
        if tenant.variant.webhooks {
            let refusal = outcome.unwrap_err().message;
            assert!(refusal.contains("default/claim") && refusal.contains(FORCE), "{refusal}");
        } else {
            tenant.says(&tenant.server, "DeletionWaits");
        }
    });
}

#[test]
fn a_server_whose_deletion_waits_serves_its_claim_and_goes_with_it() {
    let tenant = Tenant::on(Lab::of(Variant { webhooks: false, ..Variant::default() }, &[]));
    let uid = tenant.get(&tenant.server)["metadata"]["uid"].take();
    tenant.delete(&tenant.server);
    tenant.want_power("Off");
    assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
    tenant.want_power("On");
    assert_eq!(tenant.sent_within(60), ["Pxe", "On"]);
    assert_eq!(tenant.running().as_deref(), Some(IMAGE));

    tenant.delete(&tenant.claim);
    tenant.pass_seconds(A_WHILE);
    assert_eq!(tenant.running(), None);
    assert_ne!(tenant.reach(&tenant.server, state("Available", "Off"))["metadata"]["uid"], uid);
}

#[test]
fn a_server_that_is_made_again_returns_to_its_claim() {
    for is_forced in [true, false] {
        Tenant::in_each_variant(&[], |tenant| {
            let uid = tenant.get(&tenant.server)["metadata"]["uid"].take();
            if is_forced {
                force(&tenant);
                tenant.delete(&tenant.server);
            } else {
                tenant.erase(&tenant.server);
            }
            tenant.stays_undisturbed();
            assert_ne!(tenant.get(&tenant.server)["metadata"]["uid"], uid);
            tenant.is_bound();
            assert!(tenant.has_event(&tenant.server, "ReturnedToClaim"));

            tenant.want_power("Off");
            assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
        });
    }
}

#[test]
fn a_machine_that_is_off_for_its_claim_is_not_discovered_when_its_server_is_made_again() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.want_power("Off");
        assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
        let hopeful = tenant.create(claim("hopeful", json!({})));
        tenant.erase(&tenant.server);
        assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
        assert_has(&tenant.get(&hopeful), json!({"status": {"phase": "Unbound"}}));

        tenant.want_power("On");
        assert_eq!(tenant.sent_within(60), ["Pxe", "On"]);
        tenant.is_bound();
    });
}

#[test]
fn a_bmc_that_is_deleted_and_made_again_at_another_address_keeps_its_tenant() {
    for propagation in [Propagation::Background, Propagation::Orphan] {
        Tenant::in_each_variant(&[], |tenant| {
            println!("{propagation:?}");
            tenant.delete_with(&BMC.named("bmc"), propagation).unwrap();
            tenant.reach(&BMC.named("bmc"), Value::Null);
            tenant.stays_undisturbed();
            tenant.move_bmc(Lab::ORIGIN, &origin(8100));
            tenant.create(bmc("bmc", 8100));
            tenant.stays_undisturbed();
            assert_eq!(tenant.list(&SERVER).len(), 1);
            assert_has(&tenant.get(&tenant.server), state("Reserved", "On"));

            tenant.want_power("Off");
            tenant.pass_seconds(60);
            assert_eq!(tenant.take_writes(), [(origin(8100), "GracefulShutdown".into())]);
        });
    }
}

#[test]
fn deleting_a_bmc_in_the_foreground_sends_nothing() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.delete_with(&BMC.named("bmc"), Propagation::Foreground).unwrap();
        tenant.stays_undisturbed();
        assert_has(&tenant.get(&tenant.server), json!({"spec": {"serverClaimRef": {"name": "claim"}}}));
    });
}

#[test]
fn deleting_a_bmc_does_not_cut_a_flash() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.available(dell(0));
        lab.service(|service| service.set_tasks_hang(true));
        let flow = lab.create(Flow::BiosVersion.object("flow", "bmc", json!({})));
        lab.reach_reason(&flow, "at 20 percent");
        let uid = lab.get(&server)["metadata"]["uid"].take();
        lab.take_effects();

        lab.delete(&BMC.named("bmc"));
        lab.pass_seconds(30);
        lab.create(bmc("bmc", Lab::PORT));
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        assert_has(&lab.get(&server), state("Maintenance", "On").with(json!({"metadata": {"uid": uid}})));

        lab.service(|service| service.set_tasks_hang(false));
        lab.pass_seconds(A_WHILE);
        assert!(lab.service(|service| Flow::BiosVersion.is_met(service) && service.updates().len() == 1));
    });
}

#[test]
fn a_machine_that_a_claim_holds_under_a_name_that_is_gone_is_left_alone() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.erase(&BMC.named("bmc"));
        tenant.erase(&tenant.server);
        tenant.create(bmc("renamed", Lab::PORT));
        let hopeful = tenant.create(claim("hopeful", json!({})));
        tenant.stays_undisturbed();
        tenant.says(&SERVER.named("renamed-system-0"), "ClaimedElsewhere");
        assert_has(&tenant.get(&hopeful), json!({"status": {"phase": "Unbound"}}));
    });
}

#[test]
fn deleting_a_claimed_server_whose_settings_await_approval_ends_or_rests() {
    for is_forced in [false, true] {
        Tenant::in_each_variant(&[], |tenant| {
            let flow = tenant.create(Flow::BiosSettings.object("flow", "bmc", asking()));
            tenant.reach_reason(&flow, "WaitingForMaintenance");
            if is_forced {
                force(&tenant);
            }
            let is_waiting = tenant.try_delete(&tenant.server).is_ok() && !is_forced;
            assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
            let objects = || Vec::from_iter(tenant.objects().into_iter().filter(|it| it["kind"] != "ConfigMap"));
            let before = objects();
            tenant.pass_seconds(60);
            assert_eq!(objects(), before);
            assert_eq!(tenant.get(&tenant.server)["metadata"]["deletionTimestamp"].is_string(), is_waiting);
            if is_waiting {
                tenant.says(&tenant.server, "DeletionWaits");
            }
        });
    }
}
