//! Parking, which hands a machine to an outside tool.

use davit_sim::{BmcConfig, PowerState};

use super::*;

const MARKER: &str = "metal.ironcore.dev/parked";

#[test]
fn r08_a_parked_machine_is_only_watched_until_it_is_unparked() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    ask(&lab, &server, "park");
    lab.reach(&server, state("Parked", "Off").with(annotation(MARKER, "true")));
    assert_eq!((lab.take_resets(), operation_of(&lab.get(&server))), (vec!["GracefulShutdown".into()], None));

    lab.service(|service| service.set_power(0, PowerState::On));
    lab.reach(&server, state("Parked", "On"));
    lab.patch(&server, json!({"status": null}));
    lab.reach(&server, state("Parked", "On"));
    ask(&lab, &server, "hard-restart-server");
    let work = lab.create(maintenance("work", &server, json!({"policy": "Enforced", "serverPower": "Off"})));
    lab.pass_seconds(600);
    assert!(lab.events(&server).contains(&json!("ParkedOperationDropped")));
    assert_eq!(lab.take_redfish_bodies(), [Value::Null; 0]);
    assert_eq!([&lab.get(&claim)["status"]["phase"], &lab.get(&work)["status"]["state"]], ["Bound", "Pending"]);

    lab.delete(&work);
    lab.service(|service| service.set_power(0, PowerState::Off));
    ask(&lab, &server, "unpark");
    lab.reach(&server, annotation(MARKER, Value::Null).with(state("Reserved", "On")));
    assert_eq!(lab.running().as_deref(), Some("os:1"));
}

#[test]
fn r08_a_request_waits_for_discovery_and_outlasts_a_takeover() {
    let mut lab = Lab::default();
    lab.rig.deliver_registrations(false);
    let server = lab.plug_in(BmcConfig::default());
    lab.reach(&server, state("Discovery", "On"));
    ask(&lab, &server, "park");
    lab.pass_seconds(60);
    assert_has(&lab.get(&server), state("Discovery", "On").with(annotation(OPERATION, "park")));
    lab.rig.deliver_registrations(true);
    lab.reach(&server, state("Parked", "Off"));

    let lab = Lab::default();
    let (server, _) = lab.reserved(BmcConfig::default());
    lab.stop_plugins();
    lab.patch(&server, json!({"metadata": {"annotations": null}, "status": {"conditions": null}}));
    lab.patch(&server, annotation(OPERATION, "park"));
    lab.restart();
    lab.reach(&server, state("Parked", "Off"));
}
