//! Resets of a BMC, by Redfish and over SSH.

use davit_contract::Method;
use davit_sim::{BmcConfig, Quirk, Scheme, Vendor};
use davit_testkit::{Canned, Effect, Mishap};
use davit_tests::{
    commands_to,
    firmware::{Flow, made_by},
    ssh_server::{Login, PASSWORD, SshServer},
};

use super::*;

const GRACEFUL: &str = "graceful-restart-bmc";

fn running_dell(settings: &[(&str, &str)]) -> (Lab, ObjectRef) {
    let lab = Lab::default();
    lab.start_also("bmc-reset", settings);
    lab.reserved(BmcConfig { quirks: [Quirk::Q02].into(), ..made_by(Vendor::Dell) });
    lab.reply(Canned { method: Method::Post, url: "ssh://127.0.0.1:22".into(), status: 200, body: Value::Null });
    (lab, BMC.named("bmc"))
}

fn take_commands(lab: &Lab) -> Vec<Value> {
    lab.take_effects()
        .into_iter()
        .filter_map(|effect| if let Effect::Http { body, .. } = effect { Some(body) } else { None })
        .collect()
}

fn completes(lab: &Lab, bmc: &ObjectRef) {
    reach_condition(lab, bmc, "Reset", json!({"status": "False", "reason": "ResetComplete"}));
    lab.reach(bmc, annotation(OPERATION, Value::Null).with(json!({"status": {"state": "Enabled"}})));
}

#[test]
fn r11_a_request_gives_one_reset_and_no_write_to_the_host_whatever_stops_it() {
    for mishap in [None, Some(Mishap::CrashAfter), Some(Mishap::ReplyLost), Some(Mishap::Denied)] {
        let ((lab, bmc), mut mishap) = (running_dell(&[]), mishap);
        lab.sabotage(move |effect| mishap.take_if(|_| matches!(effect, Effect::Redfish { .. })));
        ask(&lab, &bmc, GRACEFUL);
        reach_condition(&lab, &bmc, "Reset", json!({"status": "True", "reason": "UserRequested"}));
        assert_eq!(lab.get(&bmc)["status"]["state"], "Pending");
        completes(&lab, &bmc);
        assert_eq!((lab.service(|service| service.manager_resets()), lab.take_redfish_bodies().len()), (1, 1));
    }
}

#[test]
fn r11_a_takeover_sends_nothing_for_a_reset_under_way_or_a_stale_spelling() {
    for (operation, steps) in [(GRACEFUL, &["Reset/UserRequested"][..]), ("ForceReset", &[])] {
        let (lab, bmc) = running_dell(&[]);
        lab.stop_plugins();
        lab.patch(&bmc, json!({"metadata": {"annotations": null}}));
        lab.patch(&bmc, json!({"status": {"conditions": conditions(steps)}}).with(annotation(OPERATION, operation)));
        lab.restart();
        lab.start_also("bmc-reset", &[]);
        lab.pass_seconds(600);
        assert_eq!((lab.take_redfish_bodies(), operation_of(&lab.get(&bmc))), (Vec::new(), None));
        ask(&lab, &bmc, operation);
        assert_eq!(lab.service(|service| service.manager_resets()), 1);
    }
}

#[test]
fn r11_a_bmc_that_keeps_failing_is_reset_once_after_the_delay() {
    let (lab, bmc) = running_dell(&[("bmc-failure-reset-delay", "10m")]);
    lab.service(|service| service.set_read_fault(Some(("/redfish", 503))));
    lab.pass_seconds(590);
    assert_eq!(take_commands(&lab), [Value::Null; 0]);
    reach_condition(&lab, &bmc, "Reset", json!({"reason": "AutoResetting"}));
    lab.pass_seconds(3600);
    assert_eq!(take_commands(&lab), ["racreset"]);
    lab.service(|service| service.set_read_fault(None));
    completes(&lab, &bmc);
}

#[test]
fn a_reset_is_not_repeated_after_a_long_stop_nor_sent_while_a_bmc_activates_its_image() {
    let (lab, bmc) = running_dell(&[]);
    let mut crash = Some(Mishap::CrashAfter);
    lab.sabotage(move |effect| crash.take_if(|_| matches!(effect, Effect::Redfish { .. })));
    lab.patch(&bmc, annotation(OPERATION, GRACEFUL));
    lab.reconcile("bmc-reset", &bmc).unwrap_err();
    lab.stop_plugins();
    lab.pass_seconds(600);
    lab.service(|service| service.set_read_fault(Some(("/redfish", 503))));
    lab.restart();
    lab.start_also("bmc-reset", &[]);
    lab.pass_seconds(600);
    assert_eq!(take_commands(&lab), [Value::Null; 0]);

    let (lab, bmc) = running_dell(&[]);
    lab.reach_reason(&lab.create(Flow::BmcVersion.object("flow", "bmc", json!({}))), "the BMC is restarting");
    lab.service(|service| service.set_read_fault(Some(("/redfish", 503))));
    lab.pass_seconds(120);
    ask(&lab, &bmc, GRACEFUL);
    lab.pass_seconds(600);
    assert_eq!(
        (take_commands(&lab).len(), &condition(&lab.get(&bmc), "Reset")["reason"]),
        (0, &json!("WaitingForUpdate"))
    );
}

#[test]
fn r11_no_reset_is_sent_during_a_flash() {
    for flow in Flow::UPDATES {
        let (lab, bmc) = running_dell(&[("bmc-failure-reset-delay", "1m")]);
        lab.service(|service| service.set_tasks_hang(true));
        let key = lab.create(flow.object("flow", "bmc", json!({})));
        lab.reach_reason(&key, "WaitingForTask");
        ask(&lab, &bmc, GRACEFUL);
        for fault in [Some(("/redfish", 503)), None] {
            lab.service(|service| service.set_read_fault(fault));
            lab.pass_seconds(600);
        }
        assert_eq!(condition(&lab.get(&bmc), "Reset")["reason"], "WaitingForUpdate");
        assert_eq!((lab.service(|service| service.manager_resets()), take_commands(&lab).len()), (0, 0));
        lab.service(|service| service.set_tasks_hang(false));
        completes(&lab, &bmc);
        lab.reach_reason(&key, "Completed: ");
        assert_eq!(lab.service(|service| service.manager_resets()), 1, "{flow:?}");
    }
}

#[tokio::test]
async fn r11_a_dell_that_answers_503_gets_racreset_over_ssh_from_its_known_key() {
    let (stage, mut ssh) = (on_release("v0.7.0").await, SshServer::start(Login::Password).await);
    stage.apply(davit_dev::fleet::secret("foo", PASSWORD)).await;
    let simulated =
        stage.simulate(BmcConfig { password: PASSWORD.into(), ..made_by(Vendor::Dell) }, Scheme::Http).await;
    let port = format!("--ssh-reset-port={}", ssh.port);
    let (_operator, _boot) = (
        stage.operator(&[&port, "--ssh-reset-timeout=10s", "--bmc-reset-resync-interval=1s"]),
        stage.boot_controller(),
    );
    stage.reach(&stage.plug_in("bmc", &simulated).await, state("Available", "Off")).await;
    let (bmc, before, pin) = (BMC.named("bmc"), commands_to(&simulated), "davit.dev/ssh-host-key-sha256");
    simulated.with(|service| service.set_read_fault(Some(("/redfish", 503))));

    stage.patch(&bmc, annotation(OPERATION, GRACEFUL).with(annotation(pin, "SHA256:other"))).await;
    stage.until(&bmc, "a failure", |bmc| condition(bmc, "Reset")["message"].to_string().contains("not pinned")).await;
    assert_eq!(ssh.events(), [""; 0]);

    stage.patch(&bmc, annotation(pin, Value::Null).with(annotation(OPERATION, GRACEFUL))).await;
    let after = stage.until(&bmc, "a host key", |bmc| bmc["metadata"]["annotations"][pin].is_string()).await;
    assert_eq!((ssh.events(), commands_to(&simulated)), (vec!["login foo".into(), "racreset".into()], before));
    assert_eq!(condition(&after, "Reset")["status"], "True");
    assert!(after["metadata"]["annotations"][pin].as_str().unwrap().starts_with("SHA256:"));
}
