//! Tests that Davit takes over firmware objects, which are written here as metal-operator leaves them.

use davit_tests::firmware::{Flow::*, *};

use super::{fleet::Fleet, *};

/// Creates a running flow with its maintenance granted, and only then lets the plugin see it.
fn inherit(bench: &Bench, status: Value) {
    let flow = bench.flow.object("flow", "bmc", json!({})).with(annotation(OPERATION, "ignore"));
    bench.create(flow.with(bench.flow.running()).with(json!({"status": status})));
    let own = maintenance("baseline", &bench.server, json!({"policy": "Enforced", "serverPower": "On"}));
    let own = bench.create(own.with(owned_by(&bench.object())));
    bench.reach(&bench.server, state("Maintenance", "On"));
    bench.edit(bench.flow.referring_to(full_ref(&bench.get(&own))));
    bench.patch(&bench.key, annotation(OPERATION, Value::Null));
}

#[test]
fn a_task_that_metal_operator_started_is_resumed() {
    for (flow, vendor) in Flow::UPDATES.into_iter().flat_map(|flow| Vendor::ALL.map(|vendor| (flow, vendor))) {
        let bench = Bench::new(flow, machine(vendor, &[]));
        bench.apply_admission(false);
        bench.service(|service| service.set_tasks_hang(true));
        bench.start(json!({}));
        let task = bench.says("WaitingForTask")["status"]["upgradeTask"]["URI"].as_str().unwrap().to_owned();
        // Delete the flow and its maintenance, so that only the BMC's task is left of that run.
        bench.patch(&bench.key, json!({"metadata": {"finalizers": null}}));
        bench.delete(&bench.key);
        bench.delete(&target_of(&bench.list(&MAINTENANCE)[0]));
        bench.reach(&bench.server, state("Reserved", "On"));

        let conditions = [
            recorded(&format!("{}UpgradeIssued", flow.name()), "True", "UpgradeIssued"),
            recorded(&format!("{}UpgradeCompleted", flow.name()), "False", "Running"),
        ];
        inherit(
            &bench,
            json!({"conditions": conditions, "upgradeTask": {"URI": format!("https://bmc.example{task}")}}),
        );
        bench.says("at 20 percent");
        bench.service(|service| service.set_tasks_hang(false));
        bench.succeeds();
        assert_eq!(bench.submissions(), 1);
    }
}

#[test]
fn a_step_that_metal_operator_has_issued_gets_its_reboot() {
    let bench = Bench::new(BiosSettings, dell());
    bench.service(|service| service.set_pending_bios_attribute(0, "fooreboot", 7));
    let conditions = [
        recorded("SettingUpdateStartTime", "True", "SettingsUpdateStarted"),
        recorded("TurnServerOnCondition", "True", "ServerPoweredOn"),
        recorded("SkipServerRebootPostSettingUpdate", "False", "RebootPostSettingUpdate"),
        recorded("IssueSettingsUpdate", "True", "IssuedBIOSSettingUpdate"),
    ];
    inherit(
        &bench,
        json!({"flowState": [{"name": "only", "priority": 1, "flowState": "InProgress", "conditions": conditions}]}),
    );
    bench.succeeds();
    assert_eq!((bench.take_requests(Method::Patch).len(), bench.reboots()), (0, 1));
}

#[test]
fn a_flow_that_metal_operator_could_not_start_waits_to_be_acknowledged() {
    for flow in Flow::ALL {
        let bench = Bench::new(flow, dell());
        inherit(&bench, json!({}));
        bench.says("AcknowledgementNeeded");
        bench.restart();
        bench.ask("retry");
        bench.pass_seconds(3600);
        assert_eq!(bench.take_redfish_bodies(), [Value::Null; 0]);
        bench.ask("acknowledge");
        bench.succeeds();
    }
}

#[test]
fn a_boolean_wrongly_called_applied_is_held_and_what_was_rightly_so_is_kept() {
    let bench = Bench::new(BiosSettings, dell());
    let applied = |turbo| {
        BiosSettings.object("flow", "bmc", steps(&[("only", 1, json!({"Turbo": turbo}))])).with(in_state("Applied"))
    };
    bench.create(applied("false"));
    assert_has(&bench.says("but the BIOS has other values for Turbo; to go ahead"), in_state("Applied"));
    bench.restart();
    bench.pass_seconds(2 * 3600);
    assert_eq!((bench.maintenances(), bench.take_redfish_bodies().len()), (0, 0));
    bench.ask("acknowledge");
    bench.finishes();
    assert_eq!(bench.service(|service| service.bios_attribute(0, "Turbo")), Some(json!(false)));

    bench.delete(&bench.key);
    bench.reach(&bench.key, Value::Null);
    bench.create(applied("false"));
    bench.finishes();
    bench.service(|service| service.set_bios_attribute(0, "Turbo", true));
    bench.reach_within(Duration::from_secs(3601), &bench.key, BiosSettings.running());
}

#[test]
fn a_sets_children_are_adopted_and_what_it_ignored_is_held_and_then_paced() {
    for flow in [BiosSettings, BmcVersion] {
        let fleet = Fleet::new(flow, &["a", "b", "c"]);
        fleet.create(flow.set("set", json!({"rollout": {"maxInProgress": 1}})).with(annotation(OPERATION, "ignore")));
        // Two children predate an edit of the template, and the third says that it is done although it is not.
        for (bmc, changes) in [("m0", flow.no_change()), ("m1", flow.no_change()), ("m2", json!({}))] {
            let child = flow.object(&format!("generated-{bmc}"), bmc, changes).with(in_state(flow.end()));
            fleet.create(child.with(owned_by(&fleet.get(&fleet.set))));
        }
        fleet.take_effects();
        fleet.patch(&fleet.set, annotation(OPERATION, Value::Null));
        fleet.says("AcknowledgementNeeded: 0 of 3 done, 3 held");
        fleet.restart();
        fleet.pass_seconds(2 * 3600);
        assert_eq!((fleet.take_redfish_bodies().len(), fleet.list(&MAINTENANCE).len()), (0, 0));

        fleet.ask("acknowledge");
        assert_eq!(fleet.watch_racks(), ["a", "b", "c"]);
        assert_eq!((fleet.met().len(), fleet.list(&flow.kind()).len()), (3, 3));
    }
}

#[test]
fn a_flow_whose_maintenance_was_taken_away_does_not_take_the_machine_again() {
    let bench = Bench::new(BiosVersion, dell());
    let conditions = ["Issued", "Completed"].map(|step| recorded(&format!("BIOSVersionUpgrade{step}"), "True", "Done"));
    let flow = BiosVersion.object("flow", "bmc", json!({})).with(BiosVersion.running());
    bench.create(flow.with(json!({"status": {"conditions": conditions}})));
    bench.says("its maintenance is gone");
    bench.pass_seconds(3600);
    assert_eq!((bench.maintenances(), bench.reboots()), (0, 0));
}

#[test]
fn of_several_children_for_one_machine_only_one_is_kept() {
    let fleet = Fleet::new(BmcVersion, &["a"]);
    fleet.apply_admission(false);
    let set = BmcVersion.set("set", json!({"bmcVersionTemplate": BmcVersion.no_change()}));
    fleet.create(set.with(annotation(OPERATION, "ignore")));
    for name in ["twin-a", "twin-b"] {
        fleet.create(BmcVersion.object(name, "m0", BmcVersion.no_change()).with(owned_by(&fleet.get(&fleet.set))));
    }
    fleet.patch(&fleet.set, annotation(OPERATION, Value::Null));
    fleet.says("Completed: 1 of 1");
    assert_eq!(fleet.children().len(), 1);
}
