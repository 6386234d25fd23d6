//! Tests writes: preconditions, permission, and what is known of the outcome.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use davit_redfish::{Config, Error, Method, UnreachableReason, Write};
use davit_sim::{BmcConfig, Quirk};
use serde_json::json;

use crate::{
    scripted::{HELD, Scripted, answer, refusal, with_header},
    support::*,
};

/// Patches a BMC with these quirks, and returns the status of each attempt.
async fn patch_attempts(quirks: &[Quirk]) -> Vec<u16> {
    let rig = Rig::new(quirks).await;
    assert_eq!(rig.bmc.send(light_indicator(), always).await.unwrap().status, 204);
    assert_eq!(document(rig.bmc.get(SYSTEM, FRESH).await)["IndicatorLED"], "Lit");
    rig.statuses("PATCH", SYSTEM)
}

#[tokio::test]
async fn a_patch_carries_the_resources_own_etag_q08() {
    assert_eq!(patch_attempts(&[Quirk::Q08]).await, [204]);
}

#[tokio::test]
async fn a_refused_weak_etag_is_sent_strong_q09a() {
    assert_eq!(patch_attempts(&[Quirk::Q08, Quirk::Q09a]).await, [412, 204]);
}

#[tokio::test]
async fn a_refused_quoted_etag_is_sent_bare_q09b() {
    assert_eq!(patch_attempts(&[Quirk::Q08, Quirk::Q09b]).await, [412, 204]);
}

#[tokio::test]
async fn if_match_is_left_out_when_every_form_is_refused_q09c() {
    assert_eq!(patch_attempts(&[Quirk::Q09c]).await, [412, 412, 204]);
}

#[tokio::test]
async fn the_etag_is_read_uncompressed_q10b() {
    assert_eq!(patch_attempts(&[Quirk::Q08, Quirk::Q10b]).await, [204]);
}

#[tokio::test]
async fn the_etag_fallbacks_end_and_carry_no_gzip_suffix_q09_q10b() {
    let server = Scripted::start(|line, _| match line {
        "GET /a" => answer(200, json!({"@odata.etag": "W/\"7-gzip\""})),
        "PUT /a" => answer(412, json!({})),
        _ => None,
    })
    .await;
    let reply = server.bmc().send(write(Method::Put, "/a", json!({})), always).await.unwrap();
    assert_eq!(reply.status, 412);
    assert_eq!(server.headers("PUT /a", "if-match"), ["W/\"7\"", "\"7\"", "7", ""]);
}

#[tokio::test]
async fn a_changed_etag_is_a_conflict_and_is_not_pushed_through_q09() {
    let version = AtomicUsize::new(0);
    let server = Scripted::start(move |line, _| match line {
        "GET /a" => with_header(200, "etag", &format!("\"{}\"", version.fetch_add(1, SeqCst))),
        "PATCH /a" => answer(412, json!({})),
        _ => None,
    })
    .await;
    let outcome = server.bmc().send(write(Method::Patch, "/a", json!({})), always).await;
    assert!(matches!(outcome, Err(Error::Conflict(_))), "{outcome:?}");
    assert_eq!(server.count("PATCH"), 1);
}

#[tokio::test]
async fn permission_is_asked_again_before_each_attempt() {
    let rig = Rig::new(&[Quirk::Q09c]).await;
    let asked = AtomicUsize::new(0);
    let outcome = rig.bmc.send(light_indicator(), |_| asked.fetch_add(1, SeqCst) == 0).await;
    assert!(matches!(outcome, Err(Error::Denied(_))), "{outcome:?}");
    assert_eq!(rig.statuses("PATCH", SYSTEM), [412]);
}

#[tokio::test]
async fn permission_withdrawn_while_a_write_queues_stops_it() {
    let server = Scripted::plain().await;
    let bmc = server.bmc_with(Config { max_requests_per_bmc: 1, ..Config::default() });
    let leading = AtomicBool::new(true);
    let queue_behind = async {
        eventually("the only slot is taken", async || server.count("GET /held") == 1).await;
        let mut send = Box::pin(bmc.send(force_off(), |_| leading.load(SeqCst)));
        assert!(futures::poll!(&mut send).is_pending());
        leading.store(false, SeqCst);
        server.release();
        send.await
    };
    let (_, outcome) = tokio::join!(bmc.get(HELD, FRESH), queue_behind);
    assert!(matches!(outcome, Err(Error::Denied(_))), "{outcome:?}");
    assert_eq!(server.count(&format!("POST {RESET}")), 0);
}

#[tokio::test]
async fn a_write_that_times_out_has_an_unknown_outcome_and_is_not_repeated_q16() {
    let rig = Rig::with(BmcConfig { slow_reply: HOUR, ..quirky(&[]) }, Config::default()).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    rig.sim.with(|service| service.set_quirk(Quirk::Q16, true));
    let (outcome, ()) = tokio::join!(rig.bmc.send(force_off(), always), async {
        eventually("the write arrives", async || rig.statuses("POST", RESET) == [204]).await;
        skip(Config::default().write_timeout).await;
    });
    assert!(matches!(outcome, Err(Error::OutcomeUnknown(_))), "{outcome:?}");

    eventually("the BMC is usable", async || rig.bmc.get(SYSTEM, HOUR).await.is_ok()).await;
    assert_eq!(document(rig.bmc.get(SYSTEM, HOUR).await)["PowerState"], "Off");
    assert_eq!(rig.statuses("POST", RESET), [204]);
}

#[tokio::test]
async fn a_write_may_take_longer_than_a_read_q16() {
    let rig = Rig::new(&[]).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    rig.sim.with(|service| service.set_quirk(Quirk::Q16, true));
    let (outcome, ()) = tokio::join!(rig.bmc.send(force_off(), always), async {
        eventually("the write arrives", async || rig.statuses("POST", RESET) == [204]).await;
        skip(BmcConfig::default().slow_reply).await;
    });
    assert_eq!(outcome.unwrap().status, 204);
}

#[tokio::test]
async fn reads_survive_a_dropped_keepalive_and_actions_never_meet_one_q17() {
    let rig = Rig::new(&[Quirk::Q17]).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    document(rig.bmc.get(SYSTEM, FRESH).await);

    let before = rig.sim.traffic().requests;
    assert_eq!(rig.bmc.send(force_off(), always).await.unwrap().status, 204);
    assert_eq!(rig.sim.traffic().requests, before + 1);
}

#[tokio::test]
async fn an_action_whose_connection_breaks_is_not_replayed_q17() {
    let rig = Rig::new(&[Quirk::Q02]).await;
    let action = "/redfish/v1/Managers/BMC/Actions/Manager.Reset";
    let restart = write(Method::Post, action, json!({"ResetType": "GracefulRestart"}));
    rig.bmc.send(restart, always).await.unwrap();

    let before = rig.sim.traffic().requests;
    let outcome = rig.bmc.send(force_off(), always).await;
    assert!(matches!(outcome, Err(Error::OutcomeUnknown(_))), "{outcome:?}");
    assert_eq!(rig.sim.traffic().requests, before + 1);
}

#[tokio::test]
async fn a_write_that_cannot_connect_certainly_had_no_effect() {
    let Rig { sim, bmc, .. } = Rig::new(&[]).await;
    document(bmc.get(SYSTEM, FRESH).await);
    sim.stop().await;
    assert_eq!(cause(bmc.send(force_off(), always).await), UnreachableReason::Unreachable);
}

#[tokio::test]
async fn only_an_explicit_refusal_makes_a_failed_write_safe_to_repeat_q18() {
    let server = Scripted::start(|line, _| match line.strip_prefix("POST /")? {
        "retry-after" => with_header(503, "retry-after", "7"),
        "not-ready" => refusal(503, "Base.1.0.ServiceTemporarilyUnavailable"),
        status => answer(status.parse().ok()?, json!({})),
    })
    .await;
    let bmc = server.bmc();
    let post = async |path| bmc.send(write(Method::Post, path, json!({})), always).await;
    for path in ["/retry-after", "/not-ready", "/429"] {
        assert_eq!(cause(post(path).await), UnreachableReason::Busy, "{path}");
    }
    for path in ["/502", "/503", "/504"] {
        assert!(matches!(post(path).await, Err(Error::OutcomeUnknown(_))), "{path}");
    }
    assert_eq!(post("/409").await.unwrap().status, 409);
    assert_eq!(post("/500").await.unwrap().status, 500);
    assert_eq!(server.count("POST"), 1 + 8, "the login, and each write once");
}

#[tokio::test]
async fn a_write_is_never_redirected_to_another_path() {
    let server =
        Scripted::start(|line, _| with_header(line.strip_prefix("POST /")?.parse().ok()?, "location", "/other")).await;
    let bmc = server.bmc();
    let post = async |path| bmc.send(write(Method::Post, path, json!({})), always).await;
    assert_eq!(cause(post("/307").await), UnreachableReason::BadReply);
    assert!(matches!(post("/302").await, Err(Error::OutcomeUnknown(_))));
    assert_eq!(post("/303").await.unwrap().location.as_deref(), Some("/other"));
    assert_eq!(server.count("POST /other") + server.count("GET /other"), 0);
}

#[tokio::test]
async fn a_location_is_reduced_to_its_path() {
    let server = Scripted::start(|line, _| {
        with_header(202, "location", "https://bmc.invalid/tasks/1?x#y").filter(|_| line == "POST /a")
    })
    .await;
    let reply = server.bmc().send(write(Method::Post, "/a", json!({})), always).await.unwrap();
    assert_eq!((reply.status, reply.location.as_deref()), (202, Some("/tasks/1?x")));
}

#[tokio::test]
async fn a_write_that_expects_an_outdated_etag_is_not_sent() {
    let rig = Rig::new(&[Quirk::Q09c]).await;
    let read = rig.bmc.get(SYSTEM, FRESH).await.unwrap();
    let expected_tag = read.headers.iter().find(|(name, _)| *name == "etag").map(|(_, tag)| tag.to_string());
    let guarded = Write { expected_tag, ..light_indicator() };
    assert_eq!(rig.bmc.send(guarded.clone(), always).await.unwrap().status, 204);
    let sent = rig.statuses("PATCH", SYSTEM);
    assert!(matches!(rig.bmc.send(guarded, always).await, Err(Error::Conflict(_))));
    assert_eq!(rig.statuses("PATCH", SYSTEM), sent);
}
