//! Accounts: creating, changing and deleting them, and logging in with them.

use davit_sim::{BmcConfig, Quirk, Tree, Vendor};
use serde_json::{Value, json};

use crate::support::*;

const SERVICE: &str = "/redfish/v1/AccountService";
const ACCOUNTS: &str = "/redfish/v1/AccountService/Accounts";

fn uri(id: u32) -> String {
    format!("{ACCOUNTS}/{id}")
}

fn ann() -> Value {
    json!({ "UserName": "ann", "Password": "first-secret", "RoleId": "Operator", "Enabled": true })
}

/// A BMC on which `ann` has the id 4, or slot 2 on a Dell.
fn with_ann(vendor: Vendor, quirks: &[Quirk]) -> Bmc {
    let mut bmc = Bmc::of(vendor, quirks);
    bmc.service.add_account("ann", "first-secret", "Operator");
    bmc
}

fn session(bmc: &mut Bmc, user: &str, password: &str) -> Answer {
    bmc.send("POST", SESSIONS, &[], &json!({ "UserName": user, "Password": password }).to_string())
}

fn basic_status(bmc: &mut Bmc, user: &str, password: &str) -> u16 {
    bmc.send("GET", SERVICE, &[("authorization", &basic(user, password))], "").status()
}

fn names(bmc: &Bmc) -> Vec<String> {
    bmc.service.accounts().into_iter().map(|it| format!("{} {}", it.id, it.user_name)).collect()
}

#[test]
fn an_account_logs_in_from_its_creation_until_its_deletion() {
    let mut bmc = Bmc::with(&[]);
    let created = bmc.post(ACCOUNTS, ann());
    assert_eq!((created.status(), created.header("location")), (201, &*uri(4)));
    let shown = bmc.read(&uri(4));
    assert_eq!(shown, created.json());
    assert_eq!([&shown["Id"], &shown["UserName"], &shown["RoleId"]], ["4", "ann", "Operator"]);
    assert_eq!(shown.get("Password"), Some(&Value::Null));
    assert_eq!(bmc.read(ACCOUNTS)["Members"], json!([{ "@odata.id": uri(3) }, { "@odata.id": uri(4) }]));
    let login = session(&mut bmc, "ann", "first-secret");
    assert_eq!(login.json()["UserName"], "ann");
    assert_eq!([basic_status(&mut bmc, "ann", "first-secret"), basic_status(&mut bmc, "ann", "bar")], [200, 401]);

    assert_eq!(bmc.authorized("DELETE", &uri(4), &[], "").status(), 204);
    assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), 401);
    assert_eq!(basic_status(&mut bmc, "ann", "first-secret"), 401);
    assert_eq!(bmc.authorized("DELETE", &uri(4), &[], "").status(), 404);
    assert_eq!(bmc.service.failed_logins(), 2, "a stale token is no failed login");
}

#[test]
fn a_patch_changes_the_login_and_needs_the_current_etag() {
    let mut bmc = with_ann(Vendor::Standard, &[Quirk::Q08]);
    let tag = bmc.get(&uri(4)).header("etag").to_owned();
    let changes = json!({ "UserName": "bea", "Password": "second-secret", "RoleId": "ReadOnly" }).to_string();
    for (headers, status) in [(&[][..], 428), (&[("if-match", &*tag)], 204), (&[("if-match", &*tag)], 412)] {
        assert_eq!(bmc.authorized("PATCH", &uri(4), headers, &changes).status(), status);
    }
    let account = bmc.service.accounts().remove(1);
    assert_eq!([account.user_name, account.password, account.role_id], ["bea", "second-secret", "ReadOnly"]);
    assert_eq!(basic_status(&mut bmc, "bea", "first-secret"), 401);
    assert_eq!(basic_status(&mut bmc, "bea", "second-secret"), 200);
}

#[test]
fn a_disabled_account_is_shut_out() {
    let mut bmc = with_ann(Vendor::Standard, &[]);
    let login = session(&mut bmc, "ann", "first-secret");
    for (enabled, status) in [(false, 401), (true, 200)] {
        bmc.patch(&uri(4), json!({ "Enabled": enabled }));
        assert_eq!(basic_status(&mut bmc, "ann", "first-secret"), status);
        assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), 401);
    }
}

#[test]
fn a_bad_write_changes_nothing() {
    let mut bmc = with_ann(Vendor::Standard, &[]);
    let before = bmc.service.accounts();
    for (name, value, status, message) in [
        ("Password", json!("xx"), 400, "PropertyValueError"),
        ("Password", json!("x".repeat(33)), 400, "PropertyValueError"),
        ("UserName", json!("foo"), 409, "ResourceAlreadyExists"),
        ("UserName", json!(""), 400, "PropertyValueError"),
        ("RoleId", json!("King"), 400, "PropertyValueNotInList"),
        ("Enabled", json!("yes"), 400, "PropertyValueTypeError"),
        ("Colour", json!("red"), 400, "PropertyUnknown"),
    ] {
        let mut body = json!({ "UserName": "bea", "Password": "second-secret", "RoleId": "ReadOnly" });
        body[name] = value;
        bmc.post(ACCOUNTS, body.clone()).assert(status, message);
        bmc.patch(&uri(4), body).assert(status, message);
    }
    let without_role = json!({ "UserName": "bea", "Password": "second-secret" });
    bmc.post(ACCOUNTS, without_role).assert(400, "CreateFailedMissingReqProperties");
    assert_eq!(bmc.service.accounts(), before);
}

#[test]
fn a_full_bmc_refuses_another_account() {
    let mut bmc = Bmc::with(&[]);
    for number in 0..15 {
        bmc.service.add_account(&format!("user{number}"), "secret", "ReadOnly");
    }
    bmc.post(ACCOUNTS, ann()).assert(400, "CreateLimitReachedForResource");
    bmc.service.remove_account("user0");
    assert_eq!(bmc.post(ACCOUNTS, ann()).header("location"), uri(19), "an id is not reused");
}

#[test]
fn the_longest_password_is_shown_and_enforced() {
    let mut bmc = with_ann(Vendor::Standard, &[]);
    let service = bmc.read(SERVICE);
    assert_eq!([&service["MinPasswordLength"], &service["MaxPasswordLength"]], [3, 32]);
    for (limit, length, status) in [(Some(8), 8, 204), (Some(8), 9, 400), (None, 500, 204)] {
        bmc.service.set_max_password_length(limit);
        assert_eq!(bmc.read(SERVICE).get("MaxPasswordLength"), limit.map(Value::from).as_ref());
        assert_eq!(bmc.patch(&uri(4), json!({ "Password": "é".repeat(length) })).status(), status);
    }
}

#[test]
fn an_expiry_date_stays_until_a_test_moves_it() {
    let mut bmc = with_ann(Vendor::Standard, &[]);
    for date in [Some("2020-01-01T00:00:00Z"), None] {
        bmc.service.set_password_expiration("ann", date);
        bmc.patch(&uri(4), json!({ "Password": "second-secret" }));
        assert_eq!(bmc.read(&uri(4)).get("PasswordExpiration"), Some(&json!(date)));
    }
}

#[test]
fn a_new_password_ends_the_accounts_sessions_only_on_request() {
    let mut bmc = with_ann(Vendor::Standard, &[]);
    let (own, other) = (session(&mut bmc, "ann", "first-secret"), bmc.log_in("bar"));
    for (ends, status) in [(false, 200), (true, 401)] {
        bmc.service.set_password_change_ends_sessions(ends);
        bmc.patch(&uri(4), json!({ "Password": "second-secret" }));
        assert_eq!(bmc.in_session(&own, "GET", SYSTEM).status(), status);
        assert_eq!(bmc.in_session(&other, "GET", SYSTEM).status(), 200);
    }
}

#[test]
fn change_password_needs_the_callers_own_password() {
    let mut bmc = with_ann(Vendor::Standard, &[]);
    let account = bmc.read(&uri(4));
    let target = account["Actions"]["#ManagerAccount.ChangePassword"]["target"].as_str().unwrap();
    let body = |own: &str| json!({ "NewPassword": "second-secret", "SessionAccountPassword": own });
    bmc.post(target, body("first-secret")).assert(400, "ActionParameterValueError");
    bmc.post(target, json!({ "NewPassword": "second-secret" })).assert(400, "ActionParameterMissing");
    assert_eq!(basic_status(&mut bmc, "ann", "second-secret"), 401);
    assert_eq!(bmc.post(target, body("bar")).status(), 204);
    assert_eq!(basic_status(&mut bmc, "ann", "second-secret"), 200);
    assert!(!format!("{:?}", bmc.service.requests()).contains("secret"));
}

#[test]
fn passwords_stay_out_of_replies_and_debug_output() {
    let mut bmc = Bmc::with(&[]);
    let replies = [bmc.post(ACCOUNTS, ann()), bmc.patch(&uri(4), json!({ "Password": "secret".repeat(9) }))];
    assert_eq!(replies.each_ref().map(Answer::status), [201, 400]);
    let shown = format!("{:?} {:?} {:?}", replies.map(|it| it.json()), bmc.service.requests(), bmc.service.accounts());
    assert!(shown.contains("ann") && !shown.contains("secret"), "{shown}");
}

#[test]
fn q03_locks_only_the_account_that_failed() {
    let mut bmc = with_ann(Vendor::Standard, &[Quirk::Q03]);
    bmc.service.set_account_password("ann", "drifted");
    for _ in 0..5 {
        session(&mut bmc, "ann", "first-secret");
        assert_eq!(basic_status(&mut bmc, "foo", "bar"), 200);
    }
    assert_eq!(basic_status(&mut bmc, "ann", "drifted"), 401);
    bmc.wait(300);
    assert_eq!(basic_status(&mut bmc, "ann", "drifted"), 200);
}

#[test]
fn an_account_that_must_change_its_password_may_do_nothing_else() {
    for (user, password, own, other) in [("foo", "bar", uri(3), uri(4)), ("ann", "first-secret", uri(4), uri(3))] {
        let mut bmc = with_ann(Vendor::Standard, &[]);
        bmc.service.set_quirk(Quirk::Q05, user == "foo");
        bmc.service.set_password_change_required("ann", user == "ann");
        let login = session(&mut bmc, user, password);
        assert_eq!(login.json()["@Message.ExtendedInfo"][0]["MessageArgs"], json!([own]));
        let token = [("x-auth-token", login.header("x-auth-token"))];
        let change = r#"{"Password": "second-secret"}"#;
        for (method, path, body) in [
            ("GET", SYSTEM, ""),
            ("GET", &other, ""),
            ("PATCH", &other, change),
            ("PATCH", &own, r#"{"PasswordChangeRequired": false}"#),
            ("DELETE", &own, ""),
        ] {
            let refusal = bmc.send(method, path, &token, body);
            refusal.assert(403, "PasswordChangeRequired");
            assert_eq!(refusal.messages()[0]["MessageArgs"], json!([own]));
        }
        let second = session(&mut bmc, user, password);
        assert_eq!(bmc.in_session(&second, "DELETE", second.header("location")).status(), 204);
        assert_eq!(bmc.in_session(&login, "GET", &own).json()["PasswordChangeRequired"], true);

        assert_eq!(bmc.send("PATCH", &own, &token, change).status(), 204);
        assert_eq!(bmc.in_session(&login, "GET", &own).json()["PasswordChangeRequired"], false);
        assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), 200);
    }
}

#[test]
fn a_dell_has_slots_that_are_filled_and_cleared() {
    let mut bmc = Bmc::of(Vendor::Dell, &[]);
    assert_eq!(bmc.read(ACCOUNTS)["Members@odata.count"], 16);
    assert_eq!(bmc.post(ACCOUNTS, ann()).status(), 405);
    assert_eq!(bmc.patch(&uri(1), ann()).status(), 400);
    assert_eq!(bmc.patch(&uri(17), ann()).status(), 404);
    assert_eq!(bmc.patch(&uri(2), ann()).status(), 204);
    bmc.patch(&uri(4), ann()).assert(409, "ResourceAlreadyExists");
    assert_eq!(names(&bmc), ["2 ann", "3 foo"]);
    let login = session(&mut bmc, "ann", "first-secret");

    let refusal = bmc.authorized("DELETE", &uri(2), &[], "");
    assert_eq!((refusal.status(), refusal.header("allow")), (405, "GET, HEAD, PATCH"));
    assert_eq!(bmc.patch(&uri(2), json!({ "UserName": "", "Enabled": false })).status(), 204);
    assert_eq!(bmc.read(&uri(2))["UserName"], "");
    assert_eq!(names(&bmc), ["3 foo"]);
    assert_eq!(bmc.in_session(&login, "GET", SYSTEM).status(), 401);
    assert_eq!(basic_status(&mut bmc, "", ""), 401);
}

#[test]
fn a_dell_changes_the_role_or_the_enabled_flag_only_with_a_password() {
    let mut bmc = with_ann(Vendor::Dell, &[]);
    assert_eq!(bmc.patch(&uri(2), json!({ "RoleId": "Operator", "Enabled": true })).status(), 204, "no change");
    for mut body in [json!({ "RoleId": "ReadOnly" }), json!({ "Enabled": false })] {
        bmc.patch(&uri(2), body.clone()).assert(400, "PropertyMissing");
        body["Password"] = "first-secret".into();
        assert_eq!(bmc.patch(&uri(2), body).status(), 204);
    }
    let account = bmc.service.accounts().remove(0);
    assert_eq!((&*account.role_id, account.enabled), ("ReadOnly", false));
}

#[test]
fn a_capture_has_accounts_if_it_recorded_the_service() {
    let serve = |documents: &Value| {
        let tree = Tree::from_capture(documents.to_string().as_bytes()).unwrap();
        Bmc::new(BmcConfig { tree, ..BmcConfig::default() })
    };
    let mut documents = json!({ ROOT: { "AccountService": { "@odata.id": SERVICE } } });
    assert_eq!(serve(&documents).post(ACCOUNTS, ann()).status(), 404);

    documents[SERVICE] = json!({ "MinPasswordLength": 12 });
    documents[uri(1)] = json!({ "UserName": "recorded" });
    let mut bmc = serve(&documents);
    assert_eq!(link(&bmc.read(SERVICE)["Accounts"]), ACCOUNTS);
    assert_eq!(bmc.get(&uri(1)).status(), 404);
    assert_eq!(bmc.post(ACCOUNTS, ann()).status(), 201);
    bmc.patch(&uri(4), json!({ "Password": "eleven-long" })).assert(400, "PropertyValueError");
}
