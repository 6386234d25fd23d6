//! Tests of the flags and the error messages of the `davit` command line.

use std::process::Command;

use davit_dev::{Scratch, free_port};
use davit_tests::{Operator, Stage, eventually};
use serde_json::json;

use crate::{DAVIT, request};

/// Runs `davit`, and returns its exit code and its stderr.
fn davit(arguments: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(DAVIT).args(arguments).env_remove("REGISTRY_ADDRESS").output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_missing_or_malformed_value_ends_the_command_with_its_name() {
    let folder = Scratch::new().unwrap();
    let missing = folder.path().join("missing").display().to_string();
    let kubeconfig = format!("--kubeconfig={missing}");
    let (image, registry) = ("--probe-os-image=os", "--registry-url=http://127.0.0.1:1");
    for (flags, code, cause) in [
        (vec![registry], 1, "--probe-os-image is required by the plugin server"),
        (vec![image], 1, "--registry-url is required"),
        (vec![image, registry, "-mac-prefixes-file", &missing], 1, "--mac-prefixes-file: "),
        (vec![image, registry, "--set=server.colour=red"], 1, "--set server.colour: the plugin has no such setting"),
        (vec!["--plugins=servers"], 1, "\"servers\" is not bundled"),
        (vec!["--plugins=none"], 1, "cannot use the kubeconfig"),
        (vec!["--discovery-timeout=5"], 2, "--discovery-timeout"),
        (vec!["--bmc-networks=10.0.0.0/33"], 2, "10.0.0.0/33"),
    ] {
        let (actual, error) = davit(&[&["run", &kubeconfig], &flags[..]].concat());
        assert!(actual == Some(code) && error.contains(cause), "{flags:?}: {actual:?} {error}");
    }
    assert_eq!(davit(&["probe", "--server-uuid=1"]), (Some(1), "error: --registry-url is required\n".into()));
}

#[tokio::test]
async fn a_malformed_prefix_file_ends_the_operator() {
    let stage = Stage::new(DAVIT).await;
    let file = stage.file("prefixes.yaml", "macPrefixes:\n  - macPrefix: 23\n    port: many\n");
    let mut operator = stage.operator(&["--plugins=endpoint", "--mac-prefixes-file", &file]);
    assert_eq!(operator.process.exited().await.unwrap().code(), Some(1));
    assert!(operator.text().contains("line 3"), "{}", operator.text());
}

#[tokio::test]
async fn manifests_say_which_plugins_run_by_default_which_are_essential_and_what_to_warn_of() {
    let stage = Stage::new(DAVIT).await;
    let warnings = |operator: &Operator| operator.text().matches("passwords go in clear").count();
    let mut operator = stage.operator(&[]);
    operator.runs("firmware-sets", 1).await;
    operator.logs(1, json!({"plugin": "csi-driver-set"})).await;
    assert!(operator.process.terminate().await.unwrap().success());
    assert_eq!(warnings(&operator), 1);
    assert!(!operator.text().contains("cluster-dns") && !operator.text().contains("namespace-security"));
    let help = stage.davit(&["run", "--help"]).await.unwrap();
    assert!(help.contains("by default all but cluster-dns and namespace-security"), "{help}");

    let file = stage.file("prefixes.yaml", "macPrefixes: 5\n");
    let mut operator = stage.operator(&["--insecure=false", "--mac-prefixes-file", &file]);
    assert_eq!(operator.process.exited().await.unwrap().code(), Some(1));
    assert!(operator.text().contains("the bundled plugin endpoint cannot run"), "{}", operator.text());
    assert_eq!(warnings(&operator), 0);
}

#[tokio::test]
async fn every_flag_of_metal_operator_is_taken_as_go_takes_it() {
    let stage = Stage::new(DAVIT).await;
    let health = format!("127.0.0.1:{}", free_port().unwrap());
    let flags = format!(
        "-health-probe-bind-address {health} -mac-prefixes-file= --metrics-cert-path= --webhook-cert-path= \
         -registry-protocol=http --registry-port 10000 --manager-namespace=default -insecure=false --metrics-secure \
         -enforce-first-boot=true -enforce-power-off --leader-elect=false --enable-http2=false \
         --server-resync-interval=1m30s --registry-resync-interval=10s --discovery-timeout=1.5h \
         --power-polling-interval=500ms --resource-polling-interval=5s --power-polling-timeout=2m \
         --resource-polling-timeout=2m --server-max-concurrent-reconciles=5 \
         --server-claim-max-concurrent-reconciles=5 --metrics-bind-address=0 --webhook-port=9443 \
         --metrics-cert-name=tls.crt --metrics-cert-key=tls.key --webhook-cert-name=tls.crt --webhook-cert-key=tls.key \
         -zap-devel=false -zap-log-level=2 --zap-stacktrace-level=error --zap-time-encoding=iso8601"
    );
    let mut operator = stage.operator(&flags.split_whitespace().collect::<Vec<_>>());
    for probe in ["healthz", "readyz"] {
        eventually(async || match request("GET", &format!("http://{health}/{probe}"), "").await? {
            (200, _) => Ok(()),
            (_, body) => Err(body),
        })
        .await;
    }
    assert!(operator.process.terminate().await.unwrap().success());
    assert_eq!(operator.entries(json!({"level": "ERROR"})).len(), 0);
}

/// This test covers only the kubeconfig flags. The commands' behaviour is tested in `tests/commands`.
#[tokio::test]
async fn s24_console_and_move_use_the_kubeconfigs_that_they_are_given() {
    let stage = Stage::new(DAVIT).await;
    let kubeconfig = stage.kubeconfig();
    let (code, error) = davit(&["console", "nobody", "--kubeconfig", &kubeconfig]);
    assert!(code == Some(1) && error.contains("Server \"nobody\" does not exist"), "{error}");
    assert_eq!(davit(&["move", "--source-kubeconfig", &kubeconfig, "-target-kubeconfig", &kubeconfig]).0, Some(0));
}
