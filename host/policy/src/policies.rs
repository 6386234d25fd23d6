//! All Policies together: what they allow, what has been spent, and who is waiting.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use davit_api::{Holding, Policy};
use davit_contract::{Change, ObjectRef, PatchOptions, Resource, Write};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use serde_json::{Value, json};

use crate::{
    EffectTarget, Rule, Violation,
    policy::{InForce, Ledger},
};

/// A plugin, and the object that it was reconciling.
pub type HeldKey = (String, ObjectRef);

#[derive(Default)]
pub struct PolicyEngine {
    /// None until they have been loaded.
    in_force: RwLock<Option<BTreeMap<String, InForce>>>,
    /// By policy. Its lock also makes counting and reserving one step.
    pub(crate) ledgers: Mutex<HashMap<String, Ledger>>,
    holds: Mutex<BTreeMap<HeldKey, (String, Vec<Violation>)>>,
}

impl PolicyEngine {
    /// Puts exactly these in force. Returns who should try again. Calls must not overlap.
    pub fn load(&self, policies: &[Policy]) -> Vec<HeldKey> {
        let old = self.in_force.read().clone().unwrap_or_default();
        let previous = |policy: &Policy| old.get(policy.name()).filter(|old| old.uid == policy.metadata.uid);
        let successor =
            |policy: &Policy| (policy.name().to_owned(), previous(policy).cloned().unwrap_or_default().succeed(policy));
        let new: BTreeMap<_, _> = policies.iter().map(successor).collect();
        {
            let mut ledgers = self.ledgers.lock();
            ledgers.retain(|name, _| policies.iter().any(|policy| policy.name() == name && previous(policy).is_some()));
            for (policy, (rule, spent)) in
                policies.iter().flat_map(|policy| policy.status.spent.iter().map(move |entry| (policy, entry)))
            {
                let times = ledgers.entry(policy.name().into()).or_default().entry(rule.clone()).or_default();
                times.extend(spent.keys().filter_map(|time| time.parse::<Timestamp>().ok()));
            }
        }
        let edition = |all: &BTreeMap<String, InForce>, name: &str| {
            all.get(name).map(|policy| (policy.uid.clone(), policy.generation))
        };
        *self.in_force.write() = Some(new.clone());
        self.held_by(|objection| edition(&old, &objection.policy) != edition(&new, &objection.policy))
    }

    /// The rules that may object to such an effect. None before the Policies are loaded.
    pub fn concerning(&self, aim: EffectTarget) -> Option<Vec<Arc<Rule>>> {
        self.rules(|rule| rule.concerns(aim))
    }

    pub fn limits(&self) -> Vec<Arc<Rule>> {
        self.rules(|rule| rule.counted_kind().is_some()).unwrap_or_default()
    }

    /// Tells a limit of an object's state, which is null once it is gone. Returns who should try again.
    pub fn count(&self, limit: &Rule, object: &ObjectRef, state: &Value) -> Vec<HeldKey> {
        let group = limit.group_of(state).unwrap_or_default();
        let left = limit.census.lock().set(object, group);
        left.map(|left| self.held_by(|objection| objection.is_by(limit) && objection.group.as_ref() == Some(&left)))
            .unwrap_or_default()
    }

    /// Tells a limit whether it has heard of every object. Returns who should try again.
    pub fn set_counted(&self, limit: &Rule, is_complete: bool) -> Vec<HeldKey> {
        let was_complete = std::mem::replace(&mut limit.census.lock().is_complete, is_complete);
        if is_complete && !was_complete { self.held_by(|objection| objection.is_by(limit)) } else { Vec::new() }
    }

    pub fn is_loaded(&self) -> bool {
        self.in_force.read().is_some()
    }

    /// Notes why a call's effect was objected to, or that the call met with no objection.
    pub fn set_hold(&self, holder: &HeldKey, hold: Option<(String, Vec<Violation>)>) {
        let mut holds = self.holds.lock();
        match hold {
            Some(hold) => holds.insert(holder.clone(), hold),
            None => holds.remove(holder),
        };
    }

    /// How many objects each rule holds, or would hold if it were enforced, by Policy and rule.
    pub fn held(&self) -> BTreeMap<(String, String, bool), i64> {
        let mut counts = BTreeMap::new();
        for Violation { policy, rule, is_enforced, .. } in self.holds.lock().values().flat_map(|(_, all)| all) {
            *counts.entry((policy.clone(), rule.clone(), *is_enforced)).or_default() += 1;
        }
        counts
    }

    pub fn forget_holds_of(&self, plugin: &str) {
        self.holds.lock().retain(|(holder, _), _| holder != plugin);
    }

    /// The write that brings the Policy's status up to date, unless it is.
    pub fn report(&self, policy: &Policy, now: Timestamp) -> Option<Write> {
        let holding = |((plugin, object), (effect, violations)): (&HeldKey, &(String, Vec<Violation>))| {
            let objection = violations.iter().find(|objection| objection.policy == policy.name())?;
            Some(Holding {
                rule: objection.rule.clone(),
                plugin: plugin.clone(),
                object: object.to_string(),
                effect: effect.clone(),
            })
        };
        let holding = self.holds.lock().iter().filter_map(holding).collect();
        let status = self.in_force.read().as_ref()?.get(policy.name())?.status(&policy.status, holding, now);
        (status != policy.status).then(|| {
            let mut patch = json!(status);
            patch.as_object_mut().and_then(|fields| fields.remove("spent"));
            status_patch(policy.name(), patch)
        })
    }

    pub(crate) fn rules(&self, wanted: impl Fn(&Rule) -> bool) -> Option<Vec<Arc<Rule>>> {
        Some(
            self.in_force
                .read()
                .as_ref()?
                .values()
                .flat_map(|policy| &policy.rules)
                .filter(|rule| wanted(rule))
                .cloned()
                .collect(),
        )
    }

    fn held_by(&self, is_lifted: impl Fn(&Violation) -> bool) -> Vec<HeldKey> {
        let holds = self.holds.lock();
        holds
            .iter()
            .filter(|(_, (_, violations))| violations.iter().any(&is_lifted))
            .map(|(holder, _)| holder.clone())
            .collect()
    }
}

pub(crate) fn status_patch(policy: &str, status: Value) -> Write {
    let change = Change::Patch(json!({"status": status}), PatchOptions { status: true, apply_as: None });
    Write { target: Policy::KIND.named(policy), change }
}
