//! Tests that a dry run needs only read access, changes nothing, and reports what it would do.

use davit_cluster::{ELECTION_LEASE, LEASE};
use davit_sim::{BmcConfig, Scheme};
use davit_tests::{Stage, copy_plugin, firmware::Flow, fixtures, objects::*, policies::guard};
use serde_json::{Value, json};

use crate::{DAVIT, running};

#[tokio::test]
async fn a_dry_run_needs_only_to_read_changes_nothing_and_tells_what_is_next() {
    let (stage, operator, boot_controller) = running(&[]).await;
    let mut machines = Vec::new();
    for (index, name) in (0..).zip(["idle", "starting", "stopping", "flashing"]) {
        let machine = stage.simulate(BmcConfig { index, ..BmcConfig::default() }, Scheme::Http).await;
        stage.plug_in(name, &machine).await;
        machines.push(machine);
    }
    let server = |name| SERVER.named(&format!("{name}-system-0"));
    for (name, power) in [("idle", "On"), ("starting", "Off"), ("stopping", "On"), ("flashing", "On")] {
        stage
            .reach_reason(
                &stage.apply(claim(name, naming(&server(name)).with(json!({"power": power})))).await,
                "Bound: ",
            )
            .await;
    }
    let held =
        stage.apply(maintenance("m", &server("flashing"), json!({"policy": "Enforced", "serverPower": "On"}))).await;
    let held = full_ref(&stage.reach_reason(&held, "InMaintenance").await);
    stage.reach_reason(&server("flashing"), "Maintenance: ").await;
    for name in ["idle", "starting", "stopping"] {
        stage.reach_reason(&server(name), "Reserved: ").await;
    }
    drop((operator, boot_controller));

    // Set up work that the previous operator has left undone.
    for (name, power) in [("starting", "On"), ("stopping", "Off")] {
        stage.patch(&server(name), json!({"spec": {"power": power}})).await;
        stage.patch(&local(&CLAIM, name), json!({"spec": {"power": power}})).await;
    }
    let update =
        stage.apply(Flow::BiosVersion.object("update", "flashing", Flow::BiosVersion.referring_to(held))).await;
    let kubeconfig = stage.kubeconfig_of("reader").await;
    stage.allow("reader", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}])).await;
    let writes = || machines.iter().map(|machine| machine.with(|service| service.request_totals().writes)).sum::<u64>();
    let before = (writes(), stage.list(&SERVER).await, stage.get(&update).await);
    let occupant = std::net::TcpListener::bind(&stage.registry).unwrap();

    let mut dry = stage.operator(&["--dry-run", "--leader-elect", "--kubeconfig", &kubeconfig, "--zap-log-level=warn"]);
    dry.logs(1, json!({"message": "dry run totals", "power": 2, "firmware": 1, "other_requests": 0})).await;
    let plan = async |plugin, object: String| {
        let entry = dry.logs(1, json!({"message": "dry run", "plugin": plugin, "object": object})).await;
        format!("{}; {}", entry["next"].as_str().unwrap(), entry["then"].as_str().unwrap())
    };
    let starting = plan("server", server("starting").to_string()).await;
    assert!(
        starting.starts_with("PATCH http://127.0.0.1:") && starting.ends_with("/ComputerSystem.Reset (On)"),
        "{starting}"
    );
    assert!(plan("server", server("stopping").to_string()).await.contains("/ComputerSystem.Reset (GracefulShutdown)"));
    let flashing = plan("bios-version", update.to_string()).await;
    assert!(flashing.starts_with("patch BIOSVersion update; ") && flashing.ends_with("SimpleUpdate"), "{flashing}");
    assert_eq!(dry.entries(json!({"object": server("idle").to_string()})), [Value::Null; 0]);

    assert!(dry.process.terminate().await.unwrap().success());
    assert_eq!((writes(), stage.list(&SERVER).await, stage.get(&update).await), before);
    assert!(["forbidden", "Lease", "audit"].iter().all(|word| !dry.text().contains(word)), "{}", dry.text());
    assert_eq!(stage.get(&local(&LEASE, ELECTION_LEASE)).await, Value::Null);
    drop(occupant);
}

#[tokio::test]
async fn h22_a_dry_run_shows_what_is_held_and_counts_no_failure_as_settled() {
    let stage = Stage::new(DAVIT).await;
    let policy = stage.apply(guard(json!({"redfish": {}, "message": "frozen", "deny": {}}))).await;
    let orders = [("held", "power-off"), ("crashing", "panic"), ("quiet", "remember")];
    stage.apply_all(orders.map(|(name, act)| fixtures::order(name, act, "http://127.0.0.1:1"))).await;
    let time = "9999-12-31T23:59:59Z";
    let condition = json!({"type": "A", "status": "True", "reason": "B", "message": "", "lastTransitionTime": time});
    stage.apply(claim("odd", json!({})).with(json!({"status": {"conditions": [condition]}}))).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::mighty_rogue());
    copy_plugin(&stage.plugin_dir(), "damaged", b"not a component");

    let dry = stage.operator(&["--dry-run", "--plugins=server-claim"]);
    let totals = json!({"power": 0, "settled": 1, "held": 1, "failed": 2, "unreadable": 1, "plugins_not_running": 1});
    dry.logs(1, totals.with(json!({"message": "dry run totals"}))).await;
    let held = dry.logs(1, json!({"message": "dry run held", "object": "ConfigMap default/held"})).await;
    assert!(
        held["effect"].as_str().unwrap().ends_with("(ForceOff)") && held["why"].as_str().unwrap().ends_with("frozen")
    );
    dry.logs(1, json!({"message": "dry run failed", "object": "ServerClaim default/odd"})).await;
    assert_eq!(stage.get(&policy).await["status"], Value::Null);
}

#[tokio::test]
async fn what_a_dry_run_only_plans_uses_no_rate_up() {
    let stage = Stage::new(DAVIT).await;
    stage.apply(guard(json!({"redfish": {}, "rate": {"max": 1, "window": "1h"}}))).await;
    stage.apply_all(["one", "two"].map(|name| fixtures::order(name, "power-off", "http://127.0.0.1:1"))).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::mighty_rogue());
    let dry = stage.operator(&["--dry-run", "--plugins=none"]);
    for object in ["ConfigMap default/one", "ConfigMap default/two"] {
        dry.logs(1, json!({"message": "dry run", "object": object, "weight": "Power"})).await;
    }
}
