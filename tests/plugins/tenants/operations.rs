//! Tests of the operations that a tenant can start by writing only to its claim.

use std::sync::mpsc;

use davit_testkit::Mishap;

use super::*;

const NEW_IMAGE: &str = "os:2";

impl Tenant {
    fn ask(&self, operation: &str) {
        self.patch(&self.claim, annotation(OPERATION, operation));
    }

    fn change_image(&self) {
        self.patch(&self.claim, json!({"spec": {"image": NEW_IMAGE}}));
    }

    /// Counts the machine's boots after the claim's first.
    fn reboots(&self) -> usize {
        self.booted().len() - 2
    }
}

#[test]
fn a_tenant_restarts_its_machine_through_its_claim() {
    Tenant::in_each_variant(&[], |tenant| {
        for operation in ["GracefulRestart", "ForceRestart", "PowerCycle"] {
            tenant.ask(operation);
            assert_eq!(tenant.sent_within(60), ["Pxe", operation]);
            assert_eq!(tenant.annotation_of(&tenant.claim, OPERATION), Value::Null);
        }
        tenant.is_bound();
    });
}

#[test]
fn an_operation_with_a_token_stays_and_is_carried_out_once_for_each_token() {
    Tenant::in_each_variant(&[], |tenant| {
        for (token, restarts) in [("1", 1), ("1", 0), ("2", 1)] {
            tenant.patch(&tenant.claim, annotation(OPERATION, "ForceRestart").with(annotation(OPERATION_TOKEN, token)));
            assert_eq!(count(&tenant.sent_within(60), "ForceRestart"), restarts);
            let done = annotation(OPERATION, "ForceRestart").with(annotation("davit.dev/operation-done", token));
            assert_has(&tenant.get(&tenant.claim), done);
        }
        tenant.erase(&tenant.server);
        assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
    });
}

#[test]
fn any_other_operation_is_refused_with_an_event() {
    for operation in ["ForceOff", "Nmi", "release", "discover", "explode"] {
        let tenant = Tenant::new(&[]);
        tenant.ask(operation);
        tenant.stays_undisturbed();
        assert!(tenant.has_event(&tenant.claim, "UnsupportedOperation"), "{operation}");
    }
}

#[test]
fn a_claim_that_only_names_a_server_cannot_restart_it() {
    let tenant = Tenant::new(&[]);
    tenant.create(claim("hopeful", naming(&tenant.server)).with(annotation(OPERATION, "ForceRestart")));
    tenant.stays_undisturbed();
}

#[test]
fn an_operation_waits_until_a_maintenance_has_ended() {
    Tenant::in_each_variant(&[], |tenant| {
        let held = tenant.create(maintenance("m", &tenant.server, json!({"policy": "Enforced"})));
        tenant.reach(&held, in_state("InMaintenance"));
        tenant.ask("ForceRestart");
        tenant.stays_undisturbed();
        tenant.delete(&held);
        assert_eq!(tenant.sent_within(60), ["Pxe", "ForceRestart"]);
    });
}

#[test]
fn a_changed_image_reboots_nothing_and_shows_until_the_tenant_reimages() {
    for cycles_power in [false, true] {
        Tenant::in_each_variant(&[], |tenant| {
            tenant.change_image();
            tenant.stays_undisturbed();
            assert_ne!(condition(&tenant.get(&tenant.claim), "Ready")["status"], "True");
            tenant.says(&tenant.claim, "ImageOutdated");
            assert_eq!(tenant.annotation_of(&tenant.claim, RUNNING_IMAGE), IMAGE);

            if cycles_power {
                tenant.want_power("Off");
                tenant.pass_seconds(60);
                tenant.want_power("On");
            } else {
                tenant.ask("reimage");
            }
            assert_eq!(tenant.sent_within(A_WHILE), ["GracefulShutdown", "Pxe", "On"]);
            assert_eq!(tenant.running().as_deref(), Some(NEW_IMAGE));
            tenant.is_bound();
            assert_eq!(tenant.annotation_of(&tenant.claim, RUNNING_IMAGE), NEW_IMAGE);
        });
    }
}

#[test]
fn a_changed_image_still_shows_when_the_server_is_made_again() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.change_image();
        tenant.erase(&tenant.server);
        tenant.stays_undisturbed();
        tenant.says(&tenant.claim, "ImageOutdated");
    });
}

#[test]
fn reimage_boots_the_same_image_again() {
    let tenant = Tenant::new(&[]);
    tenant.ask("reimage");
    assert_eq!(tenant.sent_within(A_WHILE), ["GracefulShutdown", "Pxe", "On"]);
    assert_eq!(tenant.booted()[1..], [IMAGE; 2]);
    assert_eq!(tenant.annotation_of(&tenant.claim, OPERATION), Value::Null);
}

#[test]
fn reimage_waits_for_the_boot_controller_before_it_shuts_down() {
    let mut tenant = Tenant::new(&[]);
    tenant.lab.marks_boot_ready = false;
    tenant.patch(&local(&BOOT, "claim"), in_state("Pending"));
    tenant.change_image();
    tenant.ask("reimage");
    tenant.stays_undisturbed();
    tenant.lab.marks_boot_ready = true;
    tenant.pass_seconds(A_WHILE);
    assert_eq!(tenant.running().as_deref(), Some(NEW_IMAGE));
}

#[test]
fn a_firmware_reboot_does_not_install_an_image_that_the_tenant_has_only_named() {
    let tenant = Tenant::new(&[]);
    tenant.change_image();
    tenant.reach(&tenant.create(Flow::BiosSettings.object("flow", "bmc", json!({}))), in_state("Applied"));
    tenant.pass_seconds(A_WHILE);
    assert_eq!(tenant.booted()[2..], ["disk"]);
    tenant.says(&tenant.claim, "ImageOutdated");
}

/// Carries out an operation with `mishap` injected into the effect numbered `fateful`. Returns how many effects were
/// attempted.
fn live_through(tenant: &Tenant, operation: &str, fateful: usize, mishap: Mishap) -> usize {
    let (count, counted) = mpsc::channel();
    let mut seen = 0;
    tenant.sabotage(move |_| {
        seen += 1;
        count.send(()).ok();
        (seen == fateful).then_some(mishap)
    });
    let before = tenant.reboots();
    tenant.ask(operation);
    tenant.pass_seconds(A_WHILE);
    let is_uncertain = [&tenant.claim, &tenant.server].iter().any(|it| tenant.has_event(it, "OperationUncertain"));
    let reboots = tenant.reboots() - before;
    assert!(reboots == 1 || (reboots == 0 && is_uncertain), "{reboots} reboots");
    assert_eq!(tenant.annotation_of(&tenant.claim, OPERATION), Value::Null);
    tenant.is_bound();
    counted.try_iter().count()
}

fn sweep(operation: &str) {
    let tenant = || {
        let tenant = Tenant::new(&[]);
        tenant.service(|service| service.set_agent_runs(0, false));
        tenant
    };
    let effects = live_through(&tenant(), operation, 0, Mishap::Denied);
    assert!(effects > 2, "{effects}");
    for (fateful, mishap) in (1..=effects).flat_map(|fateful| Mishap::ALL.map(|mishap| (fateful, mishap))) {
        println!("{mishap:?} at effect {fateful}");
        live_through(&tenant(), operation, fateful, mishap);
    }
}

#[test]
fn a_restart_happens_at_most_once_whatever_mishap_meets_whichever_effect() {
    sweep("ForceRestart");
}

#[test]
fn a_reimage_happens_at_most_once_whatever_mishap_meets_whichever_effect() {
    sweep("reimage");
}

#[test]
fn a_claim_that_is_applied_again_from_git_does_not_repeat_its_operation() {
    Tenant::in_each_variant(&[], |tenant| {
        let asking = annotation(OPERATION, "reimage").with(annotation(OPERATION_TOKEN, "1"));
        tenant.patch(&tenant.claim, asking.clone());
        assert_eq!(tenant.sent_within(60), ["GracefulShutdown", "Pxe", "On"]);
        tenant.erase(&tenant.claim);
        tenant.create(claim("claim", naming(&tenant.server)).with(asking));
        tenant.stays_undisturbed();
        assert!(tenant.has_event(&tenant.claim, "OperationIgnored"));
    });
}

#[test]
fn an_operation_from_before_a_takeover_is_dropped() {
    Lab::in_each_variant(&[], |lab| {
        lab.stop_plugins();
        lab.reserved_server("inherited", "claim");
        lab.patch(&local(&CLAIM, "claim"), annotation(OPERATION, "GracefulRestart"));
        lab.restart();
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        assert_eq!(lab.annotation_of(&local(&CLAIM, "claim"), OPERATION), Value::Null);
    });
}
