//! The variables of BMC settings.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_sim::{BmcConfig, Vendor};
use davit_tests::firmware::{Flow::BmcSettings, made_by};

use super::*;

fn secret(password: &str) -> Value {
    object(&local(&SECRET, "site"), Value::Null)
        .with(json!({"spec": null, "data": {"password": BASE64_STANDARD.encode(password)}}))
}

fn from_entry(key: &str, source: &str, namespace: &str, name: &str, entry: &str) -> Value {
    json!({"key": key, "valueFrom": {source: {"namespace": namespace, "name": name, "key": entry}}})
}

#[test]
fn r14_each_bmc_gets_its_own_values_and_a_secret_that_stays_hidden() {
    let lab = Lab::default();
    let origin = |index: u16| format!("http://127.0.0.1:{}", Lab::PORT + index);
    for index in 0..2 {
        lab.add_bmc(&origin(index), BmcConfig { index: index.into(), ..made_by(Vendor::Dell) });
        lab.create(
            bmc(&format!("m{index}"), Lab::PORT + index).with(json!({"spec": {"hostname": format!("host{index}")}})),
        );
        lab.reach(&SERVER.named(&format!("m{index}-system-0")), state("Available", "Off"));
    }
    lab.take_effects();
    let variables = json!([
        {"key": "NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.BMCRef.name"}}},
        {"key": "HOST", "valueFrom": {"objectFieldRef": {"kind": "BMC", "name": "$(NAME)", "fieldPath": "spec.hostname"}}},
        from_entry("PASSWORD", "secretKeyRef", "default", "site", "password"),
    ]);
    let template = json!({"variables": variables, "settings": {"fooreboot": null, "ServerOS.1.HostName": "$(HOST)", "abc": "$(NAME):$(PASSWORD)"}});
    lab.create(secret("").with(json!({"data": {"password": null, "other": ""}})));
    let set = lab.create(BmcSettings.set("set", json!({"bmcSettingsTemplate": template})));
    lab.pass_seconds(300);
    assert!(
        why(&lab.list(&BMC_SETTINGS)[0]).contains("the variable PASSWORD: Secret default/site has no /data/password")
    );
    assert_eq!((lab.take_redfish_bodies().len(), lab.list(&MAINTENANCE).len()), (0, 0));

    for password in ["hunter$$2", "\"changed\" $(NAME)"] {
        lab.patch(&local(&SECRET, "site"), secret(password));
        lab.pass_seconds(300);
        for index in 0..2 {
            let values = lab.with_bmc(&origin(index), |service| {
                ["ServerOS.1.HostName", "abc"].map(|name| service.manager_attribute(name).unwrap())
            });
            assert_eq!(
                values,
                [format!("host{index}"), format!("m{index}:{password}")],
                "{}",
                why(&lab.list(&BMC_SETTINGS)[0])
            );
        }
        lab.reach_reason(&set, "2 of 2");
        lab.take_effects();
        lab.pass_seconds(3 * 3600);
        assert_eq!(lab.take_redfish_bodies(), [Value::Null; 0]);
    }
    let shown =
        json!([lab.list(&BMC_SETTINGS), lab.list(&MAINTENANCE), lab.list(&EVENT), lab.log(), lab.traces()]).to_string();
    let leak = shown.find("hunter").or(shown.find(r#"\"changed"#)).map(|at| &shown[at.saturating_sub(400)..at]);
    assert_eq!(leak, None);
}

#[test]
fn a_value_stays_text_in_a_request_and_each_change_of_it_is_applied() {
    let lab = Lab::default();
    lab.available(made_by(Vendor::Hpe));
    let map = lab
        .create(object(&local(&CONFIG_MAP, "site-bmc"), Value::Null).with(json!({"spec": null, "data": {"ntp": "a"}})));
    let variables = json!([{"key": "N", "valueFrom": {"fieldRef": {"fieldPath": "spec.BMCRef.name"}}}, from_entry("NTP", "configMapKeyRef", "default", "site-$(N)", "ntp")]);
    let settings = json!({"fooreboot": null, "PATCH /redfish/v1/Managers/BMC/NetworkProtocol": r#"{"NTP": {"NTPServers": ["$(NTP)"]}}"#});
    lab.create(BmcSettings.object("flow", "bmc", json!({"variables": variables, "settings": settings})));
    // There are more changes than the budget of repairs allows.
    for server in ["b", "c", "d", "e", r#"f", "g"#] {
        lab.patch(&map, json!({"data": {"ntp": server}}));
        lab.pass_seconds(120);
        assert_eq!(lab.service(|service| service.manager_attribute("/NTP/NTPServers")), Some(json!([server])));
    }
}

#[test]
fn a_flow_cannot_send_a_secret_from_another_namespace() {
    let lab = Lab::default();
    lab.available(made_by(Vendor::Dell));
    lab.take_effects();
    let variables = [from_entry("TOKEN", "secretKeyRef", "kube-system", "admin", "token")];
    let settings =
        lab.create(BmcSettings.object("flow", "bmc", json!({"variables": variables, "settings": {"abc": "$(TOKEN)"}})));
    let image = json!({"image": {"secretRef": {"namespace": "kube-system", "name": "admin"}}});
    let update = lab.create(davit_tests::firmware::Flow::BiosVersion.object("flow", "bmc", image));
    [settings, update].iter().for_each(|flow| lab.reach_reason(flow, "--firmware-source-namespace"));
    assert_eq!(lab.take_redfish_bodies(), [Value::Null; 0]);
}
