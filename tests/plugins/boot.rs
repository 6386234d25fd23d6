//! Tests of boot configurations, boot overrides and the boot order.

use davit_sim::{BmcConfig, BootSource, Quirk};
use davit_tests::{Lab, objects::*};
use serde_json::{Value, json};

use crate::{quirky, running, tiny};

fn boot_order(devices: &[&str]) -> Value {
    let entries: Vec<_> = devices
        .iter()
        .enumerate()
        .rev()
        .map(|(place, device)| json!({"name": device, "priority": place, "device": device}))
        .collect();
    json!({"spec": {"bootOrder": entries}})
}

#[test]
fn a_boot_configuration_becomes_pending_even_if_ignored_and_keeps_any_other_state() {
    let mut lab = Lab::default();
    lab.marks_boot_ready = false;
    let boot = |name| object(&local(&BOOT, name), json!({"serverRef": {"name": "s"}}));
    let new = lab.create(boot("new").with(annotation(OPERATION, "ignore")));
    let failed = lab.create(boot("failed").with(json!({"status": {"state": "Error"}})));
    lab.settle();
    assert_eq!([&lab.get(&new)["status"]["state"], &lab.get(&failed)["status"]["state"]], ["Pending", "Error"]);
}

#[test]
fn every_boot_quirk_ends_in_a_uefi_network_boot_q13_q23_q24_q25() {
    use Quirk::*;
    for quirk in [Q13a, Q13b, Q19, Q23a, Q23b, Q23c, Q23d, Q24, Q25a, Q25b] {
        println!("{quirk}");
        let lab = Lab::default();
        lab.reserved(quirky(&[quirk]));
        assert_eq!(lab.machine().boots, [BootSource::Network; 2]);
        assert_ne!(lab.machine().boot_override.mode.as_deref(), Some("Legacy"));
    }
}

#[test]
fn the_mode_is_not_sent_to_a_bmc_that_has_none_or_has_it_right() {
    for config in [quirky(&[Quirk::Q23a]), BmcConfig::default()] {
        let lab = Lab::default();
        lab.available(config);
        assert_eq!(
            lab.take_redfish_bodies()[0],
            json!({"Boot": {"BootSourceOverrideEnabled": "Once", "BootSourceOverrideTarget": "Pxe"}})
        );
    }
}

#[test]
fn an_override_that_is_locked_during_post_is_set_later_q22() {
    let lab = Lab::default();
    let config = BmcConfig { boot_delay: std::time::Duration::from_secs(60), ..quirky(&[Quirk::Q22]) };
    let (server, claim) = lab.reserved(config);
    lab.patch(&claim, annotation(OPERATION, "ForceRestart"));
    lab.reach_reason(&server, "BMCRefused");
    assert_eq!(lab.take_resets(), [""; 0]);
    lab.pass_seconds(300);
    assert_eq!(lab.take_resets(), ["ForceRestart"]);
    assert_eq!(lab.running().as_deref(), Some("os:1"));
}

#[test]
fn the_boot_order_is_written_once_by_priority_and_the_network_boot_is_armed_again() {
    for quirks in [&[][..], &[Quirk::Q23d]] {
        let mut lab = Lab::default();
        lab.marks_boot_ready = false;
        let server = lab.plug_in(quirky(quirks));
        lab.reach(&server, state("Discovery", "Off"));
        lab.patch(&server, boot_order(&["Cd", "Hdd", "Pxe"]));
        lab.settle();
        assert_eq!(lab.machine().boot_order, ["Cd", "Hdd", "Pxe"]);
        lab.marks_boot_ready = true;
        lab.take_effects();
        lab.reach(&server, state("Available", "Off"));
        assert!(lab.take_redfish_bodies().iter().all(|body| body["Boot"]["BootOrder"].is_null()));
        assert_eq!(lab.machine().boots, [BootSource::Network]);
    }
}

#[test]
fn an_order_that_matches_so_far_is_left_and_a_longer_one_that_is_refused_blocks_nothing() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.patch(&server, boot_order(&["Hdd", "Pxe"]));
    lab.settle();
    assert_eq!(lab.take_redfish_bodies(), [Value::Null; 0]);
    lab.patch(&server, boot_order(&["Hdd", "Pxe", "Cd", "Tape"]));
    lab.patch(&claim, json!({"spec": {"power": "Off"}}));
    let server = lab.reach(&server, state("Reserved", "Off"));
    assert_has(condition(&server, "BootOrderPending"), json!({"reason": "Refused"}));
}

#[test]
fn the_indicator_led_is_applied() {
    let lab = Lab::default();
    let server = lab.plug_in(running());
    lab.settle();
    for led in ["Blinking", "Off"] {
        lab.patch(&server, json!({"spec": {"indicatorLED": led}}));
        lab.reach(&server, json!({"status": {"indicatorLED": led}}));
    }
    lab.take_effects();
    lab.patch(&server, json!({"spec": {"indicatorLED": "Unknown"}}));
    lab.settle();
    assert_eq!(lab.take_redfish_bodies(), [Value::Null; 0]);
}

#[test]
fn supermicro_gets_the_mode_at_once_q24() {
    let lab = Lab::default();
    lab.available(tiny(json!({"Manufacturer": "Supermicro"})));
    assert_has(&lab.take_redfish_bodies()[0], json!({"Boot": {"BootSourceOverrideMode": "UEFI"}}));
}

#[test]
fn a_legacy_machine_is_switched_to_uefi_if_it_lets_us_and_boots_the_network_either_way_q13_q23() {
    use Quirk::*;
    for (quirks, mode) in
        [(&[][..], "UEFI"), (&[Q23b], "Legacy"), (&[Q23c], "UEFI"), (&[Q13b], "Legacy"), (&[Q13a, Q13b], "Legacy")]
    {
        let lab = Lab::with(&[("discovery-timeout", "100s")]);
        let legacy = tiny(json!({"Boot": {"BootSourceOverrideMode": "Legacy"}}));
        lab.available(BmcConfig { quirks: quirky(quirks).quirks, ..legacy });
        let machine = lab.machine();
        assert_eq!(
            (machine.boots.last(), machine.boot_override.mode.as_deref()),
            (Some(&BootSource::Network), Some(mode)),
            "{quirks:?}"
        );
    }
}
