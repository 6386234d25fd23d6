//! The compiled plugins that tests load, and the ConfigMaps that instruct the rogue plugin.

use serde_json::{Value, json};

const BUILT: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/components.rs"));

pub fn bundled(name: &str) -> &'static [u8] {
    davit_bundle::component(name).expect("it is bundled")
}

/// Returns the component of a plugin in `tests/fixtures` or `plugins/examples`.
pub fn built(name: &str) -> &'static [u8] {
    BUILT.iter().find(|(built, _)| *built == name).expect("tests/build.rs lists it").1
}

/// The plugin in `tests/fixtures/rogue`, with the edition letter by which tests tell its versions apart.
pub fn rogue(edition: char) -> Vec<u8> {
    replace(built("rogue"), "rogue edition A", &format!("rogue edition {edition}"))
}

/// The rogue plugin, with these items added to the lists of its manifest.
pub fn amended_rogue(amendment: Value) -> Vec<u8> {
    replace(built("rogue"), &format!("{:1024}", r#"{"amendment": []}"#), &format!("{:1024}", amendment.to_string()))
}

/// The rogue plugin with all that a careless administrator might grant, except reading Kubernetes objects.
pub fn mighty_rogue() -> Vec<u8> {
    amended_rogue(json!({
        "objects": [
            {"kind": {"apiVersion": "*", "kind": "*"}, "verbs": ["create", "patch", "delete"]},
            {"kind": crate::objects::BMC_SECRET, "verbs": ["use"]},
        ],
        "redfish": [{"method": "GET", "path": "/**"}, {"method": "POST", "path": "/redfish/v1/Systems/*/Actions/*"}],
    }))
}

/// A ConfigMap that has the rogue plugin call one host function directly, and log `name` and the answer.
pub fn raw_order(name: &str, request: Value) -> Value {
    let mut order = order(name, "raw", "");
    order["data"]["call"] = request.to_string().into();
    order
}

/// A ConfigMap that tells the rogue plugin to perform `act`.
pub fn order(name: &str, act: &str, origin: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": "default", "name": name, "labels": {"rogue": "true"}},
        "data": {"act": act, "round": "0", "origin": origin, "username": "foo", "password": "bar"},
    })
}

/// Swaps text for other text of the same length, everywhere in a component.
pub fn replace(component: &[u8], from: &str, to: &str) -> Vec<u8> {
    let places: Vec<_> =
        component.windows(from.len()).enumerate().filter(|(_, bytes)| *bytes == from.as_bytes()).collect();
    assert!(!places.is_empty(), "the component does not hold {from:?}");
    let mut changed = component.to_vec();
    places.into_iter().for_each(|(at, _)| changed[at..at + from.len()].copy_from_slice(to.as_bytes()));
    changed
}

/// Appends an empty custom section, which changes the component's digest but not its code.
pub fn rebuilt(component: &[u8]) -> Vec<u8> {
    [component, b"\x00\x08\x07rebuilt"].concat()
}

/// Returns the edition letter of the running rogue plugin, by having it sign a ConfigMap.
pub async fn edition(api: &crate::Api, round: usize) -> char {
    let mut order = order("sign", "sign", "");
    order["data"]["round"] = round.to_string().into();
    let order = api.apply(order).await;
    crate::eventually(async || {
        let order = api.get(&order).await;
        let signature =
            order["data"]["signed"].as_str().and_then(|text| text.strip_prefix(&format!("{round} by rogue edition ")));
        signature.and_then(|letter| letter.parse().ok()).ok_or(order.to_string())
    })
    .await
}
