//! Tests of the commands with which an author creates and tests a plugin.

use std::{fs, path::Path};

use davit_dev::{Process, Scratch};
use davit_testkit::Rig;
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

    let project = folder.path().join("burn-in");
    let source = fs::read_to_string(project.join("src/lib.rs")).unwrap();
    let build = async |edited: String| {
        fs::write(project.join("src/lib.rs"), edited).unwrap();
        let output = Command::new(DAVIT).args(["plugin", "build"]).current_dir(&project).output().await.unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let (is_built, printed) = build(source.replace("Step::Request =>", "Step::Requets =>")).await;
    assert!(
        !is_built && printed.lines().last().unwrap().starts_with("error: could not compile `burn-in`"),
        "A06: {printed}"
    );
    let (is_built, printed) = build(source.replace("runtime::{self, println}", "runtime")).await;
    assert!(
        is_built && printed.contains("the standard println! prints nowhere") && !log.contains("prints nowhere"),
        "{printed}"
    );
    let (is_built, printed) = build(source.replace("\"burnins\"", "\"Burn Ins\"")).await;
    assert!(!is_built && printed.contains("an API server would refuse its definition"), "A03: {printed}");
    let tree =
        run(Command::new("cargo").args(["tree", "--offline", "--prefix=none"]).current_dir(&project)).await.unwrap();
    assert!(tree.contains("\nwasmtime v") && tree.contains("/burn-in/sdk/host/tools/testkit)"), "A10: {tree}");
}

/// The new project's own test, on the example that it is made from. `make outsider-test` runs it in such a project.
mod scaffold {
    mod davit_testkit {
        pub use ::davit_testkit::Rig;

        pub fn build_plugin() -> &'static [u8] {
            davit_tests::fixtures::built("server-hold")
        }
    }

    include!("../../host/tools/author/template/component.rs");
}

async fn test(plugin: &[u8], cases: &str) -> Result<String, String> {
    test_with(plugin, cases, &[]).await
}

async fn test_with(plugin: &[u8], cases: &str, flags: &[&str]) -> Result<String, String> {
    let folder = Scratch::new().unwrap();
    fs::write(folder.path().join("plugin.wasm"), plugin).unwrap();
    fs::write(folder.path().join("case.yaml"), cases).unwrap();
    run(Command::new(DAVIT)
        .args(["plugin", "test", "--plugin=plugin.wasm", "."])
        .args(flags)
        .current_dir(folder.path()))
    .await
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

const ERRANDS: &str = include_str!("../fixtures/errands/cases.yaml");

#[tokio::test]
async fn a01_a02_a03_a05_a11_a12_the_same_cases_pass_in_memory_and_on_a_real_api_server() {
    for flags in [&[][..], &["--cluster"]] {
        let printed = test_with(fixtures::built("errands"), ERRANDS, flags).await.unwrap();
        assert_eq!(printed.matches("ok ").count(), ERRANDS.matches("format: 1").count(), "{printed}");
    }
}

#[tokio::test]
async fn a12_a_wrong_expectation_of_a_bmc_a_wake_up_or_a_refusal_fails_with_the_cause() {
    for (from, to, cause) in [
        ("IndicatorLED: Blinking", "IndicatorLED: Lit", "the system of Server node should have"),
        ("after: never", "after: 1m", "should be reconciled again after 60s, and is only on a change"),
        ("vendor: dell", "vendor: del", "dell"),
        ("[Q08]", "[Q99]", "Q99"),
        ("name: node, vendor", "name: Node_1, vendor", "\"Node_1\" cannot name a Server"),
        ("vendor: dell", "capture: missing.json", "the capture ./missing.json: No such file"),
        (
            "refused: [it is not wanted]",
            "refused: []",
            "is refused: admission webhook denied the request: it is not wanted",
        ),
        ("refused: [Dawdle]", "refused: [Dawdle, more]", "no write was refused with \"more\""),
    ] {
        let case = ERRANDS.split("---\n").find(|case| case.contains(from)).unwrap().replace(from, to);
        let printed = test(fixtures::built("errands"), &case).await.unwrap_err();
        assert!(printed.contains(cause), "{to}: {printed}");
    }
}

/// Returns the trace of the rogue plugin's first call for this order.
async fn trace_of(edition: char, order: serde_json::Value) -> String {
    let record = move || {
        let rig = Rig::default();
        rig.start(&fixtures::rogue(edition), &[]).unwrap();
        rig.add_bmc("http://127.0.0.1:8000", Default::default());
        rig.reconcile("rogue", &rig.create(order)).ok();
        json!(rig.traces()[0]).to_string()
    };
    tokio::task::spawn_blocking(record).await.unwrap()
}

async fn davit_with(arguments: &[&str], files: &[(&str, &[u8])]) -> Result<String, String> {
    let folder = Scratch::new().unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
    run(Command::new(DAVIT).args(arguments).current_dir(folder.path())).await
}

#[tokio::test]
async fn a07_a_replay_that_lacks_a_secret_is_inconclusive() {
    let trace = trace_of('A', fixtures::order("order", "measure-password", "")).await;
    let files = [("trace.json", trace.as_bytes()), ("build.wasm", &fixtures::rogue('A'))];
    let printed = davit_with(&["plugin", "replay", "trace.json", "build.wasm"], &files).await.unwrap_err();
    assert!(
        printed.contains("inconclusive: the recording leaves out secrets in its answer to: get ConfigMap"),
        "{printed}"
    );
}

#[tokio::test]
async fn a08_a_trace_becomes_a_case_that_fails_before_the_fix_and_passes_after_it() {
    let case_of = async |order| {
        let trace = trace_of('B', order).await;
        davit_with(&["plugin", "case", "trace.json"], &[("trace.json", trace.as_bytes())]).await.unwrap()
    };
    let order = fixtures::order("order", "sign", "");
    for (mishap, cause) in
        [("panic-in", "it crashed: not this one"), ("fail-in", "should succeed, and fails: not this one")]
    {
        let case = case_of(order.clone().with(json!({"data": {mishap: "B"}}))).await;
        assert!(!case.contains("bar"), "{case}");
        let printed = test(&fixtures::rogue('B'), &case).await.unwrap_err();
        assert!(printed.contains(cause), "{printed}");
        test(&fixtures::rogue('A'), &case).await.unwrap();
    }
    let signed = case_of(order).await;
    test(&fixtures::rogue('B'), &signed).await.unwrap();
    assert!(test(&fixtures::rogue('A'), &signed).await.unwrap_err().contains("the effects should be"));
    let read = case_of(fixtures::order("order", "read-slowly", "http://127.0.0.1:8000")).await;
    test(&fixtures::rogue('A'), &read.replace("effects: []", "outcome: succeeds")).await.unwrap();
}

#[tokio::test]
async fn the_guide_to_reaching_a_bmc_shows_an_example_that_passes_its_cases() {
    let guide = include_str!("../../docs/guides/reach-a-bmc.md");
    let block = |language: &str| guide.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(block("rust"), include_str!("../../plugins/examples/server-beacon/rust/src/lib.rs"));
    assert_eq!(block("yaml"), include_str!("../../plugins/examples/server-beacon/beacon.yaml"));
    let printed = test(fixtures::built("server-beacon"), block("yaml")).await.unwrap();
    assert_eq!(
        format!("$ davit plugin test\n{}", printed.replace("./case.yaml", "tests/beacon.yaml")),
        block("console")
    );
}
