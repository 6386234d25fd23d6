//! Components to load.

use serde_json::{Value, json};

const BUILT: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/components.rs"));

pub fn bundled(name: &str) -> &'static [u8] {
    davit_bundle::component(name).expect("it is bundled")
}

/// A plugin of `tests/fixtures` or `plugins/examples`.
pub fn built(name: &str) -> &'static [u8] {
    BUILT.iter().find(|(built, _)| *built == name).expect("tests/build.rs lists it").1
}

/// The plugin of `tests/fixtures/rogue`, signing as this edition.
pub fn rogue(edition: char) -> Vec<u8> {
    replace(built("rogue"), "rogue edition A", &format!("rogue edition {edition}"))
}

/// The rogue plugin, with these items added to the lists of its manifest.
pub fn amended_rogue(amendment: Value) -> Vec<u8> {
    replace(built("rogue"), &format!("{:1024}", r#"{"amendment": []}"#), &format!("{:1024}", amendment.to_string()))
}

/// The rogue plugin with all that a careless administrator might grant, short of reading.
pub fn mighty_rogue() -> Vec<u8> {
    amended_rogue(json!({
        "objects": [
            {"kind": {"apiVersion": "*", "kind": "*"}, "verbs": ["create", "patch", "delete"]},
            {"kind": crate::objects::BMC_SECRET, "verbs": ["use"]},
        ],
        "redfish": [{"method": "GET", "path": "/**"}, {"method": "POST", "path": "/redfish/v1/Systems/*/Actions/*"}],
    }))
}

/// Has the rogue plugin make one request of the contract, and log the answer after the name.
pub fn raw_order(name: &str, request: Value) -> Value {
    let mut order = order(name, "raw", "");
    order["data"]["call"] = request.to_string().into();
    order
}

/// Tells the rogue plugin what to do.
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

/// The same code with another digest, by way of an empty custom section.
pub fn rebuilt(component: &[u8]) -> Vec<u8> {
    [component, b"\x00\x08\x07rebuilt"].concat()
}

/// Has the running edition of the rogue plugin sign an order, and returns its letter.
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
