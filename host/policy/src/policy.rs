//! One Policy as it is in force, and its status.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use davit_api::{Holding, Policy, PolicySpec, PolicyStatus, Problem};
use davit_sdk::Condition;
use jiff::Timestamp;

use crate::Rule;

const MAX_LISTED: usize = 20;

#[derive(Clone, Default)]
pub struct InForce {
    pub uid: Option<String>,
    pub generation: Option<i64>,
    pub rules: Vec<Arc<Rule>>,
    pub last_valid: Option<PolicySpec>,
    problems: Vec<Problem>,
}

/// When each rate let an effect pass, by the rule's name.
pub type Ledger = HashMap<String, BTreeSet<Timestamp>>;

impl InForce {
    /// A rule that has not changed is kept, and with it what a limit has counted and reserved.
    pub fn succeed(&self, policy: &Policy) -> Self {
        let compile = |spec: &PolicySpec, made: &[Arc<Rule>]| -> Vec<Arc<Rule>> {
            let rule = |wanted: &davit_api::RuleSpec| {
                let known = made.iter().chain(&self.rules).find(|known| known.mode == spec.mode && known.spec == *wanted);
                known.cloned().unwrap_or_else(|| Arc::new(Rule::new(&policy.metadata.name, spec.mode, wanted.clone())))
            };
            spec.rules.iter().map(rule).collect()
        };
        let mut rules = compile(&policy.spec, &[]);
        let problems: Vec<_> = rules.iter().filter_map(|rule| rule.compiled.as_ref().err().cloned()).collect();
        let stored = || serde_json::from_str(policy.status.last_valid.as_ref()?).ok();
        let last_valid = if problems.is_empty() { Some(policy.spec.clone()) } else { self.last_valid.clone().or_else(stored) };
        // So that an edit that is invalid can shut gates, and never open one.
        for earlier in last_valid.iter().flat_map(|spec| compile(spec, &rules)).collect::<Vec<_>>() {
            if !rules.iter().any(|rule| Arc::ptr_eq(rule, &earlier)) {
                rules.push(earlier);
            }
        }
        Self { uid: policy.metadata.uid.clone(), generation: policy.metadata.generation, rules, last_valid, problems }
    }

    pub fn status(&self, old: &PolicyStatus, mut holding: Vec<Holding>, now: Timestamp) -> PolicyStatus {
        let (reason, message) = match self.problems.first() {
            None => ("Valid", "its rules are in force".into()),
            Some(Problem { rule, field, line, column, message }) => {
                ("InvalidRule", format!("rule {rule}, {field}, line {line}, column {column}: {message}"))
            }
        };
        let mut conditions = old.conditions.clone();
        conditions.set(Condition::new("Ready", self.problems.is_empty(), reason, &message, now).of_generation(self.generation));
        let held = holding.len() as i64;
        holding.truncate(MAX_LISTED);
        let last_valid = self.last_valid.as_ref().map(|spec| serde_json::json!(spec).to_string());
        PolicyStatus { conditions, errors: self.problems.clone(), held, holding, last_valid, spent: old.spent.clone() }
    }
}
