//! `Lab`: the metal plugins over an in-memory cluster and simulated BMCs, in simulated time.

mod backup;
mod components;
mod monitor;
mod variant;

use std::{env, ops::Deref, sync::Arc, time::Duration};

use davit_contract::{ObjectRef, parse_duration};
use davit_sim::{BmcConfig, Boot, BootSource, MachineView, Service};
use davit_testkit::{Effect, Rig};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{fixtures, invariants::Limits, objects::*};
pub use backup::Backup;
use monitor::{Monitor, Shared};
pub use variant::{PRUNED, Variant};

/// How long a wait may take in simulated time: longer than any successful step, but below the discovery timeout.
const PATIENCE: Duration = Duration::from_secs(600);
const DEFAULT_POWER_BUDGET: usize = 5;

/// A testkit rig with the metal plugins, a login, and a boot controller that can be switched off.
/// It checks the [invariants](crate::invariants) after every step.
pub struct Lab {
    pub rig: Rig,
    pub marks_boot_ready: bool,
    pub variant: Variant,
    settings: Vec<(&'static str, String)>,
    left_out: Vec<&'static str>,
    monitor: Arc<Mutex<Monitor>>,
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
    /// The port of the default BMC, which `plug_in` adds and `service` inspects.
    pub const PORT: u16 = 8000;
    pub const ORIGIN: &str = "http://127.0.0.1:8000";

    pub fn with(settings: &[(&'static str, &str)]) -> Self {
        Self::of(Variant::default(), settings)
    }

    pub fn of(variant: Variant, settings: &[(&'static str, &str)]) -> Self {
        Self::without_plugins(&[], variant, settings)
    }

    /// Creates a lab without the named plugins. Each running plugin has caches to maintain, so a test that runs very
    /// often is faster without the idle ones.
    pub fn without_plugins(left_out: &[&'static str], variant: Variant, settings: &[(&'static str, &str)]) -> Self {
        let required = [
            ("enforce-first-boot", if variant.enforce_first_boot { "true" } else { "false" }),
            ("probe-os-image", "fooOS:latest"),
            ("probe-image", "foo:latest"),
            ("registry-url", "http://localhost:30000"),
        ];
        let given = |wanted| settings.iter().rfind(|(name, _)| *name == wanted).map(|(_, value)| *value);
        let limits = Limits {
            lateness: Duration::MAX,
            holder_grace_period: given("holder-grace-period").and_then(|span| parse_duration(span).ok()),
            power_budget: given("power-budget").and_then(|count| count.parse().ok()).unwrap_or(DEFAULT_POWER_BUDGET),
        };
        let is_enforcing = !env::var("DAVIT_TEST_INVARIANTS").is_ok_and(|switch| switch == "off");
        let monitor = Arc::new(Mutex::new(Monitor::new(limits, is_enforcing)));
        let settings = required.iter().chain(settings).map(|(name, value)| (*name, value.to_string())).collect();
        let lab =
            Self { rig: Rig::default(), marks_boot_ready: true, variant, settings, left_out: left_out.into(), monitor };
        variant.install(&lab);
        lab.observe(Shared(lab.monitor.clone()));
        lab.restart();
        lab.create(login());
        lab
    }

    /// Runs a test in [`Variant::PAIRWISE`], or in all variants if `DAVIT_ALL_VARIANTS` is set.
    pub fn in_each_variant(settings: &[(&'static str, &str)], mut test: impl FnMut(Self)) {
        let is_thorough = env::var_os("DAVIT_ALL_VARIANTS").is_some();
        for variant in if is_thorough { &Variant::ALL[..] } else { &Variant::PAIRWISE } {
            println!("{variant:?}");
            test(Self::of(*variant, settings));
        }
    }

    /// Stops enforcing the invariants, for a test that breaks one on purpose.
    pub fn without_invariants(self) -> Self {
        self.monitor.lock().is_enforcing = false;
        self
    }

    /// Does not even check the invariants, which look at every machine at each step and so are too slow for hundreds.
    pub fn without_monitor(self) -> Self {
        self.rig.stop_observing();
        self
    }

    /// Starts every plugin anew, as a restart of the operator would.
    pub fn restart(&self) {
        self.restart_with(&[]);
    }

    /// Like [`Self::restart`], with extra settings that last until the next restart. The invariants ignore them.
    pub fn restart_with(&self, further: &[(&str, &str)]) {
        self.start_plugins(&self.left_out, further);
    }

    /// Starts or restarts a bundled plugin that a lab does not run by itself, with the lab's settings and `further` ones.
    pub fn start_also(&self, plugin: &str, further: &[(&str, &str)]) {
        self.start(fixtures::bundled(plugin), &self.settings_with(further)).unwrap();
    }

    /// Like [`Self::restart`], but the named plugin is not started.
    pub fn restart_without(&self, plugin: &str) {
        self.start_plugins(&[&self.left_out[..], &[plugin]].concat(), &[]);
    }

    fn settings_with<'a>(&'a self, further: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
        self.settings.iter().map(|(name, value)| (*name, value.as_str())).chain(further.iter().copied()).collect()
    }

    fn start_plugins(&self, left_out: &[&str], further: &[(&str, &str)]) {
        let settings = self.settings_with(further);
        for (_, component) in components::METAL.iter().filter(|(name, _)| !left_out.contains(name)) {
            self.start(component, &settings).unwrap();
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

    /// Brings up a Server that runs for the claim `claim`, and returns both.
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
            self.play_boot_controller();
            is_done()
        })
    }

    /// Marks each pending boot configuration Ready, unless the boot controller is switched off.
    pub fn play_boot_controller(&self) {
        for boot in self.list(&BOOT).iter().filter(|boot| self.marks_boot_ready && boot["status"]["state"] == "Pending")
        {
            self.patch(&target_of(boot), json!({"status": {"state": "Ready"}}));
        }
    }

    pub fn service<T>(&self, action: impl FnOnce(&mut Service) -> T) -> T {
        self.with_bmc(Self::ORIGIN, action)
    }

    pub fn machine(&self) -> MachineView {
        self.service(|service| service.machines().remove(0))
    }

    /// Returns what the first machine runs: an image, `disk` or `nothing served`. Returns `None` while it is off.
    pub fn running(&self) -> Option<String> {
        self.service(|service| service.running(0)).map(describe)
    }

    /// Returns what the first machine has booted, oldest first, named as in [`Self::running`].
    pub fn booted(&self) -> Vec<String> {
        self.service(|service| service.boot_log(0)).into_iter().map(describe).collect()
    }

    /// Takes the recorded effects, and returns the bodies of the Redfish requests among them.
    pub fn take_redfish_bodies(&self) -> Vec<Value> {
        self.take_effects()
            .into_iter()
            .filter_map(|effect| if let Effect::Redfish { body, .. } = effect { Some(body) } else { None })
            .collect()
    }

    /// Takes the recorded effects, and returns the `ResetType` of each Redfish reset among them.
    pub fn take_resets(&self) -> Vec<String> {
        self.take_redfish_bodies().iter().filter_map(|body| Some(body["ResetType"].as_str()?.into())).collect()
    }

    /// The reasons of the Events about an object.
    pub fn events(&self, about: &ObjectRef) -> Vec<Value> {
        self.reasons(about, json!({}))
    }

    pub fn warnings(&self, about: &ObjectRef) -> Vec<Value> {
        self.reasons(about, json!({"type": "Warning"}))
    }

    fn reasons(&self, about: &ObjectRef, fields: Value) -> Vec<Value> {
        let wanted = fields.with(json!({"involvedObject": {"kind": about.kind.kind, "name": about.name}}));
        self.list(&EVENT).iter().filter(|event| has(event, &wanted)).map(|event| event["reason"].clone()).collect()
    }
}

fn describe(boot: Boot) -> String {
    boot.image.unwrap_or_else(|| if boot.source == BootSource::Disk { "disk" } else { "nothing served" }.into())
}
