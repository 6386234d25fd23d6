//! Runs Kubernetes' sample controller, as it is written in each language, on one file of cases and on a real API server.

use davit_contract::Kind;
use davit_tests::{
    Stage, copy_plugin, fixtures,
    languages::{ROOT, Workbench},
    objects::*,
};
use serde_json::{Value, json};

use crate::DAVIT;

async fn sample_controller_works(language: &str) {
    let component = Workbench::new(DAVIT).sample_controller(language).await;
    let mut stage = Stage::bare(DAVIT).await;
    let (file, cases) =
        (stage.file("sample.wasm", &component), format!("{ROOT}/plugins/examples/sample-controller/cases.yaml"));
    let printed = stage.davit(&["plugin", "test", "--plugin", &file, &cases]).await.unwrap();
    assert!(printed.matches("ok ").count() == 4 && printed.contains(" mishaps)"), "{printed}");

    let manifests: Value =
        serde_json::from_str(&stage.davit(&["plugin", "inspect", &file, "-o", "json"]).await.unwrap()).unwrap();
    stage.install(manifests[0]["definitions"].as_array().unwrap()).await;
    copy_plugin(&stage.plugin_dir(), "sample-controller", &component);
    let operator = stage.operator(&["--plugins=none"]);
    let owner = local(&Kind::new("samplecontroller.example.com/v1alpha1", "Foo"), "web");
    let deployment = local(&Kind::new("apps/v1", "Deployment"), "web-pods");
    for replicas in [2, 3] {
        stage.apply(object(&owner, json!({"deploymentName": "web-pods", "replicas": replicas}))).await;
        stage.reach(&deployment, json!({"spec": {"replicas": replicas}})).await;
    }
    stage.set_status(&deployment, json!({"replicas": 3, "readyReplicas": 3, "availableReplicas": 3})).await;
    stage.reach(&owner, json!({"status": {"availableReplicas": 3}})).await;
    assert!(stage.try_apply(&object(&owner, json!({"replicas": 11}))).await.unwrap_err().contains("spec.replicas"));
    assert_eq!(operator.entries(json!({"message": "plugin stopped"})), [] as [Value; 0]);
}

#[tokio::test]
async fn a11_the_sample_controller_in_rust() {
    sample_controller_works("rust").await;
}

#[tokio::test]
async fn the_sample_controller_in_go() {
    sample_controller_works("go").await;
}

#[tokio::test]
async fn the_sample_controller_in_python() {
    sample_controller_works("python").await;
}

#[tokio::test]
async fn the_sample_controller_in_javascript() {
    sample_controller_works("javascript").await;
}

#[tokio::test]
async fn a04_stock_go_runs_and_a_panic_shows_its_message_and_line() {
    let (bench, project) = (Workbench::new(DAVIT), "tests/fixtures-go/panics");
    bench.build(project).await;
    let test = async |cases: &str| {
        bench.shell(&project.replace('/', "-"), &format!("davit plugin test --plugin dist/*.wasm {cases}")).await
    };
    test("survives.yaml").await.unwrap();
    let source = std::fs::read_to_string(format!("{ROOT}/{project}/main.go")).unwrap();
    for (name, report) in [
        ("panic", "panic: the fixture gave up"),
        ("goroutine", "panic: a goroutine gave up"),
        ("overstep", "it may not delete"),
    ] {
        let apply =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": name}});
        let case = json!({"format": 1, "name": name, "steps": [{"apply": [apply], "expect": {"effects": []}}]});
        std::fs::write(bench.folder.path().join("case.yaml"), case.to_string()).unwrap();
        let printed = test("../case.yaml").await.unwrap_err();
        let label = source.lines().position(|line| line.contains(&format!("case {name:?}:"))).unwrap() + 1;
        let names_its_line = (1..=2).any(|below| printed.contains(&format!("main.go:{}", label + below)));
        assert!(printed.contains(report) && names_its_line, "{printed}");
    }
}

#[tokio::test]
async fn a12_a_case_runs_against_a_recorded_bmc() {
    let bench = Workbench::new(DAVIT);
    let cases = include_str!("../../plugins/examples/server-beacon/beacon.yaml")
        .replace("{name: node}\ncrashSweep: true", "{name: node, capture: dell.json}")
        .replacen("has: {IndicatorLED: Blinking}", "has: {IndicatorLED: Blinking, Model: PowerEdge R750}", 1);
    for (file, content) in [("cases.yaml", cases.as_bytes()), ("beacon.wasm", fixtures::built("server-beacon"))] {
        std::fs::write(bench.folder.path().join(file), content).unwrap();
    }
    let script = r#"cp "$DAVIT_DATA/redfish-captures/dell-r750-idrac9.json" dell.json; davit plugin test --plugin beacon.wasm cases.yaml"#;
    assert_eq!(bench.shell("", script).await.unwrap().matches("ok ").count(), 2);
}
