//! Tests of Policies against a real API server, with restarts and races.

use davit_sim::{BmcConfig, PowerState, RunningBmc, Scheme};
use davit_tests::{Operator, Stage, commands_to, copy_plugin, eventually, fixtures, objects::*, policies::*};
use futures::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::DAVIT;

async fn running_machine(stage: &Stage, index: u32) -> RunningBmc {
    stage.simulate(BmcConfig { index, power: Some(PowerState::On), ..BmcConfig::default() }, Scheme::Http).await
}

fn with_rogue(stage: &Stage) -> Operator {
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::mighty_rogue());
    stage.operator(&["--plugins=none", "--zap-log-level=error"])
}

fn audited(outcome: &str) -> Value {
    json!({"message": "audit", "plugin": "rogue", "outcome": outcome})
}

#[tokio::test]
async fn a_plugin_that_powers_off_everything_gets_only_the_rate_even_across_a_kill() {
    let stage = Stage::new(DAVIT).await;
    let mut rate = example("power-off-rate");
    rate["spec"]["rules"][0]["rate"]["window"] = json!("1h");
    let policy = stage.apply(rate).await;
    let machines = join_all((0..100).map(|index| running_machine(&stage, index))).await;
    stage
        .apply_all(
            (0..)
                .zip(&machines)
                .map(|(number, machine)| fixtures::order(&format!("m{number}"), "power-off", &machine.url())),
        )
        .await;
    let commands = || machines.iter().flat_map(commands_to).count();

    let mut first = with_rogue(&stage);
    stage.reach(&policy, json!({"status": {"held": 90}})).await;
    let line = first.logs(10, audited("answered")).await;
    assert!(line["effect"].as_str().unwrap().ends_with("/Actions/ComputerSystem.Reset (ForceOff)"), "{line}");
    assert!(
        line["object"].as_str().unwrap().starts_with("ConfigMap default/m")
            && line["digest"].as_str().unwrap().starts_with("sha256:")
    );
    assert_has(&first.logs(90, audited("refused")).await, json!({"policy": "power-off-rate", "rule": "ten-a-minute"}));
    first.process.signal(Signal::KILL).unwrap();
    first.process.exited().await.unwrap();
    assert_eq!(commands(), 10);

    let second = with_rogue(&stage);
    stage.reach(&policy, json!({"status": {"held": 100}})).await;
    let off = machines.iter().filter(|machine| machine.with(|service| service.machines()[0].power == PowerState::Off));
    assert_eq!((commands(), off.count(), second.entries(audited("answered")).len()), (10, 10, 0));
}

#[tokio::test]
async fn an_invalid_edit_keeps_the_gate_shut_across_a_restart_and_audit_mode_opens_it() {
    let stage = Stage::new(DAVIT).await;
    let machine = running_machine(&stage, 0).await;
    let policy = stage.apply(denying_redfish("effect.body.ResetType == 'ForceOff'")).await;
    stage.apply(fixtures::order("order", "power-off", &machine.url())).await;
    let first = with_rogue(&stage);
    stage.reach(&policy, json!({"status": {"held": 1}})).await;

    let error = stage.try_apply(&guard(json!({"deny": {}}))).await.unwrap_err();
    assert!(error.contains("exactly one of objects, redfish and http"), "{error}");
    stage.apply(guard(json!({"objects": SECRET, "when": "effect.verb ==", "deny": {}}))).await;
    stage.reach_reason(&policy, "InvalidRule: rule rule, when, line 1, column 15: Syntax error").await;
    drop(first);
    let second = with_rogue(&stage);
    second.logs(1, audited("refused")).await;
    assert_eq!(commands_to(&machine).len(), 0);

    stage.apply(denying_redfish("true").with(json!({"spec": {"mode": "Audit"}}))).await;
    second.logs(1, audited("would-refuse")).await;
    second.logs(1, audited("answered")).await;
    assert_has(&stage.reach_reason(&policy, "Valid").await, json!({"status": {"errors": []}}));
}

#[tokio::test]
async fn nothing_is_written_while_the_policies_cannot_be_read() {
    let stage = Stage::new(DAVIT).await;
    let kubeconfig = stage.kubeconfig_of("blind").await;
    let rule = |group| json!({"apiGroups": [group], "resources": ["*"], "verbs": ["*"]});
    let plugins = rule("davit.dev").with(json!({"resources": ["plugins"]}));
    stage.allow("blind", json!([rule("metal.ironcore.dev"), plugins])).await;
    let boot = stage.apply(object(&local(&BOOT, "boot"), json!({"serverRef": {"name": "any"}}))).await;
    let operator = stage.operator(&["--plugins=boot-configuration", "--kubeconfig", &kubeconfig]);
    operator.runs("boot-configuration", 1).await;
    operator.logs(1, json!({"message": "nothing is written until the Policies can be read"})).await;
    assert_eq!(stage.get(&boot).await["status"], Value::Null);
    stage.allow("blind", json!([rule("metal.ironcore.dev"), rule("davit.dev")])).await;
    stage.reach(&boot, json!({"status": {"state": "Pending"}})).await;
}

#[tokio::test]
async fn fifty_racing_maintenances_never_exceed_a_racks_limit_and_all_get_their_turn() {
    let stage = Stage::new(DAVIT).await;
    let policy = stage.apply(example("rack-disruption")).await;
    let history = stage.history(&SERVER).await;
    let in_rack = |number: usize| {
        ignored_server(&format!("s{number}"))
            .with(json!({"metadata": {"labels": {"rack": format!("r{}", number % 5)}}}))
    };
    let servers = stage.apply_all((0..50).map(in_rack)).await;
    stage
        .apply_all(servers.iter().map(|server| maintenance(&server.name, server, json!({"policy": "Enforced"}))))
        .await;
    let start = || stage.operator(&["--plugins=server-maintenance"]);
    let is_holding = |maintenance: &Value| maintenance["status"]["state"] == "InMaintenance";

    let first = start();
    stage.reach_count(&MAINTENANCE, 10, is_holding).await;
    stage.reach(&policy, json!({"status": {"held": 40}})).await;
    drop(first);
    let _second = start();
    eventually(async || {
        let left = stage.list(&MAINTENANCE).await;
        let holding: Vec<_> = left.iter().filter(|maintenance| is_holding(maintenance)).map(target_of).collect();
        join_all(holding.iter().map(|maintenance| stage.delete(maintenance))).await;
        left.is_empty().then_some(()).ok_or(format!("{} are left", left.len()))
    })
    .await;

    for server in &servers {
        history.reach(&server.name, "/spec/serverMaintenanceRef/name", 1).await;
    }
    let mut most = 0;
    history.replay(|servers| most = most.max(most_in_a_rack(servers.values())));
    assert_eq!(most, 2);
}
