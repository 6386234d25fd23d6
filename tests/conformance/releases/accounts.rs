//! BMCUsers, and the rotation of the operator's own login.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_sim::{BmcConfig, Quirk, Scheme, Vendor};
use davit_testkit::{Effect, Mishap};
use davit_tests::{
    firmware::made_by,
    relay::{Relay, Stop},
};

use super::*;

const ROTATE: &str = "rotate-credentials";

fn user(spec: Value) -> Value {
    object(
        &BMC_USER.named("user"),
        json!({"userName": "monitor", "roleID": "ReadOnly", "bmcRef": {"name": "bmc"}}).with(spec),
    )
}

fn lab_with(plugin: &str, config: BmcConfig, settings: &[(&str, &str)]) -> Lab {
    let lab = Lab::without_plugins(
        &["server", "bios-settings", "bios-version", "bmc-settings", "bmc-version", "firmware-sets"],
        Default::default(),
        &[],
    );
    lab.start_also(plugin, settings);
    lab.plug_in(config);
    lab.settle();
    lab.take_effects();
    lab
}

fn password_in(secret: &Value) -> Option<String> {
    let generated = secret["data"]["password"]
        .as_str()
        .map(|text| String::from_utf8(BASE64_STANDARD.decode(text).unwrap()).unwrap());
    generated.or(secret["stringData"]["password"].as_str().map(Into::into))
}

fn password_on_bmc(lab: &Lab, user_name: &str) -> Option<String> {
    lab.service(|service| service.accounts())
        .into_iter()
        .find(|account| account.user_name == user_name)
        .map(|account| account.password)
}

/// Whether a secret that the object names at one of the pointers has the account's password.
fn names_a_login(lab: &Lab, object: &ObjectRef, pointers: &[&str], user_name: &str) -> bool {
    let object = lab.get(object);
    let mut names = pointers.iter().filter_map(|pointer| object.pointer(pointer)?.as_str());
    names.any(|name| password_in(&lab.get(&BMC_SECRET.named(name))) == password_on_bmc(lab, user_name))
}

const SPEC_SECRET: &str = "/spec/bmcSecretRef/name";
const EFFECTIVE: &str = "/status/effectiveBMCSecretRef/name";

#[test]
fn r10_an_account_is_made_rotated_and_removed_by_post_and_in_fixed_slots() {
    for (vendor, id) in [(Vendor::Lenovo, "4"), (Vendor::Dell, "2")] {
        let lab = lab_with("bmc-user", made_by(vendor), &[]);
        let user = lab.create(user(json!({})));
        lab.reach_reason(&user, "LoggedIn");
        assert_has(&lab.get(&user), json!({"status": {"id": id}}));
        let first = password_on_bmc(&lab, "monitor").unwrap();
        assert!(first.len() == 32 && names_a_login(&lab, &user, &[EFFECTIVE], "monitor"));

        lab.take_effects();
        ask(&lab, &user, ROTATE);
        let shown = json!([lab.traces(), lab.log(), lab.list(&EVENT)]).to_string();
        lab.pass_seconds(7200);
        assert_eq!((lab.take_redfish_bodies().len(), lab.list(&BMC_SECRET).len()), (1, 2));
        assert!(
            password_on_bmc(&lab, "monitor").unwrap() != first && names_a_login(&lab, &user, &[EFFECTIVE], "monitor")
        );
        let latest = password_on_bmc(&lab, "monitor").unwrap();
        for secret in [&latest, &BASE64_STANDARD.encode(&latest)] {
            assert_eq!(shown.find(secret).map(|at| &shown[at.saturating_sub(400)..at]), None);
        }
        assert!(shown.contains(&format!("Accounts/{id}")), "the rotation is not in the traces");

        lab.patch(&user, json!({"spec": {"roleID": "Operator"}}));
        lab.settle();
        assert!(lab.service(|service| service.accounts()).iter().any(|account| account.role_id == "Operator"));
        lab.delete(&user);
        lab.reach(&user, Value::Null);
        assert_eq!(lab.service(|service| service.accounts()).len(), 1);
    }
}

/// Has each mishap strike each effect of a rotation. `is_safe` must hold whenever the plugins rest.
fn sweep(
    prepare: impl Fn() -> (Lab, ObjectRef),
    is_safe: impl Fn(&Lab, &ObjectRef) -> bool,
    check_end: impl Fn(&Lab, &ObjectRef),
) {
    let run = |fateful: usize, mishap: Mishap| {
        let (lab, target) = prepare();
        let (count, counted) = std::sync::mpsc::channel();
        let mut seen = 0;
        lab.sabotage(move |_: &Effect| {
            seen += 1;
            count.send(()).unwrap();
            (seen == fateful).then_some(mishap)
        });
        lab.patch(&target, annotation(OPERATION, ROTATE));
        lab.run(std::time::Duration::from_secs(700), || {
            assert!(is_safe(&lab, &target), "{mishap:?} at effect {fateful}");
            false
        });
        println!("{mishap:?} at effect {fateful}");
        check_end(&lab, &target);
        counted.try_iter().count()
    };
    let effects = run(0, Mishap::Denied);
    assert!(effects >= 5, "{effects}");
    (1..=effects).for_each(|fateful| Mishap::ALL.into_iter().for_each(|mishap| _ = run(fateful, mishap)));
}

#[test]
fn r10_a_named_secret_logs_in_after_a_kill_at_any_point() {
    let prepare = || {
        let lab = lab_with("bmc-user", made_by(Vendor::Dell), &[]);
        let user = lab.create(user(json!({})));
        lab.reach_reason(&user, "LoggedIn");
        (lab, user)
    };
    let is_safe = |lab: &Lab, user: &ObjectRef| names_a_login(lab, user, &[SPEC_SECRET, EFFECTIVE], "monitor");
    sweep(prepare, is_safe, |lab, user| {
        assert!(names_a_login(lab, user, &[EFFECTIVE], "monitor") && operation_of(&lab.get(user)).is_none());
        assert_eq!(lab.list(&BMC_SECRET).len(), 2);
    });
}

#[test]
fn r10_a_takeover_rotates_nothing_early() {
    let lab = lab_with("bmc-user", BmcConfig::default(), &[]);
    lab.service(|service| service.add_account("monitor", "inherited", "ReadOnly"));
    lab.create(davit_dev::fleet::secret("monitor", "inherited").with(json!({"metadata": {"name": "old"}})));
    let now = condition(&lab.get(&BMC.named("bmc")), "Ready")["lastTransitionTime"].clone();
    let status = json!({"id": "4", "effectiveBMCSecretRef": {"name": "old"}, "lastRotation": now});
    lab.pass_seconds(3000);
    lab.create(user(json!({"bmcSecretRef": {"name": "old"}, "rotationPeriod": "1h"})).with(json!({"status": status})));
    lab.pass_seconds(590);
    assert_eq!(lab.take_redfish_bodies(), [Value::Null; 0]);
    lab.pass_seconds(20);
    assert_eq!(lab.take_redfish_bodies().len(), 1);
    assert!(!lab.get(&BMC_SECRET.named("old")).is_null());
}

#[test]
fn a_bmc_user_leaves_the_operators_login_and_anothers_account_alone() {
    let lab = lab_with("bmc-user", BmcConfig::default(), &[]);
    let first = lab.create(user(json!({})));
    lab.reach_reason(&first, "LoggedIn");
    lab.take_effects();
    for (spec, complaint) in [
        (json!({"userName": "foo"}), "OperatorsLogin"),
        (json!({}), "Duplicate"),
        (json!({"userName": "x", "rotationPeriod": "30d"}), "InvalidPeriod"),
    ] {
        let other = lab.create(user(spec).with(json!({"metadata": {"name": "a"}})));
        lab.reach_reason(&other, complaint);
        lab.delete(&other);
        lab.reach(&other, Value::Null);
    }
    lab.patch(&first, json!({"spec": {"userName": "other"}}));
    lab.reach_reason(&first, "AccountChanged");
    assert_eq!(lab.take_redfish_bodies(), [Value::Null; 0]);
}

#[test]
fn a_refused_password_is_tried_once_and_a_secret_that_the_operator_needs_is_not_deleted() {
    let (lab, bmc) = (lab_with("bmc-user", BmcConfig::default(), &[]), BMC.named("bmc"));
    let user = lab.create(user(json!({})));
    lab.reach_reason(&user, "LoggedIn");
    let url = "/redfish/v1/AccountService/Accounts/4".into();
    lab.reply(davit_testkit::Canned { method: davit_contract::Method::Patch, url, status: 400, body: Value::Null });
    ask(&lab, &user, ROTATE);
    lab.pass_seconds(7200);
    assert_eq!(lab.service(|service| service.failed_logins()), 1);

    lab.patch(&bmc, json!({"spec": {"bmcSecretRef": lab.get(&user)["status"]["effectiveBMCSecretRef"]}}));
    lab.delete(&user);
    lab.pass_seconds(60);
    assert!(
        why(&lab.get(&user)).contains("give the BMC a copy") && names_a_login(&lab, &bmc, &[SPEC_SECRET], "monitor")
    );
}

#[test]
fn the_operators_own_login_survives_every_mishap_of_its_rotation() {
    let prepare = || (lab_with("bmc-login", BmcConfig::default(), &[]), BMC.named("bmc"));
    let is_safe = |lab: &Lab, bmc: &ObjectRef| {
        names_a_login(lab, bmc, &[SPEC_SECRET, "/metadata/annotations/davit.dev~1next-login"], "foo")
    };
    sweep(prepare, is_safe, |lab, bmc| {
        lab.reach_reason(bmc, "Connected");
        assert!(names_a_login(lab, bmc, &[SPEC_SECRET], "foo") && password_on_bmc(lab, "foo").unwrap() != "bar");
        assert_eq!(lab.list(&BMC_SECRET).len(), 2);
    });
}

#[test]
fn a_new_bmcs_password_is_changed_only_if_that_is_allowed() {
    let lab = lab_with("bmc-login", BmcConfig { quirks: [Quirk::Q05].into(), ..BmcConfig::default() }, &[]);
    lab.pass_seconds(600);
    assert!(why(&lab.get(&BMC.named("bmc"))).starts_with("PasswordChangeRequired"));
    lab.start_also("bmc-login", &[("change-required-passwords", "true")]);
    lab.reach_reason(&BMC.named("bmc"), "Connected");
    assert_eq!(lab.take_redfish_bodies().len(), 1);
}

#[test]
fn a_fleets_rotation_stops_at_three_failures_and_a_reverted_reference_is_put_back() {
    let lab = lab_with("bmc-login", BmcConfig::default(), &[("login-rotation-period", "24h")]);
    let bmc = BMC.named("bmc");
    lab.pass_seconds(49 * 3600);
    assert_eq!((lab.take_redfish_bodies().len(), lab.list(&BMC_SECRET).len()), (2, 2));
    lab.patch(&bmc, json!({"spec": {"bmcSecretRef": {"name": "simulator"}}}));
    lab.pass_seconds(60);
    assert!(names_a_login(&lab, &bmc, &[SPEC_SECRET], "foo"));

    for index in 1..=5 {
        let port = Lab::PORT + index;
        lab.add_bmc(&format!("http://127.0.0.1:{port}"), BmcConfig { index: index.into(), ..BmcConfig::default() });
        let url = format!("http://127.0.0.1:{port}/redfish/v1/AccountService/Accounts/3");
        lab.reply(davit_testkit::Canned { method: davit_contract::Method::Patch, url, status: 400, body: Value::Null });
        lab.create(davit_tests::objects::bmc(&format!("m{index}"), port).with(annotation(OPERATION, ROTATE)));
    }
    lab.pass_seconds(7200);
    assert_eq!(lab.with_bmc("http://127.0.0.1:8001", |service| service.failed_logins()), 1);
    let reasons: Vec<_> = lab.list(&BMC).iter().map(|bmc| condition(bmc, "LoginRotated")["reason"].clone()).collect();
    assert_eq!(
        ["PasswordRefused", "Postponed"].map(|reason| reasons.iter().filter(|own| *own == reason).count()),
        [3, 2]
    );
}

#[test]
fn an_endpoints_bmc_keeps_its_rotated_login_even_when_it_is_made_anew() {
    let lab = Lab::with(&[("mac-prefixes-file", &prefix_file(Lab::PORT))]);
    lab.start_also("bmc-login", &[]);
    lab.add_bmc(Lab::ORIGIN, BmcConfig::default());
    lab.create(endpoint("bmc", "23:00:00:00:00:01"));
    let bmc = BMC.named("bmc");
    lab.reach(&SERVER.named("bmc-system-0"), state("Available", "Off"));
    ask(&lab, &bmc, ROTATE);
    reach_condition(&lab, &bmc, "LoginRotated", json!({"status": "True"}));
    lab.delete(&bmc);
    lab.pass_seconds(120);
    assert!(names_a_login(&lab, &bmc, &[SPEC_SECRET], "foo") && !lab.events(&bmc).contains(&json!("LoginRestored")));
}

#[tokio::test]
async fn a_kill_just_after_the_bmc_took_the_operators_password_locks_nobody_out() {
    let stage = on_release("v0.7.0").await;
    let simulated =
        stage.simulate(BmcConfig { quirks: [Quirk::Q03].into(), ..BmcConfig::default() }, Scheme::Http).await;
    simulated.with(|service| service.set_password_change_ends_sessions(true));
    let (relay, operator, _boot) = (Relay::to(&simulated).await, stage.operator(&[]), stage.boot_controller());
    let (bmc, server) = (stage.apply(relay.bmc("bmc", &simulated)).await, SERVER.named("bmc-system-0"));
    stage.reach(&server, state("Available", "Off")).await;
    relay.stop(Stop::BeforeReply(&["PATCH /redfish/v1/AccountService"]));
    stage.patch(&bmc, annotation(OPERATION, ROTATE)).await;
    relay.caught().await;
    drop(operator);
    relay.resume();

    let operator = stage.operator(&["--zap-log-level=debug"]);
    stage.apply(claim("claim", json!({}))).await;
    stage.reach(&server, state("Reserved", "On")).await;
    let user = stage.apply(user(json!({}))).await;
    stage.until(&user, "a login", |user| user.pointer(EFFECTIVE).is_some()).await;
    for account in simulated.with(|service| service.accounts()) {
        assert!(account.password != "bar" && !operator.text().contains(&account.password));
    }
}
