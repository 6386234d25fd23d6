//! Tests of the commands with which an author creates and tests a plugin.

use std::{fs, path::Path};

use davit_dev::{Process, Scratch};
use davit_tests::{delivery::Registry, fixtures, objects::Edit, policies::denying_redfish, run};
use serde_json::json;
use tokio::process::Command;

use crate::DAVIT;

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const SYNC: &str = include_str!("../../plugins/examples/inventory-sync/tests/sync.yaml");

#[tokio::test]
async fn the_commands_of_the_tutorial_work_outside_the_checkout() {
    let (folder, registry) = (Scratch::new().unwrap(), Registry::start().await);
    let blocks = TUTORIAL.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let script = blocks.collect::<String>().replace("registry.example", &registry.address);
    let path = format!("{}:{}", Path::new(DAVIT).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let log = fs::File::create(folder.path().join("log")).unwrap();
    let shell = Process::spawn("bash", |bash| {
        bash.args(["-euxo", "pipefail", "-c", &script]).current_dir(folder.path()).env("PATH", path);
        bash.stdout(log.try_clone().unwrap()).stderr(log)
    });
    let status = shell.unwrap().exited().await.unwrap();
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(status.success() && log.contains("burnin.example.com/first condition met"), "{log}");
    assert!(log.contains("holding sim-00-system-0") && log.contains("src/lib.rs:"), "{log}");
}

async fn test(plugin: &[u8], cases: &str) -> Result<String, String> {
    let folder = Scratch::new().unwrap();
    fs::write(folder.path().join("plugin.wasm"), plugin).unwrap();
    fs::write(folder.path().join("case.yaml"), cases).unwrap();
    run(Command::new(DAVIT).args(["plugin", "test", "--plugin=plugin.wasm", "."]).current_dir(folder.path())).await
}

#[tokio::test]
async fn a_case_passes_however_it_was_saved_and_fails_with_the_cause() {
    let plugin = fixtures::built("inventory-sync");
    for saved in [SYNC.into(), format!("\u{feff}{}", SYNC.replace('\n', "\r\n"))] {
        let printed = test(plugin, &saved).await.unwrap();
        assert!(printed.starts_with("ok ") && printed.contains("with 10 mishaps"), "{printed}");
    }
    for (from, to, cause) in [
        ("with: {model: R750}", "with: {model: R760}", "step 1: the effects should be"),
        ("status: 201", "status: 500", "PUT https://inventory.example/servers/a was answered with 500"),
        ("logs: [stored", "logs: [lost", "nothing that was logged contains"),
        ("format: 1", "format: 2", "it has format 2, and this version reads format 1"),
        ("wait: 2h", "wait: soon", "\"soon\" is not a duration"),
        ("effects: []", "efects: []", "unknown field `efects`"),
        ("settings: {origin", "settings: {colour: red, origin", "no plugin of this case has the setting \"colour\""),
        ("metadata: {name: a}}", "metadata: {name: b}}", "Server b cannot be deleted"),
        ("        kind: Secret\n", "", "an object needs apiVersion, kind and metadata.name"),
    ] {
        let printed = test(plugin, &SYNC.replace(from, to)).await.unwrap_err();
        assert!(printed.contains(cause), "{to}: {printed}");
    }
}

#[tokio::test]
async fn a_panic_names_its_place_and_the_sweep_finds_an_action_that_is_repeated() {
    let case = |act: &str, rest: &str| {
        let order = fixtures::order("order", act, "http://127.0.0.1:8000");
        format!("{{format: 1, name: case, crashSweep: true, steps: [{{apply: [{order}], {rest}}}]}}")
    };
    let printed = test(&fixtures::rogue('A'), &case("panic", "expect: {effects: []}")).await.unwrap_err();
    assert!(
        printed.contains("at ConfigMap default/order: it crashed: on purpose (at tests/fixtures/rogue/src/lib.rs:"),
        "{printed}"
    );

    let reset = "method: POST, url: /redfish/v1/Systems/1/Actions/ComputerSystem.Reset";
    let rest = format!(
        "replies: [{{{reset}, status: 204}}], expect: {{effects: [{{{reset}, with: {{ResetType: ForceOff}}}}]}}"
    );
    let printed = test(&fixtures::mighty_rogue(), &case("power-off", &rest)).await.unwrap_err();
    assert!(
        printed.contains("with the mishap CrashAfter") && printed.contains("carried out 2 times, and not 1"),
        "{printed}"
    );
}

#[tokio::test]
async fn a_new_project_overwrites_nothing_and_needs_a_usable_name() {
    let folder = Scratch::new().unwrap();
    fs::create_dir(folder.path().join("taken")).unwrap();
    for (name, cause) in [
        ("taken", "File exists"),
        ("../up", "is not a name"),
        ("2fa", "must start with a letter"),
        ("server", "try my-server"),
    ] {
        let printed =
            run(Command::new(DAVIT).args(["plugin", "new", name]).current_dir(folder.path())).await.unwrap_err();
        assert!(printed.contains(cause), "{printed}");
    }
}

#[tokio::test]
async fn a_case_can_say_what_a_policy_holds() {
    let case = |held| {
        let apply = [denying_redfish("true"), fixtures::order("order", "power-off", "http://127.0.0.1:8000")];
        let step = json!({"apply": apply, "expect": {"effects": [], "held": held}});
        json!({"format": 1, "name": "held", "steps": [step]}).to_string()
    };
    let (plugin, held) =
        (fixtures::mighty_rogue(), json!({"policy": "guard", "rule": "rule", "name": "order", "effect": "ForceOff"}));
    assert!(test(&plugin, &case(json!([held]))).await.unwrap().starts_with("ok "));
    for (expected, cause) in [
        (json!([]), "rule rule of Policy guard holds ConfigMap default/order at POST http://127.0.0.1:8000/"),
        (json!([held.clone().with(json!({"effect": "Nmi"}))]), "which the case does not expect"),
        (json!([held, {"policy": "other"}]), "the Policy other holds nothing that fits item 2 of held"),
    ] {
        let printed = test(&plugin, &case(expected)).await.unwrap_err();
        assert!(printed.contains(cause), "{printed}");
    }
}
