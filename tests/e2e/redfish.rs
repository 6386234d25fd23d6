//! Tests of the operator's connections to BMCs: TLS, allowed networks, logins and polling.

use davit_sim::{BmcConfig, PowerState, Quirk, Scheme};
use davit_tests::{
    Stage, eventually,
    objects::*,
    relay::{Relay, Stop},
};
use serde_json::json;

use crate::{DAVIT, running};

#[tokio::test]
async fn https_is_verified_against_the_authority_and_a_stranger_is_named_on_the_object() {
    let stage = Stage::new(DAVIT).await;
    let known = stage.simulate(BmcConfig::default(), Scheme::Https).await;
    let stranger = stage.simulate(BmcConfig { index: 1, ..BmcConfig::default() }, Scheme::Https).await;
    let authority = stage.file("ca.pem", known.certificate_pem().unwrap());
    let (_operator, _boot) = (stage.operator(&["--bmc-ca-file", &authority]), stage.boot_controller());
    stage.plug_in("stranger", &stranger).await;
    stage.reach(&stage.plug_in("known", &known).await, state("Available", "Off")).await;
    stage.reach_reason(&BMC.named("stranger"), "Tls: ").await;
    assert_eq!(stranger.traffic().requests, 0);
}

#[tokio::test]
async fn a_bmc_outside_the_allowed_networks_is_not_contacted() {
    let (stage, _operator, _boot) = running(&["--bmc-networks=127.0.0.2/32"]).await;
    let simulated = stage.simulate(BmcConfig::default(), Scheme::Http).await;
    stage.plug_in("bmc", &simulated).await;
    stage.reach_reason(&BMC.named("bmc"), "outside the allowed BMC networks").await;
    assert_eq!(simulated.traffic().connections, 0);
}

#[tokio::test]
async fn a_wrong_password_is_tried_once_and_no_password_is_shown_anywhere() {
    let (stage, mut operator, _boot) = running(&["--zap-log-level=debug"]).await;
    let (wrong, right) = ("wrong-Horse-battery", "right-Horse-battery");
    let simulated = stage.simulate(BmcConfig { password: right.into(), ..BmcConfig::default() }, Scheme::Http).await;
    stage.apply(davit_dev::fleet::secret("foo", wrong)).await;
    let server = stage.plug_in("bmc", &simulated).await;
    stage.reach_reason(&BMC.named("bmc"), "Unauthorized").await;
    stage.reach_count(&EVENT, 1, |event| event["reason"] == "Unauthorized").await;
    let mut shown = json!([stage.list(&BMC).await, stage.list(&EVENT).await]).to_string();

    stage.apply(davit_dev::fleet::secret("foo", right)).await;
    shown += &stage.reach(&server, state("Available", "Off")).await.to_string();
    assert_eq!(simulated.with(|service| (service.request_totals().unauthorized, service.open_sessions())), (1, 1));
    assert!(operator.process.terminate().await.unwrap().success());
    assert_eq!(simulated.with(|service| service.open_sessions()), 0);
    assert!(!(shown + &operator.text()).contains("Horse"));
}

#[tokio::test]
async fn an_idle_server_is_only_polled_and_a_change_at_the_machine_is_noticed() {
    let (stage, _operator, _boot) = running(&["--server-resync-interval=200ms"]).await;
    let (simulated, server) = stage.available(BmcConfig::default()).await;
    // Wait for ten polls in a row, by which time the first reconciles have finished their other reads.
    let settled = eventually(async || {
        let requests = simulated.with(|service| service.requests());
        let polls = requests
            .iter()
            .rev()
            .take_while(|request| request.method == "GET" && request.path == "/redfish/v1/Systems/1");
        if polls.count() >= 10 { Ok(stage.get(&server).await) } else { Err(format!("{requests:#?}")) }
    });
    assert_has(&settled.await, state("Available", "Off"));

    simulated.with(|service| service.set_power(0, PowerState::On));
    let power = || simulated.with(|service| service.machines().remove(0).power);
    eventually(async || (power() == PowerState::Off).then_some(()).ok_or("it is still on".into())).await;
}

#[tokio::test]
async fn a_refusal_to_power_on_a_machine_that_somebody_just_started_is_no_failure_q19() {
    let (stage, operator, _boot) = running(&[]).await;
    let simulated =
        stage.simulate(BmcConfig { quirks: [Quirk::Q19].into(), ..BmcConfig::default() }, Scheme::Http).await;
    let (relay, server) = (Relay::to(&simulated).await, SERVER.named("bmc-system-0"));
    stage.apply(relay.bmc("bmc", &simulated)).await;
    let claim = stage.apply(claim("claim", json!({"power": "Off"}))).await;
    stage.reach_reason(&claim, "Bound: ").await;
    relay.stop(Stop::BeforeRequest(&["ComputerSystem.Reset"]));
    stage.patch(&claim, json!({"spec": {"power": "On"}})).await;
    relay.caught().await;
    simulated.with(|service| service.set_power(0, PowerState::On));
    relay.resume();
    let was_refused = || simulated.with(|service| service.requests()).iter().any(|request| request.status == 409);
    eventually(async || was_refused().then_some(()).ok_or("the BMC has refused nothing".into())).await;
    stage.reach(&server, state("Reserved", "On")).await;
    assert_eq!(operator.entries(json!({"message": "reconcile failed", "plugin": "server"})).len(), 0);
}
