//! Tests of the path from an Endpoint or a BMC to a discovered Server.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_sim::{BmcConfig, BootSource, PowerState, RunningBmc, Scheme, Simulator};
use davit_tests::{Stage, eventually, objects::*};
use serde_json::{Value, json};

use crate::{DAVIT, request, running};

/// Starts a simulated BMC whose machine never registers by itself.
async fn silent_machine(power: PowerState) -> RunningBmc {
    let config = BmcConfig { power: Some(power), ..BmcConfig::default() };
    Simulator::new(None).serve(config, ([127, 0, 0, 1], 0).into(), Scheme::Http).await.unwrap()
}

fn uuid_of(simulated: &RunningBmc) -> String {
    simulated.with(|service| service.machines().remove(0).host_uuid)
}

fn prefix_flag(stage: &Stage, simulated: &RunningBmc) -> String {
    format!("--mac-prefixes-file={}", stage.file("prefixes.yaml", prefix_file(simulated.address().port())))
}

async fn assert_described_with_its_server(stage: &Stage, name: &str, simulated: &RunningBmc) -> (Value, Value) {
    let status = json!({
        "ip": "127.0.0.1",
        "macAddress": "23:11:8A:33:CF:EA",
        "state": "Enabled",
        "powerState": "On",
        "firmwareVersion": simulated.with(|service| service.bmc_version()),
    });
    let bmc = stage.reach(&BMC.named(name), json!({"status": status})).await;
    assert!(bmc["status"]["model"].is_string());
    let uuid = uuid_of(simulated);
    let spec =
        json!({"uuid": uuid, "systemUUID": uuid, "systemURI": "/redfish/v1/Systems/1", "bmcRef": {"name": name}});
    let server = stage.reach(&SERVER.named(&format!("{name}-system-0")), json!({"spec": spec})).await;
    assert!(is_owned_by(&server, &bmc));
    (bmc, server)
}

#[tokio::test]
async fn s01_s02_an_endpoint_yields_a_secret_a_bmc_and_a_server() {
    let (stage, simulated) = (Stage::new(DAVIT).await, silent_machine(PowerState::On).await);
    let _operator = stage.operator(&[&prefix_flag(&stage, &simulated)]);
    let endpoint = stage.apply(endpoint("port", "23:11:8A:33:CF:EA")).await;

    let secret =
        stage.reach(&BMC_SECRET.named("port"), json!({"data": {"username": "Zm9v", "password": "YmFy"}})).await;
    let (bmc, _) = assert_described_with_its_server(&stage, "port", &simulated).await;
    let spec = json!({
        "endpointRef": {"name": "port"},
        "bmcSecretRef": {"name": "port"},
        "protocol": protocol(simulated.address().port()),
        "consoleProtocol": {"name": "SSH", "port": 22},
    });
    assert_eq!(bmc["spec"], spec);
    let owner = stage.get(&endpoint).await;
    assert!(is_owned_by(&secret, &owner) && is_owned_by(&bmc, &owner));
    stage.delete(&endpoint).await;
}

#[tokio::test]
async fn s03_a_bmc_with_inline_access_passes_its_labels_to_its_server() {
    let ((stage, _operator, _boot), simulated) = (running(&[]).await, silent_machine(PowerState::On).await);
    let labels = json!({"rack": "r1", "room": "cold"});
    stage.apply(bmc("bmc", simulated.address().port()).with(json!({"metadata": {"labels": labels}}))).await;
    let (_, server) = assert_described_with_its_server(&stage, "bmc", &simulated).await;
    assert_eq!(server["metadata"]["labels"], labels);
}

#[tokio::test]
async fn s05_an_empty_secret_is_harmless_and_a_new_boot_configuration_becomes_pending() {
    let stage = Stage::new(DAVIT).await;
    let operator = stage.operator(&[]);
    stage.apply(object(&BMC_SECRET.named("empty"), Value::Null).with(json!({"spec": null}))).await;
    let boot = stage.apply(object(&local(&BOOT, "boot"), json!({"serverRef": {"name": "any"}}))).await;
    stage.reach(&boot, json!({"status": {"state": "Pending"}})).await;
    for plugin in ["endpoint", "bmc", "server"] {
        operator.runs(plugin, 1).await;
    }
    for trouble in [json!({"level": "ERROR"}), json!({"message": "reconcile failed"})] {
        assert_eq!(operator.entries(trouble), [Value::Null; 0]);
    }
}

/// Stands in for the boot controller and the probe, to discover a Server that has just been created.
async fn discover(stage: &Stage, name: &str, simulated: &RunningBmc) -> Value {
    let (server, boot, uuid) = (SERVER.named(name), local(&BOOT, name), uuid_of(simulated));
    let inventory = json!({"status": {"manufacturer": "Davit", "model": "Simulated 1U", "processors": [{}, {}]}});
    let held = json!({"metadata": {"finalizers": ["metal.ironcore.dev/server"]}, "spec": {"power": "Off"}});
    let waiting = stage.reach(&server, state("Discovery", "Off").with(inventory).with(held)).await;
    let spec = json!({"serverRef": {"name": name}, "image": "fooOS:latest", "ignitionSecretRef": {"name": name}});
    let pending = stage.reach(&boot, json!({"spec": spec, "status": {"state": "Pending"}})).await;
    assert_eq!(waiting["spec"]["bootConfigurationRef"], full_ref(&pending));

    let (keys, ignition) =
        (stage.get(&local(&SECRET, &format!("{name}-ssh"))).await, stage.get(&local(&SECRET, name)).await);
    assert!(is_owned_by(&keys, &pending) && is_owned_by(&ignition, &pending));
    let text = |field: &Value| String::from_utf8(BASE64_STANDARD.decode(field.as_str().unwrap()).unwrap()).unwrap();
    let key = ssh_key::PrivateKey::from_openssh(text(&keys["data"]["pem"])).unwrap().public_key().to_openssh().unwrap();
    assert_eq!(text(&keys["data"]["pub"]), format!("{key}\n"));
    let ignition = text(&ignition["data"]["ignition"]);
    assert!(ignition.contains(&format!(
        "foo:latest metalprobe ./launch.sh --registry-url=http://{} --server-uuid={uuid}",
        stage.registry
    )));
    let user = &serde_saphyr::from_str::<Value>(&ignition).unwrap()["passwd"]["users"][0];
    assert_has(user, json!({"name": "metal", "ssh_authorized_keys": [key]}));
    assert!(bcrypt::verify(text(&keys["data"]["password"]), user["password_hash"].as_str().unwrap()).unwrap());

    stage.set_status(&boot, json!({"state": "Ready"})).await;
    let booted = stage.reach(&server, state("Discovery", "On").with(json!({"spec": {"power": "On"}}))).await;
    assert_has(condition(&booted, "PoweringOn"), json!({"status": "True", "reason": "ServerPowerOn"}));
    assert_eq!(simulated.with(|service| service.machines().remove(0).boots.pop()), Some(BootSource::Network));

    let interfaces = json!([{"name": "eth0", "ipAddress": "10.0.0.7", "macAddress": "aa:bb:cc:dd:ee:ff"}]);
    let registration = json!({"systemUUID": uuid, "data": {"networkInterfaces": interfaces}}).to_string();
    assert_eq!(request("POST", &format!("http://{}/register", stage.registry), registration).await.unwrap().0, 201);
    let found = json!({
        "spec": {"power": "Off", "bootConfigurationRef": null},
        "status": {"networkInterfaces": [{"name": "eth0", "ip": "10.0.0.7", "macAddress": "aa:bb:cc:dd:ee:ff"}]},
    });
    let available = stage.reach(&server, state("Available", "Off").with(found)).await;
    stage.reach(&boot, Value::Null).await;
    eventually(async || match request("GET", &format!("http://{}/systems/{uuid}", stage.registry), "").await? {
        (404, _) => Ok(()),
        (_, registration) => Err(registration),
    })
    .await;
    available
}

#[tokio::test]
async fn s06_s07_a_server_from_an_endpoint_is_discovered_and_takes_its_bios_settings_with_it() {
    let (stage, simulated) = (Stage::new(DAVIT).await, silent_machine(PowerState::On).await);
    let _operator =
        stage.operator(&[&prefix_flag(&stage, &simulated), "--plugins=endpoint,bmc,server,boot-configuration"]);
    stage.apply(endpoint("port", "23:11:8A:33:CF:EA")).await;
    let server = target_of(&discover(&stage, "port-system-0", &simulated).await);

    let settings = stage.apply(object(&BIOS_SETTINGS.named("settings"), json!({"version": "1"}))).await;
    stage.patch(&server, json!({"spec": {"biosSettingsRef": {"name": "settings"}}})).await;
    stage.try_delete(&server).await.unwrap();
    stage.reach(&settings, Value::Null).await;
}

#[tokio::test]
async fn s08_a_server_with_inline_access_is_located_by_its_uuid_and_discovered() {
    let (stage, simulated) = (Stage::new(DAVIT).await, silent_machine(PowerState::On).await);
    let _operator = stage.operator(&[]);
    stage.apply(inline_server("inline", simulated.address().port(), &uuid_of(&simulated))).await;
    let storages =
        json!([{"drives": [{"state": "Enabled", "mediaType": "SSD"}, {}], "volumes": [{"raidType": "RAID1"}]}]);
    assert_has(
        &discover(&stage, "inline", &simulated).await,
        json!({"spec": {"systemURI": "/redfish/v1/Systems/1"}, "status": {"storages": storages}}),
    );
}

#[tokio::test]
async fn s09_without_a_registration_discovery_starts_over() {
    let (stage, _operator, _boot) = running(&["--discovery-timeout=1s"]).await;
    let (history, simulated) = (stage.history(&SERVER).await, silent_machine(PowerState::Off).await);
    let server = stage.plug_in("bmc", &simulated).await;
    let states = history.reach(&server.name, "/status/state", 6).await;
    assert_eq!(states[..6], ["Initial", "Discovery"].repeat(3));
}
