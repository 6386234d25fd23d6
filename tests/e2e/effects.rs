//! Tests that a Policy judges the very request that is sent, at the moment of sending, and changes nothing about it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use axum::extract::Request;
use davit_sim::{BmcConfig, PowerState, Scheme};
use davit_tests::{
    Stage, commands_to, copy_plugin, eventually, fixtures,
    objects::*,
    policies::*,
    relay::{Relay, Stop},
};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    DAVIT, forward,
    grants::{Attempts, RESET, to_bmc},
    serve,
};

fn force_off(origin: &str, path: &str) -> Value {
    to_bmc("post", origin, path).with(json!({"body": r#"{"ResetType": "ForceOff"}"#}))
}

async fn enforce(stage: &Stage, policy: Value) {
    let generation = stage.try_apply(&policy).await.unwrap()["metadata"]["generation"].clone();
    let conditions = json!([{"reason": "Valid", "observedGeneration": generation}]);
    stage.reach(&target_of(&policy), json!({"status": {"conditions": conditions}})).await;
}

/// Returns one of the many ways to write `http://127.0.0.1:port`.
fn spell_origin(random: &mut Rng, port: u16) -> String {
    let hosts =
        ["127.0.0.1", "127.1", "0x7f.0.0.1", "2130706433", "[::ffff:7f00:1]", "127.0.0.1.", "localhost", "LocalHost"];
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let (scheme, host) = (pick(&["http://", "HTTP://", " http://", "http:", "http:\\\\"]), pick(&hosts));
    format!("{scheme}{host}:{}{port}{}", pick(&["", "00"]), pick(&["", "/", "/.", "/a/..", "\n"]))
}

/// Returns one of the many ways to write the path of a reset.
fn spell_path(random: &mut Rng) -> String {
    let (start, action) = RESET.split_at(RESET.rfind('/').unwrap());
    let disguise = |character: char| match random.u8(..8) {
        0 if character.is_alphabetic() => format!("%{:02X}", character as u8),
        1 => character.to_uppercase().to_string(),
        _ => character.into(),
    };
    let action: String = action.chars().map(disguise).collect();
    format!("{start}{action}{}", random.choice(["", "/", "?a=b", "#a", ";a", "/?a#b", "%20"]).unwrap())
}

#[tokio::test]
async fn h15_every_spelling_of_an_origin_and_a_path_is_judged_as_the_request_that_would_be_sent() {
    let attempts = Attempts::by(&fixtures::mighty_rogue()).await;
    let (guarded, other, mut random) = (attempts.bmc().await, attempts.bmc().await, Rng::with_seed(15));
    let when = format!("effect.origin == '{}'", guarded.url());
    enforce(&attempts.stage, guard(json!({"redfish": {"path": RESET}, "when": when, "deny": {}}))).await;
    attempts.all_end_in([(force_off(&format!("{}/", guarded.url()), RESET), "held by rule")]).await;
    for _ in 0..40 {
        let request = force_off(&spell_origin(&mut random, guarded.address().port()), &spell_path(&mut random));
        attempts.all_end_in([(request, "held by rule")]).await;
    }
    assert_eq!(commands_to(&guarded).len(), 0);

    let spelled = format!("HTTP://0x7f.1:{}/", other.address().port());
    attempts.all_end_in([(force_off(&spelled, RESET), "ok 20")]).await;
    let audited = attempts.operator.logs(1, json!({"message": "audit", "outcome": "answered"})).await;
    assert_eq!(audited["effect"], format!("POST {}{RESET} (ForceOff)", other.url()));
}

#[tokio::test]
async fn h15_a_rule_that_allows_only_a_name_lets_that_name_pass_and_a_rate_counts_the_address_behind_it() {
    let attempts = Attempts::by(&fixtures::mighty_rogue()).await;
    let bmc = attempts.bmc().await;
    let named = bmc.url().replace("127.0.0.1", "localhost");
    let rules = json!([
        {"name": "only", "redfish": {}, "when": format!("effect.origin != '{named}/'"), "deny": {}},
        {"name": "once", "redfish": {}, "when": "effect.origin.startsWith('http://127.')", "rate": {"max": 1, "window": "1h"}},
    ]);
    enforce(&attempts.stage, object(&POLICY.named("guard"), json!({"rules": rules}))).await;
    let cases = [(&bmc.url(), "held by rule only"), (&named, "ok 20"), (&named, "held by rule once")];
    attempts.all_end_in(cases.map(|(origin, expected)| (force_off(origin, RESET), expected))).await;
    let spent = &attempts.stage.get(&POLICY.named("guard")).await["status"]["spent"]["once"];
    assert_eq!((commands_to(&bmc).len(), spent.as_object().unwrap().len()), (1, 1));
}

#[tokio::test]
async fn an_effect_that_is_refused_at_the_moment_of_sending_leaves_a_rate_its_room() {
    let attempts = Attempts::by(&fixtures::mighty_rogue()).await;
    let (guarded, other) = (attempts.bmc().await, attempts.bmc().await);
    let rules = json!([
        {"name": "address", "redfish": {}, "when": format!("effect.origin == '{}'", guarded.url()), "deny": {}},
        {"name": "once", "redfish": {}, "rate": {"max": 1, "window": "1h"}},
    ]);
    enforce(&attempts.stage, object(&POLICY.named("guard"), json!({"rules": rules}))).await;
    let (named, other) = (guarded.url().replace("127.0.0.1", "localhost"), other.url());
    let cases = [(&named, "held by rule address"), (&other, "ok 20"), (&other, "held by rule once")];
    attempts.all_end_in(cases.map(|(origin, expected)| (force_off(origin, RESET), expected))).await;
}

#[tokio::test]
async fn h15_a_rule_on_an_http_origin_binds_the_address_behind_a_name() {
    let (address, _service) = serve(axum::Router::new().fallback(async || "stored")).await;
    let named = format!("http://{}", address.replace("127.0.0.1", "localhost"));
    let attempts =
        Attempts::by(&fixtures::amended_rogue(json!({"http": [{"origin": named, "methods": ["PUT"]}]}))).await;
    let put = || json!({"do": "fetch", "request": {"method": "PUT", "url": named}});
    attempts.all_end_in([(put(), "stored")]).await;
    let when = format!("effect.origin == 'http://{address}'");
    enforce(&attempts.stage, guard(json!({"http": {}, "when": when, "deny": {}}))).await;
    attempts.all_end_in([(put(), "held by rule")]).await;
}

#[tokio::test]
async fn h16_a_rule_holds_a_power_off_that_was_already_waiting_for_its_bmc() {
    let stage = Stage::new(DAVIT).await;
    let machine = stage.simulate(BmcConfig { power: Some(PowerState::On), ..BmcConfig::default() }, Scheme::Http).await;
    let relay = Relay::to(&machine).await;
    relay.stop(Stop::BeforeRequest(&["Sessions"]));
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::mighty_rogue());
    let operator = stage.operator(&["--plugins=none"]);
    stage.apply(fixtures::order("order", "power-off", &format!("http://{}", relay.address))).await;
    relay.caught().await;
    enforce(&stage, denying_redfish("true")).await;
    relay.resume();
    assert_eq!(operator.logs(1, json!({"message": "audit"})).await["outcome"], "refused");
    stage.reach(&POLICY.named("guard"), json!({"status": {"held": 1}})).await;
    assert_eq!(commands_to(&machine).len(), 0);
}

#[tokio::test]
async fn h17_an_apply_prunes_under_any_rule_and_a_rule_sees_what_it_prunes() {
    let attempts = Attempts::by(&fixtures::mighty_rogue()).await;
    let when = "effect.verb == 'patch' && has(effect.before.data.keep) && !has(effect.after.data.keep)";
    for (name, mode, without_keep) in [("audited", "Audit", "ok {"), ("enforced", "Enforce", "held by rule")] {
        let policy = guard(json!({"objects": CONFIG_MAP, "when": when, "deny": {}}));
        enforce(&attempts.stage, policy.with(json!({"spec": {"mode": mode}}))).await;
        let target = local(&CONFIG_MAP, name);
        let apply =
            |data| json!({"do": "patch", "target": target, "document": {"data": data}, "options": {"applyAs": "me"}});
        let steps = [json!({"keep": "1", "extra": "1"}), json!({"keep": "2"})];
        attempts.all_end_in(steps.map(|data| (apply(data), "ok {"))).await;
        assert_eq!(attempts.stage.get(&target).await["data"], json!({"keep": "2"}), "{mode}");
        attempts.all_end_in([(apply(json!({"other": "1"})), without_keep)]).await;
    }
    attempts.operator.logs(1, json!({"outcome": "would-refuse", "effect": "patch ConfigMap default/audited"})).await;
    assert_eq!(attempts.stage.get(&local(&CONFIG_MAP, "enforced")).await["data"], json!({"keep": "2"}));
}

#[tokio::test]
async fn a_write_that_races_with_a_change_is_judged_again_on_the_changed_object() {
    let stage = Stage::new(DAVIT).await;
    let (api, is_armed) = (stage.api.clone(), Arc::new(AtomicBool::new(false)));
    let armed = is_armed.clone();
    // Just before the next real write arrives, its object gets a label that is named after the object.
    let (proxy, _server) = serve(axum::Router::new().fallback(async move |request: Request| {
        let name = request.uri().path().split_once("/configmaps/").map(|(_, name)| name.to_owned());
        let is_write = request.method() != "GET" && !request.uri().query().unwrap_or_default().contains("dryRun");
        if let Some(name) = name.filter(|_| is_write && armed.swap(false, SeqCst)) {
            let metadata =
                json!({"namespace": "default", "name": name, "labels": {name.split('-').next().unwrap(): "1"}});
            api.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await;
        }
        forward(&api.0, request).await
    }))
    .await;
    let kubeconfig = stage.kubeconfig_via(proxy);
    let attempts = Attempts::on(stage, &fixtures::mighty_rogue(), &["--kubeconfig", &kubeconfig]).await;
    let when = "effect.before != null && effect.before.metadata.?labels.guarded.hasValue()";
    enforce(&attempts.stage, guard(json!({"objects": CONFIG_MAP, "when": when, "deny": {}}))).await;
    let apply = json!({"options": {"applyAs": "me"}});
    for (name, action, more, exists, expected) in [
        ("guarded-patch", "patch", json!({}), true, "held by rule"),
        ("guarded-apply", "patch", apply.clone(), true, "held by rule"),
        ("guarded-new", "patch", apply, false, "held by rule"),
        ("guarded-delete", "delete", json!({}), true, "held by rule"),
        ("harmless", "patch", json!({}), true, "ok {"),
    ] {
        let target = local(&CONFIG_MAP, name);
        if exists {
            attempts.stage.apply(object(&target, Value::Null).with(json!({"spec": null}))).await;
        }
        is_armed.store(true, SeqCst);
        let request = json!({"do": action, "target": target, "document": {"data": {"a": "b"}}}).with(more);
        attempts.all_end_in([(request, expected)]).await;
        let object = attempts.stage.get(&target).await;
        assert_eq!((object.is_null(), object["data"].is_null()), (false, name != "harmless"), "{name}");
    }
}

#[tokio::test]
async fn h08_a_rate_that_was_spent_under_a_clock_a_day_ahead_refills_within_its_window() {
    let stage = Stage::new(DAVIT).await;
    let machine = stage.simulate(BmcConfig { power: Some(PowerState::On), ..BmcConfig::default() }, Scheme::Http).await;
    let tomorrow = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24)).to_string();
    let rate = guard(json!({"redfish": {}, "rate": {"max": 1, "window": "2s"}}));
    stage.apply(rate.with(json!({"status": {"spent": {"rule": {tomorrow: "earlier"}}}}))).await;
    stage.apply(fixtures::order("order", "power-off", &machine.url())).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::mighty_rogue());
    let operator = stage.operator(&["--plugins=none"]);
    operator.logs(1, json!({"message": "audit", "outcome": "refused"})).await;
    eventually(async || (commands_to(&machine).len() == 1).then_some(()).ok_or("the rate is jammed".into())).await;
}
