//! Tests of restoring a backup, which gives objects new UIDs and no status, and skips objects that exist.

use davit_contract::Kind;

use super::*;

fn orders(kinds: &[Kind]) -> Vec<Vec<Kind>> {
    if kinds.is_empty() {
        return vec![Vec::new()];
    }
    let starting_with = |first: &Kind| {
        let rest: Vec<_> = kinds.iter().filter(|kind| *kind != first).cloned().collect();
        Vec::from_iter(orders(&rest).into_iter().map(|order| [vec![first.clone()], order].concat()))
    };
    kinds.iter().flat_map(starting_with).collect()
}

fn names(order: &[Kind]) -> Vec<&str> {
    order.iter().map(|kind| &*kind.kind).collect()
}

#[track_caller]
fn assert_bound(lab: &Lab, (server, claim): &(ObjectRef, ObjectRef)) {
    let power = lab.get(claim)["spec"]["power"].take();
    let spec = json!({"spec": {"serverClaimRef": {"name": claim.name}}});
    assert_has(&lab.get(server), state("Reserved", power.as_str().unwrap()).with(spec));
    assert_has(&lab.get(claim), json!({"status": {"phase": "Bound"}}));
    lab.says(claim, "Bound");
}

#[test]
fn a_restore_in_alphabetical_order_sends_nothing_and_every_claim_gets_its_machine_back() {
    for keeps_owners in [false, true] {
        Lab::in_each_variant(&[], |lab| {
            println!("the backup keeps owner references: {keeps_owners}");
            let tenants = add_tenants(&lab, 3);
            let backup = if keeps_owners { lab.backup_with_owners() } else { lab.backup() };
            lab.lose_everything();
            lab.restore(&backup, &backup.kinds(), 5);
            assert_eq!(lab.sent_within(A_WHILE), NOTHING);
            tenants.iter().for_each(|tenant| assert_bound(&lab, tenant));
        });
    }
}

#[test]
fn claims_that_are_restored_long_after_their_servers_find_their_machines_running() {
    for delay in [20, 24 * 3600] {
        Lab::in_each_variant(&[("server-resync-interval", "1h")], |mut lab| {
            let tenants = add_tenants(&lab, 3);
            lab.rig.deliver_registrations(false);
            let backup = lab.backup();
            lab.lose_everything();
            lab.restore(&backup, &[SERVER, BMC_SECRET, BMC, BOOT], 0);
            assert_eq!(lab.sent_within(delay), NOTHING);
            tenants.iter().for_each(|(server, _)| lab.says(server, "HolderMissing"));
            lab.restore(&backup, &[CLAIM], 0);
            assert_eq!(lab.sent_within(A_WHILE), NOTHING);
            tenants.iter().for_each(|tenant| assert_bound(&lab, tenant));
        });
    }
}

/// Restores a running tenant, a powered-off tenant and a free machine in all 120 orders of their kinds, which are
/// divided among the variants. `pause` is the number of seconds to wait after each kind.
fn restore_in_every_order(is_operator_running: bool, pause: u64) {
    let orders = orders(&[BMC, BMC_SECRET, BOOT, CLAIM, SERVER]);
    for (position, variant) in Variant::PAIRWISE.into_iter().enumerate() {
        let lab = Lab::of(variant, &[]);
        let tenants = add_tenants(&lab, 2);
        lab.patch(&tenants[1].1, json!({"spec": {"power": "Off"}}));
        let free = plug_in_another(&lab, 2);
        let interfaces = lab.reach(&free, state("Available", "Off"))["status"]["networkInterfaces"].take();
        lab.with_bmc(Lab::ORIGIN, |service| service.set_agent_runs(0, false));
        lab.pass_seconds(60);
        lab.take_effects();
        let backup = lab.backup();
        for order in orders.iter().skip(position).step_by(Variant::PAIRWISE.len()) {
            println!("{variant:?} {:?}", names(order));
            lab.lose_everything();
            if is_operator_running {
                lab.restore(&backup, order, pause);
            } else {
                lab.stop_plugins();
                lab.restore(&backup, order, pause);
                lab.restart();
            }
            lab.pass_seconds(90);
            // A free machine whose Server comes too late is discovered again.
            let may_be_discovered = is_operator_running && pause >= 60;
            let mut writes = lab.take_writes();
            writes.retain(|(to, _)| !(may_be_discovered && *to == origin(Lab::PORT + 2)));
            assert_eq!(writes, []);
            tenants.iter().for_each(|tenant| assert_bound(&lab, tenant));
            let status = json!({"status": {"networkInterfaces": interfaces}});
            assert_has(&lab.get(&free), state("Available", "Off").with(status));
            assert_eq!(lab.list(&SERVER).len(), 3);
        }
    }
}

#[test]
fn a_restore_in_any_order_sends_nothing_while_the_operator_runs() {
    restore_in_every_order(true, 10);
}

#[test]
fn a_restore_in_any_order_sends_nothing_while_the_operator_is_stopped() {
    restore_in_every_order(false, 1);
}

#[test]
fn a_restore_in_any_order_that_outlasts_the_grace_period_sends_nothing_to_a_tenant() {
    restore_in_every_order(true, 90);
}

#[test]
fn a_maintenance_that_is_restored_in_any_order_keeps_its_machine_off() {
    for policy in ["Enforced", "OwnerApproval"] {
        let tenant = Tenant::new(&[]);
        let held = tenant.ask_to_shut_down("m", policy);
        tenant.approve("true");
        assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
        let backup = tenant.backup();
        for order in orders(&[BMC, CLAIM, MAINTENANCE, SERVER]) {
            println!("{policy} {:?}", names(&order));
            tenant.lose_everything();
            tenant.restore(&backup, &[vec![BMC_SECRET, BOOT], order].concat(), 10);
            assert_eq!(tenant.sent_within(90), NOTHING);
            assert_has(&tenant.get(&tenant.server), state("Maintenance", "Off"));
            assert_has(&tenant.get(&held), in_state("InMaintenance"));
        }
        tenant.delete(&held);
        assert_eq!(tenant.sent_within(60), ["Pxe", "On"]);
        tenant.is_bound();
    }
}

#[test]
fn finished_flows_and_operations_are_not_repeated_after_a_restore() {
    Tenant::in_each_variant(&[], |tenant| {
        for flow in [Flow::BiosSettings, Flow::BmcVersion] {
            tenant.reach(&tenant.create(flow.object("flow", "bmc", json!({}))), in_state(flow.end()));
            tenant.pass_seconds(60);
        }
        tenant.patch(&tenant.claim, annotation(OPERATION, "ForceRestart").with(annotation(OPERATION_TOKEN, "1")));
        tenant.pass_seconds(60);
        let (backup, boots) = (tenant.backup(), tenant.booted());
        tenant.take_effects();
        tenant.lose_everything();
        tenant.restore(&backup, &backup.kinds(), 5);
        assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
        assert_eq!(tenant.booted(), boots);
        tenant.is_bound();
    });
}

#[test]
fn a_held_machine_whose_server_is_not_restored_waits_for_its_claim_or_for_a_person() {
    for claim_arrives in [true, false] {
        Tenant::in_each_variant(&[("restore-grace-period", "2m")], |tenant| {
            tenant.want_power("Off");
            assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
            let backup = tenant.backup();
            tenant.lose_everything();
            tenant.restore(&backup, &[BMC_SECRET, BMC], 0);
            assert_eq!(tenant.sent_within(119), NOTHING);
            assert_eq!(tenant.get(&tenant.server), Value::Null);
            let hopeful = tenant.create(claim("hopeful", json!({"image": "other:1"})));
            assert_eq!(tenant.sent_within(3600), NOTHING);
            tenant.says(&tenant.server, "OwnerUnknown");

            if claim_arrives {
                tenant.restore(&backup, &[CLAIM], 0);
                assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
                assert_bound(&tenant, &(tenant.server.clone(), tenant.claim.clone()));
                assert_eq!(tenant.annotation_of(&tenant.server, OWNER_UNKNOWN), Value::Null);
            } else {
                tenant.patch(&tenant.server, annotation(OWNER_UNKNOWN, Value::Null));
                tenant.pass_seconds(A_WHILE);
                assert_eq!(tenant.booted()[2..], [DISCOVERY_IMAGE, "other:1"]);
                assert_bound(&tenant, &(tenant.server.clone(), hopeful));
            }
        });
    }
}

#[test]
fn a_restored_claim_that_is_deleted_at_once_takes_its_boot_configuration_along() {
    Tenant::in_each_variant(&[], |tenant| {
        let backup = tenant.backup();
        tenant.stop_plugins();
        tenant.lose_everything();
        tenant.restore(&backup, &backup.kinds(), 0);
        tenant.delete(&tenant.claim);
        tenant.restart();
        tenant.reach(&tenant.server, state("Available", "Off"));
        assert_eq!(tenant.get(&local(&BOOT, &tenant.claim.name)), Value::Null);
    });
}

#[test]
fn a_machine_that_was_claimed_after_the_backup_is_not_shut_down_by_the_restore() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.available(dell(0));
        let older = lab.backup();
        let claim = lab.create(claim("claim", naming(&server)));
        lab.reach(&server, state("Reserved", "On"));
        let newer = lab.backup();
        lab.take_effects();
        lab.lose_everything();
        lab.restore(&newer, &[CLAIM], 5);
        lab.restore(&older, &older.kinds(), 5);
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        assert_bound(&lab, &(server, claim));
    });
}

#[test]
fn losing_any_status_sends_nothing() {
    Tenant::in_each_variant(&[], |tenant| {
        for target in [BMC.named("bmc"), tenant.server.clone(), tenant.claim.clone(), local(&BOOT, "claim")] {
            println!("{target}");
            tenant.lose_status(&target);
            tenant.stays_undisturbed();
            tenant.is_bound();
        }
    });
}

#[test]
fn a_boot_record_from_before_the_tenant_came_counts_for_nothing() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.available(dell(0));
        let as_free = lab.annotation_of(&server, "davit.dev/booted");
        let claim = lab.create(claim("claim", naming(&server)));
        lab.reach(&server, state("Reserved", "On"));
        lab.take_effects();
        // Leave the annotations as they would be if an operator that keeps no boot records had bound the claim.
        lab.stop_plugins();
        lab.patch(&server, annotation("davit.dev/booted", as_free));
        lab.patch(&claim, annotation(RUNNING_IMAGE, Value::Null));
        lab.restart();
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        assert_bound(&lab, &(server, claim));
    });
}

#[test]
fn a_server_that_is_replaced_by_its_manifest_returns_to_its_claim_though_it_is_cordoned() {
    Tenant::in_each_variant(&[], |tenant| {
        let lost = json!({"serverClaimRef": null, "bootConfigurationRef": null, "power": null, "unclaimable": true});
        tenant.patch(&tenant.server, json!({"metadata": {"annotations": null}, "spec": lost}));
        tenant.stays_undisturbed();
        tenant.is_bound();
    });
}

#[test]
fn a_flow_from_git_takes_back_its_restored_maintenance() {
    for flow in Flow::ALL {
        let tenant = Tenant::new(&[]);
        let manifest = flow.object("flow", "bmc", asking());
        let key = tenant.create(manifest.clone());
        tenant.reach_reason(&key, "WaitingForMaintenance");
        let backup = tenant.backup();
        tenant.lose_everything();
        tenant.restore(&backup, &[BMC_SECRET, BMC, SERVER, CLAIM, BOOT, MAINTENANCE], 5);
        tenant.create(manifest);
        tenant.pass_seconds(10);
        tenant.approve("true");
        tenant.reach(&key, in_state(flow.end()));
        tenant.reach(&tenant.server, state("Reserved", "On"));
        assert_eq!(tenant.list(&MAINTENANCE), [Value::Null; 0], "{flow:?}");
    }
}
