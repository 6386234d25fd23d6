//! Resets, their delays and their quirks.

use davit_sim::{
    BmcConfig,
    PowerState::{Off, On, PoweringOff, PoweringOn},
    Quirk, Tree,
};
use serde_json::json;

use crate::support::*;

#[test]
fn power_passes_through_the_transitional_states() {
    let mut bmc = Bmc::new(unhurried(&[]));
    assert_eq!(bmc.service.next_change(), None);
    for (reset_type, during, after) in [("On", "PoweringOn", "On"), ("GracefulShutdown", "PoweringOff", "Off")] {
        assert_eq!(bmc.reset(reset_type).status(), 204);
        bmc.wait(9);
        assert_eq!(bmc.read(SYSTEM)["PowerState"], during);
        bmc.wait(1);
        assert_eq!(bmc.read(SYSTEM)["PowerState"], after);
    }
}

#[test]
fn each_reset_type_does_its_job() {
    for (from, reset_type, at_once, in_the_end, boots) in [
        (Off, "ForceOn", PoweringOn, On, 1),
        (Off, "GracefulShutdown", Off, Off, 0),
        (Off, "PushPowerButton", PoweringOn, On, 1),
        (On, "On", On, On, 0),
        (On, "Nmi", On, On, 0),
        (On, "ForceOff", Off, Off, 0),
        (On, "PushPowerButton", PoweringOff, Off, 0),
        (On, "GracefulRestart", PoweringOff, On, 1),
        (On, "ForceRestart", PoweringOn, On, 1),
        (On, "PowerCycle", PoweringOn, On, 1),
        (PoweringOn, "ForceOff", Off, Off, 0),
        (PoweringOff, "On", PoweringOff, On, 1),
    ] {
        let mut bmc = Bmc::new(BmcConfig { power: Some(from), ..unhurried(&[]) });
        assert_eq!(bmc.reset(reset_type).status(), 204);
        let first = bmc.machine().power;
        bmc.wait(100);
        let seen = (first, bmc.machine().power, bmc.machine().boots.len());
        assert_eq!(seen, (at_once, in_the_end, boots), "{reset_type} from {from:?}");
    }
}

#[test]
fn a_bad_reset_names_its_cause_and_changes_nothing() {
    let mut bmc = Bmc::with(&[]);
    bmc.reset("Off").assert(400, "ActionParameterValueNotInList");
    bmc.post(RESET, json!({})).assert(400, "ActionParameterMissing");
    bmc.post(RESET, json!({ "ResetType": "On", "Now": 1 })).assert(400, "ActionParameterUnknown");
    bmc.get(RESET).assert(405, "OperationNotAllowed");
    assert_eq!(bmc.machine().power, Off);
}

#[test]
fn a_stubborn_system_yields_only_to_force() {
    let mut bmc = Bmc::new(BmcConfig { power: Some(On), ..BmcConfig::default() });
    bmc.service.set_ignores_shutdown(true);
    assert_eq!(bmc.reset("GracefulShutdown").status(), 204);
    assert_eq!(bmc.machine().power, On);
    bmc.reset("ForceOff");
    assert_eq!(bmc.machine().power, Off);
}

#[test]
fn power_can_be_patched() {
    let mut bmc = Bmc::with(&[]);
    for state in [On, Off] {
        assert_eq!(bmc.patch(SYSTEM, json!({ "PowerState": state.as_str() })).status(), 204);
        assert_eq!(bmc.machine().power, state);
    }
}

#[test]
fn the_button_turns_on_one_machine_at_once() {
    let mut bmc = Bmc::new(BmcConfig { tree: Tree::builtin(2), ..unhurried(&[]) });
    bmc.service.set_power(1, On);
    assert_eq!(bmc.read(SYSTEM)["PowerState"], "Off");
    assert_eq!(bmc.read("/redfish/v1/Systems/2")["PowerState"], "On");
    assert_eq!(bmc.service.machines()[1].boots.len(), 1);
}

#[test]
fn q19_a_reset_must_fit_the_power_state() {
    let mut bmc = Bmc::with(&[Quirk::Q19]);
    bmc.reset("ForceRestart").assert(400, "InvalidOperationForSystemState");
    bmc.reset("ForceOff").assert(409, "PSU502");
    assert_eq!(bmc.reset("On").status(), 204);
    bmc.reset("On").assert(409, "PSU501");
}

#[test]
fn q20_reset_types_are_fewer_and_only_in_action_info() {
    let mut bmc = Bmc::with(&[Quirk::Q20]);
    let action = &bmc.read(SYSTEM)["Actions"]["#ComputerSystem.Reset"];
    assert_eq!(action.get("ResetType@Redfish.AllowableValues"), None);
    let info = bmc.read(action["@Redfish.ActionInfo"].as_str().unwrap());
    let types = info["Parameters"][0]["AllowableValues"].as_array().unwrap();
    assert!(types.contains(&json!("On")) && !types.contains(&json!("GracefulRestart")));
    bmc.reset("GracefulRestart").assert(400, "ActionParameterValueNotInList");
}

#[test]
fn q21_power_on_falls_back_to_off() {
    let mut bmc = Bmc::new(unhurried(&[Quirk::Q21]));
    assert_eq!(bmc.reset("On").status(), 204);
    assert_eq!(bmc.machine().power, PoweringOn);
    bmc.wait(10);
    assert_eq!((bmc.machine().power, bmc.machine().boots), (Off, vec![]));
}
