//! BIOS settings.

use davit_sim::{BmcConfig, Quirk, Tree, Vendor};
use serde_json::{Value, json};

use crate::support::*;

const BIOS: &str = "/redfish/v1/Systems/1/Bios";
const SETTINGS: &str = "/redfish/v1/Systems/1/Bios/Settings";

fn write(bmc: &mut Bmc, attributes: Value) -> Answer {
    bmc.patch(SETTINGS, json!({ "Attributes": attributes }))
}

fn write_on_reset(bmc: &mut Bmc, attributes: Value) -> Answer {
    let when = json!({ "ApplyTime": "OnReset" });
    bmc.patch(SETTINGS, json!({ "Attributes": attributes, "@Redfish.SettingsApplyTime": when }))
}

fn current(bmc: &mut Bmc, name: &str) -> Value {
    bmc.read(BIOS)["Attributes"][name].take()
}

fn registry_uri(bmc: &mut Bmc) -> String {
    let file = bmc.read("/redfish/v1/Registries/BiosAttributeRegistry");
    file["Location"][0]["Uri"].as_str().unwrap().to_owned()
}

fn definition(bmc: &mut Bmc, name: &str) -> Value {
    let uri = registry_uri(bmc);
    let entries = bmc.read(&uri)["RegistryEntries"]["Attributes"].take();
    entries.as_array().unwrap().iter().find(|it| it["AttributeName"] == name).unwrap().clone()
}

#[test]
fn values_wait_for_a_boot_in_each_vendors_settings_object() {
    for (vendor, suffix, shown) in [
        (Vendor::Standard, "Settings", 1),
        (Vendor::Dell, "Settings", 1),
        (Vendor::Hpe, "settings/", 8),
        (Vendor::Lenovo, "Pending", 8),
    ] {
        let mut bmc = Bmc::of(vendor, &[]);
        assert_eq!(bmc.read(SYSTEM)["Manufacturer"], vendor.manufacturer());
        let uri = format!("{BIOS}/{suffix}");
        assert_eq!(link(&bmc.read(BIOS)["@Redfish.Settings"]["SettingsObject"]), uri);

        let changes = json!({ "abc": "new", "fooreboot": -10, "Turbo": true });
        assert_eq!(bmc.patch(&uri, json!({ "Attributes": changes })).status(), 204);
        let pending = bmc.read(&uri)["Attributes"].take();
        assert_eq!((pending.as_object().unwrap().len(), &pending["fooreboot"]), (shown, &json!(-10)));
        assert_eq!(current(&mut bmc, "abc"), "new");
        assert_eq!(current(&mut bmc, "fooreboot"), 123);

        bmc.reset("On");
        assert_eq!(current(&mut bmc, "fooreboot"), -10);
        assert_eq!(bmc.service.pending_bios_attribute(0, "fooreboot"), None);
        assert_eq!(bmc.read(BIOS)["@Redfish.Settings"]["Messages"][0]["Severity"], "OK");
    }
}

#[test]
fn one_bad_value_refuses_the_whole_write() {
    let mut bmc = Bmc::with(&[]);
    for (name, value, message) in [
        ("nothing", json!(1), "PropertyUnknown"),
        ("Serial", json!("x"), "PropertyNotWritable"),
        ("fooreboot", json!("1"), "PropertyValueTypeError"),
        ("fooreboot", json!(1.5), "PropertyValueTypeError"),
        ("fooreboot", json!(-11), "PropertyValueOutOfRange"),
        ("Turbo", json!("true"), "PropertyValueTypeError"),
        ("AssetTag", json!("x".repeat(17)), "PropertyValueOutOfRange"),
        ("BootMode", json!("Legacy BIOS Mode"), "PropertyValueNotInList"),
    ] {
        write(&mut bmc, json!({ "abc": "new", name: value })).assert(400, message);
    }
    let at_once = json!({ "Attributes": {}, "@Redfish.SettingsApplyTime": { "ApplyTime": "Immediate" } });
    bmc.patch(SETTINGS, at_once).assert(400, "PropertyValueNotInList");
    assert_eq!(bmc.patch(BIOS, json!({ "Attributes": { "abc": "new" } })).status(), 405);
    assert_eq!(current(&mut bmc, "abc"), "bar");
}

#[test]
fn a_dependency_keeps_an_attribute_read_only() {
    let mut bmc = Bmc::with(&[]);
    write(&mut bmc, json!({ "Tpm": "On" }));
    write(&mut bmc, json!({ "TpmMode": "Tpm12" })).assert(400, "PropertyNotWritable");
    assert_eq!(definition(&mut bmc, "TpmMode")["ReadOnly"], true);
    bmc.reset("On");
    assert_eq!(definition(&mut bmc, "TpmMode")["ReadOnly"], false);
    assert_eq!(write(&mut bmc, json!({ "TpmMode": "Tpm12" })).status(), 204);
}

#[test]
fn dell_takes_names_and_shows_display_names() {
    let mut bmc = Bmc::of(Vendor::Dell, &[]);
    write(&mut bmc, json!({ "BootMode": "Bios" }));
    bmc.reset("On");
    assert_eq!(current(&mut bmc, "BootMode"), "Legacy BIOS Mode");
    assert_eq!(bmc.service.bios_attribute(0, "BootMode"), Some(json!("Bios")));
}

#[test]
fn drift_and_foreign_changes_show_and_can_be_withdrawn() {
    let mut bmc = Bmc::with(&[]);
    bmc.service.set_bios_attribute(0, "fooreboot", 5);
    bmc.service.set_pending_bios_attribute(0, "Turbo", false);
    assert_eq!(current(&mut bmc, "fooreboot"), 5);
    assert_eq!(bmc.read(SETTINGS)["Attributes"], json!({ "Turbo": false }));
    write(&mut bmc, json!({ "Turbo": true }));
    assert_eq!(bmc.read(SETTINGS)["Attributes"], json!({}));
}

#[test]
fn a_capture_without_link_or_registry_takes_settings_at_sd() {
    let documents = json!({
        ROOT: { "Systems": { "@odata.id": SYSTEMS } },
        SYSTEMS: { "Members": [{ "@odata.id": SYSTEM }] },
        SYSTEM: { "Manufacturer": "LENOVO", "Bios": { "@odata.id": BIOS } },
        BIOS: { "Attributes": { "Cores": 4 } },
    });
    let tree = Tree::from_capture(documents.to_string().as_bytes()).unwrap();
    assert_eq!(tree.vendor(), Vendor::Lenovo);
    let mut bmc = Bmc::new(BmcConfig { tree, ..BmcConfig::default() });
    let uri = format!("{BIOS}/SD");
    bmc.patch(&uri, json!({ "Attributes": { "Cores": "2" } })).assert(400, "PropertyValueTypeError");
    bmc.patch(&uri, json!({ "Attributes": { "Cores": 2 } }));
    assert_eq!(bmc.read(&uri)["Attributes"], json!({ "Cores": 2 }));
}

#[test]
fn q26_only_a_job_applies_settings() {
    let mut bmc = Bmc::of(Vendor::Dell, &[Quirk::Q26]);
    assert_eq!(write(&mut bmc, json!({ "fooreboot": 1 })).status(), 200);
    bmc.reset("On");
    assert_eq!(current(&mut bmc, "fooreboot"), 123);
    assert_eq!(write_on_reset(&mut bmc, json!({ "fooreboot": 1 })).status(), 200);

    let queued = write_on_reset(&mut bmc, json!({ "fooreboot": 2 }));
    assert_eq!(bmc.read(queued.header("location"))["TaskState"], "Pending");
    write_on_reset(&mut bmc, json!({ "Turbo": false })).assert(400, "SYS011");
    bmc.reset("ForceRestart");
    assert_eq!(bmc.read(queued.header("location"))["TaskState"], "Completed");
    assert_eq!(current(&mut bmc, "fooreboot"), 2);
}

#[test]
fn q28_the_registry_is_elsewhere_and_everything_needs_a_boot() {
    let mut bmc = Bmc::with(&[Quirk::Q28]);
    assert!(registry_uri(&mut bmc).starts_with("/registries/"));
    assert_eq!(bmc.read(BIOS)["AttributeRegistry"], "BiosAttributeRegistry.v1_0_9");
    assert_eq!(definition(&mut bmc, "abc").get("ResetRequired"), None);
    write(&mut bmc, json!({ "abc": "new" }));
    assert_eq!(bmc.read(SETTINGS)["Attributes"], json!({ "abc": "new" }));
}

#[test]
fn q29a_a_boot_drops_what_was_pending() {
    let mut bmc = Bmc::with(&[Quirk::Q29a]);
    write(&mut bmc, json!({ "fooreboot": 1 }));
    bmc.reset("On");
    assert_eq!(current(&mut bmc, "fooreboot"), 123);
    assert_eq!(bmc.read(SETTINGS)["Attributes"], json!({}));
}

#[test]
fn q29b_values_show_before_their_job_ends() {
    let mut bmc = Bmc::with(&[Quirk::Q29b]);
    let queued = write(&mut bmc, json!({ "fooreboot": 1 }));
    bmc.reset("On");
    assert_eq!(current(&mut bmc, "fooreboot"), 1);
    assert_eq!(bmc.read(queued.header("location"))["TaskState"], "Running");
    write(&mut bmc, json!({ "fooreboot": 2 })).assert(400, "SYS011");
    bmc.wait(1);
    assert_eq!(write(&mut bmc, json!({ "fooreboot": 2 })).status(), 202);
}
