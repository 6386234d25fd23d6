//! Tests of a Server's discovery boot: its ignition, its power requests and its timeout.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_sim::{BmcConfig, BootSource, Quirk};
use davit_testkit::Rig;
use davit_tests::{Lab, fixtures, objects::*};
use serde_json::{Value, json};

use crate::{quirky, running};

fn secret_text(lab: &Lab, name: &str, key: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(lab.get(&local(&SECRET, name))["data"][key].as_str().unwrap()).unwrap())
        .unwrap()
}

fn without_registrations(settings: &[(&'static str, &str)]) -> Lab {
    let mut lab = Lab::with(settings);
    lab.rig.deliver_registrations(false);
    lab
}

#[test]
fn the_keys_parse_the_hash_verifies_and_the_ignition_names_them() {
    let mut lab = Lab::default();
    lab.marks_boot_ready = false;
    let server = lab.reach(&lab.plug_in(BmcConfig::default()), state("Discovery", "Off"));
    let boot = lab.reach(&local(&BOOT, "bmc-system-0"), json!({"status": {"state": "Pending"}}));
    assert!(
        ["bmc-system-0", "bmc-system-0-ssh"].iter().all(|name| is_owned_by(&lab.get(&local(&SECRET, name)), &boot))
    );

    let [pem, public, password] = ["pem", "pub", "password"].map(|key| secret_text(&lab, "bmc-system-0-ssh", key));
    assert_eq!(
        format!("{}\n", ssh_key::PrivateKey::from_openssh(pem).unwrap().public_key().to_openssh().unwrap()),
        public
    );
    assert!(password.len() == 20 && password.chars().all(|c| c.is_ascii_alphanumeric()));

    assert_eq!(secret_text(&lab, "bmc-system-0", "format"), "fcos");
    let ignition: Value = serde_saphyr::from_str(&secret_text(&lab, "bmc-system-0", "ignition")).unwrap();
    let user = json!({"name": "metal", "groups": ["wheel"], "ssh_authorized_keys": [public.trim_end()]});
    assert_has(&ignition, json!({"variant": "fcos", "version": "1.3.0", "passwd": {"users": [user]}}));
    assert!(bcrypt::verify(password, ignition["passwd"]["users"][0]["password_hash"].as_str().unwrap()).unwrap());
    let uuid = server["spec"]["systemUUID"].as_str().unwrap();
    let command = format!(
        "--net-host foo:latest metalprobe ./launch.sh --registry-url=http://localhost:30000 --server-uuid={uuid}\n"
    );
    assert!(ignition["systemd"]["units"][2]["contents"].as_str().unwrap().contains(&command));
}

#[test]
fn a_template_can_be_replaced_and_a_bad_one_is_refused_at_the_start() {
    let lab = Lab::with(&[("discovery-ignition-path", "run {{ .Image }}")]);
    lab.reach(&lab.plug_in(BmcConfig::default()), json!({"status": {"state": "Discovery"}}));
    assert_eq!(secret_text(&lab, "bmc-system-0", "ignition"), "run foo:latest");
    for (setting, cause) in [
        (("discovery-ignition-path", "{{.Imag}}"), "the placeholder \".Imag\", which is not one of .Image"),
        (("registry-url", "http://x; reboot"), "has the character ';'"),
    ] {
        let refusal = Rig::default()
            .start(fixtures::bundled("server"), &[("probe-os-image", "os"), ("registry-url", "http://x"), setting]);
        assert!(refusal.unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn a_uuid_cannot_inject_anything_into_the_ignition() {
    let lab = Lab::default();
    lab.add_bmc(Lab::ORIGIN, crate::tiny(json!({"UUID": null})));
    let server = inline_server("server", Lab::PORT, "x\nExecStart=evil")
        .with(json!({"spec": {"systemURI": "/redfish/v1/Systems/1"}}));
    lab.reach_reason(&lab.create(server), "InvalidIgnition");
    assert_eq!(lab.list(&SECRET), [Value::Null; 0]);
}

#[test]
fn discovery_boots_the_network_once_and_leaves_nothing_behind() {
    let lab = Lab::default();
    let server = lab.available(BmcConfig { power_delay: Duration::from_secs(40), ..BmcConfig::default() });
    assert_eq!(lab.take_resets(), ["On", "GracefulShutdown"]);
    assert_eq!(lab.machine().boots, [BootSource::Network]);
    assert_eq!([lab.list(&BOOT), lab.list(&CONFIG_MAP)].concat(), [Value::Null; 0]);
    let storage = json!({"drives": [{"state": "Enabled"}, {}], "volumes": [{}]});
    let status = json!({"manufacturer": "Davit", "totalSystemMemory": "128Gi", "processors": [{}, {}], "storages": [storage], "networkInterfaces": [{}, {}]});
    assert_has(&lab.get(&server), json!({"spec": {"power": "Off", "bootConfigurationRef": null}, "status": status}));
}

#[test]
fn a_running_machine_is_shut_down_only_if_first_boot_is_enforced() {
    let lab = Lab::default();
    let server = lab.plug_in(running());
    lab.reach_reason(&server, "AlreadyRunning");
    lab.pass_seconds(2 * 3600);
    assert_eq!(lab.take_resets(), [""; 0]);

    let lab = Lab::with(&[("enforce-first-boot", "true")]);
    lab.available(running());
    assert_eq!(lab.take_resets(), ["GracefulShutdown", "On", "GracefulShutdown"]);
}

#[test]
fn edits_do_not_postpone_the_timeout_and_the_machine_is_cycled_with_new_keys() {
    let lab = without_registrations(&[("discovery-timeout", "100s")]);
    let server = lab.plug_in(BmcConfig::default());
    lab.reach_reason(&server, "WaitingForRegistration");
    let password = secret_text(&lab, "bmc-system-0-ssh", "password");
    lab.pass_seconds(90);
    lab.patch(&server, annotation("touched", "yes"));
    assert_eq!(lab.take_resets(), ["On"]);
    lab.pass_seconds(11);
    assert_eq!(lab.take_resets(), ["GracefulShutdown", "On"]);
    assert_eq!(lab.machine().boots, [BootSource::Network; 2]);
    assert_ne!(secret_text(&lab, "bmc-system-0-ssh", "password"), password);
    assert_eq!(lab.warnings(&server), ["DiscoveryTimedOut"]);
}

#[test]
fn the_timeout_does_not_run_before_the_boot_configuration_is_ready() {
    let mut lab = Lab::with(&[("discovery-timeout", "1s")]);
    lab.marks_boot_ready = false;
    let server = lab.plug_in(BmcConfig::default());
    lab.pass_seconds(600);
    assert_has(&lab.get(&server), state("Discovery", "Off"));
    assert_eq!((lab.take_resets().len(), lab.events(&server).len()), (0, 0));
}

#[test]
fn a_registration_counts_at_once_and_an_unparsable_address_is_skipped() {
    let lab = without_registrations(&[]);
    let server = lab.plug_in(BmcConfig::default());
    lab.reach_reason(&server, "WaitingForRegistration");
    let interfaces = json!([{"name": "bad", "ipAddress": "nonsense"}, {"name": "eth\u{1b}0", "ipAddress": "2001:DB8::1", "macAddress": "m"}]);
    let body = json!({"systemUUID": lab.machine().host_uuid.to_uppercase(), "data": {"networkInterfaces": interfaces}});
    lab.request("POST", "/register", body.to_string().as_bytes());
    lab.settle();
    assert_has(
        &lab.get(&server),
        json!({"status": {"state": "Available", "networkInterfaces": [{"name": "eth0", "ip": "2001:db8::1"}]}}),
    );
}

#[test]
fn a_byte_swapped_uuid_still_finds_its_server_q36() {
    let lab = Lab::default();
    let server = lab.available(quirky(&[Quirk::Q36]));
    assert_ne!(lab.get(&server)["spec"]["systemUUID"], lab.machine().host_uuid);
}

#[test]
fn storage_that_needs_a_licence_does_not_hold_up_discovery_q06() {
    let lab = Lab::default();
    let server = lab.get(&lab.available(quirky(&[Quirk::Q06])));
    assert_has(&server, json!({"status": {"storages": null, "processors": [{}, {}]}}));
    assert!(condition(&server, "InventoryPartial")["message"].as_str().unwrap().contains("/Storage"));
}

#[test]
fn a_boot_configuration_that_vanishes_is_recreated_or_forgotten() {
    let mut lab = without_registrations(&[]);
    let server = lab.plug_in(BmcConfig::default());
    lab.reach_reason(&server, "WaitingForRegistration");
    lab.delete(&local(&BOOT, &server.name));
    let boot = lab.reach(&local(&BOOT, &server.name), json!({"status": {"state": "Ready"}}));
    assert_eq!(lab.get(&server)["spec"]["bootConfigurationRef"], full_ref(&boot));

    lab.rig.deliver_registrations(true);
    lab.reach(&server, state("Available", "Off"));
    lab.patch(&server, json!({"spec": {"bootConfigurationRef": full_ref(&boot)}}));
    lab.reach(&server, json!({"spec": {"bootConfigurationRef": null}}));
}

#[test]
fn somebody_elses_boot_configuration_is_not_overwritten() {
    let lab = Lab::default();
    let theirs =
        lab.create(object(&local(&BOOT, "bmc-system-0"), json!({"serverRef": {"name": "other"}, "image": "theirs"})));
    lab.reach_reason(&lab.plug_in(BmcConfig::default()), "BootConfigurationTaken");
    assert_has(&lab.get(&theirs), json!({"spec": {"image": "theirs"}}));
}
