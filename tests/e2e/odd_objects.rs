//! A seeded property: whatever objects the API server accepts, the others are still reconciled.

use davit_contract::Kind;
use davit_dev::{davit_crds, free_port, metal_crds};
use davit_sim::BmcConfig;
use davit_tests::{Stage, eventually, objects::*};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{DAVIT, request};

const ATTEMPTS_PER_KIND: usize = 24;

/// Makes a value that is likely to fit the schema, and unlikely to be what a reader expects.
///
/// Selectors match only other odd objects, since a Set that selects a healthy machine may rightly take it. A Policy only
/// audits, and a Plugin names no source to pull from.
fn odd_value(random: &mut Rng, name: &str, schema: &Value) -> Value {
    let times =
        ["9999-12-31T23:59:59Z", "0000-01-01T00:00:00Z", "9999-12-30T00:00:00.999999999-23:59", "1969-12-31T23:59:59Z"];
    let texts = ["", " ", "odd-1", "Odd", "\u{0}\n\u{202e}", "../%2f?", "${a}{{", "-1", "9999999999999h", "🙂"];
    let numbers = [0, 1, -1, 65_536, i32::MAX.into(), i32::MIN.into(), i64::MAX];
    match (name, schema["enum"].as_array(), schema["type"].as_str().unwrap_or_default()) {
        ("mode", ..) => json!("Audit"),
        _ if name.ends_with("Selector") => json!({"matchLabels": {"odd": "true"}}),
        (_, Some(choices), _) => random.choice(choices).unwrap().clone(),
        (.., "object") => {
            let is_required = |name: &str| {
                name == "mode"
                    || name.ends_with("Selector")
                    || schema["required"].as_array().is_some_and(|it| it.contains(&json!(name)))
            };
            let mut fields = json!({});
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                if is_required(name) || (name != "source" && random.u8(..3) == 0) {
                    fields[name] = odd_value(random, name, field);
                }
            }
            if schema["additionalProperties"].is_object() {
                fields[random.choice(texts).unwrap()] = odd_value(random, "", &schema["additionalProperties"]);
            }
            fields
        }
        (.., "array") => (0..random.u8(..3)).map(|_| odd_value(random, "", &schema["items"])).collect(),
        (.., "boolean") => json!(random.bool()),
        (.., "integer" | "number") => json!(random.choice(numbers).unwrap()),
        _ if schema["format"] == "date-time" => json!(random.choice(times).unwrap()),
        _ if schema["pattern"].is_string() => json!(random.choice(["a", "odd-1", "Ready", "/"]).unwrap()),
        _ if random.u8(..20) == 0 => json!("x".repeat(30_000)),
        _ => json!(random.choice(texts).unwrap()),
    }
}

#[tokio::test]
async fn any_object_that_the_api_server_accepts_leaves_the_others_reconciled() {
    let (stage, health) = (Stage::own(DAVIT).await, format!("127.0.0.1:{}", free_port().unwrap()));
    let mut random = Rng::with_seed(std::env::var("DAVIT_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let (mut specs, mut statuses) = (0, 0);
    for crd in [davit_crds(), metal_crds()].concat() {
        let (definition, version) = (&crd["spec"], &crd["spec"]["versions"][0]);
        let api_version = format!("{}/{}", definition["group"].as_str().unwrap(), version["name"].as_str().unwrap());
        let kind = Kind {
            api_version: api_version.into(),
            kind: definition["names"]["kind"].as_str().unwrap().to_owned().into(),
        };
        let fields = &version["schema"]["openAPIV3Schema"]["properties"];
        for number in (0..ATTEMPTS_PER_KIND).filter(|_| fields["spec"].is_object()) {
            let target =
                kind.object((definition["scope"] == "Namespaced").then_some("default"), &format!("odd-{number}"));
            let [spec, status] = ["spec", "status"].map(|part| odd_value(&mut random, part, &fields[part]));
            if stage
                .try_apply(&object(&target, spec).with(json!({"metadata": {"labels": {"odd": "true"}}})))
                .await
                .is_ok()
            {
                specs += 1;
                statuses += usize::from(stage.try_set_status(&target, status).await.is_ok());
            }
        }
    }
    assert!(specs >= 100 && statuses >= 50, "only {specs} objects and {statuses} statuses were accepted");

    stage.apply(login()).await;
    let (operator, _boot) = (stage.operator(&["--health-probe-bind-address", &health]), stage.boot_controller());
    let selector = json!({"matchExpressions": [{"key": "odd", "operator": "DoesNotExist"}]});
    let claim = stage.apply(claim("healthy", json!({"power": "Off", "serverSelector": selector}))).await;
    stage.reach_reason(&claim, "NoMatchingServer").await;
    let machine = stage.simulate(BmcConfig::default(), davit_sim::Scheme::Http).await;
    let server = stage.plug_in("healthy", &machine).await;
    stage.reach(&server, state("Reserved", "Off")).await;
    stage.patch(&claim, json!({"spec": {"power": "On"}})).await;
    stage.reach(&server, state("Reserved", "On")).await;
    stage.delete(&claim).await;
    stage.reach(&server, state("Available", "Off")).await;
    eventually(async || match request("GET", &format!("http://{health}/readyz"), "").await? {
        (200, _) => Ok(()),
        (_, why) => Err(why),
    })
    .await;
    assert_eq!(operator.entries(json!({"message": "panic"})), [Value::Null; 0]);
}
