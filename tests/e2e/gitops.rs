//! Tests that applying the same manifests again, as a GitOps tool does, is harmless.

use davit_sim::{BmcConfig, Scheme};
use davit_tests::{commands_to, eventually, objects::*};
use serde_json::json;

use crate::running;

#[tokio::test]
async fn applying_the_same_manifests_again_conflicts_with_nothing_and_does_nothing() {
    let (stage, _operator, _boot) = running(&[]).await;
    let simulated = stage.simulate(BmcConfig::default(), Scheme::Http).await;
    let (bmc, claim) = (bmc("bmc", simulated.address().port()), claim("claim", json!({})));
    let (server, claim_name) = (SERVER.named("bmc-system-0"), target_of(&claim));
    stage.apply_all([bmc.clone(), claim.clone()]).await;
    stage.reach_reason(&claim_name, "Bound: ").await;

    let restart = |token: &str| {
        let request = annotation(OPERATION, "ForceRestart").with(annotation("davit.dev/operation-token", token));
        object(&server, json!({"indicatorLED": "Off"})).with(request)
    };
    let restarts = || commands_to(&simulated).iter().filter(|body| body["ResetType"] == "ForceRestart").count();
    for (done, token) in (1..).zip(["one", "two"]) {
        stage.apply(restart(token)).await;
        stage.reach(&server, annotation("davit.dev/operation-done", token)).await;
        // The operation's token is recorded before the request is sent, so wait for the request itself.
        eventually(async || (restarts() >= done).then_some(()).ok_or("no restart is sent".into())).await;
        let settled = stage.reach_reason(&claim_name, "Bound: ").await;
        assert_eq!(settled["status"]["observedGeneration"], settled["metadata"]["generation"]);
        for _ in 0..3 {
            stage.apply_all([login(), bmc.clone(), claim.clone(), restart(token)]).await;
        }
        assert_has(
            &stage.get(&claim_name).await,
            json!({"spec": settled["spec"], "metadata": {"generation": settled["metadata"]["generation"]}}),
        );
        assert_eq!(restarts(), done);
    }
}
