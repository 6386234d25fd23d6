//! Tests of binding and releasing claims, including many that race for the same Servers.

use std::collections::BTreeMap;

use davit_sim::{BmcConfig, BootSource, PowerState};
use davit_tests::{Stage, eventually, objects::*};
use serde_json::{Value, json};

use crate::{DAVIT, running};

fn selecting(rack: &str) -> Value {
    json!({"serverSelector": {"matchLabels": {"rack": rack}}})
}

fn in_rack(rack: &str) -> Value {
    json!({"metadata": {"labels": {"rack": rack}}})
}

fn unbound() -> Value {
    json!({"metadata": {"finalizers": ["metal.ironcore.dev/serverclaim"]}, "status": {"phase": "Unbound"}})
}

#[tokio::test]
async fn s12_s13_a_claim_binds_boots_and_releases_its_server_however_it_asks() {
    let (stage, _operator, boot_controller) = running(&[]).await;
    let (simulated, server) = stage.available(BmcConfig::default()).await;
    drop(boot_controller);
    stage.patch(&server, in_rack("r1")).await;
    let machine = || simulated.with(|service| service.machines().remove(0));

    for (round, asking) in
        [naming(&server), naming(&server).with(selecting("r1")), selecting("r1")].into_iter().enumerate()
    {
        let ignition = json!({"ignitionSecretRef": {"name": "ignition"}});
        let claim = stage.apply(claim("claim", asking.with(ignition.clone()))).await;
        let bound = stage.reach(&claim, json!({"spec": naming(&server), "status": {"phase": "Bound"}})).await;
        let boot = local(&BOOT, "claim");
        let spec = naming(&server).with(ignition).with(json!({"image": "os:1"}));
        let pending = stage.reach(&boot, json!({"spec": spec, "status": {"state": "Pending"}})).await;
        assert!(is_owned_by(&pending, &bound));
        let references = json!({"serverClaimRef": full_ref(&bound), "bootConfigurationRef": full_ref(&pending)});
        stage.reach(&server, state("Reserved", "Off").with(json!({"spec": references}))).await;

        stage.set_status(&boot, json!({"state": "Ready"})).await;
        stage.reach_reason(&claim, "Bound: Server bmc-system-0 is On").await;
        assert_eq!((machine().power, machine().boots), (PowerState::On, vec![BootSource::Network; 2 + round]));

        stage.delete(&claim).await;
        let free = json!({"spec": {"power": "Off", "serverClaimRef": null, "bootConfigurationRef": null}});
        stage.reach(&server, state("Available", "Off").with(free)).await;
        assert_eq!((machine().power, stage.get(&boot).await), (PowerState::Off, Value::Null));
    }
}

#[tokio::test]
async fn s14_s16_a_claim_without_a_fitting_server_says_why_and_can_be_deleted() {
    let (stage, _operator, _boot) = running(&[]).await;
    let initial = stage.apply(ignored_server("initial").with(state("Initial", "Off"))).await;
    let elsewhere = stage.apply(ignored_server("elsewhere").with(in_rack("r2"))).await;
    for (asking, reason) in [
        (naming(&initial), "ServerUnavailable: Server initial is in state \"Initial\""),
        (naming(&elsewhere).with(selecting("r1")), "ServerUnavailable: Server elsewhere does not match rack"),
        (selecting("r1"), "NoMatchingServer"),
        (naming(&SERVER.named("missing")), "ServerNotFound"),
    ] {
        let claim = stage.apply(claim("claim", asking)).await;
        assert_has(&stage.reach_reason(&claim, reason).await, unbound());
        assert_eq!(stage.list(&BOOT).await, [Value::Null; 0]);
        stage.delete(&claim).await;
    }
    let event = json!({"type": "Warning", "reason": "NoMatchingServer", "involvedObject": {"name": "claim"}});
    stage.reach_count(&EVENT, 1, |found| has(found, &event)).await;
}

#[tokio::test]
async fn s15_a_server_that_names_a_missing_claim_is_reserved_for_a_while() {
    let (stage, _operator, _boot) = running(&["--holder-grace-period=5s"]).await;
    let (_simulated, server) = stage.available(BmcConfig::default()).await;
    let (servers, claims) = (stage.history(&SERVER).await, stage.history(&CLAIM).await);
    let ghost = json!({"spec": {"serverClaimRef": {"namespace": "default", "name": "ghost", "uid": "1"}}});
    stage.patch(&server, ghost).await;
    let claim = stage.apply(claim("claim", naming(&server))).await;

    stage.reach_reason(&claim, "Bound: ").await;
    assert_eq!(
        servers.reach(&server.name, "/status/state", 4).await,
        ["Available", "Reserved", "Available", "Reserved"]
    );
    assert_eq!(servers.of(&server.name, "/spec/serverClaimRef/name"), ["ghost", "claim"]);
    assert_eq!(claims.reach("claim", "/status/phase", 2).await, ["Unbound", "Bound"]);
}

/// Races claims for Servers, and checks that as many as possible bind, one to one, and that no binding changes.
async fn race(stage: &Stage, round: &str, servers: usize, claims: usize, asking: Value) {
    let history = stage.history(&SERVER).await;
    let server = |number| ignored_server(&format!("{round}-{number}")).with(in_rack("r1"));
    let servers = stage.apply_all((0..servers).map(server)).await;
    let claims = stage.apply_all((0..claims).map(|number| claim(&format!("{round}-{number}"), asking.clone()))).await;

    let has_decided =
        |claim: &Value| ["WaitingForServer", "NoServerAvailable"].iter().any(|end| why(claim).starts_with(end));
    let pairs = |objects: Vec<Value>, own: &str, other: &str| -> Vec<(String, String)> {
        let text = |object: &Value, pointer: &str| Some(object.pointer(pointer)?.as_str()?.to_owned());
        objects.iter().filter_map(|object| text(object, own).zip(text(object, other))).collect()
    };
    let expected = servers.len().min(claims.len());
    let by_claims = eventually(async || {
        let decided = stage.reach_count(&CLAIM, claims.len(), has_decided).await;
        let bound = pairs(decided, "/spec/serverRef/name", "/metadata/name");
        if bound.len() >= expected { Ok(bound) } else { Err(format!("only {} are bound", bound.len())) }
    });
    let mut by_claims = by_claims.await;
    by_claims.sort();
    assert_eq!(by_claims, pairs(stage.list(&SERVER).await, "/metadata/name", "/spec/serverClaimRef/name"));
    assert_eq!((by_claims.len(), by_claims.iter().cloned().collect::<BTreeMap<_, _>>().len()), (expected, expected));
    for (server, claim) in by_claims {
        assert_eq!(history.reach(&server, "/spec/serverClaimRef/name", 1).await, [claim]);
    }
    for targets in [servers, claims] {
        futures::future::join_all(targets.iter().map(|target| stage.delete(target))).await;
    }
}

#[tokio::test]
async fn s18_claims_that_arrive_together_bind_distinct_servers() {
    let stage = Stage::new(DAVIT).await;
    let operator = stage.operator(&["--plugins=server-claim"]);
    operator.runs("server-claim", 1).await;
    for (style, asking) in [("any", json!({})), ("selector", selecting("r1"))] {
        for round in 0..5 {
            race(&stage, &format!("{style}-few-{round}"), 10, 4, asking.clone()).await;
            race(&stage, &format!("{style}-many-{round}"), 1, 8, asking.clone()).await;
        }
    }
}

#[tokio::test]
async fn two_hundred_claims_racing_for_a_hundred_servers_bind_none_twice() {
    let stage = Stage::new(DAVIT).await;
    let operator = stage.operator(&["--plugins=server-claim"]);
    operator.runs("server-claim", 1).await;
    race(&stage, "race", 100, 200, selecting("r1")).await;
}
