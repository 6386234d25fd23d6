//! Compiles one Policy into the rules that apply, and builds the Policy's status.

use std::sync::Arc;

use davit_api::{Decoded, Holding, Mode, PolicySpec, PolicyStatus, Problem, RuleSpec};
use davit_contract::Condition;
use jiff::Timestamp;

use crate::rule::Rule;

/// The most held objects that the status lists.
const MAX_LISTED: usize = 20;

/// The most problems that the status lists. Every rule can have an invalid field.
const MAX_PROBLEMS: usize = 128;

/// The most rules that stay enforced during a long run of invalid edits.
const MAX_KEPT: usize = 256;

#[derive(Clone, Default)]
pub struct LoadedPolicy {
    pub uid: Option<String>,
    pub generation: Option<i64>,
    pub rules: Vec<Arc<Rule>>,
    /// How many of the first `rules` are those of the present spec.
    own_rules: usize,
    /// Every rule that has been enforced since the spec was last valid, or `None` before the first load.
    kept: Option<Vec<RuleSpec>>,
    problems: Vec<Problem>,
    /// Why the spec cannot be decoded, if it cannot.
    spec_error: Option<String>,
}

impl LoadedPolicy {
    /// Loads a new version of the Policy. An unchanged rule is reused, and so a limit keeps its counts and slots.
    pub fn updated_to(&self, Decoded { object: policy, spec_error }: &Decoded<PolicySpec>) -> Self {
        let rule = |mode, spec: &RuleSpec| {
            let same_name = || self.rules.iter().filter(|known| known.spec.name == spec.name);
            same_name().find(|known| known.mode == mode && known.spec == *spec).cloned().unwrap_or_else(|| {
                let rule = Rule::new(&policy.metadata.name, mode, spec.clone());
                rule.counter.lock().slots =
                    same_name().next().map(|known| known.counter.lock().slots.clone()).unwrap_or_default();
                Arc::new(rule)
            })
        };
        let PolicySpec { mode, rules: wanted } = &policy.spec;
        let mut rules: Vec<_> = wanted.iter().map(|spec| rule(*mode, spec)).collect();
        let problems: Vec<_> = rules.iter().filter_map(|rule| rule.compiled.as_ref().err().cloned()).collect();

        // While the spec is invalid the earlier rules stay enforced, so an invalid edit can only refuse more.
        let stored = || serde_json::from_str(policy.status.enforced.as_ref()?).ok();
        let is_invalid = !problems.is_empty() || spec_error.is_some();
        let mut kept = self.kept.clone().or_else(stored).filter(|_| is_invalid).unwrap_or_default();
        let enforced = if *mode == Mode::Enforce { &wanted[..] } else { &[] };
        rules.extend(kept.iter().filter(|spec| !enforced.contains(spec)).map(|spec| rule(Mode::Enforce, spec)));
        kept.extend(Vec::from_iter(enforced.iter().filter(|spec| !kept.contains(spec)).cloned()));
        kept.truncate(MAX_KEPT);
        Self {
            uid: policy.metadata.uid.clone(),
            generation: policy.metadata.generation,
            rules,
            own_rules: wanted.len(),
            kept: Some(kept),
            problems,
            spec_error: spec_error.clone(),
        }
    }

    pub fn status(&self, old: &PolicyStatus, mut holding: Vec<Holding>, now: Timestamp) -> PolicyStatus {
        let own = &self.rules[..self.own_rules];
        let mistakes: Vec<_> = own.iter().flat_map(|rule| rule.mistakes()).collect();
        let failures: Vec<_> = own.iter().filter_map(|rule| rule.recent_failure(now)).collect();
        let (reason, message) = match (&self.spec_error, self.problems.first(), mistakes.first(), failures.first()) {
            (Some(error), ..) => {
                ("Unreadable", format!("the spec cannot be read, so earlier rules stay in force: {error}"))
            }
            (_, Some(problem), ..) => ("InvalidRule", problem.to_string()),
            (_, _, Some(mistake), _) => ("IneffectiveRule", mistake.to_string()),
            (.., Some(Problem { rule, message, .. })) => {
                ("Valid", format!("its rules are in force, but look at the rule {rule}: {message}"))
            }
            _ => ("Valid", "its rules are in force".into()),
        };
        let errors = self.problems.iter().cloned().chain(mistakes).chain(failures).take(MAX_PROBLEMS).collect();
        let mut conditions = old.conditions.clone();
        conditions
            .set(Condition::new("Ready", reason == "Valid", reason, &message, now).of_generation(self.generation));
        let held = holding.len() as i64;
        holding.truncate(MAX_LISTED);
        let enforced = self.kept.as_ref().map(|rules| serde_json::json!(rules).to_string());
        PolicyStatus { conditions, errors, held, holding, enforced, spent: old.spent.clone() }
    }
}
