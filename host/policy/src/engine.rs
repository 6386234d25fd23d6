//! Evaluates effects against all loaded Policies, and tracks the objects that they hold.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use davit_api::{Decoded, Holding, Policy, PolicySpec};
use davit_contract::{Change, ObjectRef, PatchOptions, Resource, Write};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use serde_json::{Value, json};

use crate::{
    decision::{Decision, Violation},
    effect::{Effect, EffectTarget, RuleInput},
    environment::Scope,
    limit::{Admission, Reservation},
    policy::LoadedPolicy,
    rate::{RateHistory, Spent},
    rule::{Requirement, Rule},
};

/// The most holds that are remembered. A key that has no object and never runs again would keep its hold for good.
const MAX_HOLDS: usize = 50_000;

/// Identifies a held reconcile: the plugin's name, and the object that it was reconciling.
pub type HeldKey = (String, ObjectRef);

#[derive(Default)]
pub struct PolicyEngine {
    /// The Policies by name, or `None` until they have been loaded.
    policies: RwLock<Option<BTreeMap<String, LoadedPolicy>>>,
    /// The history of each Policy's rates. This lock also makes checking and reserving a limit's slot one step.
    rate_histories: Mutex<HashMap<String, RateHistory>>,
    /// For each held reconcile, a summary of the refused effect and the violations.
    holds: Mutex<BTreeMap<HeldKey, (String, Vec<Violation>)>>,
}

impl PolicyEngine {
    /// Replaces the loaded Policies, and returns the held objects whose Policy changed. Calls must not overlap.
    pub fn load(&self, decoded: &[Decoded<PolicySpec>]) -> Vec<HeldKey> {
        let policies: Vec<_> = decoded.iter().map(|decoded| &decoded.object).collect();
        let old = self.policies.read().clone().unwrap_or_default();
        let previous = |policy: &Policy| old.get(policy.name()).filter(|old| old.uid == policy.metadata.uid);
        let updated = |decoded: &Decoded<PolicySpec>| {
            let policy = &decoded.object;
            (policy.name().to_owned(), previous(policy).cloned().unwrap_or_default().updated_to(decoded))
        };
        let new: BTreeMap<_, _> = decoded.iter().map(updated).collect();
        {
            let mut rate_histories = self.rate_histories.lock();
            rate_histories
                .retain(|name, _| policies.iter().any(|policy| policy.name() == name && previous(policy).is_some()));
            for (policy, (rule, spent)) in
                policies.iter().flat_map(|policy| policy.status.spent.iter().map(move |entry| (policy, entry)))
            {
                let times = spent.keys().filter_map(|time| time.parse().ok());
                rate_histories.entry(policy.name().into()).or_default().restore(rule, times);
            }
        }
        let version = |all: &BTreeMap<String, LoadedPolicy>, name: &str| {
            all.get(name).map(|policy| (policy.uid.clone(), policy.generation))
        };
        *self.policies.write() = Some(new.clone());
        self.held_by(|violation| version(&old, &violation.policy) != version(&new, &violation.policy))
    }

    /// Returns the rules that match such an effect, or `None` before the Policies are loaded.
    pub fn rules_for(&self, target: EffectTarget) -> Option<Vec<Arc<Rule>>> {
        self.rules(|rule| rule.matches(target))
    }

    /// Evaluates `rules` for an effect. Unless an enforced rule refuses the effect, this also reserves its slots in
    /// limits and counts it against rates.
    pub fn evaluate(&self, rules: &[Arc<Rule>], input: &RuleInput, on_behalf_of: &str) -> Decision {
        let (plugin, effect, subjects) = (json!(input.plugin), input.effect.to_json(), json!(input.subjects));
        let scope =
            Scope::of([("plugin", &plugin), ("object", &input.object), ("effect", &effect), ("subjects", &subjects)])
                .with_origins(input.effect.origins(input.dialled))
                .at(input.now);
        let requirements: Vec<_> = rules.iter().map(|rule| (rule, rule.requirement(&input.effect, &scope))).collect();

        let mut rate_histories = self.rate_histories.lock();
        let mut decision = Decision::default();
        let (mut slots, mut rates) = (Vec::new(), BTreeMap::new());
        for (rule, requirement) in requirements {
            let violation = |cause: String| Violation::new(rule, cause, input.now);
            let failure = |cause: &str| Violation::failure(rule, cause, input.now);
            let violation = match (requirement, &input.effect) {
                (Requirement::Deny, _) => violation("it denies this".into()),
                (Requirement::Invalid(field), _) => failure(&format!("{field} is invalid")),
                (Requirement::Failure(field, cause), _) => {
                    rule.note_failure(field, &cause, input.now);
                    failure(&format!("{field} failed: {cause}"))
                }
                (Requirement::Slot { group, max }, Effect::Object { target, .. }) => {
                    match rule.counter.lock().admit(target, &group, max, input.now) {
                        Admission::Granted => {
                            slots.push((rule, target, group));
                            continue;
                        }
                        Admission::Full => {
                            Violation { group: Some(group), ..violation(format!("its limit of {max} is reached")) }
                        }
                        Admission::NotSynced => {
                            failure("the operator has no current list of what it counts; check its kind, and RBAC")
                        }
                    }
                }
                (Requirement::Rate { max, window }, _) => {
                    let history = rate_histories.entry(rule.policy.clone()).or_default();
                    let Some(free_at) = history.full_until(&rule.spec.name, max, window, input.now) else {
                        *rates.entry((&rule.policy, &rule.spec.name)).or_insert(false) |= rule.is_enforced();
                        continue;
                    };
                    let retry_after = free_at.duration_since(input.now).unsigned_abs() + Duration::from_millis(1);
                    Violation { retry_after, ..violation(format!("its rate of {max} in {window:?} is used up")) }
                }
                (Requirement::Nothing | Requirement::Slot { .. }, _) => {
                    decision.unconcerned.push(rule.clone());
                    continue;
                }
            };
            decision.violations.push(violation);
        }
        if decision.violations.iter().all(|violation| !violation.is_enforced) {
            decision.reservations.extend(slots.into_iter().map(|(rule, target, group)| {
                Reservation::new(
                    rule.counter.lock().slots.clone(),
                    target,
                    group,
                    rule.counted_kind() != Some(&target.kind),
                )
            }));
            for ((policy, rule), is_enforced) in rates {
                // While the spec is invalid, an earlier rule of this name may remain with a longer window.
                let same_name =
                    self.rules(|other| (&other.policy, &other.spec.name) == (policy, rule)).unwrap_or_default();
                let window = same_name.iter().filter_map(|other| other.window()).max().unwrap_or_default();
                let history = rate_histories.entry(policy.clone()).or_default();
                let (time, entries) = history.record(rule, window, input.now, on_behalf_of);
                decision.spent.push(Spent { policy: policy.clone(), rule: rule.clone(), time });
                decision.records.extend(is_enforced.then(|| status_patch(policy, json!({"spent": {rule: entries}}))));
            }
        }
        decision
    }

    /// Gives a rate back the room that an effect has taken, because the effect will never be sent.
    pub fn refund(&self, Spent { policy, rule, time }: Spent) {
        if let Some(history) = self.rate_histories.lock().get_mut(&policy) {
            history.refund(&rule, time);
        }
    }

    pub fn rules_on_objects(&self) -> Vec<Arc<Rule>> {
        self.rules(|rule| rule.spec.objects.is_some()).unwrap_or_default()
    }

    pub fn limits(&self) -> Vec<Arc<Rule>> {
        self.rules(|rule| rule.counted_kind().is_some()).unwrap_or_default()
    }

    /// Updates a limit's count with an object's state, which is null once the object is gone. If the object left a
    /// group, returns the held objects that wait for that group.
    pub fn count(&self, limit: &Rule, object: &ObjectRef, state: &Value) -> Vec<HeldKey> {
        let group = limit.group_of(state).unwrap_or_default();
        let left = limit.counter.lock().set(object, group);
        left.map(|left| self.held_by(|violation| violation.is_by(limit) && violation.group.as_ref() == Some(&left)))
            .unwrap_or_default()
    }

    /// Records whether a limit's count is synced with the cluster. When it becomes synced, returns the objects that the
    /// limit holds.
    pub fn set_synced(&self, limit: &Rule, is_synced: bool) -> Vec<HeldKey> {
        let was_synced = std::mem::replace(&mut limit.counter.lock().is_synced, is_synced);
        if is_synced && !was_synced { self.held_by(|violation| violation.is_by(limit)) } else { Vec::new() }
    }

    pub fn is_loaded(&self) -> bool {
        self.policies.read().is_some()
    }

    /// Records the effect that a reconcile was refused and the violations, or with `None` that it had no violation.
    pub fn set_hold(&self, key: &HeldKey, hold: Option<(String, Vec<Violation>)>) {
        let mut holds = self.holds.lock();
        match hold {
            Some(hold) => holds.insert(key.clone(), hold),
            None => holds.remove(key),
        };
        if holds.len() > MAX_HOLDS {
            holds.pop_last();
        }
    }

    /// How many objects each rule holds, or would hold if it were enforced, by Policy and rule.
    pub fn held(&self) -> BTreeMap<(String, String, bool), i64> {
        let mut counts = BTreeMap::new();
        for Violation { policy, rule, is_enforced, .. } in self.holds.lock().values().flat_map(|(_, all)| all) {
            *counts.entry((policy.clone(), rule.clone(), *is_enforced)).or_default() += 1;
        }
        counts
    }

    /// Returns the effect that an enforced rule refused in this reconcile's latest call, with that rule's violation.
    pub fn refusal(&self, key: &HeldKey) -> Option<(String, Violation)> {
        let holds = self.holds.lock();
        let (effect, violations) = holds.get(key)?;
        Some((effect.clone(), violations.iter().find(|violation| violation.is_enforced)?.clone()))
    }

    /// Returns each held reconcile, once for each enforced rule that has refused its effect.
    pub fn refusals(&self) -> Vec<(HeldKey, String, Violation)> {
        let holds = self.holds.lock();
        let all = holds.iter().flat_map(|(key, (effect, all))| all.iter().map(move |it| (key, effect, it)));
        all.filter(|(.., it)| it.is_enforced)
            .map(|(key, effect, it)| (key.clone(), effect.clone(), it.clone()))
            .collect()
    }

    pub fn forget_holds_of(&self, plugin: &str) {
        self.holds.lock().retain(|(name, _), _| name != plugin);
    }

    /// Returns the write that brings the Policy's status up to date, or `None` if it already is.
    pub fn status_update(&self, policy: &Policy, now: Timestamp) -> Option<Write> {
        let holding = |((plugin, object), (effect, violations)): (&HeldKey, &(String, Vec<Violation>))| {
            let violation = violations.iter().find(|violation| violation.policy == policy.name())?;
            Some(Holding {
                rule: violation.rule.clone(),
                plugin: plugin.clone(),
                object: object.to_string(),
                effect: effect.clone(),
            })
        };
        let holding = self.holds.lock().iter().filter_map(holding).collect();
        let status = self.policies.read().as_ref()?.get(policy.name())?.status(&policy.status, holding, now);
        (status != policy.status).then(|| {
            let mut patch = json!(status);
            patch.as_object_mut().and_then(|fields| fields.remove("spent"));
            status_patch(policy.name(), patch)
        })
    }

    fn rules(&self, wanted: impl Fn(&Rule) -> bool) -> Option<Vec<Arc<Rule>>> {
        Some(
            self.policies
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
            .map(|(key, _)| key.clone())
            .collect()
    }
}

fn status_patch(policy: &str, status: Value) -> Write {
    let change = Change::Patch(json!({"status": status}), PatchOptions::of_status());
    Write { target: Policy::KIND.named(policy), change }
}
