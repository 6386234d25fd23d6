//! Every release's spellings of operations and approvals.

use davit_sim::{BmcConfig, Vendor};
use davit_tests::firmware::{Flow::BiosVersion, in_state, made_by};

use super::*;

const IGNORES: [&str; 8] = [
    "ignore",
    "ignore-reconciliation",
    "ignore-child",
    "ignore-child-reconciliation",
    "ignore-child-and-self",
    "ignore-child-and-self-reconciliation",
    "ignore-propagated",
    "ignore-reconciliation-propagated",
];

#[test]
fn r06_every_spelling_of_ignore_holds_every_kind_and_stays() {
    for spelling in IGNORES {
        let lab = Lab::default();
        let server = lab.available(made_by(Vendor::Dell));
        lab.add_bmc("http://127.0.0.1:8001", BmcConfig { index: 1, ..BmcConfig::default() });
        let new = [bmc("other", 8001), claim("claim", json!({})), BiosVersion.object("flow", "bmc", json!({}))];
        let mut held = Vec::from(new.map(|object| lab.create(object.with(annotation(OPERATION, spelling)))));
        lab.pass_seconds(60);
        assert_eq!((lab.list(&SERVER).len(), lab.list(&MAINTENANCE).len()), (1, 0), "{spelling}");
        assert_has(&lab.get(&server), json!({"spec": {"serverClaimRef": null}}));
        ask(&lab, &server, spelling);
        held.push(server.clone());
        lab.take_effects();
        lab.patch(&server, json!({"spec": {"indicatorLED": "Lit"}}));
        lab.pass_seconds(300);
        assert_eq!(lab.take_effects(), [], "{spelling}");
        assert!(held.iter().all(|object| operation_of(&lab.get(object)) == Some(spelling)));
    }
}

#[test]
fn r06_a_set_marks_and_unmarks_its_children_and_retries_each_once() {
    for (ending, ignored) in [("", "ignore-propagated"), ("-reconciliation", "ignore-reconciliation-propagated")] {
        let lab = Lab::default();
        lab.available(made_by(Vendor::Dell));
        lab.service(|service| service.set_update_status(Some(400)));
        let set = lab.create(BiosVersion.set("set", json!({})));
        lab.settle();
        let child = target_of(&lab.list(&BiosVersion.kind())[0]);
        lab.reach(&child, in_state("Failed"));

        ask(&lab, &set, &format!("ignore-child{ending}"));
        assert_eq!(operation_of(&lab.get(&child)), Some(ignored));
        lab.patch(&set, annotation(OPERATION, Value::Null));
        lab.reach(&child, annotation(OPERATION, Value::Null));

        lab.take_effects();
        ask(&lab, &set, &format!("retry-child{ending}"));
        lab.pass_seconds(1800);
        assert_eq!(lab.take_redfish_bodies().iter().filter(|body| body["ImageURI"].is_string()).count(), 1);
        assert_has(&lab.get(&child), in_state("Failed"));
    }
}

#[test]
fn r06_each_named_reset_sends_its_type_once() {
    for (operation, reset_type) in [
        ("graceful-restart-server", "GracefulRestart"),
        ("hard-restart-server", "ForceRestart"),
        ("power-cycle-server", "PowerCycle"),
        ("force-off-server", "ForceOff"),
        ("force-on-server", "ForceOn"),
        ("ForceRestart", "ForceRestart"),
    ] {
        let lab = Lab::default();
        let (server, _) = lab.reserved(BmcConfig::default());
        ask(&lab, &server, operation);
        lab.pass_seconds(300);
        assert_eq!(lab.take_resets().iter().filter(|sent| *sent == reset_type).count(), 1, "{operation}");
        assert_eq!(operation_of(&lab.get(&server)), None);
    }
}

#[test]
fn r06_a_bare_reset_at_takeover_is_reported_and_a_bmcs_reset_never_reaches_a_host() {
    let lab = Lab::default();
    let (server, _) = lab.reserved(BmcConfig::default());
    lab.stop_plugins();
    lab.patch(&server, json!({"metadata": {"annotations": null}, "status": {"conditions": null}}));
    lab.patch(&server, annotation(OPERATION, "ForceRestart"));
    lab.restart();
    lab.pass_seconds(300);
    assert_eq!(lab.warnings(&server), ["OperationIgnored"]);
    ask(&lab, &server, "graceful-restart-bmc");
    assert_eq!((lab.take_resets(), operation_of(&lab.get(&server))), (Vec::new(), None));
}

#[test]
fn r07_each_approval_starts_a_maintenance_and_none_remains() {
    for (place, name) in ["labels", "annotations"]
        .into_iter()
        .flat_map(|place| [(place, APPROVAL), (place, "metal.ironcore.dev/maintenance-approved")])
    {
        let lab = Lab::default();
        let (server, claim) = lab.reserved(BmcConfig::default());
        let work = lab.create(maintenance("work", &server, json!({"policy": "OwnerApproval", "serverPower": "Off"})));
        let needed = json!({MAINTENANCE_NEEDED: "true"});
        lab.reach(&claim, json!({"metadata": {"labels": needed, "annotations": needed}}));
        assert_has(&lab.get(&work), in_state("Pending"));
        lab.patch(&claim, json!({"metadata": {place: {name: "true"}}}));
        lab.reach(&server, state("Maintenance", "Off"));
        lab.delete(&work);
        lab.reach(&server, state("Reserved", "On"));
        let metadata = lab.get(&claim)["metadata"].to_string();
        assert!(!metadata.contains("metal.ironcore.dev/maintenance-"), "{metadata}");
    }
}

#[test]
fn r07_enforced_goes_first_and_the_locator_blinks_during_the_maintenance() {
    let lab = Lab::default();
    let server = lab.available(BmcConfig::default());
    let first = lab.create(maintenance("first", &server, json!({"policy": "Enforced"})));
    lab.reach(&first, in_state("InMaintenance"));
    let older = lab.create(maintenance("a", &server, json!({"policy": "OwnerApproval"})));
    lab.pass_seconds(10);
    let enforced = lab.create(maintenance("b", &server, json!({"policy": "Enforced", "locatorLED": "Blinking"})));
    lab.delete(&first);
    lab.reach(&server, json!({"status": {"state": "Maintenance", "indicatorLED": "Blinking"}}));
    assert_has(&lab.get(&older), in_state("Pending"));
    lab.delete(&enforced);
    lab.reach(&server, json!({"status": {"indicatorLED": "Off"}}));
}
