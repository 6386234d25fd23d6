//! Demonstrates that a shadow run exposes a faulty build before it acts.

use davit_tests::{eventually, fixtures, objects::*};
use serde_json::json;

use crate::{
    Demo, SERVERS,
    narration::{heading, say},
};

const NAME: &str = "boot-configuration";

pub async fn show(Demo { api, .. }: &Demo) {
    heading(&format!("Trying a build of {NAME} that has a typing mistake, as a shadow"));
    let faulty = api.upload(&fixtures::replace(fixtures::bundled(NAME), "Pending", "Pendant")).await;
    let plugin = api.apply(faulty.with(json!({"spec": {"shadow": true}}))).await;
    api.reach_reason(&plugin, "Shadowing").await;
    let claim = api.apply(claim("web", json!({}))).await;
    api.reach_reason(&claim, "Bound: ").await;
    say("the claim web is bound and running, by the active version alone");
    let report = eventually(async || {
        let shadow = api.get(&plugin).await["status"]["shadow"].take();
        if shadow["differing"] == 1 { Ok(shadow["differences"][0].clone()) } else { Err(shadow.to_string()) }
    });
    let report = report.await;
    let [effect, field] = [&report["candidate"], &report["fields"][0]].map(|text| text.as_str().unwrap());
    assert!(field.contains("Pendant"), "{report}");
    say(&format!("the shadow would {effect} differently: {field}"));
    api.try_delete(&plugin).await.unwrap();
    api.delete(&claim).await;
    api.reach_count(&SERVER, SERVERS, |server| has(server, &state("Available", "Off"))).await;
    say("it is withdrawn, and has written nothing");
}
