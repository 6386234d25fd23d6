//! The small data centre in which one seed's story takes place.

use std::{collections::BTreeMap, time::Duration};

use davit_contract::{Kind, ObjectRef};
use davit_sim::{BmcConfig, Service, Vendor};
use davit_tests::{
    Lab, Variant,
    firmware::{Flow, made_by},
    objects::*,
};
use fastrand::Rng;
use serde_json::{Value, json};

pub type Outcome = Result<(), String>;

pub const MACHINES: usize = 2;
pub const DISCOVERY_IMAGE: &str = "fooOS:latest";
/// Long enough for every machine to be polled.
pub const POLL_SECONDS: u64 = 31;

/// Short intervals and a small budget, so that a story reaches timeouts and budgets in few reconciles.
const SETTINGS: [(&str, &str); 4] = [
    ("server-resync-interval", "30s"),
    ("power-polling-timeout", "10s"),
    ("power-budget", "2"),
    ("bmc-reset-delay", "5s"),
];

pub struct Site {
    pub lab: Lab,
    pub rng: Rng,
    /// The kind of firmware work in this story.
    pub flow: Flow,
    pub story: Vec<String>,
    /// Each BMC's manifest as it is in Git, and its machine.
    pub bmcs: BTreeMap<String, (Value, usize)>,
    /// Backups of the objects that have vanished.
    pub lost: Vec<Value>,
    /// The port of each machine's BMC.
    pub ports: [u16; MACHINES],
    pub has_changed_a_uuid: bool,
    serial: usize,
}

pub fn origin(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub fn is_live(object: &Value) -> bool {
    !object.is_null() && object["metadata"]["deletionTimestamp"].is_null()
}

impl Site {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (variant, flow) = (Variant::ALL[rng.usize(..Variant::ALL.len())], Flow::ALL[rng.usize(..Flow::ALL.len())]);
        // metal-operator has no BMCSettingsSet.
        let flow = if variant.pruning && flow == Flow::BmcSettings { Flow::BiosVersion } else { flow };
        let idle = Flow::ALL.into_iter().filter(|other| *other != flow).map(Flow::plugin).chain(["endpoint"]);
        let lab = Lab::without_plugins(&Vec::from_iter(idle), variant, &SETTINGS);
        let ports = std::array::from_fn(|machine| Lab::PORT + machine as u16);
        Self {
            lab,
            rng,
            flow,
            story: Vec::new(),
            bmcs: BTreeMap::new(),
            lost: Vec::new(),
            ports,
            has_changed_a_uuid: false,
            serial: 0,
        }
    }

    /// Adds the machines, and gives the first a tenant. Most stories skip discovery, to save time.
    pub fn open(&mut self) -> Outcome {
        let power_delay = Duration::from_secs(self.pick(&[0, 0, 2]));
        for (machine, port) in self.ports.into_iter().enumerate() {
            let (index, task_time) = (machine as u32, Duration::from_secs(12));
            self.lab.add_bmc(&origin(port), BmcConfig { index, power_delay, task_time, ..made_by(Vendor::Dell) });
            self.add_bmc(bmc(&format!("m{machine}"), port), machine);
            if !self.one_in(5) {
                let found = self.service(machine, |service| service.machines().remove(0));
                let bmc = format!("m{machine}");
                let spec = json!({"uuid": found.uuid, "systemUUID": found.uuid, "systemURI": found.uri, "bmcRef": {"name": bmc}});
                self.lab
                    .create(object(&SERVER.named(&format!("{bmc}-system-0")), spec).with(state("Available", "Off")));
            }
        }
        let is_free = |server: &&Value| has(server, &state("Available", "Off"));
        let is_discovered = self.run(120, |site| site.lab.list(&SERVER).iter().filter(is_free).count() == MACHINES)?;
        let server = SERVER.named("m0-system-0");
        self.lab.create(claim("db", naming(&server).with(json!({"image": "db:1"}))));
        let runs = self.run(120, |site| has(&site.lab.get(&server), &state("Reserved", "On")))?;
        self.tell(format!("the claim db runs on m0, and power changes take {power_delay:?}"));
        if is_discovered && runs { Ok(()) } else { Err("the first tenant never ran".into()) }
    }

    pub fn add_bmc(&mut self, manifest: Value, machine: usize) {
        self.bmcs.insert(name_of(&manifest).into(), (manifest.clone(), machine));
        self.lab.create(manifest);
    }

    /// Erases an object, and keeps its backup in [`Self::lost`].
    pub fn lose(&mut self, target: &ObjectRef) {
        self.lost.retain(|older| target_of(older) != *target);
        self.lost.extend(self.lab.backup().objects.into_iter().find(|object| target_of(object) == *target));
        self.lab.erase(target);
    }

    pub fn tell(&mut self, event: impl AsRef<str>) {
        self.story.push(format!("{:4}s {}", self.lab.elapsed().as_secs(), event.as_ref()));
    }

    /// Adds a write to the story, and notes if the API server or a webhook refused it.
    pub fn attempt<T>(&mut self, event: impl AsRef<str>, result: Result<T, davit_contract::Error>) {
        let refusal = if result.is_ok() { "" } else { " (refused)" };
        self.tell(format!("{}{refusal}", event.as_ref()));
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}{}", self.serial)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.rng.usize(..chances) == 0
    }

    /// Picks a random object of this kind that is not being deleted.
    pub fn any(&mut self, kind: &Kind) -> Option<Value> {
        self.any_that(kind, |_| true)
    }

    pub fn any_that(&mut self, kind: &Kind, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        let candidates: Vec<_> = self.lab.list(kind).into_iter().filter(|it| is_live(it) && fits(it)).collect();
        self.rng.choice(candidates)
    }

    /// Picks a random machine, favouring the first, which starts with a tenant.
    pub fn any_machine(&mut self) -> usize {
        self.pick(&[0, 0, 1])
    }

    pub fn any_server(&mut self) -> ObjectRef {
        let first = SERVER.named(&format!("m{}-system-0", self.any_machine()));
        if self.one_in(4) { self.any(&SERVER).map_or(first, |server| target_of(&server)) } else { first }
    }

    pub fn machine_of(&self, server: &str) -> Option<usize> {
        Some(self.bmcs.get(server.split_once("-system-")?.0)?.1)
    }

    pub fn service<T>(&self, machine: usize, action: impl FnOnce(&mut Service) -> T) -> T {
        self.lab.with_bmc(&origin(self.ports[machine]), action)
    }

    /// Lets the operator run between two acts, for anything from no time at all to about a minute.
    pub fn pause(&mut self) -> Outcome {
        match self.pick(&[None, Some(0), Some(0), Some(3), Some(8), Some(20), Some(POLL_SECONDS), Some(70)]) {
            Some(seconds) => self.pass(seconds),
            None => {
                self.tell("(the operator gets no turn)");
                Ok(())
            }
        }
    }

    pub fn pass(&self, seconds: u64) -> Outcome {
        self.run(seconds, |_| false).map(drop)
    }

    /// Starts the operator if it is down, and lets it catch up.
    pub fn catch_up(&mut self) -> Outcome {
        if !self.lab.has_plugins() {
            self.tell("the operator starts");
            self.lab.restart();
        }
        self.lab.sabotage(|_| None);
        self.pass(2)
    }

    pub fn run(&self, seconds: u64, mut is_done: impl FnMut(&Self) -> bool) -> Result<bool, String> {
        self.lab.try_run_until(Duration::from_secs(seconds), || {
            self.lab.play_boot_controller();
            // Only the discovery image contains the discovery agent.
            for machine in 0..MACHINES {
                self.service(machine, |service| {
                    let image = service.running(0).and_then(|boot| boot.image);
                    service.set_agent_runs(0, image.is_none_or(|image| image == DISCOVERY_IMAGE));
                });
            }
            is_done(self)
        })
    }

    /// Describes the current objects and machines, for the report of a failure.
    pub fn describe(&self) -> String {
        let mut lines = Vec::new();
        for object in self.lab.objects().iter().filter(|object| object["apiVersion"] == *SERVER.api_version) {
            let (spec, status) = (&object["spec"], &object["status"]);
            let names = ["serverRef", "serverClaimRef", "serverMaintenanceRef"].map(|field| &spec[field]["name"]);
            let facts =
                [&status["state"], &status["phase"], &spec["power"], &spec["serverPower"]].into_iter().chain(names);
            let facts: Vec<_> =
                facts.filter_map(Value::as_str).chain((!is_live(object)).then_some("deleting")).collect();
            lines.push(format!("    {} {facts:?} {}", target_of(object), why(object).trim_start_matches(": ")));
        }
        for machine in 0..MACHINES {
            let (view, log) = self.service(machine, |service| (service.machines().remove(0), service.boot_log(0)));
            let boots =
                log.into_iter().map(|boot| (boot.at.as_secs(), boot.image.unwrap_or(format!("{:?}", boot.source))));
            lines.push(format!("    m{machine} is {:?}, and booted {:?}", view.power, Vec::from_iter(boots)));
        }
        lines.join("\n")
    }
}
