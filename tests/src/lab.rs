use std::{ops::Deref, time::Duration};

use davit_contract::ObjectRef;
use davit_sim::{BmcConfig, MachineView, Service};
use davit_testkit::{Effect, Rig};
use serde_json::{Value, json};

use crate::{fixtures, objects::*};

/// Longer than anything that goes well takes, and shorter than the discovery timeout.
const PATIENCE: Duration = Duration::from_secs(600);
const NOT_METAL: [&str; 3] = ["cluster-dns", "csi-driver-set", "namespace-security"];

/// A testkit rig with the metal plugins, a login, and a boot controller that can be switched off.
pub struct Lab {
    pub rig: Rig,
    pub marks_boot_ready: bool,
    settings: Vec<(&'static str, String)>,
}

impl Deref for Lab {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl Default for Lab {
    fn default() -> Self {
        Self::with(&[])
    }
}

impl Lab {
    /// The port of the BMC that the helpers here speak of.
    pub const PORT: u16 = 8000;
    pub const ORIGIN: &str = "http://127.0.0.1:8000";

    pub fn with(settings: &[(&'static str, &str)]) -> Self {
        let required = [
            ("probe-os-image", "fooOS:latest"),
            ("probe-image", "foo:latest"),
            ("registry-url", "http://localhost:30000"),
        ];
        let settings = required.iter().chain(settings).map(|(name, value)| (*name, value.to_string())).collect();
        let lab = Self { rig: Rig::default(), marks_boot_ready: true, settings };
        lab.restart();
        lab.create(login());
        lab
    }

    /// Starts every plugin anew, as a restart of the operator would.
    pub fn restart(&self) {
        let settings: Vec<_> = self.settings.iter().map(|(name, value)| (*name, value.as_str())).collect();
        for (name, _) in davit_bundle::PLUGINS.iter().filter(|(name, _)| !NOT_METAL.contains(name)) {
            self.start(fixtures::bundled(name), &settings).unwrap();
        }
    }

    /// Adds a BMC named `bmc`, and returns its first Server, which does not exist yet.
    pub fn plug_in(&self, config: BmcConfig) -> ObjectRef {
        self.add_bmc(Self::ORIGIN, config);
        self.create(bmc("bmc", Self::PORT));
        SERVER.named("bmc-system-0")
    }

    pub fn available(&self, config: BmcConfig) -> ObjectRef {
        let server = self.plug_in(config);
        self.reach(&server, state("Available", "Off"));
        server
    }

    /// A Server that is running for the claim `claim`, and that claim.
    pub fn reserved(&self, config: BmcConfig) -> (ObjectRef, ObjectRef) {
        let server = self.available(config);
        let claim = self.create(claim("claim", naming(&server)));
        self.reach(&server, state("Reserved", "On"));
        self.take_effects();
        (server, claim)
    }

    /// Runs until the object has these fields, or is gone if `expected` is null.
    #[track_caller]
    pub fn reach(&self, target: &ObjectRef, expected: Value) -> Value {
        self.reach_within(PATIENCE, target, expected)
    }

    #[track_caller]
    pub fn reach_within(&self, limit: Duration, target: &ObjectRef, expected: Value) -> Value {
        let is_reached = |object: &Value| object.is_null() == expected.is_null() && has(object, &expected);
        let reached = self.run(limit, || is_reached(&self.get(target)));
        assert!(
            reached,
            "{target} never had {expected:#}\nit is {:#}\nlog: {:#?}",
            self.get(target),
            self.log().iter().rev().take(5).collect::<Vec<_>>()
        );
        self.get(target)
    }

    /// Runs until the object's `Ready` condition contains this text.
    #[track_caller]
    pub fn reach_reason(&self, target: &ObjectRef, text: &str) {
        assert!(
            self.run(PATIENCE, || why(&self.get(target)).contains(text)),
            "{target} says {:?}, not {text:?}",
            why(&self.get(target))
        );
    }

    pub fn pass_seconds(&self, seconds: u64) {
        self.run(Duration::from_secs(seconds), || false);
    }

    pub fn run(&self, limit: Duration, mut is_done: impl FnMut() -> bool) -> bool {
        self.run_until(limit, || {
            for boot in
                self.list(&BOOT).iter().filter(|boot| self.marks_boot_ready && boot["status"]["state"] == "Pending")
            {
                self.patch(&target_of(boot), json!({"status": {"state": "Ready"}}));
            }
            is_done()
        })
    }

    pub fn service<T>(&self, action: impl FnOnce(&mut Service) -> T) -> T {
        self.with_bmc(Self::ORIGIN, action)
    }

    pub fn machine(&self) -> MachineView {
        self.service(|service| service.machines().remove(0))
    }

    /// The bodies sent to BMCs since effects were last taken.
    pub fn take_redfish_bodies(&self) -> Vec<Value> {
        self.take_effects()
            .into_iter()
            .filter_map(|effect| if let Effect::Redfish { body, .. } = effect { Some(body) } else { None })
            .collect()
    }

    /// The reset types among those.
    pub fn take_resets(&self) -> Vec<String> {
        self.take_redfish_bodies().iter().filter_map(|body| Some(body["ResetType"].as_str()?.into())).collect()
    }

    /// The reasons of the Events about an object.
    pub fn events(&self, about: &ObjectRef) -> Vec<Value> {
        let is_about =
            |event: &&Value| has(&event["involvedObject"], &json!({"kind": about.kind.kind, "name": about.name}));
        self.list(&EVENT).iter().filter(is_about).map(|event| event["reason"].clone()).collect()
    }
}
