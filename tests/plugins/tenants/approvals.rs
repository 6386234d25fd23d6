//! Tests that an approval covers only the work that the claim listed when it was given, and ends with that work.

use davit_testkit::Propagation;

use super::*;

impl Tenant {
    fn requests(&self) -> Vec<Value> {
        let text = self.annotation_of(&self.claim, MAINTENANCE_REQUESTS);
        text.as_str().map(|text| serde_json::from_str(text).unwrap()).unwrap_or_default()
    }

    fn request_id(&self, maintenance: &str) -> String {
        let request = self.requests().into_iter().find(|it| it["maintenance"] == format!("default/{maintenance}"));
        request.expect("the claim lists the maintenance")["id"].as_str().unwrap().to_owned()
    }

    fn flashes(&self) -> usize {
        self.service(|service| service.updates().len())
    }

    /// Creates a Set that selects every machine, and waits until the claim is asked for approval.
    fn roll_out(&self, flow: Flow) -> ObjectRef {
        let set = self.create(flow.set("set", json!({flow.template_field(): asking()})));
        self.pass_seconds(10);
        assert_eq!(self.annotation_of(&self.claim, MAINTENANCE_NEEDED), "true");
        set
    }
}

#[test]
fn no_and_the_like_are_not_an_approval() {
    Tenant::in_each_variant(&[], |tenant| {
        let waiting = tenant.ask_to_shut_down("m", "OwnerApproval");
        for (value, is_plain) in [("false", true), ("No", true), ("0", true), ("tomorrow", false)] {
            tenant.approve(value);
            assert_eq!(tenant.sent_within(60), NOTHING, "{value}");
            assert_eq!(tenant.has_event(&tenant.claim, "NotAnApproval"), !is_plain, "{value}");
        }
        assert_has(&tenant.get(&waiting), in_state("Pending"));
    });
}

#[test]
fn yes_and_the_like_are() {
    let tenant = Tenant::new(&[]);
    for value in ["true", "True", "YES", "approved", "approve", "1", "y", "ok", "on", ""] {
        let held = tenant.ask_to_shut_down("m", "OwnerApproval");
        assert_eq!(tenant.sent_within(10), NOTHING, "{value}");
        tenant.approve(value);
        assert_eq!(tenant.sent_within(10), ["GracefulShutdown"], "{value}");
        tenant.delete(&held);
        assert_eq!(tenant.sent_within(10), ["Pxe", "On"], "{value}");
    }
}

#[test]
fn an_approval_ends_with_its_maintenance_though_another_is_still_pending() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.create(maintenance("no-policy", &tenant.server, json!({})));
        let approved = tenant.create(maintenance("approved", &tenant.server, json!({"policy": "OwnerApproval"})));
        tenant.pass_seconds(10);
        tenant.approve("true");
        tenant.reach(&approved, in_state("InMaintenance"));
        tenant.delete(&approved);
        tenant.reach(&tenant.server, state("Reserved", "On"));

        let later = tenant.ask_to_shut_down("later", "OwnerApproval");
        tenant.stays_undisturbed();
        tenant.says(&later, "ApprovalNeeded");
        assert_eq!(tenant.annotation_of(&tenant.claim, APPROVAL), Value::Null);
    });
}

#[test]
fn an_approval_in_advance_is_removed_and_covers_nothing() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.approve("true");
        tenant.pass_seconds(10);
        tenant.ask_to_shut_down("m", "OwnerApproval");
        tenant.stays_undisturbed();
        assert_eq!(tenant.annotation_of(&tenant.claim, APPROVAL), Value::Null);
        assert!(tenant.has_event(&tenant.claim, "ApprovalRemoved"));
    });
}

#[test]
fn an_approval_counts_as_soon_as_the_maintenance_says_that_it_waits() {
    let tenant = Tenant::new(&[]);
    let asking = tenant.create(maintenance("m", &tenant.server, json!({"policy": "OwnerApproval"})));
    tenant.reconcile("server-maintenance", &asking).unwrap();
    tenant.says(&asking, "ApprovalNeeded");
    tenant.approve("true");
    tenant.reach(&asking, in_state("InMaintenance"));
}

#[test]
fn an_approval_does_not_cover_work_that_arrives_while_the_operator_is_down() {
    Tenant::in_each_variant(&[], |tenant| {
        let listed = tenant.create(maintenance("m", &tenant.server, json!({"policy": "OwnerApproval"})));
        tenant.pass_seconds(10);
        tenant.stop_plugins();
        tenant.approve("true");
        let urgent = json!({"policy": "OwnerApproval", "serverPower": "Off", "priority": 9});
        let unlisted = tenant.create(maintenance("unlisted", &tenant.server, urgent));
        tenant.restart();
        tenant.stays_undisturbed();
        assert_has(&tenant.get(&listed), in_state("InMaintenance"));
        tenant.delete(&listed);
        tenant.stays_undisturbed();
        tenant.says(&unlisted, "ApprovalNeeded");
    });
}

#[test]
fn an_approval_does_not_cover_work_that_was_changed_before_it_started() {
    let tenant = Tenant::new(&[]);
    let ahead = tenant.create(maintenance("ahead", &tenant.server, json!({"policy": "Enforced"})));
    let asking = tenant.create(maintenance("m", &tenant.server, json!({"policy": "OwnerApproval"})));
    tenant.pass_seconds(10);
    tenant.approve("true");
    tenant.pass_seconds(10);
    tenant.patch(&asking, json!({"spec": {"serverPower": "Off"}}));
    tenant.delete(&ahead);
    tenant.stays_undisturbed();
    tenant.says(&asking, "ApprovalNeeded");
    tenant.approve("true");
    assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
}

#[test]
fn an_approval_by_id_covers_only_that_request_however_often_git_applies_it() {
    Tenant::in_each_variant(&[], |tenant| {
        let other = tenant.ask_to_shut_down("other", "OwnerApproval");
        let harmless = maintenance("harmless", &tenant.server, json!({"policy": "OwnerApproval"}));
        let chosen = tenant.create(harmless.clone());
        tenant.pass_seconds(10);
        let id = tenant.request_id("harmless");
        tenant.approve(&id);
        tenant.stays_undisturbed();
        assert_has(&tenant.get(&chosen), in_state("InMaintenance"));

        tenant.delete(&chosen);
        tenant.pass_seconds(10);
        tenant.create(harmless);
        tenant.pass_seconds(10);
        tenant.approve(&id);
        tenant.stays_undisturbed();
        [&chosen, &other].into_iter().for_each(|it| assert_has(&tenant.get(it), in_state("Pending")));

        tenant.approve(&format!("{},{}", tenant.request_id("other"), tenant.request_id("harmless")));
        assert_eq!(tenant.sent_within(60), ["GracefulShutdown"]);
        tenant.delete(&other);
        tenant.reach(&chosen, in_state("InMaintenance"));
    });
}

#[test]
fn the_claim_says_who_asks_for_what_and_how_to_approve() {
    Tenant::in_each_variant(&[], |tenant| {
        tenant.create(Flow::BiosVersion.object("spring-update", "bmc", asking()));
        tenant.stays_undisturbed();
        assert_eq!(tenant.events(&tenant.claim).iter().filter(|it| *it == "MaintenanceRequested").count(), 1);
        tenant.says(&tenant.claim, "ApprovalRequested");
        let requests = tenant.requests();
        assert_has(&json!(requests), json!([{"maintenance": "default/spring-update"}]));
        let work = requests[0]["work"].as_str().unwrap();
        assert!(work.contains("BIOSVersion") && work.contains("3.0.0") && requests[0]["approved"] != true, "{work}");
        if !tenant.variant.pruning {
            let claim = tenant.get(&tenant.claim);
            assert_eq!(condition(&claim, "Ready")["status"], "True");
            let message = condition(&claim, "MaintenanceRequested")["message"].as_str().unwrap();
            assert!(["spring-update", work, APPROVAL].iter().all(|part| message.contains(part)), "{message}");
        }

        tenant.approve("true");
        tenant.pass_seconds(A_WHILE);
        assert_eq!(tenant.flashes(), 1);
        tenant.is_bound();
        for name in [APPROVAL, MAINTENANCE_NEEDED, MAINTENANCE_REQUESTS] {
            assert_eq!(tenant.annotation_of(&tenant.claim, name), Value::Null, "{name}");
        }
        assert_ne!(condition(&tenant.get(&tenant.claim), "MaintenanceRequested")["status"], "True");
    });
}

#[test]
fn a_deleted_sets_image_is_not_flashed_when_the_owner_approves_another_rollout() {
    for propagation in [Propagation::Background, Propagation::Foreground] {
        Tenant::in_each_variant(&[], |tenant| {
            println!("{propagation:?}");
            let deleted = tenant.roll_out(Flow::BiosVersion);
            tenant.delete_with(&deleted, propagation).unwrap();
            tenant.pass_seconds(10);
            tenant.roll_out(Flow::BmcSettings);
            tenant.approve("true");
            tenant.pass_seconds(2 * A_WHILE);
            assert_eq!(tenant.flashes(), 0);
            assert!(tenant.service(|service| Flow::BmcSettings.is_met(service)));
            assert_eq!((tenant.get(&deleted), tenant.list(&Flow::BiosVersion.kind())), (Value::Null, vec![]));
        });
    }
}

#[test]
fn deleting_a_set_or_deselecting_withdraws_every_kind_of_child_that_has_written_nothing() {
    for (flow, deletes) in Flow::ALL.into_iter().flat_map(|flow| [(flow, true), (flow, false)]) {
        println!("{flow:?}, deleted: {deletes}");
        let tenant = Tenant::new(&[]);
        let set = tenant.roll_out(flow);
        if deletes {
            tenant.delete(&set);
        } else {
            tenant.patch(&set, json!({"spec": flow.selecting(json!({"matchLabels": {"rack": "none"}}))}));
        }
        tenant.pass_seconds(10);
        tenant.approve("true");
        tenant.stays_undisturbed();
        assert_eq!([tenant.list(&flow.kind()), tenant.list(&MAINTENANCE)].concat(), [Value::Null; 0]);
        tenant.is_bound();
    }
}

#[test]
fn a_template_that_is_reverted_before_the_approval_flashes_nothing() {
    Tenant::in_each_variant(&[], |tenant| {
        let flow = Flow::BiosVersion;
        let set = tenant.roll_out(flow);
        tenant.patch(&set, json!({"spec": {flow.template_field(): flow.no_change()}}));
        tenant.pass_seconds(10);
        tenant.approve("true");
        tenant.stays_undisturbed();
        assert_eq!(tenant.list(&MAINTENANCE), [Value::Null; 0]);
    });
}

#[test]
fn an_approval_of_one_version_does_not_cover_another() {
    let tenant = Tenant::on(Lab::of(Variant { webhooks: false, ..Variant::default() }, &[]));
    let ahead = tenant.create(maintenance("ahead", &tenant.server, json!({"policy": "Enforced"})));
    let flow = tenant.create(Flow::BiosVersion.object("flow", "bmc", asking()));
    tenant.pass_seconds(10);
    tenant.approve("true");
    tenant.pass_seconds(10);
    tenant.patch(&flow, json!({"spec": Flow::BiosVersion.update_to("4.0.0")}));
    tenant.delete(&ahead);
    tenant.stays_undisturbed();
    assert!(tenant.requests()[0]["work"].as_str().unwrap().contains("4.0.0"));
    tenant.approve("true");
    tenant.reach(&flow, in_state("Completed"));
    assert_eq!((tenant.flashes(), tenant.service(|service| service.bios_version(0))), (1, "4.0.0".into()));
}

#[test]
fn a_maintenance_that_was_let_in_needs_another_approval_for_another_image() {
    Tenant::in_each_variant(&[], |tenant| {
        let held = tenant.create(maintenance("m", &tenant.server, json!({"policy": "OwnerApproval"})));
        tenant.pass_seconds(10);
        tenant.approve("true");
        tenant.reach(&held, in_state("InMaintenance"));
        let mut running = IMAGE;
        for image in ["rescue:1", "wiper:1"] {
            let template = json!({"name": "m", "spec": naming(&tenant.server).with(json!({"image": image}))});
            tenant.patch(&held, json!({"spec": {"serverPower": "On", "serverBootConfigurationTemplate": template}}));
            assert_eq!(tenant.sent_within(A_WHILE), NOTHING);
            assert_eq!(tenant.running().as_deref(), Some(running));
            tenant.says(&held, "ApprovalNeeded");
            tenant.approve("true");
            assert_eq!(tenant.sent_within(A_WHILE), ["GracefulShutdown", "Pxe", "On"]);
            running = image;
        }
        assert_eq!(tenant.running().as_deref(), Some(running));
    });
}
