//! Uses every import and export of the released contract, with its documents spelled out, and no SDK.
#![cfg(target_arch = "wasm32")]
#![allow(unsafe_code)]

wit_bindgen::generate!({ path: "../../../wit", world: "plugin" });

use davit::operator::{
    cache, cluster, http_client, redfish, runtime,
    types::{Error, ObjectRef},
    versions,
};
use exports::davit::operator::{admission, dns_zone, http_handler, informer, manifest, reconciler};

const QUERY: &[u8] = br#"{"kind": {"apiVersion": "v1", "kind": "ConfigMap"}, "namespace": "default"}"#;
const BMC: &str = r#"{"origin": "ORIGIN", "certificateSha256": null, "credentials": {
    "object": {"kind": {"apiVersion": "v1", "kind": "ConfigMap"}, "namespace": "default", "name": "NAME"},
    "username": [{"pointer": "/data/username", "encoding": "text"}],
    "password": [{"pointer": "/data/password", "encoding": "text"}]}}"#;
const POLL: &[u8] = br#"{"maxAgeMs": 0, "members": false, "poll": {"intervalMs": 1000, "fields": ["/BiosVersion"]}}"#;
const UPDATE: &[u8] = br#"{"ImageURI": "https://images.example/bios-3.0.0.bin"}"#;
const LOGIN: &[u8] = br#"{"subjects": [{"kind": {"apiVersion": "v1", "kind": "ConfigMap"}, "namespace": "default",
    "name": "login"}], "login": {
    "object": {"kind": {"apiVersion": "v1", "kind": "Secret"}, "namespace": "default", "name": "keys"},
    "username": [{"pointer": "/stringData/username", "encoding": "text"},
        {"pointer": "/data/username", "encoding": "base64"}],
    "password": [{"pointer": "/data/password", "encoding": "base64"}]}}"#;
const AUTHORIZED: &str = r#"{"method": "PUT", "url": "URL", "headers": [["x-scheme", "SCHEME"]], "authorization": {
    "scheme": "SCHEME", "secret": {"kind": {"apiVersion": "v1", "kind": "Secret"}, "namespace": "default",
    "name": "keys"}}}"#;

struct Frozen;

export!(Frozen);

/// The first string under this name anywhere in a JSON document, unless it is empty.
fn text<'a>(json: &'a [u8], name: &str) -> Option<&'a str> {
    let mut parts = str::from_utf8(json).ok()?.split('"').skip_while(|part| *part != name);
    parts.nth(2).filter(|text| !text.is_empty())
}

fn log(message: &str) {
    runtime::log(runtime::Level::Info, message, None);
}

/// The ConfigMap `order` holds the BMC's origin and login.
fn open(key: &ObjectRef, order: &[u8]) -> Result<redfish::Bmc, Error> {
    let origin = text(order, "origin").unwrap_or("http://127.0.0.1:8000");
    redfish::Bmc::open(BMC.replace("ORIGIN", origin).replace("NAME", &key.name).as_bytes())
}

fn url(order: &[u8]) -> &str {
    text(order, "url").unwrap_or("http://127.0.0.1:1/")
}

fn use_everything(key: &ObjectRef, order: &[u8]) -> Result<(), Error> {
    let child = ObjectRef { kind: "Secret".into(), ..key.clone() };
    let seen = [cache::find(QUERY)?.len(), cache::count(QUERY)? as usize, cluster::list(QUERY)?.len()];
    assert!(cluster::get(key)?.is_some() && seen == [1; 3]);
    cluster::create(&child, b"{}")?;
    cluster::patch(&child, br#"{"data": {"a": "Yg=="}}"#, br#"{"status": false, "applyAs": null}"#)?;
    cluster::delete(&child, br#"{"uid": null, "resourceVersion": null}"#)?;
    let bmc = open(key, order)?;
    let read = bmc.read("/redfish/v1/Systems", br#"{"maxAgeMs": 0, "members": true, "poll": null}"#)?;
    let sent = bmc.send(redfish::Method::Post, "/redfish/v1/None", b"{}", br#"{"subjects": []}"#)?;
    let request = format!(r#"{{"method": "PUT", "url": "{}", "headers": []}}"#, url(order));
    let fetched = http_client::fetch(request.as_bytes(), b"text")?;
    versions::set("operand", Some("1"));
    let sizes = [runtime::random(4).len(), versions::all().len(), runtime::settings().len()];
    let facts = ([read.status, sent.status, fetched.status], sizes, runtime::now(), runtime::set_verbosity(2));
    log(&format!("{facts:?}"));
    Ok(())
}

fn read_members(key: &ObjectRef, order: &[u8]) -> Result<(), Error> {
    let reply = open(key, order)?.read("/redfish/v1/Systems", br#"{"members": true}"#)?;
    let body = String::from_utf8_lossy(&reply.body);
    assert!(body.contains(r#""members""#) && body.contains(r#""failed""#));
    log(&format!("{} members", body.matches(r#""BiosVersion""#).count()));
    Ok(())
}

/// Sets no timer, so only the poll can cause another call.
fn poll(key: &ObjectRef, order: &[u8]) -> Result<(), Error> {
    let reply = open(key, order)?.read("/redfish/v1/Systems/1", POLL)?;
    log(&format!("BIOS {}", text(&reply.body, "BiosVersion").unwrap_or_default()));
    Ok(())
}

fn send_login(key: &ObjectRef, order: &[u8]) -> Result<(), Error> {
    let action = "/redfish/v1/UpdateService/Actions/UpdateService.SimpleUpdate";
    log(&format!("update {}", open(key, order)?.send(redfish::Method::Post, action, UPDATE, LOGIN)?.status));
    Ok(())
}

fn send_authorization(order: &[u8]) -> Result<(), Error> {
    for scheme in ["Bearer", "Basic"] {
        let request = AUTHORIZED.replace("SCHEME", scheme).replace("URL", url(order));
        log(&format!("{scheme} {}", http_client::fetch(request.as_bytes(), b"")?.status));
    }
    Ok(())
}

/// The name of a ConfigMap that has a `round` says what to do. Other ConfigMaps are left alone.
fn carry_out(key: &ObjectRef) -> Result<reconciler::Outcome, Error> {
    let Some(order) = cache::get(key)?.filter(|order| text(order, "round").is_some()) else {
        return Ok(reconciler::Outcome::Done);
    };
    match key.name.as_str() {
        "members" => read_members(key, &order)?,
        "poll" => poll(key, &order)?,
        "login" => send_login(key, &order)?,
        "authorization" => send_authorization(&order)?,
        _ => return use_everything(key, &order).map(|()| reconciler::Outcome::AgainAfter(5000)),
    }
    Ok(reconciler::Outcome::Done)
}

impl manifest::Guest for Frozen {
    fn describe() -> Vec<u8> {
        include_bytes!("manifest.json").into()
    }

    fn check(_: Vec<u8>) -> Result<(), String> {
        Ok(())
    }
}

impl reconciler::Guest for Frozen {
    fn reconcile(key: ObjectRef, _: reconciler::Cause) -> reconciler::Outcome {
        match key.name.as_str() {
            "abort" => runtime::abort("on purpose"),
            "wake" => runtime::wake(&key),
            _ => {}
        }
        carry_out(&key).unwrap_or_else(reconciler::Outcome::Terminal)
    }
}

impl http_handler::Guest for Frozen {
    fn handle(request: http_handler::Request) -> http_handler::Response {
        http_handler::Response { status: 200, headers: request.headers, body: request.body }
    }
}

impl admission::Guest for Frozen {
    fn review(_: Vec<u8>) -> Vec<u8> {
        br#"{"verdict": "forbid", "message": "frozen"}"#.into()
    }
}

impl informer::Guest for Frozen {
    fn notify(name: String, event: informer::Event) -> Result<(), Error> {
        log(&format!("{name} {}", matches!(event, informer::Event::Added(_))));
        Ok(())
    }
}

impl dns_zone::Guest for Frozen {
    fn answer(_: Vec<u8>) -> Result<Vec<u8>, Error> {
        Ok(br#"{"found": {"answers": [{"name": null, "ttl": 5, "data": {"A": "192.0.2.1"}}], "additional": []}}"#
            .into())
    }
}
