//! The fleet of the switch test. A machine's BMC, claim, maintenance and flow all have its name.

use std::collections::BTreeMap;

use davit_contract::ObjectRef;
use davit_sim::{BmcConfig, RunningBmc, Scheme, Vendor};
use davit_tests::{
    Operator, Stage, eventually,
    firmware::{Flow, in_state, made_by},
    objects::*,
};
use futures::future::join_all;
use serde_json::{Value, json};

const MACHINES: [&str; 7] = ["initial", "discovering", "available", "running", "stopped", "asked", "repaired"];
/// The states that v0.4.0 lacks.
const LATER_MACHINES: [&str; 2] = ["released", "parked"];
/// Flashes that the first operator starts and the second finishes.
const HANDED_OVER: [(&str, Flow); 2] = [("bios-over", Flow::BiosVersion), ("bmc-over", Flow::BmcVersion)];
/// Flashes that the first operator starts, the second only watches, and the third finishes.
const PASSED_THROUGH: [(&str, Flow); 2] = [("bios-through", Flow::BiosVersion), ("bmc-through", Flow::BmcVersion)];
/// Flashes that the second operator starts and the third finishes.
const HANDED_BACK: [(&str, Flow); 2] = [("bios-back", Flow::BiosVersion), ("bmc-back", Flow::BmcVersion)];

/// How often each machine has had each write.
pub type Requests = BTreeMap<&'static str, BTreeMap<String, usize>>;

pub struct Fleet<'a> {
    stage: &'a Stage,
    machines: BTreeMap<&'static str, RunningBmc>,
}

fn server(machine: &str) -> ObjectRef {
    SERVER.named(&format!("{machine}-system-0"))
}

/// Whether the second operator has no work on this machine.
pub fn is_left_alone(machine: &str) -> bool {
    [HANDED_OVER, HANDED_BACK].concat().iter().all(|(name, _)| *name != machine)
}

impl<'a> Fleet<'a> {
    pub async fn new(stage: &'a Stage, has_later_states: bool) -> Self {
        let flashed = [HANDED_OVER, PASSED_THROUGH, HANDED_BACK].concat().into_iter().map(|(name, _)| name);
        let names = MACHINES.into_iter().chain(LATER_MACHINES.into_iter().filter(|_| has_later_states)).chain(flashed);
        let mut machines = BTreeMap::new();
        for (index, name) in (0..).zip(names) {
            // v0.4.0 cannot flash a Dell, and no release flashes a BMC of an unknown vendor.
            let simulated =
                stage.simulate(BmcConfig { index, request_log: 10_000, ..made_by(Vendor::Lenovo) }, Scheme::Http).await;
            simulated.with(|service| {
                service.set_tasks_hang(true);
                service.set_agent_runs(0, name != "discovering");
            });
            machines.insert(name, simulated);
        }
        Self { stage, machines }
    }

    pub async fn bring_up(&self) {
        join_all(self.machines.keys().map(|name| self.bring_up_one(name))).await;
        join_all([HANDED_OVER, PASSED_THROUGH].concat().into_iter().map(|flash| self.start_flash(flash))).await;
    }

    async fn bring_up_one(&self, name: &str) {
        let (stage, server) = (self.stage, server(name));
        if name == "initial" {
            let inline = inline_server(&server.name, davit_dev::free_port().unwrap(), "1");
            stage.try_create(&inline.with(json!({"spec": {"uuid": null}}))).await.unwrap();
            return stage.set_status(&server, json!({"state": "Initial"})).await;
        }
        stage.apply(davit_dev::fleet::bmc(name, &self.machines[name])).await;
        stage
            .reach(&server, if name == "discovering" { state("Discovery", "On") } else { state("Available", "Off") })
            .await;
        if ["discovering", "available"].contains(&name) {
            return;
        }
        let power = if name == "stopped" { "Off" } else { "On" };
        let claim = stage.apply(claim(name, naming(&server).with(json!({"power": power})))).await;
        stage.reach(&claim, json!({"status": {"phase": "Bound"}})).await;
        stage.reach(&server, state("Reserved", power)).await;
        let work = |policy| maintenance(name, &server, json!({"policy": policy, "serverPower": "Off"}));
        let (target, expected) = match name {
            "asked" => (stage.apply(work("OwnerApproval")).await, in_state("Pending")),
            "repaired" => {
                stage.apply(work("Enforced")).await;
                (server, state("Maintenance", "Off"))
            }
            "released" => {
                stage.patch(&server, json!({"spec": {"reclaimPolicy": "Retain"}})).await;
                stage.delete(&claim).await;
                (server, state("Released", "Off"))
            }
            "parked" => {
                stage.patch(&server, annotation(OPERATION, "park")).await;
                (server, annotation(OPERATION, Value::Null).with(in_state("Parked")))
            }
            _ => return,
        };
        stage.reach(&target, expected).await;
    }

    async fn start_flash(&self, (name, flow): (&str, Flow)) {
        let key = self.stage.apply(flow.object(name, name, json!({}))).await;
        self.stage.until(&key, "a running task", |flow| flow["status"]["upgradeTask"]["state"] == "Running").await;
    }

    async fn end_flash(&self, (name, flow): (&str, Flow)) {
        self.machines[name].with(|service| service.set_tasks_hang(false));
        self.stage.finish(flow, &flow.kind().named(name)).await;
        self.stage.reach(&server(name), state("Reserved", "On")).await;
        assert!(self.machines[name].with(|service| flow.is_met(service) && service.updates().len() == 1), "{name}");
    }

    /// Waits until Davit has tried every Server and flow.
    pub async fn is_reconciled_by(&self, davit: &Operator) {
        let flows = [HANDED_OVER, PASSED_THROUGH]
            .concat()
            .into_iter()
            .map(|(name, flow)| (flow.kind().named(name), flow.plugin()));
        for (object, plugin) in self.machines.keys().map(|name| (server(name), "server")).chain(flows) {
            let message = if object == server("initial") { "reconcile failed" } else { "reconciled" };
            davit.logs(1, json!({"message": message, "plugin": plugin, "object": object.to_string()})).await;
        }
    }

    /// The second operator's work.
    pub async fn go_on(&self) {
        tokio::join!(
            join_all(HANDED_OVER.map(|flash| self.end_flash(flash))),
            join_all(HANDED_BACK.map(|flash| self.start_flash(flash)))
        );
    }

    /// The third operator's work, which shows that it has taken every machine back.
    pub async fn finish(&self) {
        let stage = self.stage;
        join_all([PASSED_THROUGH, HANDED_BACK].concat().into_iter().map(|flash| self.end_flash(flash))).await;
        stage.delete(&local(&MAINTENANCE, "repaired")).await;
        let mut expected =
            vec![("running", "Reserved", "On"), ("asked", "Reserved", "On"), ("repaired", "Reserved", "On")];
        expected.extend([
            ("stopped", "Reserved", "Off"),
            ("available", "Available", "Off"),
            ("discovering", "Discovery", "On"),
        ]);
        if self.machines.contains_key("parked") {
            stage.patch(&server("parked"), annotation(OPERATION, "unpark")).await;
            expected.extend([("parked", "Reserved", "On"), ("released", "Released", "Off")]);
        }
        for (name, wanted, power) in expected {
            stage.reach(&server(name), state(wanted, power)).await;
            let actual = || format!("{:?}", self.machines[name].with(|service| service.machines()[0].power));
            eventually(async || (actual() == power).then_some(()).ok_or(format!("{name} is not {power}"))).await;
        }
    }

    pub async fn states(&self) -> Vec<Value> {
        let summary = |server: &Value| {
            json!([
                server["metadata"]["name"],
                server["status"]["state"],
                server["spec"]["serverClaimRef"],
                server["spec"]["serverMaintenanceRef"]
            ])
        };
        self.stage.list(&SERVER).await.iter().map(summary).collect()
    }

    pub fn requests(&self) -> Requests {
        let of_machine = |simulated: &RunningBmc| {
            let mut counts = BTreeMap::new();
            for request in simulated.with(|service| service.requests()) {
                if request.method != "GET" && !request.path.contains("Sessions") {
                    *counts
                        .entry(format!("{} {} {}", request.method, request.path, request.body.unwrap_or_default()))
                        .or_default() += 1;
                }
            }
            counts
        };
        self.machines.iter().map(|(name, simulated)| (*name, of_machine(simulated))).collect()
    }
}
