//! Tests that no accident disturbs a tenant, which is a machine that runs for a Bound claim.
//!
//! Each test asserts first on what reached the machine, and then on what the objects say.

mod approvals;
mod budgets;
mod deletion;
mod duplicates;
mod holders;
mod identity;
mod images;
mod operations;
mod restores;
mod waiting;

use std::{ops::Deref, time::Duration};

use davit_contract::ObjectRef;
use davit_sim::{BmcConfig, PowerState, Vendor};
use davit_testkit::Effect;
use davit_tests::{
    Lab, Variant,
    firmware::{Flow, in_state, made_by},
    objects::*,
};
use serde_json::{Value, json};

/// The image of `objects::claim`.
const IMAGE: &str = "os:1";
const DISCOVERY_IMAGE: &str = "fooOS:latest";
const NOTHING: [&str; 0] = [];
/// A wait in seconds that outlasts the polling interval, a power timeout and the restore grace period.
const A_WHILE: u64 = 300;

type Settings<'a> = &'a [(&'static str, &'a str)];

/// A lab whose one machine runs for a claim.
struct Tenant {
    lab: Lab,
    server: ObjectRef,
    claim: ObjectRef,
}

impl Deref for Tenant {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Tenant {
    fn new(settings: Settings) -> Self {
        Self::on(Lab::with(settings))
    }

    fn on(lab: Lab) -> Self {
        let (server, claim) = lab.reserved(dell(0));
        Self { lab, server, claim }
    }

    fn in_each_variant(settings: Settings, test: impl Fn(Self)) {
        Lab::in_each_variant(settings, |lab| test(Self::on(lab)));
    }

    /// Lets a while pass, and asserts that nothing was sent since effects were last taken.
    #[track_caller]
    fn stays_undisturbed(&self) {
        assert_eq!(self.sent_within(A_WHILE), NOTHING);
        assert_eq!(self.running().as_deref(), Some(IMAGE));
    }

    /// Asserts that the Server and the claim name each other, and that the claim is Ready.
    #[track_caller]
    fn is_bound(&self) {
        let spec = json!({"spec": {"serverClaimRef": {"name": self.claim.name}}});
        assert_has(&self.get(&self.server), state("Reserved", "On").with(spec));
        assert_has(&self.get(&self.claim), json!({"spec": naming(&self.server), "status": {"phase": "Bound"}}));
        self.says(&self.claim, "Bound");
    }

    fn want_power(&self, power: &str) {
        self.patch(&self.claim, json!({"spec": {"power": power}}));
    }

    fn approve(&self, value: &str) {
        self.patch(&self.claim, annotation(APPROVAL, value));
    }

    /// Creates a maintenance that shuts the machine down once it has the Server.
    fn ask_to_shut_down(&self, name: &str, policy: &str) -> ObjectRef {
        let created = self.create(maintenance(name, &self.server, json!({"policy": policy, "serverPower": "Off"})));
        self.pass_seconds(1);
        created
    }
}

/// The queries and assertions on a lab that these tests share.
trait Observe {
    /// Takes the effects, and returns the BMC's origin and a name for each Redfish write. The name is the write's reset
    /// type, its boot target or else the end of its path.
    fn take_writes(&self) -> Vec<(String, String)>;

    /// Lets this many seconds pass, and returns the names from [`Self::take_writes`].
    fn sent_within(&self, seconds: u64) -> Vec<String>;

    /// Asserts the reason of `Ready`, unless the lab's CRDs prune that kind's conditions.
    fn says(&self, target: &ObjectRef, reason: &str);

    fn has_event(&self, about: &ObjectRef, reason: &str) -> bool;

    /// Returns the value of an annotation, or null if the object lacks it.
    fn annotation_of(&self, target: &ObjectRef, name: &str) -> Value;
}

impl Observe for Lab {
    fn take_writes(&self) -> Vec<(String, String)> {
        let describe = |effect| {
            let Effect::Redfish { origin, path, body, .. } = effect else { return None };
            let named = body["ResetType"].as_str().or(body["Boot"]["BootSourceOverrideTarget"].as_str());
            let name = named.filter(|_| path.contains("/Systems/")).or(path.rsplit('/').next())?;
            Some((origin, name.to_owned()))
        };
        self.take_effects().into_iter().filter_map(describe).collect()
    }

    fn sent_within(&self, seconds: u64) -> Vec<String> {
        self.pass_seconds(seconds);
        self.take_writes().into_iter().map(|(_, name)| name).collect()
    }

    #[track_caller]
    fn says(&self, target: &ObjectRef, reason: &str) {
        let object = self.get(target);
        assert!(!object.is_null(), "{target} does not exist");
        if !(self.variant.pruning && [CLAIM, MAINTENANCE].contains(&target.kind)) {
            assert_eq!(condition(&object, "Ready")["reason"], reason, "{target} says {}\n{object:#}", why(&object));
        }
    }

    fn has_event(&self, about: &ObjectRef, reason: &str) -> bool {
        self.events(about).contains(&json!(reason))
    }

    fn annotation_of(&self, target: &ObjectRef, name: &str) -> Value {
        self.get(target)["metadata"]["annotations"][name].clone()
    }
}

/// A Dell machine, on which every firmware flow works. Each index gives a different machine.
fn dell(index: u32) -> BmcConfig {
    BmcConfig { index, task_time: Duration::from_secs(30), ..made_by(Vendor::Dell) }
}

fn origin(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// Adds the BMC `m<number>` with a machine of its own, and returns its Server, which does not exist yet.
fn plug_in_another(lab: &Lab, number: u16) -> ObjectRef {
    lab.add_bmc(&origin(Lab::PORT + number), dell(number.into()));
    lab.create(bmc(&format!("m{number}"), Lab::PORT + number));
    SERVER.named(&format!("m{number}-system-0"))
}

/// Adds machines `m0` and upwards that run for the claims `c0` and upwards. Returns each Server with its claim.
fn add_tenants(lab: &Lab, count: u16) -> Vec<(ObjectRef, ObjectRef)> {
    let add = |number| {
        let server = plug_in_another(lab, number);
        lab.reach(&server, state("Available", "Off"));
        let claim = lab.create(claim(&format!("c{number}"), naming(&server)));
        lab.reach(&server, state("Reserved", "On"));
        (server, claim)
    };
    let tenants = (0..count).map(add).collect();
    lab.take_effects();
    tenants
}

fn asking() -> Value {
    json!({"serverMaintenancePolicy": "OwnerApproval"})
}

fn count(sent: &[String], name: &str) -> usize {
    sent.iter().filter(|it| *it == name).count()
}
