//! Tests of deleting the Server of a running tenant.

use davit_contract::ObjectRef;
use davit_sim::{BmcConfig, RunningBmc};
use davit_tests::{Stage, commands_to, objects::*};
use serde_json::{Value, json};

use crate::running;

/// A flag that leaves the webhooks unreachable. The stage's webhooks fail open, so every write is admitted.
const WITHOUT_WEBHOOKS: &str = "--webhook-port=0";

async fn tenant(stage: &Stage) -> (RunningBmc, ObjectRef, ObjectRef) {
    let (simulated, server) = stage.available(BmcConfig::default()).await;
    let claim = stage.apply(claim("database", json!({}))).await;
    stage.reach_reason(&claim, "Bound: ").await;
    (simulated, server, claim)
}

#[tokio::test]
async fn the_webhook_refuses_to_delete_a_claimed_server_and_one_that_is_forced_out_returns_to_its_claim() {
    let (stage, _operator, _boot) = running(&[]).await;
    let (simulated, server, claim) = tenant(&stage).await;
    let (before, old) = (commands_to(&simulated), stage.get(&server).await);
    let refusal = stage.try_delete(&server).await.unwrap_err();
    assert!(refusal.starts_with("403") && refusal.contains("default/database"), "{refusal}");

    stage.patch(&server, annotation("metal.ironcore.dev/force-update-resource", "ForceUpdateOrDeleteInProgress")).await;
    stage.try_delete(&server).await.unwrap();
    let is_new = |server: &Value| server["metadata"]["uid"] != old["metadata"]["uid"];
    let returned =
        stage.reach_count(&SERVER, 1, |server| is_new(server) && why(server).starts_with("Reserved: ")).await;
    assert_eq!(returned[0]["spec"]["serverClaimRef"], old["spec"]["serverClaimRef"]);
    stage.reach_reason(&claim, "Bound: ").await;
    assert_eq!(commands_to(&simulated), before);
}

#[tokio::test]
async fn without_webhooks_a_deleted_server_serves_its_claim_until_that_is_deleted() {
    let (stage, _operator, _boot) = running(&[WITHOUT_WEBHOOKS]).await;
    let (simulated, server, claim) = tenant(&stage).await;
    let before = commands_to(&simulated);
    stage.try_delete(&server).await.unwrap();
    let waiting = stage.reach_reason(&server, "DeletionWaits").await;
    assert!(why(&waiting).contains("default/database"), "{}", why(&waiting));
    assert_eq!(commands_to(&simulated), before);

    stage.patch(&claim, json!({"spec": {"power": "Off"}})).await;
    stage.reach(&server, state("Reserved", "Off")).await;
    assert_eq!(commands_to(&simulated)[before.len()..], [json!({"ResetType": "GracefulShutdown"})]);
    stage.delete(&claim).await;
    stage.reach_count(&SERVER, 0, |server| server["metadata"]["uid"] == waiting["metadata"]["uid"]).await;
}
