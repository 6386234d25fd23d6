//! Makes each shipped alert fire by a real fault, and has each query of the dashboard find real series.

mod prometheus;

use std::collections::BTreeSet;

use davit_contract::{ObjectRule, Verb};
use davit_dev::{Process, fleet, free_port};
use davit_sim::{BmcConfig, Scheme};
use davit_tests::{
    Stage, copy_plugin,
    delivery::PLUGIN,
    firmware::{Flow, QUICK},
    fixtures,
    objects::*,
    policies::{denying_redfish, guard},
};
use serde_json::{Value, json};

use self::prometheus::{Prometheus, RULES, samples_of};
use crate::DAVIT;

const OF_MACHINES: [&str; 10] = [
    "DavitBMCsRefuseLogin",
    "DavitBMCsUnreachable",
    "DavitFirmwareFailed",
    "DavitRolloutHalted",
    "DavitHardwareCritical",
    "DavitHardwareWarning",
    "DavitObjectsStuck",
    "DavitServersInError",
    "DavitPolicyHolding",
    "DavitApprovalAwaited",
];
const OF_OBJECTS: [&str; 3] = ["DavitPolicyInvalid", "DavitPluginNotRunning", "DavitObjectsUnreadable"];
const OF_A_PLUGIN: [&str; 2] = ["DavitPluginCrashing", "DavitAuditLinesDropped"];
const OF_A_SLOW_BMC: [&str; 2] = ["DavitQueueBehind", "DavitBMCsSilent"];
const OF_LOST_RIGHTS: [&str; 2] = ["DavitHasNoLeader", "DavitRequestsForbidden"];
const OF_THE_API_SERVER: [&str; 1] = ["DavitCacheStale"];

#[test]
fn every_alert_has_a_fault_in_these_tests() {
    let rules: Value = serde_saphyr::from_str(&std::fs::read_to_string(RULES).unwrap()).unwrap();
    let shipped = rules["groups"][0]["rules"].as_array().unwrap().iter().map(|rule| rule["alert"].as_str().unwrap());
    let tested = [&OF_MACHINES[..], &OF_OBJECTS, &OF_A_PLUGIN, &OF_A_SLOW_BMC, &OF_LOST_RIGHTS, &OF_THE_API_SERVER];
    assert_eq!(BTreeSet::from_iter(shipped), BTreeSet::from_iter(tested.concat()));
}

#[tokio::test(flavor = "multi_thread")]
async fn o03_faults_of_machines_and_objects_fire_their_alerts_and_fill_the_dashboard() {
    let (stage, prometheus) = (Stage::own(DAVIT).await, Prometheus::new());
    stage.apply(login()).await;
    let flags = [&prometheus.flags()[..], &QUICK, &["--server-resync-interval=500ms"]].concat();
    let (_operator, _boot, mut machines) = (stage.operator(&flags), stage.boot_controller(), Vec::new());
    for (index, name) in (0..).zip(["flashed", "broken", "worn", "held", "spared"]) {
        machines.push(stage.add_machine(name, BmcConfig { index, ..BmcConfig::default() }).await);
    }
    let before = prometheus.quiet().await;

    let locked =
        stage.simulate(BmcConfig { index: 9, password: "other".into(), ..BmcConfig::default() }, Scheme::Http).await;
    stage.apply_all([fleet::bmc("locked", &locked), bmc("absent", free_port().unwrap())]).await;
    for name in ["flashed-system-0", "spared-system-0"] {
        stage.patch(&SERVER.named(name), json!({"metadata": {"labels": {"flash": "now"}}})).await;
    }
    machines.iter().for_each(|machine| machine.with(|service| service.set_flashes_fail(true)));
    let rollout = json!({"serverSelector": {"matchLabels": {"flash": "now"}}, "rollout": {"canary": 1}});
    stage.apply(Flow::BiosVersion.set("bios", rollout)).await;
    machines[1].with(|service| service.set_health("/redfish/v1/Systems/1", "Critical"));
    machines[2].with(|service| service.set_health("/redfish/v1/Systems/1", "Warning"));
    stage.apply(ignored_server("odd").with(state("Error", "Off"))).await;
    stage.reach_reason(&stage.apply(denying_redfish("object.metadata.name == 'held-system-0'")).await, "Valid").await;
    stage.apply(claim("claim", naming(&SERVER.named("held-system-0")))).await;
    stage.reach_reason(&stage.apply(claim("tenant", naming(&SERVER.named("worn-system-0")))).await, "Bound: ").await;
    stage.apply(maintenance("asking", &SERVER.named("worn-system-0"), json!({"policy": "OwnerApproval"}))).await;
    prometheus.fires(&before, &OF_MACHINES).await;

    let dashboard: Value = serde_json::from_str(include_str!("../../assets/chart/dashboard.json")).unwrap();
    let unreadable = json!({"type": "A", "status": "True", "reason": "B", "message": "", "lastTransitionTime": "9999-12-31T23:59:59Z"});
    let invalid =
        guard(json!({"redfish": {}, "when": "1 +", "deny": {}})).with(json!({"metadata": {"name": "invalid"}}));
    let source =
        json!({"configMap": {"namespace": "default", "name": "absent"}, "digest": format!("sha256:{:064}", 0)});
    let plugin = object(&PLUGIN.named("absent"), json!({"source": source}));
    stage
        .apply_all([invalid, plugin, claim("odd", json!({})).with(json!({"status": {"conditions": [unreadable]}}))])
        .await;
    prometheus.fires(&before, &OF_OBJECTS).await;

    let after = prometheus.scrape().await;
    for panel in dashboard["panels"].as_array().unwrap() {
        let query = panel["targets"][0]["expr"].as_str().unwrap().trim_end_matches(" or vector(0)");
        assert_ne!(samples_of(query, &before, &after).await, "", "{} is empty", panel["title"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_faulty_plugin_an_unread_log_and_a_hanging_bmc_fire_their_alerts() {
    let (stage, prometheus) = (Stage::new(DAVIT).await, Prometheus::new());
    let amendment = json!({"objects": [ObjectRule::new(EVENT, [Verb::Create])]});
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::amended_rogue(amendment));
    let (_unread, log) = std::io::pipe().unwrap();
    let _operator = Process::spawn(DAVIT, |davit| {
        davit.args(["run", "--plugins=none", "--health-probe-bind-address=0", "--bmc-networks=127.0.0.0/8"]);
        davit.args(prometheus.flags()).args(["--kubeconfig", &stage.kubeconfig()]);
        davit.arg("--plugin-dir").arg(stage.plugin_dir()).env("ENABLE_WEBHOOKS", "false").stderr(log)
    });
    stage.reach_reason(&PLUGIN.named("rogue"), "Running").await;
    let before = prometheus.quiet().await;

    // Each refusal is a line in the audit log.
    stage.reach_reason(&stage.apply(guard(json!({"objects": EVENT, "deny": {}}))).await, "Valid").await;
    stage.apply_all((0..50).map(|number| fixtures::order(&format!("flood-{number}"), "flood-events", ""))).await;
    stage.apply(fixtures::order("boom", "panic", "")).await;
    prometheus.fires(&before, &OF_A_PLUGIN).await;

    let hanging = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", hanging.local_addr().unwrap());
    stage.apply_all((0..380).map(|number| fixtures::order(&format!("slow-{number}"), "read-slowly", &origin))).await;
    for alert in OF_A_SLOW_BMC {
        prometheus.fires(&before, &[alert]).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_operator_without_rights_fires_its_alerts() {
    let (stage, prometheus) = (Stage::new(DAVIT).await, Prometheus::new());
    let kubeconfig = format!("--kubeconfig={}", stage.kubeconfig_of("nobody").await);
    let _operator = stage.operator(&[&prometheus.flags()[..], &["--plugins=none", &kubeconfig]].concat());
    prometheus.fires(&prometheus.scrape().await, &OF_LOST_RIGHTS).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_api_server_fires_its_alert() {
    let (mut stage, prometheus) = (Stage::own(DAVIT).await, Prometheus::new());
    // A leader would exit with its Lease, and take its metrics along.
    let _operator = stage.operator(&[&prometheus.flags()[1..], &["--plugins=boot-configuration"]].concat());
    stage.reach_reason(&PLUGIN.named("boot-configuration"), "Running").await;
    let before = prometheus.scrape().await;
    stage.plane().stop_api_server();
    prometheus.fires(&before, &OF_THE_API_SERVER).await;
}
