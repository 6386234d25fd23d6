//! Tests of the validation rules in the CRDs.

use davit_dev::{davit_crds, metal_crds};
use davit_tests::{Stage, eventually, firmware::Flow, objects::*};
use serde_json::{Value, json};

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

/// Objects with a misspelt value, each with the valid value that the API server's error must name.
fn misspelt() -> [(Value, &'static str); 5] {
    let (server, policy) = (SERVER.named("a"), json!({"serverMaintenancePolicy": "OwnerAproval"}));
    [
        (claim("c", json!({"power": "on"})), "On"),
        (maintenance("power", &server, json!({"serverPower": "off"})), "Off"),
        (maintenance("policy", &server, json!({"policy": "OwnerAproval"})), "OwnerApproval"),
        (Flow::BiosVersion.object("flow", "a", policy.clone()), "OwnerApproval"),
        (Flow::BmcVersion.set("set", json!({Flow::BmcVersion.template_field(): policy})), "OwnerApproval"),
    ]
}

fn without_enums(mut schema: Value) -> Value {
    match &mut schema {
        Value::Object(fields) => {
            fields.remove("enum");
            fields.values_mut().for_each(|field| *field = without_enums(field.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = without_enums(item.take())),
        _ => {}
    }
    schema
}

#[tokio::test]
async fn a_misspelt_power_or_policy_is_refused_and_one_that_is_stored_already_still_opens() {
    let mut stage = Stage::bare(DAVIT).await;
    stage.install(&[davit_crds(), metal_crds().into_iter().map(without_enums).collect()].concat()).await;
    let stored = stage.apply_all(misspelt().map(|(object, _)| object)).await;
    stage.replace_crds(&metal_crds()).await;
    for (object, offered) in misspelt() {
        let another = object.with(json!({"metadata": {"name": "another"}}));
        let refusal = eventually(async || {
            let refusal = stage.try_create(&another).await.err();
            stage.try_delete(&target_of(&another)).await.ok();
            refusal.ok_or("it is accepted".into())
        })
        .await;
        assert!(refusal.contains("supported values") && refusal.contains(&format!("{offered:?}")), "{refusal}");
    }

    let _operator = stage.operator(&[]);
    stage.reach_reason(&stored[0], "InvalidPower").await;
    stage.reach_reason(&stored[2], "ServerNotFound").await;
    for target in &stored {
        stage.delete(target).await;
    }
}
