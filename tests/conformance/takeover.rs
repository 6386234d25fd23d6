//! Tests that Davit takes over objects, which are written here as metal-operator leaves them.

use davit_contract::ObjectRef;
use davit_tests::{Stage, commands_to, objects::*};
use serde_json::{Value, json};

use crate::{
    inherited::{Baseline, finalized},
    on_upstream_crds,
};

const UNREACHABLE: &str = "unreachable";

impl Baseline<'_> {
    /// Adds Servers that reach their machines in other ways, such as inline access, or cannot reach them at all.
    async fn with_other_access(&mut self) {
        let server = self.claimed("inline", "On", "On", "Ready").await;
        let (_, machine) = self.machines.pop().unwrap();
        let inline = inline_server("", machine.address().port(), "")["spec"]["bmc"].take();
        self.stage.delete(&BMC.named("inline")).await;
        let order =
            json!([{"name": "disk", "priority": 1, "device": "Hdd"}, {"name": "net", "priority": 2, "device": "Pxe"}]);
        self.stage.patch(&server, json!({"spec": {"bmcRef": null, "bmc": inline, "bootOrder": order}})).await;
        self.machines.push(("inline".into(), machine));

        self.server("found", "Available", "Off").await;
        let endpoint = self.create(endpoint("found", "23:00:00:00:00:01")).await;
        self.create(login().with(json!({"metadata": {"name": "found"}, "stringData": null, "data": {"username": "Zm9v", "password": "YmFy"}})).with(owned_by(&endpoint))).await;
        let spec = json!({"access": null, "endpointRef": {"name": "found"}, "bmcSecretRef": {"name": "found"}, "consoleProtocol": {"name": "SSH", "port": 22}});
        self.stage.patch(&BMC.named("found"), json!({"spec": spec}).with(owned_by(&endpoint))).await;

        self.create(
            inline_server(UNREACHABLE, davit_dev::free_port().unwrap(), "1")
                .with(finalized("server"))
                .with(json!({"status": {"state": "Initial"}})),
        )
        .await;
    }

    async fn in_every_state(&mut self) {
        let server = self.claimed("repaired", "On", "On", "Ready").await;
        let template = json!({"name": "repair", "spec": naming(&server).with(json!({"image": "repair:1"}))});
        let spec = json!({"policy": "Enforced", "serverPower": "On", "serverBootConfigurationTemplate": template});
        self.maintenance("repair", &server, spec, "InMaintenance").await;
        let owner = owned_by(&self.stage.get(&local(&MAINTENANCE, "repair")).await);
        let boot = self.boot("repair", &server, "repair:1", "Ready", owner).await;
        self.stage.patch(&server, json!({"spec": {"maintenanceBootConfigurationRef": boot}})).await;

        self.server("available", "Available", "Off").await;
        self.server("broken", "Error", "On").await;
        self.in_discovery("awaiting-image", "Off", "Pending").await;
        self.in_discovery("awaiting-agent", "On", "Ready").await;
        self.claimed("running", "On", "On", "Ready").await;
        self.claimed("stopped", "Off", "Off", "Ready").await;
        self.claimed("unprovisioned", "On", "Off", "Pending").await;
        let unmatched = claim("unmatched", json!({"serverSelector": {"matchLabels": {"rack": "none"}}}));
        self.create(unmatched.with(finalized("serverclaim")).with(json!({"status": {"phase": "Unbound"}}))).await;

        let server = self.claimed("unapproved", "On", "On", "Ready").await;
        self.maintenance("asking", &server, json!({"policy": "OwnerApproval", "serverPower": "Off"}), "Pending").await;
        let server = self.claimed("borrowed", "On", "Off", "Ready").await;
        self.maintenance("holding", &server, json!({"policy": "Enforced", "serverPower": "Off"}), "InMaintenance")
            .await;
        self.maintenance("queued", &server, json!({"policy": "Enforced", "serverPower": "On"}), "Pending").await;
        for claim in ["unapproved", "borrowed", "repaired"] {
            self.stage.patch(&local(&CLAIM, claim), annotation("metal.ironcore.dev/maintenance-needed", "true")).await;
        }
        let server = self.server("powerless", "Available", "On").await;
        self.maintenance("indifferent", &server, json!({}), "InMaintenance").await;
        let server = self.server("failed", "Available", "On").await;
        self.maintenance("failed", &server, json!({"serverPower": "On"}), "Failed").await;
    }
}

/// Returns each object's name and the fields that tell metal-operator who has which Server. The annotations that Davit
/// adds are left out.
async fn bindings(stage: &Stage) -> Vec<(ObjectRef, Value)> {
    let mut bindings = Vec::new();
    for kind in [ENDPOINT, BMC, SERVER, CLAIM, BOOT, MAINTENANCE] {
        let summary = |object: &Value| {
            let (metadata, status) = (&object["metadata"], &object["status"]);
            let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
            annotations.retain(|name, _| !name.starts_with("davit.dev/"));
            let annotations = json!(annotations);
            let kept = [&metadata["uid"], &annotations, &object["spec"], &status["state"], &status["phase"]];
            (target_of(object), json!(kept))
        };
        bindings.extend(stage.list(&kind).await.iter().map(summary));
    }
    bindings
}

#[tokio::test]
async fn starting_changes_no_binding_and_commands_no_machine() {
    let stage = on_upstream_crds().await;
    let mut baseline = Baseline { stage: &stage, machines: Vec::new() };
    baseline.in_every_state().await;
    baseline.with_other_access().await;
    let (_, found) = baseline.machines.last().unwrap();
    let prefixes = stage.file("prefixes", prefix_file(found.address().port()));
    let before = bindings(&stage).await;

    // The second start sees what the first has written, except the fields that metal-operator's CRDs prune.
    let mut events = Vec::new();
    for _ in 0..2 {
        let mut operator = stage.operator(&[
            "--enforce-power-off",
            "--holder-grace-period=0s",
            "--zap-log-level=debug",
            "--mac-prefixes-file",
            &prefixes,
        ]);
        for (object, _) in &before {
            let plugin = match object.kind.kind.as_ref() {
                "Endpoint" => "endpoint",
                "BMC" => "bmc",
                "Server" => "server",
                "ServerClaim" => "server-claim",
                "ServerMaintenance" => "server-maintenance",
                _ => "boot-configuration",
            };
            let message = if object.name == UNREACHABLE { "reconcile failed" } else { "reconciled" };
            operator.logs(1, json!({"message": message, "plugin": plugin, "object": object.to_string()})).await;
        }
        assert!(operator.process.terminate().await.unwrap().success());
        assert_eq!(bindings(&stage).await, before);
        for (name, machine) in &baseline.machines {
            assert_eq!(commands_to(machine), [Value::Null; 0], "{name}");
        }
        events.push(stage.list(&EVENT).await.len());
    }
    assert_eq!(events[0], events[1], "the same Events were made again");
}
