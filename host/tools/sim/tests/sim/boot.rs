//! Boot settings, their quirks, and the probe that a network boot starts.

use davit_sim::{
    BootSource::{Disk, Network},
    OverrideEnabled, Quirk,
};
use serde_json::{Value, json};

use crate::support::*;

fn pxe_once_in(mode: &str) -> Value {
    let mut boot = pxe("Once");
    boot["BootSourceOverrideMode"] = mode.into();
    boot
}

#[test]
fn the_override_and_the_order_decide_each_boot() {
    let hdd_once = json!({
        "BootSourceOverrideEnabled": "Once",
        "BootSourceOverrideTarget": "Hdd",
        "BootOrder": ["Pxe"],
    });
    for (boot, boots) in [
        (pxe("Disabled"), [Disk, Disk]),
        (pxe("Once"), [Network, Disk]),
        (pxe("Continuous"), [Network, Network]),
        (hdd_once, [Disk, Network]),
    ] {
        let mut bmc = Bmc::with(&[]);
        assert_eq!(bmc.patch_boot(boot.clone()).status(), 204);
        bmc.reset("On");
        bmc.reset("ForceRestart");
        assert_eq!(bmc.machine().boots, boots, "{boot}");
    }
}

#[test]
fn a_used_override_reads_as_disabled() {
    let mut bmc = Bmc::with(&[]);
    bmc.patch_boot(pxe("Once"));
    assert_eq!(bmc.read(SYSTEM)["Boot"]["BootSourceOverrideEnabled"], "Once");
    bmc.reset("On");
    assert_eq!(bmc.read(SYSTEM)["Boot"]["BootSourceOverrideEnabled"], "Disabled");
}

#[test]
fn a_patch_with_one_bad_property_changes_nothing() {
    let mut bmc = Bmc::with(&[]);
    let before = bmc.read(SYSTEM);
    for (bad, message) in [
        (json!({ "Boot": { "BootSourceOverrideTarget": "Floppy" } }), "PropertyValueNotInList"),
        (json!({ "Boot": { "BootSourceOverrideEnabled": true } }), "PropertyValueTypeError"),
        (json!({ "Boot": { "BootOrder": ["Tape"] } }), "PropertyValueNotInList"),
        (json!({ "Boot": { "BootOrder": ["Pxe", "Pxe"] } }), "PropertyValueIncorrect"),
        (json!({ "Boot": { "BootOrder": [1] } }), "PropertyValueTypeError"),
        (json!({ "Boot": [] }), "PropertyValueTypeError"),
        (json!({ "Boot": pxe("Once"), "Model": "x" }), "PropertyNotWritable"),
        (json!({ "Boot": pxe("Once"), "Colour": "red" }), "PropertyUnknown"),
        (json!({ "IndicatorLED": "Lit", "PowerState": "Paused" }), "PropertyValueNotInList"),
        (json!({}), "EmptyJSON"),
    ] {
        bmc.patch(SYSTEM, bad).assert(400, message);
    }
    assert_eq!(bmc.read(SYSTEM), before);
}

#[test]
fn the_probe_registers_after_the_boot_and_then_every_30_seconds() {
    let mut bmc = Bmc::new(unhurried(&[]));
    bmc.patch_boot(pxe("Once"));
    bmc.reset("On");
    assert_eq!(bmc.wait(69), []);
    assert_eq!(bmc.service.next_change(), Some(secs(70)));

    let first = bmc.wait(1);
    assert_eq!(first[0].body["systemUUID"], bmc.read(SYSTEM)["UUID"]);
    let mac = &bmc.read(&format!("{SYSTEM}/EthernetInterfaces/1"))["MACAddress"];
    assert_eq!(
        first[0].body["data"]["networkInterfaces"][0],
        json!({ "name": "eth0", "ipAddress": "10.0.0.1", "macAddress": mac })
    );
    assert_eq!(bmc.wait(29), []);
    assert_eq!(bmc.wait(1), first);
    assert_eq!(bmc.wait(3600), first, "missed reports do not pile up");
}

#[test]
fn the_probe_retries_until_its_machine_stops() {
    for reset_type in ["ForceOff", "GracefulRestart"] {
        let mut bmc = Bmc::with(&[]);
        bmc.patch_boot(pxe("Once"));
        bmc.reset("On");
        let due = bmc.wait(0);
        bmc.service.registration_failed(&due[0]);
        assert_eq!(bmc.wait(1), due);

        bmc.reset(reset_type);
        bmc.service.registration_failed(&due[0]);
        assert_eq!(bmc.wait(3600), []);
        assert_eq!(bmc.service.next_change(), None);
    }
}

#[test]
fn q13b_the_override_is_set_despite_the_warnings() {
    for (quirks, status) in [(&[Quirk::Q13b][..], 400), (&[Quirk::Q13a, Quirk::Q13b], 200)] {
        let mut bmc = Bmc::with(quirks);
        bmc.patch_boot(pxe_once_in("Legacy")).assert(status, "SYS444");
        let set = bmc.machine().boot_override;
        assert_eq!((&*set.target, set.mode.as_deref()), ("Pxe", Some("UEFI")));
    }
}

#[test]
fn q22_the_target_is_locked_during_the_self_test() {
    let mut bmc = Bmc::new(unhurried(&[Quirk::Q22]));
    assert_eq!(bmc.patch_boot(pxe("Once")).status(), 204);
    bmc.reset("On");
    bmc.wait(69);
    bmc.patch_boot(pxe("Once")).assert(400, "UnableToModifyDuringSystemPOST");
    bmc.wait(1);
    assert_eq!(bmc.patch_boot(pxe("Once")).status(), 204);
}

#[test]
fn q23a_and_q23b_refuse_the_mode() {
    for (quirk, shown, message) in [(Quirk::Q23a, false, "PropertyUnknown"), (Quirk::Q23b, true, "PropertyNotWritable")]
    {
        let mut bmc = Bmc::with(&[quirk]);
        assert_eq!(bmc.read(SYSTEM)["Boot"].get("BootSourceOverrideMode").is_some(), shown);
        bmc.patch_boot(pxe_once_in("UEFI")).assert(400, message);
        assert_eq!(bmc.patch_boot(pxe("Once")).status(), 204);
    }
}

#[test]
fn q23c_sending_the_mode_spoils_the_next_boot() {
    let mut bmc = Bmc::with(&[Quirk::Q23c]);
    for boot in [pxe_once_in("UEFI"), pxe("Once")] {
        assert_eq!(bmc.patch_boot(boot).status(), 204);
        bmc.reset("ForceRestart");
    }
    assert_eq!(bmc.machine().boots, [Disk, Network]);
}

#[test]
fn q23d_the_override_is_cleared_only_by_disabling_it() {
    let mut bmc = Bmc::with(&[Quirk::Q23d]);
    bmc.patch_boot(json!({ "BootSourceOverrideTarget": "None" })).assert(400, "PropertyValueNotInList");
    assert_eq!(bmc.patch_boot(json!({ "BootSourceOverrideEnabled": "Disabled" })).status(), 204);
}

#[test]
fn q24_properties_left_out_go_back_to_their_defaults() {
    let mut bmc = Bmc::with(&[Quirk::Q24]);
    bmc.patch_boot(pxe("Continuous"));
    assert_eq!(bmc.machine().boot_override.mode.as_deref(), Some("Legacy"));
    bmc.patch_boot(json!({ "BootSourceOverrideMode": "UEFI" }));
    let set = bmc.machine().boot_override;
    assert_eq!((set.enabled, &*set.target), (OverrideEnabled::Once, "None"));
}

#[test]
fn q25a_the_override_belongs_on_the_settings_object() {
    let mut bmc = Bmc::with(&[Quirk::Q25a]);
    bmc.patch_boot(pxe("Once")).assert(400, "OperationSupportedInFutureStateURI");
    let system = bmc.get(SYSTEM);
    let settings = link(&system.json()["@Redfish.Settings"]["SettingsObject"]).to_owned();
    let body = json!({ "Boot": pxe("Once") }).to_string();
    for (tagged, status) in [(system, 412), (bmc.get(&settings), 204)] {
        let answer = bmc.authorized("PATCH", &settings, &[("if-match", tagged.header("etag"))], &body);
        assert_eq!(answer.status(), status);
    }
    bmc.reset("On");
    assert_eq!(bmc.machine().boots, [Network]);
}

#[test]
fn q25b_the_settings_object_refuses_the_override() {
    let mut bmc = Bmc::with(&[Quirk::Q25b]);
    let system = bmc.read(SYSTEM);
    let settings = link(&system["@Redfish.Settings"]["SettingsObject"]);
    bmc.patch(settings, json!({ "Boot": pxe("Once") })).assert(400, "PropertyNotWritable");
    assert_eq!(bmc.patch_boot(pxe("Once")).status(), 204);
}

#[test]
fn q36_redfish_and_the_host_disagree_on_the_uuid() {
    let mut bmc = Bmc::with(&[Quirk::Q36]);
    bmc.patch_boot(pxe("Once"));
    bmc.reset("On");
    let registration = bmc.wait(0).remove(0);
    let host = registration.body["systemUUID"].as_str().unwrap().to_uppercase();
    let pairs = [6, 4, 2, 0, 11, 9, 16, 14].map(|at| &host[at..at + 2]);
    let groups = [&pairs[..4].concat(), &pairs[4..6].concat(), &pairs[6..].concat(), &host[19..]];
    assert_eq!(bmc.read(SYSTEM)["UUID"], groups.join("-"));
}
