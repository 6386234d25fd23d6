//! Tests of the registry, to which the discovery agent posts a machine's registration.

use davit_sim::BmcConfig;
use davit_tests::{Lab, objects::*};
use serde_json::{Value, json};

fn register(lab: &Lab, uuid: &str, data: Value) -> u16 {
    lab.request("POST", "/register", json!({"systemUUID": uuid, "data": data}).to_string().as_bytes()).status
}

#[test]
fn a_registration_is_stored_replaced_read_back_and_deleted_under_its_exact_key() {
    let lab = Lab::default();
    let read = |path| serde_json::from_slice::<Value>(&lab.request("GET", path, b"").body).unwrap();
    assert_eq!(register(&lab, "a b", json!({"networkInterfaces": [], "unknown": 1})), 201);
    assert_eq!(read("/systems/a%20b"), json!({}));
    register(&lab, "a b", json!({"networkInterfaces": [{"name": "eth0"}]}));
    assert_eq!(
        read("/systems/a%20b?x"),
        json!({"networkInterfaces": [{"name": "eth0", "ipAddress": "", "macAddress": ""}]})
    );
    for (method, path, status) in [
        ("GET", "/systems/A%20B", 404),
        ("GET", "/register", 405),
        ("POST", "/systems/a%20b", 405),
        ("GET", "/delete/a%20b", 405),
        ("GET", "/other", 404),
        ("DELETE", "/delete/a%20b", 200),
        ("DELETE", "/delete/a%20b", 404),
        ("GET", "/systems/a%20b", 404),
    ] {
        assert_eq!(lab.request(method, path, b"").status, status, "{method} {path}");
    }
}

#[test]
fn a_malformed_registration_gets_the_cause_and_writes_nothing() {
    let lab = Lab::default();
    let deep = format!(r#"{{"data": {{"networkInterfaces": {}"#, "[".repeat(30_000));
    for (body, cause) in
        [("{", "EOF"), (r#"{"systemUUID": 7}"#, "expected a string"), (&deep, "malformed registration")]
    {
        let response = lab.request("POST", "/register", body.as_bytes());
        assert!(response.status == 400 && String::from_utf8_lossy(&response.body).contains(cause));
    }
    assert_eq!(register(&lab, &"x".repeat(129), json!({})), 400);
    assert_eq!(lab.take_effects(), []);
}

#[test]
fn an_identical_repost_writes_nothing_and_an_unused_registration_expires() {
    let lab = Lab::default();
    register(&lab, "a", json!({}));
    lab.take_effects();
    lab.pass_seconds(599);
    assert_eq!((register(&lab, "a", json!({})), lab.take_effects()), (201, vec![]));
    lab.pass_seconds(2);
    assert_eq!(lab.list(&CONFIG_MAP), [Value::Null; 0]);
}

#[test]
fn strangers_cannot_fill_the_registry_or_crowd_out_a_known_machine() {
    let lab = Lab::default();
    let accepted = (0..300).filter(|number| register(&lab, &format!("stranger-{number}"), json!({})) == 201).count();
    assert_eq!((accepted, register(&lab, "another", json!({}))), (256, 429));
    lab.available(BmcConfig::default());
}
