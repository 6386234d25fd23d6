//! Tests of leader election.

use davit_contract::Kind;
use davit_tests::{Stage, objects::*};
use serde_json::json;

use crate::DAVIT;

#[tokio::test]
async fn only_the_holder_of_the_lease_acts_and_it_hands_over_when_it_ends() {
    let stage = Stage::new(DAVIT).await;
    let flags = ["--leader-elect", "--plugins=boot-configuration", "--zap-log-level=debug"];
    let (elected, reconciled) = (json!({"message": "became the leader"}), json!({"message": "reconciled"}));
    let pending = async |name| {
        let boot = stage.apply(object(&local(&BOOT, name), json!({"serverRef": {"name": "any"}}))).await;
        stage.reach(&boot, json!({"status": {"state": "Pending"}})).await;
    };
    let mut leader = stage.operator(&flags);
    leader.logs(1, elected.clone()).await;
    let mut standby = stage.operator(&flags);
    standby.runs("boot-configuration", 1).await;
    pending("first").await;
    assert_eq!((standby.entries(elected.clone()).len(), standby.entries(reconciled.clone()).len()), (0, 0));

    assert!(leader.process.terminate().await.unwrap().success());
    pending("second").await;
    standby.logs(1, reconciled).await;

    let lease = local(&Kind::new("coordination.k8s.io/v1", "Lease"), "f26702e4.ironcore.dev");
    stage.patch(&lease, json!({"spec": {"holderIdentity": "metal-operator"}})).await;
    assert_eq!(standby.process.exited().await.unwrap().code(), Some(1));
    assert!(standby.text().contains("lost the Lease"));
}
