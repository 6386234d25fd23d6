//! The upgrade scenario: a busy fleet that one operator leaves and another takes over.

use std::{collections::BTreeMap, time::Duration};

use davit_contract::{Kind, ObjectRef};
use davit_dev::fleet;
use davit_sim::{BmcConfig, RunningBmc, Scheme};
use futures::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Operator, Stage, firmware::*, objects::*};

pub const FLAGS: [&str; 3] = [QUICK[0], QUICK[1], "--zap-log-level=debug"];
/// The machines of the scenario. A machine's BMC, claim and firmware flow all have its name.
const MACHINES: [&str; 8] = ["free", "running", "stopped", "asked", "repaired", "inspected", "bios", "bmc"];
const FLASHES: [(&str, Flow); 2] = [("bios", Flow::BiosVersion), ("bmc", Flow::BmcVersion)];
/// The simulator's login, `foo:bar`.
const LOGIN: &str = "Basic Zm9vOmJhcg==";

/// A Redfish request that writes, other than a login or a logout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    method: String,
    path: String,
    body: Value,
}

/// The commands that each machine received, oldest first.
pub type Commands = BTreeMap<String, Vec<Command>>;

/// A record of what a released operator did in the upgrade scenario.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// The objects as they were stored when the release was stopped.
    pub objects: Vec<Value>,
    /// The commands that the release sent before it was stopped.
    pub before: Commands,
    /// The commands that the release sent after its restart, to finish the work.
    pub after: Commands,
}

pub struct Fleet<'a> {
    stage: &'a Stage,
    machines: BTreeMap<String, RunningBmc>,
}

fn server(machine: &str) -> ObjectRef {
    SERVER.named(&format!("{machine}-system-0"))
}

fn work_on(machine: &str) -> ObjectRef {
    local(&MAINTENANCE, &format!("{machine}-work"))
}

/// The kinds in the scenario, each with the plugin that reconciles it.
fn kinds() -> [(Kind, &'static str); 7] {
    [
        (BMC, "bmc"),
        (SERVER, "server"),
        (CLAIM, "server-claim"),
        (BOOT, "boot-configuration"),
        (MAINTENANCE, "server-maintenance"),
        (Flow::BiosVersion.kind(), "bios-version"),
        (Flow::BmcVersion.kind(), "bmc-version"),
    ]
}

impl<'a> Fleet<'a> {
    /// Simulates machines that are off, and whose firmware updates hang until [`Self::see_through`].
    pub async fn new(stage: &'a Stage) -> Self {
        let mut machines = BTreeMap::new();
        for (index, name) in (0..).zip(MACHINES) {
            let simulated = stage.simulate(BmcConfig { index, ..BmcConfig::default() }, Scheme::Http).await;
            simulated.with(|service| service.set_tasks_hang(true));
            machines.insert(name.into(), simulated);
        }
        Self { stage, machines }
    }

    /// Has a running operator bring up tenants, two approved maintenances, an unapproved one, and two approved flashes.
    pub async fn bring_up(&self) {
        join_all(MACHINES.map(|name| self.bring_up_one(name))).await;
    }

    async fn bring_up_one(&self, name: &str) {
        let (stage, server) = (self.stage, server(name));
        stage.apply(fleet::bmc(name, &self.machines[name])).await;
        stage.reach_reason(&server, "Available: ").await;
        if name == "free" {
            return;
        }
        let power = if name == "stopped" { "Off" } else { "On" };
        let claim = stage.apply(claim(name, naming(&server).with(json!({"power": power})))).await;
        stage.reach_reason(&claim, "Bound: ").await;
        let asking =
            |spec: Value| maintenance(&work_on(name).name, &server, spec.with(json!({"policy": "OwnerApproval"})));
        let flash = |flow: Flow| flow.object(name, name, json!({"serverMaintenancePolicy": "OwnerApproval"}));
        let template = json!({"name": name, "spec": naming(&server).with(json!({"image": "inspection:1"}))});
        let work = match name {
            "asked" | "repaired" => asking(json!({"serverPower": "Off"})),
            "inspected" => asking(json!({"serverPower": "On", "serverBootConfigurationTemplate": template})),
            "bios" => flash(Flow::BiosVersion),
            "bmc" => flash(Flow::BmcVersion),
            _ => return,
        };
        let work = stage.apply(work).await;
        stage.reach(&claim, annotation("metal.ironcore.dev/maintenance-needed", "true")).await;
        if name != "asked" {
            stage.patch(&claim, annotation(APPROVAL, "true")).await;
            stage.reach_reason(&work, if work.kind == MAINTENANCE { "InMaintenance" } else { "at 20 percent" }).await;
            stage.reach(&server, state("Maintenance", if name == "repaired" { "Off" } else { "On" })).await;
        }
    }

    pub async fn objects(&self) -> Vec<Value> {
        let mut objects = Vec::new();
        for (kind, _) in kinds() {
            objects.extend(self.stage.list(&kind).await);
        }
        let unneeded = json!({"metadata": {"managedFields": null, "resourceVersion": null}});
        objects.into_iter().map(|object| object.with(unneeded.clone())).collect()
    }

    pub fn commands(&self) -> Commands {
        let of_machine = |simulated: &RunningBmc| {
            let requests = simulated.with(|service| service.requests()).into_iter();
            let writes = requests.filter(|request| request.method != "GET" && !request.path.contains("Sessions"));
            Vec::from_iter(writes.map(|request| Command {
                method: request.method.to_string(),
                path: request.path,
                body: request.body.unwrap_or_default(),
            }))
        };
        self.machines.iter().map(|(name, simulated)| (name.clone(), of_machine(simulated))).collect()
    }

    /// Puts the machines and the objects back as they were when the release was stopped.
    pub async fn reenact(&self, recording: &Recording) {
        for (name, commands) in &recording.before {
            for Command { method, path, body } in commands {
                let request = http::Request::builder().method(&**method).uri(path);
                let request = request.header("content-type", "application/json").header("authorization", LOGIN);
                let request = request.body(body.to_string().into()).unwrap();
                let status = self.machines[name].with(|service| service.handle(request, Duration::ZERO)).status();
                assert!(status.is_success(), "{name} answers {method} {path} with {status}");
            }
        }
        // The API server chooses new UIDs, so create the objects first and then correct the references to them.
        let mut text = json!(recording.objects).to_string();
        for object in &recording.objects {
            let fresh =
                json!({"metadata": {"uid": null, "creationTimestamp": null, "generation": null}, "status": null});
            // `serverClaimRef` cannot be changed once it is set, so it is left out until the claim's new UID is known.
            let unclaimed = json!({"spec": {"serverClaimRef": null}});
            let created = self.stage.try_apply(&object.clone().with(fresh).with(unclaimed)).await.unwrap();
            let [old, new] = [object, &created].map(|object| object["metadata"]["uid"].as_str().unwrap());
            text = text.replace(old, new);
        }
        for mut object in serde_json::from_str::<Vec<Value>>(&text).unwrap() {
            let (target, metadata) = (target_of(&object), &object["metadata"]);
            let metadata =
                json!({"annotations": metadata["annotations"], "ownerReferences": metadata["ownerReferences"]});
            let mut patch = json!({"metadata": metadata, "spec": object["spec"]});
            if target.kind == BMC {
                patch["spec"]["protocol"]["port"] = json!(self.machines[&target.name].address().port());
            }
            let stored = self.stage.try_patch(&target, patch).await.unwrap();
            let mut status = object["status"].take();
            // Deadlines count from the conditions' times, so refresh those: a real upgrade follows without a long gap.
            for condition in status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten() {
                condition["lastTransitionTime"] = stored["metadata"]["creationTimestamp"].clone();
            }
            self.stage.set_status(&target, status).await;
        }
    }

    /// Checks that an operator that has just been started leaves the machines alone, and then lets the flashes and the
    /// approved maintenances end. Returns the commands that were sent for that.
    pub async fn see_through(&self, operator: &Operator, before: &Commands) -> Commands {
        let stage = self.stage;
        for (kind, plugin) in kinds() {
            for object in stage.list(&kind).await.iter().map(target_of) {
                operator
                    .logs(1, json!({"message": "reconciled", "plugin": plugin, "object": object.to_string()}))
                    .await;
            }
        }
        assert_eq!(self.commands(), *before, "the start itself has sent something");

        self.machines.values().for_each(|simulated| simulated.with(|service| service.set_tasks_hang(false)));
        for (name, flow) in FLASHES {
            stage.finish(flow, &flow.kind().named(name)).await;
            assert!(self.machines[name].with(|service| flow.is_met(service)), "{name} has its old firmware");
        }
        for name in ["repaired", "inspected"] {
            assert_has(&stage.get(&work_on(name)).await, in_state("InMaintenance"));
            stage.delete(&work_on(name)).await;
        }
        stage.reach_reason(&server("free"), "Available: ").await;
        for name in &MACHINES[1..] {
            stage.reach(&server(name), state("Reserved", if *name == "stopped" { "Off" } else { "On" })).await;
            stage.reach_reason(&server(name), "Reserved: ").await;
        }
        stage.reach_count(&CLAIM, MACHINES.len() - 1, |claim| condition(claim, "Ready")["status"] == "True").await;
        assert_has(&stage.get(&work_on("asked")).await, in_state("Pending"));
        let mut commands = self.commands();
        commands.iter_mut().for_each(|(name, sent)| drop(sent.drain(..before[name].len())));
        commands
    }
}
