//! Tests of a claim or maintenance that vanishes without its finalizer, and of who may then take its Server.

use davit_testkit::Mishap;

use super::*;

#[test]
fn a_claim_that_vanishes_frees_its_server_only_on_a_persons_word() {
    for word in [annotation(OPERATION, "release"), json!({"spec": {"serverClaimRef": null}})] {
        Tenant::in_each_variant(&[], |tenant| {
            println!("{word}");
            tenant.erase(&tenant.claim);
            assert_eq!(tenant.sent_within(3600), NOTHING);
            tenant.says(&tenant.server, "HolderMissing");
            let why = why(&tenant.get(&tenant.server));
            assert!(why.contains("default/claim") && why.contains("release"), "{why}");

            tenant.patch(&tenant.server, word.clone());
            assert_eq!(tenant.sent_within(A_WHILE), ["GracefulShutdown"]);
            assert_has(&tenant.get(&tenant.server), state("Available", "Off").with(annotation(OPERATION, Value::Null)));
        });
    }
}

#[test]
fn release_does_not_take_a_server_from_a_claim_that_exists_and_is_not_kept_for_later() {
    let tenant = Tenant::new(&[]);
    tenant.patch(&tenant.server, annotation(OPERATION, "release"));
    tenant.stays_undisturbed();
    tenant.is_bound();
    tenant.erase(&tenant.claim);
    tenant.stays_undisturbed();
}

#[test]
fn a_maintenance_that_vanishes_keeps_the_machine_as_it_is_until_a_person_releases_it() {
    Tenant::in_each_variant(&[], |tenant| {
        let held = tenant.ask_to_shut_down("m", "Enforced");
        assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
        tenant.erase(&held);
        assert_eq!(tenant.sent_within(3600), NOTHING);
        tenant.says(&tenant.server, "HolderMissing");
        tenant.patch(&tenant.server, annotation(OPERATION, "release"));
        assert_eq!(tenant.sent_within(A_WHILE), ["Pxe", "On"]);
        tenant.is_bound();
    });
}

#[test]
fn a_grace_period_frees_the_server_and_starts_anew_if_the_claim_comes_back() {
    Tenant::in_each_variant(&[("holder-grace-period", "10m")], |tenant| {
        let backup = tenant.backup();
        tenant.erase(&tenant.claim);
        assert_eq!(tenant.sent_within(590), NOTHING);
        tenant.restore(&backup, &[CLAIM], 60);
        tenant.is_bound();
        tenant.erase(&tenant.claim);
        assert_eq!(tenant.sent_within(590), NOTHING);
        assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
        assert_has(&tenant.get(&tenant.server), state("Available", "Off"));
    });
}

#[test]
fn the_brake_stops_a_mass_release_until_a_person_asks_for_each() {
    Lab::in_each_variant(&[("holder-grace-period", "15s")], |lab| {
        let tenants = add_tenants(&lab, 4);
        tenants.iter().for_each(|(_, claim)| lab.erase(claim));
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        lab.restart();
        assert_eq!(lab.sent_within(2 * 3600), NOTHING);
        for (server, _) in &tenants {
            lab.says(server, "ReleaseBraked");
            lab.patch(server, annotation(OPERATION, "release"));
            assert_eq!(lab.sent_within(60), ["GracefulShutdown"]);
        }
    });
}

#[test]
fn the_brake_counts_releases_that_come_one_by_one() {
    let lab = Lab::with(&[("holder-grace-period", "15s")]);
    let lose = |(_, claim)| {
        lab.erase(&claim);
        lab.sent_within(60).len()
    };
    assert_eq!(Vec::from_iter(add_tenants(&lab, 3).into_iter().map(lose)), [1, 1, 0]);
}

#[test]
fn the_brake_can_be_set_or_switched_off_and_never_holds_a_claim_that_is_deleted() {
    for (brake, is_erased, shutdowns) in [("2", true, 0), ("3", true, 3), ("0", true, 3), ("1", false, 3)] {
        let lab = Lab::with(&[("holder-grace-period", "15s"), ("release-brake", brake)]);
        for (_, claim) in add_tenants(&lab, 3) {
            if is_erased { lab.erase(&claim) } else { lab.delete(&claim) }
        }
        assert_eq!(lab.sent_within(A_WHILE), vec!["GracefulShutdown"; shutdowns], "{brake} {is_erased}");
    }
}

#[test]
fn a_retained_server_whose_claim_is_briefly_missing_is_not_taken_for_maintenance() {
    for policy in ["OwnerApproval", ""] {
        Tenant::in_each_variant(&[], |tenant| {
            tenant.patch(&tenant.server, json!({"spec": {"reclaimPolicy": "Retain"}}));
            let backup = tenant.backup();
            tenant.erase(&tenant.claim);
            let waiting = tenant.ask_to_shut_down("m", policy);
            assert_eq!(tenant.sent_within(10), NOTHING);
            tenant.restore(&backup, &[CLAIM], 0);
            tenant.stays_undisturbed();
            assert_has(&tenant.get(&waiting), in_state("Pending"));
        });
    }
}

#[test]
fn an_enforced_maintenance_depends_on_nothing_that_a_tenant_controls() {
    type Obstacle = fn(&mut Tenant);
    let obstacles: [(&str, Obstacle); 7] = [
        ("a refusal", |tenant| tenant.approve("false")),
        ("ignore", |tenant| tenant.patch(&tenant.claim, annotation(OPERATION, "ignore"))),
        ("a garbled list", |tenant| tenant.patch(&tenant.claim, annotation(MAINTENANCE_REQUESTS, "[{"))),
        ("an invalid power", |tenant| tenant.want_power("on")),
        ("a claim that takes no write", |tenant| {
            // Every write to the claim is refused, as when its annotations have reached the API server's size limit.
            tenant.sabotage(|effect| {
                matches!(effect, Effect::Cluster(write) if write.target.kind == CLAIM).then_some(Mishap::Denied)
            });
        }),
        ("a boot configuration that is not Ready", |tenant| {
            tenant.lab.marks_boot_ready = false;
            tenant.delete(&local(&BOOT, "claim"));
        }),
        ("a claim that vanished", |tenant| tenant.erase(&tenant.claim)),
    ];
    for (name, obstruct) in obstacles {
        let mut tenant = Tenant::new(&[]);
        obstruct(&mut tenant);
        tenant.settle();
        let enforced = tenant.ask_to_shut_down("m", "Enforced");
        assert_eq!(tenant.sent_within(10), ["GracefulShutdown"], "{name}");
        assert_eq!(tenant.get(&enforced)["status"]["state"], "InMaintenance", "{name}");
        tenant.delete(&enforced);
        tenant.pass_seconds(10);
        assert_eq!(tenant.get(&enforced), Value::Null, "{name}");
    }
}

#[test]
fn a_maintenance_that_ends_lets_go_of_a_server_that_the_cache_shows_as_free() {
    let tenant = Tenant::new(&[]);
    let ending = tenant.ask_to_shut_down("m", "OwnerApproval");
    tenant.delete(&ending);
    tenant.stall_watches();
    tenant.patch(&tenant.server, json!({"spec": {"serverMaintenanceRef": full_ref(&tenant.get(&ending))}}));
    tenant.reach(&ending, Value::Null);
    assert_has(&tenant.get(&tenant.server), json!({"spec": {"serverMaintenanceRef": null}}));
}

#[test]
fn a_server_is_not_handed_to_a_maintenance_that_has_just_gone() {
    let tenant = Tenant::new(&[]);
    let [first, next] = ["first", "next"].map(|name| tenant.ask_to_shut_down(name, "Enforced"));
    tenant.delete(&first);
    tenant.stall_watches();
    tenant.erase(&next);
    tenant.reach(&first, Value::Null);
    assert_has(&tenant.get(&tenant.server), json!({"spec": {"serverMaintenanceRef": null}}));
}
