//! Tests logging in and out, and that an account is never locked.

use std::time::Duration;

use davit_redfish::{Config, Error, Method, UnreachableReason};
use davit_sim::{BmcConfig, Quirk, Scheme};
use futures::future::join_all;
use serde_json::json;

use crate::{
    scripted::{HELD, SESSION, Scripted, answer, is_login, refusal, with_header},
    support::*,
};

fn refused_passwords(rig: &Rig) -> u64 {
    rig.sim.with(|service| service.request_totals().unauthorized)
}

fn without_sessions(quirks: &[Quirk]) -> BmcConfig {
    BmcConfig { session_limit: 0, ..quirky(&[quirks, &[Quirk::Q01]].concat()) }
}

#[tokio::test]
async fn concurrent_callers_share_one_session_and_shutdown_closes_it_q01() {
    let rig = Rig::new(&[Quirk::Q01]).await;
    let read = async |n: u32| document(rig.open("bar").get(&format!("{SYSTEM}?{n}"), FRESH).await);
    join_all((0..20).map(read)).await;
    assert_eq!(rig.logins(), [201]);

    rig.transport.shutdown().await;
    assert_eq!(rig.open_sessions(), 0);
    assert_eq!(cause(rig.bmc.get(SYSTEM, FRESH).await), UnreachableReason::Unreachable);
    assert_eq!(rig.logins(), [201]);
}

#[tokio::test]
async fn basic_stands_in_until_a_session_slot_is_free_q01() {
    let rig = Rig::with(without_sessions(&[]), Config::default()).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    assert_eq!(rig.bmc.send(force_off(), always).await.unwrap().status, 204);
    assert_eq!(rig.logins(), [503]);

    rig.sim.with(|service| service.set_quirk(Quirk::Q01, false));
    skip(Duration::from_secs(61)).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    assert_eq!(rig.logins(), [503, 201]);
}

#[tokio::test]
async fn a_login_without_a_token_falls_back_to_basic() {
    for status in [201, 400, 404, 405, 501] {
        let server = Scripted::start(move |line, _| answer(status, json!({})).filter(|_| is_login(line))).await;
        let bmc = server.bmc();
        document(bmc.get(SYSTEM, FRESH).await);
        document(bmc.get(SYSTEM, FRESH).await);
        let sent = server.headers(&format!("GET {SYSTEM}"), "authorization");
        assert_eq!(sent, ["Basic Zm9vOmJhcg=="; 2]);
        assert_eq!(server.count("POST"), 1);
    }
}

#[tokio::test]
async fn a_lost_session_is_replaced_once_and_the_write_repeated_q02() {
    let rig = Rig::new(&[Quirk::Q02]).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    rig.sim.with(|service| service.drop_sessions());

    assert_eq!(rig.bmc.send(force_off(), always).await.unwrap().status, 204);
    assert_eq!(rig.statuses("POST", RESET), [401, 204]);
    assert_eq!(rig.logins(), [201, 201]);
}

#[tokio::test]
async fn a_restarted_bmc_is_unreachable_and_then_logged_in_to_again_q02() {
    let rig = Rig::new(&[Quirk::Q02]).await;
    let action = "/redfish/v1/Managers/BMC/Actions/Manager.Reset";
    let restart = write(Method::Post, action, json!({"ResetType": "GracefulRestart"}));
    assert_eq!(rig.bmc.send(restart, always).await.unwrap().status, 204);
    assert_eq!(cause(rig.bmc.get(SYSTEM, FRESH).await), UnreachableReason::Unreachable);

    skip(BmcConfig::default().downtime).await;
    let read = async |n: u32| document(rig.bmc.get(&format!("{SYSTEM}?{n}"), FRESH).await);
    join_all((0..6).map(read)).await;
    assert_eq!(rig.logins(), [201, 201]);
}

#[tokio::test]
async fn a_resource_that_refuses_every_token_neither_loops_nor_leaks_sessions() {
    let server = Scripted::start(|line, _| answer(401, json!({})).filter(|_| line == "GET /a")).await;
    assert_eq!(cause(server.bmc().get("/a", FRESH).await), UnreachableReason::Unauthorized);
    assert_eq!((server.count("POST"), server.count("DELETE")), (2, 1));
}

#[tokio::test]
async fn a_rejected_password_is_sent_once_however_many_callers_retry_q03() {
    let rig = Rig::new(&[Quirk::Q03]).await;
    let read = async |n: u32| rig.open("wrong").get(&format!("{SYSTEM}?{n}"), FRESH).await;
    let errors: Vec<_> = join_all((0..20).map(read)).await.into_iter().map(Result::unwrap_err).collect();
    for error in &errors {
        assert_eq!(error.cause(), Some(UnreachableReason::Unauthorized));
        assert_eq!(error.to_string(), errors[0].to_string());
    }
    assert!(!errors[0].to_string().contains("wrong"));
    assert_eq!(rig.sim.traffic().requests, 2, "the root and one login");

    // A different password is tried at once, without waiting for the pause.
    document(rig.bmc.get(SYSTEM, FRESH).await);
}

#[tokio::test]
async fn a_rejected_password_is_tried_again_after_the_pause_q03() {
    let rig = Rig::new(&[Quirk::Q03]).await;
    let early = rig.open("next");
    let Err(Error::Unreachable { retry_after, .. }) = early.get(SYSTEM, FRESH).await else {
        panic!("the password should have been rejected");
    };
    assert!(retry_after > BmcConfig::default().lock_time);

    rig.sim.with(|service| service.set_password("next"));
    assert_eq!(cause(early.get(SYSTEM, FRESH).await), UnreachableReason::Unauthorized);
    skip(retry_after).await;
    document(early.get(SYSTEM, FRESH).await);
}

#[tokio::test]
async fn a_rejected_password_is_tried_again_at_once_when_the_bmc_has_taken_it() {
    let rig = Rig::new(&[Quirk::Q03]).await;
    let early = rig.open("next");
    assert_eq!(cause(early.get(SYSTEM, FRESH).await), UnreachableReason::Unauthorized);
    rig.sim.with(|service| service.set_password("next"));
    rig.bmc.note_accepted("next");
    document(early.get(SYSTEM, FRESH).await);
}

#[tokio::test]
async fn a_run_of_wrong_passwords_stops_short_of_the_lock_q03() {
    let rig = Rig::new(&[Quirk::Q03]).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    let guess = async |n: u32| cause(rig.open(&format!("guess{n}")).get(SYSTEM, FRESH).await);
    assert_eq!(join_all((0..10).map(guess)).await, [UnreachableReason::Unauthorized; 10]);
    assert_eq!(refused_passwords(&rig), 3);

    // The spent budget does not shut out the password that is known to work.
    rig.sim.with(|service| service.drop_sessions());
    document(rig.bmc.get(SYSTEM, FRESH).await);
}

#[tokio::test]
async fn a_password_changed_under_basic_fails_only_once_q03() {
    let rig = Rig::with(without_sessions(&[Quirk::Q03]), Config::default()).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    rig.sim.with(|service| service.set_password("other"));

    let read = async |n: u32| cause(rig.bmc.get(&format!("{SYSTEM}?{n}"), FRESH).await);
    assert_eq!(join_all((0..10).map(read)).await, [UnreachableReason::Unauthorized; 10]);
    assert_eq!(refused_passwords(&rig), 1);
}

#[tokio::test]
async fn a_rejection_outlives_the_state_of_an_unused_bmc_q03() {
    let config = Config { unused_timeout: Duration::from_secs(10), ..Config::default() };
    let rig = Rig::with(quirky(&[Quirk::Q03]), config).await;
    let Rig { sim, transport, bmc } = rig;
    drop(bmc);
    for _ in 0..4 {
        let outcome = transport.open(target(&sim.url(), "wrong")).unwrap().get(SYSTEM, FRESH).await;
        assert_eq!(cause(outcome), UnreachableReason::Unauthorized);
        for _ in 0..4 {
            skip(Duration::from_secs(20)).await;
        }
    }
    assert_eq!(sim.with(|service| service.request_totals().unauthorized), 1);
}

#[tokio::test]
async fn logins_that_get_no_verdict_spend_the_budget_too_q03() {
    let root = json!({"Links": {"Sessions": {"@odata.id": HELD}}});
    let server = Scripted::start(move |_, _| answer(200, root.clone())).await;
    let bmc = server.bmc();
    for attempt in 1..=3 {
        let time_out = async {
            eventually("the login arrives", async || server.count("POST") == attempt).await;
            skip(Config::default().write_timeout).await;
        };
        let read = async {
            while server.count("POST") < attempt {
                assert_eq!(cause(bmc.get(SYSTEM, FRESH).await), UnreachableReason::Timeout);
                skip(Config::default().probe_delay / 100).await;
            }
        };
        tokio::join!(time_out, read);
    }
    assert_eq!(cause(bmc.get(SYSTEM, FRESH).await), UnreachableReason::Timeout);
    eventually("logins are paused", async || cause(bmc.get(SYSTEM, FRESH).await) == UnreachableReason::Unauthorized)
        .await;
    assert_eq!(server.count("POST"), 3);
}

#[tokio::test]
async fn a_rejection_in_another_status_is_not_followed_by_basic_q03() {
    for (status, id) in [(403, "Base.1.0.GeneralError"), (400, "iLO.2.15.UnauthorizedLoginAttempt")] {
        let server = Scripted::start(move |line, _| refusal(status, id).filter(|_| is_login(line))).await;
        assert_eq!(cause(server.bmc().get(SYSTEM, FRESH).await), UnreachableReason::Unauthorized);
        assert_eq!(server.count(&format!("GET {SYSTEM}")), 0);
    }
}

#[tokio::test]
async fn the_login_address_comes_from_the_root_q04a() {
    let rig = Rig::new(&[Quirk::Q04a]).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    assert_eq!(rig.statuses("POST", "/redfish/v1/Sessions"), [201]);
}

#[tokio::test]
async fn a_session_named_by_a_full_url_is_closed_q04b() {
    let rig = Rig::new(&[Quirk::Q04b]).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    assert_eq!(rig.open_sessions(), 1);
    rig.transport.shutdown().await;
    assert_eq!(rig.open_sessions(), 0);
}

#[tokio::test]
async fn a_required_password_change_is_reported_and_can_be_made_q05() {
    let rig = Rig::new(&[Quirk::Q05]).await;
    for _ in 0..2 {
        let error = rig.bmc.get(SYSTEM, FRESH).await.unwrap_err();
        assert_eq!(error.cause(), Some(UnreachableReason::PasswordChangeRequired));
        assert_mentions(&error, ACCOUNT);
    }
    assert_eq!(rig.logins(), [201]);

    let change = write(Method::Patch, ACCOUNT, json!({"Password": "next"}));
    assert_eq!(rig.bmc.send(change, always).await.unwrap().status, 204);
    document(rig.open("next").get(SYSTEM, FRESH).await);
}

#[tokio::test]
async fn a_licence_refusal_is_a_reply_and_keeps_the_session_q06() {
    let rig = Rig::new(&[Quirk::Q06]).await;
    assert_eq!(rig.bmc.get(&format!("{SYSTEM}/SecureBoot"), FRESH).await.unwrap().status, 403);
    document(rig.bmc.get(SYSTEM, FRESH).await);
    assert_eq!(rig.logins(), [201]);
}

#[tokio::test]
async fn new_credentials_close_the_old_session_but_two_in_use_do_not_thrash() {
    let (server, transport) = (Scripted::plain().await, transport());
    let [old, new] = ["old", "new"].map(|it| transport.open(target(&server.url, it)).unwrap());
    document(old.get(SYSTEM, FRESH).await);
    document(new.get(SYSTEM, FRESH).await);
    eventually("the old session is closed", async || server.count(&format!("DELETE {SESSION}")) == 1).await;

    for bmc in [&old, &new, &old, &new] {
        document(bmc.get(SYSTEM, FRESH).await);
    }
    assert_eq!((server.count("POST"), server.count("DELETE")), (3, 1));
}

#[tokio::test]
async fn an_unused_bmc_is_logged_out_and_forgotten_while_a_held_one_stays() {
    let held = Rig::new(&[]).await;
    let unused = serve(BmcConfig::default(), Scheme::Http).await;
    document(held.bmc.get(SYSTEM, FRESH).await);
    document(held.transport.open(target(&unused.url(), "bar")).unwrap().get(SYSTEM, FRESH).await);

    skip(Config::default().unused_timeout).await;
    eventually("it is logged out", async || unused.with(|it| it.open_sessions()) == 0).await;
    eventually("it is forgotten", async || {
        skip(Duration::from_secs(1)).await;
        held.transport.bmc_count() == 1
    })
    .await;
    assert_eq!(held.open_sessions(), 1);
}

#[tokio::test]
async fn a_caller_cancelled_during_login_leaks_no_session() {
    let rig = Rig::new(&[Quirk::Q16]).await;
    tokio::select! {
        outcome = rig.bmc.get(SYSTEM, FRESH) => panic!("the first login is slow, yet: {outcome:?}"),
        () = eventually("the login arrives", async || rig.open_sessions() == 1) => {}
    }
    skip(BmcConfig::default().slow_reply / 5).await;
    rig.transport.shutdown().await;
    assert_eq!(rig.open_sessions(), 0);
}

#[tokio::test]
async fn shutdown_gives_up_on_a_logout_that_hangs() {
    let server = Scripted::start(|line, _| {
        let mut login = with_header(201, "location", HELD).filter(|_| is_login(line))?;
        login.headers_mut().insert("x-auth-token", "token".parse().unwrap());
        Some(login)
    })
    .await;
    let rig = Rig::new(&[]).await;
    document(rig.transport.open(target(&server.url, "bar")).unwrap().get(SYSTEM, FRESH).await);
    document(rig.bmc.get(SYSTEM, FRESH).await);

    let shutdown = tokio::spawn({
        let transport = rig.transport.clone();
        async move { transport.shutdown().await }
    });
    eventually("both logouts arrive", async || server.count("DELETE") == 1 && rig.open_sessions() == 0).await;
    skip(Config::default().shutdown_timeout).await;
    eventually("the shutdown ends", async || shutdown.is_finished()).await;
}
