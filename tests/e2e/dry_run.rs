//! Tests that a dry run needs only read access, changes nothing, and reports what it would do.

use davit_contract::Kind;
use davit_sim::{BmcConfig, Scheme};
use davit_tests::{firmware::Flow, objects::*};
use serde_json::{Value, json};

use crate::running;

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
    let leases = stage.list(&Kind::new("coordination.k8s.io/v1", "Lease")).await;
    assert!(leases.iter().all(|lease| lease["metadata"]["namespace"] != "default"));
    drop(occupant);
}
