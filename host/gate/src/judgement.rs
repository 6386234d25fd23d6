//! The Policies' judgement of one effect, which is made when the plugin asks and again when the effect is sent.

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use davit_contract::{Error, ErrorKind, Write};
use davit_policy::{PolicyEngine, Reservation, Rule, RuleInput, Spent};
use davit_services::Sending;

use crate::audit::Caller;

/// The wait after an effect is refused only because the Policies could not be consulted.
const RETRY_SOON: Duration = Duration::from_secs(1);

pub fn cannot_judge(why: impl Display) -> Error {
    ErrorKind::Denied.because(format!("the Policies cannot be applied yet: {why}")).with_retry_after(RETRY_SOON)
}

/// What all the judgements of one call share.
pub struct Judge {
    pub policies: Arc<PolicyEngine>,
    pub caller: Caller,
    pub has_found_violation: AtomicBool,
}

impl Judge {
    pub fn refuse(&self, effect: &dyn Display, error: Error) -> Error {
        self.caller.audit(effect, "refused", &error.message, None);
        error
    }
}

pub struct Judgement {
    judge: Arc<Judge>,
    /// The effect in words.
    pub summary: String,
    input: RuleInput,
    /// The rules for which `input` was loaded. Another rule may need something that it lacks.
    rules: Vec<Arc<Rule>>,
    /// The rules that could still apply. A rule leaves this list once it has applied, so nothing is counted twice.
    pending: Vec<Arc<Rule>>,
    /// The slots that the effect has taken in limits.
    pub reservations: Vec<Reservation>,
    /// The status patches that count the effect against rates, and have not been written yet.
    pub records: Vec<Write>,
    spent: Vec<Spent>,
    /// Whether this judgement has refused the effect, and has put that into the audit log.
    pub has_refused: bool,
}

impl Judgement {
    pub fn new(judge: Arc<Judge>, summary: String, input: RuleInput, rules: Vec<Arc<Rule>>) -> Self {
        let pending = rules.clone();
        Self {
            judge,
            summary,
            input,
            rules,
            pending,
            reservations: Vec::new(),
            records: Vec::new(),
            spent: Vec::new(),
            has_refused: false,
        }
    }

    /// Decides whether the effect may be sent at this moment.
    pub fn decide(&mut self, Sending { now, address }: Sending) -> Result<(), Error> {
        (self.input.now, self.input.dialled) = (now, address);
        let verdict = self.evaluate();
        self.has_refused |= verdict.is_err();
        // These effects are asked for again and again, and would use a rate up without ever being sent.
        if self.has_refused || self.judge.caller.is_dry_run {
            self.spent.drain(..).for_each(|spent| self.judge.policies.refund(spent));
        }
        verdict
    }

    fn evaluate(&mut self) -> Result<(), Error> {
        let Judge { policies, caller, has_found_violation } = &*self.judge;
        let is_in = |rules: &[Arc<Rule>], rule: &Arc<Rule>| rules.iter().any(|other| Arc::ptr_eq(other, rule));
        let current = policies.rules_for(self.input.effect.target()).unwrap_or_default();
        if current.iter().any(|rule| rule.is_enforced() && !is_in(&self.rules, rule)) {
            return Err(self.judge.refuse(&self.summary, cannot_judge("they have just changed")));
        }
        self.pending.retain(|rule| is_in(&current, rule));
        if self.pending.is_empty() {
            return Ok(());
        }
        let on_behalf_of = caller.key.as_ref().map_or_else(|| caller.plugin.clone(), ToString::to_string);
        let decision = policies.evaluate(&self.pending, &self.input, &on_behalf_of);
        self.pending = decision.unconcerned.into_iter().filter(|rule| rule.depends_on_sending()).collect();
        self.reservations.extend(decision.reservations);
        self.records.extend(decision.records);
        self.spent.extend(decision.spent);

        let enforced = decision.violations.iter().filter(|violation| violation.is_enforced);
        let refusal = enforced.max_by_key(|violation| violation.retry_after).cloned();
        for violation in decision.violations.iter().filter(|violation| !violation.is_enforced).chain(&refusal) {
            let outcome = if violation.is_enforced { "refused" } else { "would-refuse" };
            caller.audit(&self.summary, outcome, &violation.message, Some(violation));
        }
        if let Some(held_key) = caller.held_key().filter(|_| !decision.violations.is_empty()) {
            has_found_violation.store(true, Relaxed);
            policies.set_hold(&held_key, Some((self.summary.clone(), decision.violations)));
        }
        refusal.map_or(Ok(()), |it| Err(ErrorKind::Denied.because(it.message).with_retry_after(it.retry_after)))
    }
}
