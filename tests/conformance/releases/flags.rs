//! The flags that metal-operator's releases have added, and its commands.

use davit_sim::{BmcConfig, Scheme};

use super::*;

#[tokio::test]
async fn r16_every_flag_is_taken_and_protocol_verifies_certificates() {
    let stage = on_release("v0.7.0").await;
    let flags = format!(
        "--bmc-failure-reset-delay=1h --bmc-reset-waiting-interval=2m --bmc-reset-resync-interval=2m --maintenance-resync-interval=2m \
         --registry-client-timeout=5s --registry-data-max-age=2m --event-url= --event-protocol=http --event-port=10001 \
         --default-failed-auto-retry-count=1 --ssh-reset-timeout=2m --dns-record-template-path= --discovery-ignition-path={} --protocol=https",
        stage.file("ignition", "run {{ .Image }}"),
    );
    let flags: Vec<_> = flags.split_whitespace().collect();
    let simulated = stage.simulate(BmcConfig::default(), Scheme::Https).await;
    let (operator, bmc) = (stage.operator(&flags), stage.apply(bmc("bmc", simulated.address().port())).await);
    stage.reach_reason(&bmc, "Tls: ").await;
    drop(operator);
    let _operator = stage.operator(&[&flags[..], &["--skip-cert-validation"]].concat());
    stage.reach_reason(&bmc, "Connected").await;

    let empty = format!("--dns-record-template-path={}", stage.file("empty", ""));
    for (flag, complaint) in [
        ("--protocol=ftp", "--protocol"),
        ("--default-failed-auto-retry-count=-1", "-1 is not in"),
        (&empty, "the file is empty"),
    ] {
        let refusal =
            stage.davit(&["run", "--probe-os-image=os", "--registry-url=http://registry", flag]).await.unwrap_err();
        assert!(refusal.contains(complaint), "{refusal}");
    }
}

#[tokio::test]
async fn cordon_writes_once_and_says_when_the_crd_lacks_the_field() {
    let (stage, server) = (on_release("v0.4.0").await, SERVER.named("a"));
    stage.apply(object(&server, json!({"systemUUID": "a"}))).await;
    assert!(stage.davit(&["cordon", "a"]).await.unwrap_err().contains("no spec.unclaimable"));
    stage.replace_crds(&davit_dev::metal_crds()).await;
    davit_tests::eventually(async || stage.davit(&["cordon", "a", "--dry-run"]).await).await;
    for (command, said, unclaimable) in [
        ("uncordon", "is already uncordoned", false),
        ("cordon", "a cordoned", true),
        ("uncordon", "a uncordoned", false),
    ] {
        assert!(stage.davit(&[command, "a"]).await.unwrap().contains(said));
        assert_eq!(stage.get(&server).await["spec"]["unclaimable"], unclaimable);
    }
}
