//! Passwords, sessions, and the quirks of logging in.

use davit_sim::{Delivery, Quirk};
use serde_json::json;

use crate::support::*;

#[test]
fn only_the_root_is_open() {
    let mut bmc = Bmc::with(&[]);
    for path in ["/redfish", ROOT, "/redfish/v1/"] {
        assert_eq!(bmc.send("GET", path, &[], "").status(), 200, "{path}");
    }
    for path in [SYSTEM, SESSIONS, "/redfish/v1?$expand=.", "/nowhere"] {
        bmc.send("GET", path, &[], "").assert(401, "NoValidSession");
    }
    for wrong in [&basic("foo", "baz"), &basic("oof", "bar"), "Basic !", "Bearer Zm9vOmJhcg=="] {
        assert_eq!(bmc.send("GET", SYSTEM, &[("authorization", wrong)], "").status(), 401);
    }
}

#[test]
fn a_session_works_until_it_is_deleted() {
    let mut bmc = Bmc::with(&[]);
    assert_eq!(bmc.log_in("wrong").status(), 401);
    let login = bmc.log_in("bar");
    assert_eq!(login.status(), 201);
    let listed = bmc.in_session(&login, "GET", SESSIONS).json();
    assert_eq!(link(&listed["Members"][0]), login.header("location"));

    assert_eq!(bmc.in_session(&login, "DELETE", login.header("location")).status(), 204);
    assert_eq!(bmc.service.open_sessions(), 0);
    assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), 401);
}

#[test]
fn a_session_expires_only_when_idle() {
    let mut bmc = Bmc::with(&[]);
    let login = bmc.log_in("bar");
    for (idle, status) in [(1799, 200), (1799, 200), (1800, 401)] {
        bmc.wait(idle);
        assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), status);
    }
}

#[test]
fn a_new_password_ends_sessions() {
    let mut bmc = Bmc::with(&[]);
    let login = bmc.log_in("bar");
    bmc.service.set_password("new");
    assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), 401);
    assert_eq!(bmc.log_in("bar").status(), 401);
    assert_eq!(bmc.log_in("new").status(), 201);
}

#[test]
fn q01_abandoned_sessions_block_logins_until_they_expire() {
    let mut bmc = Bmc::with(&[Quirk::Q01]);
    for _ in 0..8 {
        assert_eq!(bmc.log_in("bar").status(), 201);
    }
    bmc.log_in("bar").assert(503, "RAC0218");
    assert_eq!(bmc.get(SYSTEM).status(), 200, "Basic needs no slot");
    bmc.wait(1800);
    assert_eq!(bmc.log_in("bar").status(), 201);
}

#[test]
fn q02_a_manager_reset_takes_the_bmc_away_and_loses_sessions() {
    let mut bmc = Bmc::with(&[]);
    let login = bmc.log_in("bar");
    let restart = json!({ "ResetType": "GracefulRestart" });
    bmc.post(MANAGER_RESET, restart.clone());
    assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), 200, "not without the quirk");

    bmc.service.set_quirk(Quirk::Q02, true);
    assert_eq!(bmc.post(MANAGER_RESET, restart).status(), 204);
    assert_eq!(bmc.service.next_change(), Some(secs(90)));
    bmc.wait(89);
    assert_eq!(bmc.get(ROOT).delivery(), Delivery::Dropped);
    bmc.wait(1);
    for delivery in [Delivery::Truncated, Delivery::After(secs(0))] {
        let stale = bmc.in_session(&login, "GET", SYSTEM);
        assert_eq!((stale.status(), stale.delivery()), (401, delivery));
    }
    assert_eq!(bmc.log_in("bar").status(), 201);
}

#[test]
fn q03_five_failures_lock_and_each_attempt_extends_the_lock() {
    let mut bmc = Bmc::with(&[Quirk::Q03]);
    for (failures, status) in [(4, 201), (4, 201), (5, 401)] {
        for _ in 0..failures {
            bmc.log_in("wrong");
        }
        assert_eq!(bmc.log_in("bar").status(), status);
    }
    for (pause, status) in [(299, 401), (299, 401), (300, 200)] {
        bmc.wait(pause);
        assert_eq!(bmc.get(SYSTEM).status(), status);
    }
}

#[test]
fn q04a_logins_work_only_where_the_root_says() {
    let mut bmc = Bmc::with(&[Quirk::Q04a]);
    assert_eq!(bmc.log_in("bar").status(), 405);
    let root = bmc.read(ROOT);
    let credentials = json!({ "UserName": "foo", "Password": "bar" }).to_string();
    let login = bmc.send("POST", link(&root["Links"]["Sessions"]), &[], &credentials);
    assert_eq!(login.header("location"), "/redfish/v1/Sessions/1");
    assert_eq!(bmc.in_session(&login, "DELETE", login.header("location")).status(), 204);
}

#[test]
fn q04b_the_session_is_named_by_a_full_url() {
    let login = Bmc::with(&[Quirk::Q04b]).log_in("bar");
    assert_eq!(login.header("location"), format!("https://localhost{SESSIONS}/1"));
}

#[test]
fn q05_nothing_works_until_the_named_account_has_a_new_password() {
    let mut bmc = Bmc::with(&[Quirk::Q05]);
    let login = bmc.log_in("bar");
    let refusal = bmc.in_session(&login, "GET", "/redfish/v1/AccountService/Accounts");
    refusal.assert(403, "PasswordChangeRequired");

    let account = refusal.messages()[0]["MessageArgs"][0].as_str().unwrap().to_owned();
    bmc.patch(&account, json!({ "Password": "" })).assert(400, "PropertyValueError");
    assert_eq!(bmc.patch(&account, json!({ "Password": "new" })).status(), 204);
    assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), 200);
    assert_eq!(bmc.log_in("new").status(), 201);
}

#[test]
fn q06_some_resources_need_a_licence() {
    let mut bmc = Bmc::with(&[Quirk::Q06]);
    let system = bmc.read(SYSTEM);
    bmc.get(link(&system["SecureBoot"])).assert(403, "OemLicenseNotPassed");
    bmc.get(link(&system["Storage"])).assert(403, "OemLicenseNotPassed");
    assert_eq!(bmc.read(&format!("{SYSTEM}?$expand=."))["Storage"], system["Storage"]);
}
