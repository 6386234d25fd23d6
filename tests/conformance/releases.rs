//! Tests that Davit replaces each release of metal-operator. In a test's name, `r` and a number is that scenario.
//!
//! A test that depends on a release's schemas or on the network has a real API server, and the others use a lab.

mod accounts;
mod bmc_reset;
mod flags;
mod flows;
mod head;
mod operations;
mod parking;
mod readiness;
mod servers;
mod services;
mod variables;

use davit_contract::{Kind, ObjectRef};
use davit_tests::{Lab, Operator, Stage, firmware::recorded, objects::*};
use serde_json::{Value, json};

use crate::{data, on_crds};

async fn on_release(release: &str) -> Stage {
    on_crds(&data::release_crds(release)).await
}

/// Waits until the operator has reconciled each object of the kind. It must log at the level `debug`.
async fn reconciles_all(stage: &Stage, operator: &Operator, kind: &Kind, plugin: &str) {
    for object in stage.list(kind).await.iter().map(target_of) {
        operator.logs(1, json!({"message": "reconciled", "plugin": plugin, "object": object.to_string()})).await;
    }
}

/// The status and the body of the answer to a request on loopback.
async fn request(method: &str, url: &str, headers: &[(&str, &str)], body: String) -> Result<(u16, String), String> {
    let client =
        kube::Client::try_from(kube::Config::new(url[..url.match_indices('/').nth(2).unwrap().0].parse().unwrap()))
            .unwrap();
    let path = &url[url.match_indices('/').nth(2).unwrap().0..];
    let request = headers
        .iter()
        .fold(axum::http::Request::builder().method(method).uri(path), |it, (name, value)| it.header(*name, *value));
    let response =
        client.send(request.body(body.into_bytes().into()).unwrap()).await.map_err(|error| error.to_string())?;
    let status = response.status().as_u16();
    Ok((status, String::from_utf8(response.into_body().collect_bytes().await.unwrap().into()).unwrap()))
}

fn ask(lab: &Lab, target: &ObjectRef, operation: &str) {
    lab.patch(target, annotation(OPERATION, operation));
    lab.settle();
}

fn operation_of(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][OPERATION].as_str()
}

/// Conditions as metal-operator writes them, from `Type/Reason`, or `!Type/Reason` for a False one.
fn conditions(steps: &[&str]) -> Value {
    let one = |step: &&str| {
        let (r#type, reason) = step.trim_start_matches('!').split_once('/').unwrap();
        recorded(r#type, if step.starts_with('!') { "False" } else { "True" }, reason)
    };
    steps.iter().map(one).collect()
}

/// Runs a lab until the object has a condition of this type with these fields.
#[track_caller]
fn reach_condition(lab: &Lab, target: &ObjectRef, r#type: &str, expected: Value) {
    let is_reached =
        || Some(condition(&lab.get(target), r#type)).is_some_and(|found| !found.is_null() && has(found, &expected));
    assert!(
        lab.run(std::time::Duration::from_secs(3600), is_reached),
        "{type} is never {expected} in {:#}",
        lab.get(target)
    );
}
