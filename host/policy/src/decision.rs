//! The Policies' decision about one effect.

use std::{sync::Arc, time::Duration};

use davit_contract::Write;
use jiff::Timestamp;

use crate::{limit::Reservation, rate::Spent, rule::Rule};

/// How often a held object is retried, in case its rule depends on `now` or `subjects`. A changed Policy or a freed
/// slot wakes the object at once.
const RETRY_SECONDS: i64 = 60;

/// One rule's refusal of an effect. In Audit mode the refusal is only reported.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub policy: String,
    pub rule: String,
    pub is_enforced: bool,
    /// The message for people. It names the rule, and stays the same for as long as the cause does.
    pub message: String,
    pub retry_after: Duration,
    /// The group that is full, if the rule is a limit.
    pub(crate) group: Option<String>,
}

#[derive(Default)]
pub struct Decision {
    pub violations: Vec<Violation>,
    /// The rules whose `when` was false, or that had nothing to count.
    pub unconcerned: Vec<Arc<Rule>>,
    /// The slots that the effect takes in limits. The caller keeps them until the effect is over.
    pub reservations: Vec<Reservation>,
    /// The Policy status patches that count the effect against rates. The caller writes them before the effect.
    pub records: Vec<Write>,
    /// The entries that the effect has made in rates.
    pub spent: Vec<Spent>,
}

impl Violation {
    /// Builds a violation whose message is the rule's own, or else `cause`.
    pub(crate) fn new(rule: &Rule, cause: String, now: Timestamp) -> Self {
        Self {
            policy: rule.policy.clone(),
            rule: rule.spec.name.clone(),
            is_enforced: rule.is_enforced(),
            message: Self::explain(rule, rule.spec.message.as_ref().unwrap_or(&cause)),
            // The retry falls on the full minute, which is when time windows in rules open.
            retry_after: Duration::from_secs((RETRY_SECONDS - now.as_second() % RETRY_SECONDS).unsigned_abs()),
            group: None,
        }
    }

    /// Builds the violation of a rule that cannot be evaluated. The message gives `cause`, and not the rule's own.
    pub(crate) fn failure(rule: &Rule, cause: &str, now: Timestamp) -> Self {
        Self { message: Self::explain(rule, cause), ..Self::new(rule, String::new(), now) }
    }

    fn explain(rule: &Rule, cause: &str) -> String {
        format!("held by rule {} of Policy {}: {cause}", rule.spec.name, rule.policy)
    }

    pub(crate) fn is_by(&self, rule: &Rule) -> bool {
        self.policy == rule.policy && self.rule == rule.spec.name
    }
}
