//! Tests of adding, replacing and removing plugins in the plugin directory while the operator runs.

use std::{fs, os::unix::fs::symlink, path::Path};

use davit_dev::metal_crds;
use davit_sim::{BmcConfig, Scheme};
use davit_tests::{
    Operator, Stage, copy_plugin,
    fixtures::{self, edition},
    objects::*,
    relay::{Relay, Stop},
};
use serde_json::{Value, json};

use crate::DAVIT;

async fn with_rogue() -> (Stage, Operator) {
    let stage = Stage::new(DAVIT).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let operator = stage.operator(&["--plugins=none"]);
    operator.runs("rogue", 1).await;
    (stage, operator)
}

#[tokio::test]
async fn nothing_is_reconciled_until_a_plugin_is_copied_in_or_after_it_is_removed() {
    let stage = Stage::new(DAVIT).await;
    let server = stage.apply(ignored_server("server")).await;
    let claim = stage.apply(claim("claim", json!({}))).await;
    let untouched = stage.get(&claim).await;
    let operator = stage.operator(&["--plugins=none"]);
    operator.logs(1, json!({"message": "operator started"})).await;

    // Wait for another plugin's work, which shows that the operator has had time to touch the claim.
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    edition(&stage, 1).await;
    assert_eq!(stage.get(&claim).await, untouched);

    copy_plugin(&stage.plugin_dir(), "server-claim", fixtures::bundled("server-claim"));
    let bound = stage.reach(&claim, json!({"spec": naming(&server)})).await;
    assert_eq!(stage.get(&server).await["spec"]["serverClaimRef"], full_ref(&bound));

    fs::remove_file(stage.plugin_dir().join("server-claim.wasm")).unwrap();
    operator.logs(1, json!({"message": "plugin removed", "plugin": "server-claim"})).await;
    let late = stage.apply(davit_tests::objects::claim("late", json!({}))).await;
    edition(&stage, 2).await;
    assert_has(&stage.get(&late).await, json!({"metadata": {"finalizers": null}, "status": null}));
}

#[tokio::test]
async fn a_file_replaces_the_bundled_plugin_until_it_is_removed() {
    let stage = Stage::new(DAVIT).await;
    let (name, operator) = ("boot-configuration", stage.operator(&["--plugins=boot-configuration"]));
    let bundled = operator.runs(name, 1).await;
    copy_plugin(&stage.plugin_dir(), name, &fixtures::rebuilt(fixtures::bundled(name)));
    assert_ne!(operator.runs(name, 2).await["digest"], bundled["digest"]);
    fs::remove_file(stage.plugin_dir().join("boot-configuration.wasm")).unwrap();
    assert_has(&operator.runs(name, 3).await, json!({"source": "bundled", "digest": bundled["digest"]}));
}

#[tokio::test]
async fn a_swap_drops_no_event_and_lists_nothing_again() {
    let (stage, operator) = with_rogue().await;
    let mut orders = 0;
    for (swap, letter) in ['B', 'A', 'B'].into_iter().enumerate() {
        copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue(letter));
        while operator.entries(json!({"message": "plugin running"})).len() < swap + 2 {
            // Changes keep coming, before, during and after the swap.
            let order = fixtures::order(&format!("order-{}", orders % 50), "sign", "");
            stage.apply(order.with(json!({"data": {"round": orders.to_string()}}))).await;
            orders += 1;
        }
    }
    let is_signed = |order: &Value| {
        let signed_round = order["data"]["signed"].as_str().and_then(|signature| signature.split(' ').next());
        signed_round.is_some() && signed_round == order["data"]["round"].as_str()
    };
    stage.reach_count(&CONFIG_MAP, orders.min(50), is_signed).await;
    assert_eq!(edition(&stage, 0).await, 'B');
    assert_eq!(operator.entries(json!({"message": "listed", "kind": "ConfigMap (v1)"})).len(), 1);
}

#[tokio::test]
async fn a_new_version_waits_for_the_key_that_the_old_one_is_working_on() {
    let (stage, operator) = with_rogue().await;
    // Compile both editions ahead, so that the swap below is quick.
    for (run, letter) in [(2, 'B'), (3, 'A')] {
        copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue(letter));
        operator.runs("rogue", run).await;
    }
    let simulated = stage.simulate(BmcConfig::default(), Scheme::Http).await;
    let slow = Relay::to(&simulated).await;
    slow.stop(Stop::BeforeReply(&["GET /redfish/v1/Systems/1 "]));
    stage.apply(fixtures::order("slow", "read-slowly", &format!("http://{}", slow.address))).await;
    slow.caught().await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('B'));
    operator.runs("rogue", 4).await;
    slow.resume();

    assert_eq!(edition(&stage, 1).await, 'B');
    operator.logs(1, json!({"message": "rogue edition B leaves"})).await;
    let messages: Vec<_> =
        operator.entries(json!({"plugin": "rogue"})).into_iter().map(|entry| entry["message"].clone()).collect();
    let expected = [
        "rogue edition A enters",
        "plugin running",
        "rogue edition A leaves",
        "rogue edition B enters",
        "rogue edition B leaves",
    ];
    assert_eq!(messages[3..], expected);
}

/// Lays the folder out as the kubelet does for a ConfigMap, and swaps it in the same way.
fn project(folder: &Path, revision: &str, component: &[u8]) {
    fs::create_dir(folder.join(revision)).unwrap();
    copy_plugin(&folder.join(revision), "rogue", component);
    symlink(revision, folder.join("..data_tmp")).unwrap();
    fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
}

#[tokio::test]
async fn the_symlink_swap_of_a_mounted_config_map_is_followed() {
    let stage = Stage::new(DAVIT).await;
    let folder = stage.plugin_dir();
    project(&folder, "..first", &fixtures::rogue('A'));
    symlink("..data/rogue.wasm", folder.join("rogue.wasm")).unwrap();
    let operator = stage.operator(&["--plugins=none"]);
    assert_eq!(edition(&stage, 1).await, 'A');
    project(&folder, "..second", &fixtures::rogue('B'));
    operator.runs("rogue", 2).await;
    assert_eq!(edition(&stage, 2).await, 'B');
}

#[tokio::test]
async fn a_bad_file_is_refused_by_name_and_the_previous_version_keeps_running() {
    let (stage, operator) = with_rogue().await;
    let whole = fixtures::rogue('B');
    let files = [
        (whole[..whole.len() / 2].to_vec(), "it is truncated or damaged"),
        (Vec::new(), "it is empty"),
        (b"<html>404</html>".to_vec(), "it is not WebAssembly"),
        (b"\0asm\x01\0\0\0".to_vec(), "it is a core WebAssembly module, not a component"),
        (
            fixtures::replace(&whole, "@0.1.0", "@0.9.0"),
            "built for contract version 0.9.0, and this host supports 0.1.x",
        ),
        (fixtures::bundled("boot-configuration").to_vec(), "its file must be named boot-configuration.wasm"),
    ];
    let file = stage.plugin_dir().join("rogue.wasm");
    for (number, (bytes, cause)) in (1..).zip(files) {
        fs::write(&file, bytes).unwrap();
        let refusal = operator.logs(number, json!({"message": "plugin refused", "source": file})).await;
        assert!(refusal["cause"].as_str().unwrap().contains(cause), "{refusal}");
        assert_eq!(edition(&stage, number).await, 'A');
    }
}

#[tokio::test]
async fn a_plugin_says_which_definition_it_lacks_and_starts_when_that_appears() {
    let mut stage = Stage::bare(DAVIT).await;
    let operator = stage.operator(&["--plugins=boot-configuration"]);
    let waiting = operator.logs(1, json!({"message": "plugin waiting", "plugin": "boot-configuration"})).await;
    assert!(waiting["reason"].as_str().unwrap().contains("does not serve ServerBootConfiguration"), "{waiting}");
    stage.install(&metal_crds()).await;
    let boot = stage.apply(object(&local(&BOOT, "boot"), json!({"serverRef": {"name": "any"}}))).await;
    stage.reach(&boot, json!({"status": {"state": "Pending"}})).await;
}

#[tokio::test]
async fn a_file_that_lacks_a_setting_waits_and_names_it() {
    let stage = Stage::new(DAVIT).await;
    copy_plugin(&stage.plugin_dir(), "server", fixtures::bundled("server"));
    let operator = stage.operator(&["--plugins=none", "--probe-os-image="]);
    let waiting = operator.logs(1, json!({"message": "plugin waiting", "plugin": "server"})).await;
    assert!(waiting["reason"].as_str().unwrap().contains("probe-os-image"), "{waiting}");
}
