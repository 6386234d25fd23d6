//! The firmware plugins. A name that starts with `s` and a number is that scenario of
//! metal-operator's behaviour; `f` and a number is a fault of its that must not recur; a name that
//! ends in `q` and a number covers that quirk of the simulator.

mod admission;
mod bios_settings;
mod bmc_settings;
mod control;
mod flashing;
mod fleet;
mod maintenance;
mod policy;
mod rollouts;
mod sets;
mod sweep;
mod takeover;
mod updates;

use std::{ops::Deref, time::Duration};

use davit_contract::{Method, ObjectRef};
use davit_sim::{BmcConfig, Quirk, Tree, Vendor};
use davit_testkit::{Effect, Mishap};
use davit_tests::{
    Lab,
    firmware::{Flow, made_by},
    objects::*,
};
use serde_json::{Value, json};

/// Short, so that running into one takes few passes.
const TIMEOUTS: [(&str, &str); 4] = [
    ("firmware-update-timeout", "8m"),
    ("bios-setting-timeout", "8m"),
    ("bmc-setting-timeout", "8m"),
    ("firmware-start-timeout", "3h"),
];

/// A lab with one flow's kind in mind, and the BMC `bmc`.
struct Bench {
    lab: Lab,
    flow: Flow,
    /// The flow that `start` creates.
    key: ObjectRef,
    server: ObjectRef,
}

impl Deref for Bench {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

/// Slow enough for a test to see each state, and gone for a while when it is reset.
fn machine(vendor: Vendor, quirks: &[Quirk]) -> BmcConfig {
    BmcConfig {
        quirks: quirks.iter().copied().chain([Quirk::Q02]).collect(),
        power_delay: Duration::from_secs(2),
        task_time: Duration::from_secs(30),
        downtime: Duration::from_secs(40),
        ..made_by(vendor)
    }
}

fn dell() -> BmcConfig {
    machine(Vendor::Dell, &[])
}

fn two_nodes() -> BmcConfig {
    BmcConfig { tree: Tree::builtin_of(Vendor::Dell, 2), ..dell() }
}

fn asking() -> Value {
    json!({"serverMaintenancePolicy": "OwnerApproval"})
}

/// Whether it is a request to a BMC whose path ends so.
fn is_request(effect: &Effect, ending: &str) -> bool {
    matches!(effect, Effect::Redfish { path, .. } if path.ends_with(ending))
}

/// Makes a BMC's Servers Available at once, which halves the cost of a test.
fn skip_discovery(lab: &Lab, bmc: &str, origin: &str) {
    for (number, machine) in lab.with_bmc(origin, |service| service.machines()).into_iter().enumerate() {
        let spec = json!({"uuid": machine.uuid, "systemUUID": machine.uuid, "systemURI": machine.uri, "bmcRef": {"name": bmc}});
        lab.create(object(&SERVER.named(&format!("{bmc}-system-{number}")), spec).with(state("Available", "Off")));
    }
    lab.settle();
    lab.take_effects();
}

impl Bench {
    /// The Server is running for a claim.
    fn new(flow: Flow, config: BmcConfig) -> Self {
        Self::with(flow, config, &[])
    }

    fn with(flow: Flow, config: BmcConfig, settings: &[(&'static str, &str)]) -> Self {
        let mut lab = Lab::with(&[&TIMEOUTS, settings].concat());
        lab.rig.deliver_registrations(false);
        let bench = Self::on(lab, flow, config);
        bench.create(claim("claim", naming(&bench.server)));
        bench.reach(&bench.server, state("Reserved", "On"));
        bench.take_effects();
        bench
    }

    /// The Server is Available.
    fn unclaimed(flow: Flow, config: BmcConfig) -> Self {
        Self::on(Lab::with(&TIMEOUTS), flow, config)
    }

    fn on(lab: Lab, flow: Flow, config: BmcConfig) -> Self {
        let server = lab.plug_in(config);
        skip_discovery(&lab, "bmc", Lab::ORIGIN);
        Self { lab, flow, key: flow.kind().named("flow"), server }
    }

    fn start(&self, changes: Value) {
        self.create(self.flow.object("flow", "bmc", changes));
    }

    fn edit(&self, spec: Value) {
        self.patch(&self.key, json!({"spec": spec}));
    }

    fn ask(&self, operation: &str) {
        self.patch(&self.key, annotation(OPERATION, operation));
        self.settle();
    }

    fn approve(&self) {
        self.patch(&local(&CLAIM, "claim"), annotation(APPROVAL, "true"));
    }

    fn object(&self) -> Value {
        self.get(&self.key)
    }

    /// Runs until `Ready` contains this text, and returns the flow.
    #[track_caller]
    fn says(&self, text: &str) -> Value {
        self.reach_reason(&self.key, text);
        self.object()
    }

    /// Runs until the flow has finished and has given everything back.
    #[track_caller]
    fn finishes(&self) -> Value {
        let flow = self.says(&format!("{}: ", self.flow.end()));
        let generation = &flow["metadata"]["generation"];
        assert_has(&flow, json!({"status": {"state": self.flow.end(), "observedGeneration": generation}}));
        assert_eq!(self.flow.maintenances(&flow), [Value::Null; 0]);
        assert!(self.list(&MAINTENANCE).iter().all(|maintenance| !is_owned_by(maintenance, &flow)));
        flow
    }

    /// Also checks the machine, for a flow that has the usual template.
    #[track_caller]
    fn succeeds(&self) -> Value {
        let flow = self.finishes();
        assert!(self.service(|service| self.flow.is_met(service)), "{flow:#}");
        flow
    }

    #[track_caller]
    fn fails(&self, text: &str) -> Value {
        self.reach(&self.key, json!({"status": {"state": "Failed"}}));
        self.says(text)
    }

    fn maintenances(&self) -> usize {
        self.list(&MAINTENANCE).len()
    }

    fn submissions(&self) -> usize {
        self.service(|service| service.updates().len())
    }

    fn resets(&self) -> usize {
        self.service(|service| service.manager_resets())
    }

    /// Since the claim's first boot.
    fn reboots(&self) -> usize {
        self.machine().boots.len() - 1
    }

    /// The paths and bodies of the requests with this method since effects were last taken, but for boot overrides.
    fn take_requests(&self, wanted: Method) -> Vec<(String, Value)> {
        let request = |effect| match effect {
            Effect::Redfish { method, path, body, .. } if method == wanted && body["Boot"].is_null() => {
                Some((path, body))
            }
            _ => None,
        };
        self.take_effects().into_iter().filter_map(request).collect()
    }

    /// Has the first request whose path ends so meet with a mishap.
    fn spoil(&self, ending: &'static str, mishap: Mishap) {
        let mut mishap = Some(mishap);
        self.sabotage(move |effect| mishap.take_if(|_| is_request(effect, ending)));
    }
}
