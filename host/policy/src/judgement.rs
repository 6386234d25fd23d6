//! The decision about one effect.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use davit_api::Mode;
use davit_contract::Write;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Effect, PolicyEngine, Reservation, Rule, RuleInput, census::Admission, expression::Scope, policies::status_patch,
    policy::Ledger, rule::Demand,
};

/// A changed Policy or a freed place wakes an object at once. This is for the time and for subjects.
const ASK_AGAIN_SECONDS: i64 = 60;

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub policy: String,
    pub rule: String,
    pub is_enforced: bool,
    /// Names the rule, and stays the same for as long as the cause does.
    pub message: String,
    pub retry_after: Duration,
    /// The group that is full.
    pub(crate) group: Option<String>,
}

#[derive(Default)]
pub struct Decision {
    pub violations: Vec<Violation>,
    /// To be kept until the effect is over.
    pub reservations: Vec<Reservation>,
    /// To be written before the effect is sent.
    pub records: Vec<Write>,
}

impl PolicyEngine {
    /// Unless a rule that is enforced objects, this takes the effect's places and turns.
    pub fn judge(&self, rules: &[Arc<Rule>], facts: &RuleInput, on_behalf_of: &str) -> Decision {
        let (plugin, effect, subjects) = (json!(facts.plugin), facts.effect.to_json(), json!(facts.subjects));
        let scope =
            Scope::of([("plugin", &plugin), ("object", &facts.object), ("effect", &effect), ("subjects", &subjects)])
                .at(facts.now);
        let demands: Vec<_> = rules.iter().map(|rule| (rule, rule.demand(&facts.effect, &scope))).collect();

        let mut ledgers = self.ledgers.lock();
        let mut judgement = Decision::default();
        let (mut seats, mut turns) = (Vec::new(), BTreeMap::new());
        for (rule, demand) in demands {
            let objection = |cause: String| Violation::new(rule, cause, facts.now);
            let failure =
                |cause: &str| Violation { message: Violation::explain(rule, cause), ..objection(String::new()) };
            let objection = match (demand, &facts.effect) {
                (Demand::Denial, _) => objection("it denies this".into()),
                (Demand::Failure(cause), _) => failure(&cause),
                (Demand::Seat { group, max }, &Effect::Object { target, .. }) => {
                    match rule.census.lock().admit(target, &group, max, facts.now) {
                        Admission::Granted => {
                            seats.push((rule, target, group));
                            continue;
                        }
                        Admission::Full => {
                            Violation { group: Some(group), ..objection(format!("its limit of {max} is reached")) }
                        }
                        Admission::Uncounted => {
                            failure("the operator has no current list of what it counts; check its kind, and RBAC")
                        }
                    }
                }
                (Demand::Turn { max, window }, _) => {
                    let spent =
                        ledgers.entry(rule.policy.clone()).or_default().entry(rule.spec.name.clone()).or_default();
                    let Some(free_at) = spent
                        .iter()
                        .nth_back(max.saturating_sub(1))
                        .map(|oldest| *oldest + window)
                        .filter(|at| *at > facts.now)
                    else {
                        *turns.entry((&rule.policy, &rule.spec.name)).or_insert(false) |= rule.mode == Mode::Enforce;
                        continue;
                    };
                    let retry_after = free_at.duration_since(facts.now).unsigned_abs() + Duration::from_millis(1);
                    Violation { retry_after, ..objection(format!("its rate of {max} in {window:?} is used up")) }
                }
                (Demand::Nothing | Demand::Seat { .. }, _) => continue,
            };
            judgement.violations.push(objection);
        }
        if judgement.violations.iter().all(|objection| !objection.is_enforced) {
            judgement.reservations.extend(seats.into_iter().map(|(rule, target, group)| {
                Reservation::new(
                    rule.census.lock().seats.clone(),
                    target,
                    group,
                    rule.counted_kind() != Some(&target.kind),
                )
            }));
            for ((policy, rule), is_enforced) in turns {
                // Beside an invalid spec, an earlier rule of this name may look further back.
                let namesakes =
                    self.rules(|other| (&other.policy, &other.spec.name) == (policy, rule)).unwrap_or_default();
                let window = namesakes.iter().filter_map(|other| other.window()).max().unwrap_or_default();
                let entries = spend(ledgers.entry(policy.clone()).or_default(), rule, window, facts.now, on_behalf_of);
                judgement.records.extend(is_enforced.then(|| status_patch(policy, json!({"spent": {rule: entries}}))));
            }
        }
        judgement
    }
}

/// Returns a merge patch of entries, so that records can land in any order.
fn spend(ledger: &mut Ledger, rule: &str, window: Duration, now: Timestamp, object: &str) -> Value {
    let spent = ledger.entry(rule.into()).or_default();
    let mut entries: Value =
        spent.extract_if(..now - window, |_| true).map(|expired| (expired.to_string(), Value::Null)).collect();
    let time = spent.last().map_or(now, |last| now.max(*last + Duration::from_nanos(1)));
    spent.insert(time);
    entries[time.to_string()] = json!(object);
    entries
}

impl Violation {
    fn new(rule: &Rule, cause: String, now: Timestamp) -> Self {
        Self {
            policy: rule.policy.clone(),
            rule: rule.spec.name.clone(),
            is_enforced: rule.mode == Mode::Enforce,
            message: Self::explain(rule, rule.spec.message.as_ref().unwrap_or(&cause)),
            // On the minute, which is when windows open.
            retry_after: Duration::from_secs((ASK_AGAIN_SECONDS - now.as_second() % ASK_AGAIN_SECONDS).unsigned_abs()),
            group: None,
        }
    }

    fn explain(rule: &Rule, cause: &str) -> String {
        format!("held by rule {} of Policy {}: {cause}", rule.spec.name, rule.policy)
    }

    pub(crate) fn is_by(&self, rule: &Rule) -> bool {
        self.policy == rule.policy && self.rule == rule.spec.name
    }
}
