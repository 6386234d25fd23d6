//! Builds, tests and loads the example plugin that is written in Python.

use std::path::Path;

use davit_tests::{Stage, objects::*, run};
use serde_json::json;
use tokio::process::Command;

use crate::DAVIT;

#[tokio::test]
async fn a_plugin_in_python_passes_its_cases_is_hot_loaded_and_reports_where_it_crashes() {
    let python = std::env::var_os("DAVIT_PYTHON").expect("run this through `make conformance`");
    let (stage, example) =
        (Stage::new(DAVIT).await, concat!(env!("CARGO_MANIFEST_DIR"), "/../../../plugins/examples/python"));
    let (component, cache) =
        (stage.file("vendor-label.wasm", ""), stage.folder.path().join("cache").display().to_string());
    let arguments =
        "-d ../../../wit -d world.wit -w example:vendor-label/plugin componentize vendor_label -o".split(' ');
    let mut build = Command::new(Path::new(&python).with_file_name("componentize-py"));
    run(build.args(arguments).arg(&component).current_dir(example).env("PYTHONDONTWRITEBYTECODE", "1")).await.unwrap();
    let test = async |cases: &str| {
        run(Command::new(DAVIT)
            .args(["plugin", "test", "--plugin", &component, cases])
            .env("DAVIT_COMPILE_CACHE", &cache))
        .await
    };
    let cases = format!("{example}/label.yaml");
    test(&cases).await.unwrap();
    let crash = test(&stage.file("crash.yaml", std::fs::read_to_string(cases).unwrap().replace("Dell Inc.", "7")))
        .await
        .unwrap_err();
    assert!(
        ["at Server a", "vendor_label.py\", line", "AttributeError"].iter().all(|text| crash.contains(text)),
        "{crash}"
    );

    let operator = stage.operator(&["--plugins=none", "--compile-cache", &cache]);
    let server = stage.apply(ignored_server("a").with(json!({"status": {"manufacturer": "Dell Inc."}}))).await;
    std::fs::copy(&component, stage.plugin_dir().join("vendor-label.wasm")).unwrap();
    stage.reach(&server, json!({"metadata": {"labels": {"example.com/vendor": "dell-inc"}}})).await;
    operator.logs(1, json!({"message": "labelled as dell-inc", "object": "Server a"})).await;
}
