//! Makes a project in each language outside the checkout, and runs its own tests. `make outsider-test` runs this.

use davit_tests::languages::Workbench;

async fn passes(language: &str, script: &str, expected: &str) {
    let bench = Workbench::new(env!("CARGO_BIN_EXE_davit"));
    bench.shell("", &format!("davit plugin new find-me --group fleet.example --language {language}")).await.unwrap();
    let printed = bench
        .shell("find-me", &format!("exec 2>&1; davit plugin test; davit plugin test --cluster; {script}"))
        .await
        .unwrap();
    assert!(printed.matches("ok      tests/").count() == 4 && printed.contains(expected), "{printed}");
}

#[tokio::test]
async fn a10_cargo_test_runs_the_component_through_the_testkit() {
    passes(
        "rust",
        "cargo test",
        "test a_maintenance_is_asked_for_and_the_machine_is_left_alone_until_it_is_granted ... ok",
    )
    .await;
}

#[tokio::test]
async fn a_project_in_go_passes_its_tests() {
    passes("go", "go test -v .", "--- PASS").await;
}

#[tokio::test]
async fn a_project_in_python_passes_its_tests() {
    passes("python", "PYTHONPATH=sdk:sdk/bindings python -m unittest", "\nOK").await;
}

#[tokio::test]
async fn a_project_in_javascript_passes_its_tests() {
    passes("javascript", "npm test", "fail 0").await;
}
