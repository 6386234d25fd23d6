use davit_tests::{Stage, objects::*};
use serde_json::json;

use crate::DAVIT;

#[tokio::test]
async fn s04_a_bmc_has_exactly_one_source_for_its_address() {
    let stage = Stage::new(DAVIT).await;
    let access = json!({"ip": "127.0.0.1"});
    let sources = |access, endpoint| json!({"spec": {"access": access, "endpointRef": endpoint}});
    let (inline, referring) = (sources(json!(access), json!(null)), sources(json!(null), json!({"name": "e"})));
    let (both, neither) = (sources(json!(access), json!({"name": "e"})), sources(json!(null), json!(null)));
    for wrong in [&both, &neither] {
        assert!(stage.try_apply(&bmc("wrong", 1).with(wrong.clone())).await.unwrap_err().starts_with("422"));
    }
    for (name, first, other) in [("a", &inline, &referring), ("b", &referring, &inline)] {
        let bmc = stage.apply(bmc(name, 1).with(first.clone())).await;
        assert!(stage.try_patch(&bmc, neither.clone()).await.unwrap_err().starts_with("422"));
        stage.patch(&bmc, other.clone()).await;
    }
}

#[tokio::test]
async fn s17_a_claim_can_change_its_power_and_not_its_server() {
    let stage = Stage::new(DAVIT).await;
    let selecting = |rack| json!({"serverSelector": {"matchLabels": {"rack": rack}}});
    for (name, spec, changed) in [
        ("named", naming(&SERVER.named("a")), naming(&SERVER.named("b"))),
        ("selecting", selecting("a"), selecting("b")),
    ] {
        let claim = stage.apply(claim(name, spec)).await;
        for refused in [changed, json!({"serverRef": null, "serverSelector": null})] {
            assert!(stage.try_patch(&claim, json!({"spec": refused})).await.unwrap_err().starts_with("422"));
        }
        stage.patch(&claim, json!({"spec": {"power": "Off"}})).await;
    }
}
