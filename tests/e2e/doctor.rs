//! `davit doctor`, against simulated BMCs and an installed chart.

use std::fs;

use davit_contract::Kind;
use davit_dev::Scratch;
use davit_sim::{BmcConfig, RunningBmc, Scheme, Simulator, Tree, Vendor};
use davit_tests::{Stage, chart::*, eventually, firmware::as_in_the_field, precompile, run};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::DAVIT;

const PASSWORD: &str = "hunter-2";

async fn serve(config: BmcConfig) -> RunningBmc {
    let config = BmcConfig { password: PASSWORD.into(), request_log: 10_000, ..config };
    Simulator::new(None).serve(config, ([127, 0, 0, 1], 0).into(), Scheme::Https).await.unwrap()
}

/// Returns a line for each finding.
async fn doctor(bmc: &RunningBmc, password: &str, flags: &[&str]) -> Result<Vec<String>, String> {
    precompile(DAVIT.as_ref());
    let mut command = Command::new(DAVIT);
    command
        .args(["doctor", &bmc.url(), "--username=foo", "--output=json"])
        .args(flags)
        .env("DAVIT_BMC_PASSWORD", password);
    let findings: Vec<Value> = serde_json::from_str(&run(&mut command).await?).unwrap();
    Ok(findings
        .iter()
        .map(|it| format!("{} {} {}", it["works"], it["feature"], it["detail"]).replace('"', ""))
        .collect())
}

#[tokio::test]
async fn it_only_reads_says_what_works_and_saves_a_capture_that_says_the_same() {
    let (bmc, folder) = (serve(as_in_the_field(Vendor::Hpe, "W01 Q33")).await, Scratch::new().unwrap());
    let file = folder.path().join("capture.json").display().to_string();
    let findings = doctor(&bmc, PASSWORD, &["--save", &file]).await.unwrap();
    for expected in [
        "true Shut down by PushPowerButton",
        "true Change BIOS settings its attributes can be read and checked",
        "true Update the BMC from a checked image by POST /redfish/v1/UpdateService/Actions/UpdateService.SimpleUpdate, with --firmware-url",
        "true List other firmware 7 entries, of which the BMC can update 7",
    ] {
        assert!(findings.iter().any(|line| line == expected), "no {expected:?} in {findings:#?}");
    }
    assert_eq!(bmc.with(|service| service.request_totals().writes), 0);

    let (saved, uuid) =
        (fs::read_to_string(&file).unwrap(), bmc.with(|service| service.machines().remove(0).host_uuid));
    for private in [PASSWORD, &uuid, "DVS0001", "DVD00011", "DVB0001"] {
        assert!(!saved.contains(private), "{private} is in the capture");
    }
    let copy = serve(BmcConfig { tree: Tree::from_capture(saved.as_bytes()).unwrap(), ..BmcConfig::default() }).await;
    assert_eq!(doctor(&copy, PASSWORD, &[]).await.unwrap()[1..], findings[1..]);
}

#[tokio::test]
async fn it_says_why_a_bmc_cannot_be_used_and_tries_a_wrong_password_once() {
    let bmc = serve(as_in_the_field(Vendor::Standard, "R28 R15")).await;
    assert!(doctor(&bmc, PASSWORD, &[]).await.unwrap_err().contains("legacy TLS"));
    assert!(doctor(&bmc, "wrong", &["--legacy-tls"]).await.unwrap_err().contains("rejected the password"));
    assert_eq!(bmc.with(|service| service.failed_logins()), 1);
    let findings = doctor(&bmc, PASSWORD, &["--legacy-tls"]).await.unwrap();
    assert!(findings[1].starts_with("false Find machines") && findings[1].contains("boot"), "{findings:#?}");
}

#[tokio::test]
async fn an_installation_is_checked_and_each_fault_is_named() {
    let stage = Stage::bare(DAVIT).await;
    let finds = async |texts: &[&str]| {
        eventually(async || {
            let printed = stage.davit(&["doctor"]).await.unwrap_or_else(|printed| printed);
            let words = Vec::from_iter(printed.split_whitespace()).join(" ");
            if texts.iter().all(|text| words.contains(text)) { Ok(()) } else { Err(printed) }
        })
        .await
    };
    finds(&["no CRDs these are not installed: Policy", "no Leader no operator", "error: the installation has faults"])
        .await;
    stage.make_way_for_helm().await;
    stage.helm(&["install", "davit", CHART, REQUIRED, "--create-namespace"]).await.unwrap();
    finds(&["yes CRDs", "yes RBAC", "no Webhooks", "failed calling webhook", "has 0 of 2 replicas ready"]).await;
    let operator = stage.start_pod().await;
    let deployment = Kind::new("apps/v1", "Deployment").object(Some(NAMESPACE), "davit");
    stage.set_status(&deployment, json!({"replicas": 2, "readyReplicas": 2})).await;
    eventually(async || stage.davit(&["doctor"]).await).await;

    drop(operator);
    let upgrade = ["upgrade", "davit", CHART, "--reuse-values", "--set=flags.boot-url=http://localhost:8082"];
    stage.helm(&upgrade).await.unwrap();
    stage.delete(&Kind::new("rbac.authorization.k8s.io/v1", "RoleBinding").object(Some(NAMESPACE), "davit")).await;
    let mut crds = davit_dev::metal_crds();
    let claims = crds.iter_mut().find(|crd| crd["spec"]["names"]["kind"] == "ServerClaim").unwrap();
    let fields = claims.pointer_mut("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties").unwrap();
    fields.as_object_mut().unwrap().remove("minimums");
    stage.replace_crds(&crds).await;
    finds(&[
        "they are of an earlier release, and drop ServerClaim.spec.minimums",
        "no RBAC the service account davit may not create configmaps in davit-system",
        "no --boot-url http://localhost:8082 would lead each machine to itself",
    ])
    .await;
}
