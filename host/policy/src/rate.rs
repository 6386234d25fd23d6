//! Remembers when rate rules let effects pass.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};

/// The times at which each rate rule of one Policy let an effect pass, by the rule's name.
#[derive(Default)]
pub struct RateHistory(HashMap<String, BTreeSet<Timestamp>>);

impl RateHistory {
    /// Adds times that were stored in the Policy's status.
    pub fn restore(&mut self, rule: &str, times: impl Iterator<Item = Timestamp>) {
        self.0.entry(rule.into()).or_default().extend(times);
    }

    /// Returns when the rate will next have room, or `None` if it has room now.
    pub fn full_until(&self, rule: &str, max: usize, window: Duration, now: Timestamp) -> Option<Timestamp> {
        let oldest = self.0.get(rule)?.iter().nth_back(max.saturating_sub(1))?;
        Some(*oldest + window).filter(|until| *until > now)
    }

    /// Records an effect and drops the expired ones. Returns the change as a merge patch of the rule's entries in
    /// `status.spent`, so that concurrent patches can land in any order.
    pub fn record(&mut self, rule: &str, window: Duration, now: Timestamp, object: &str) -> Value {
        let spent = self.0.entry(rule.into()).or_default();
        let mut entries: Value =
            spent.extract_if(..now - window, |_| true).map(|expired| (expired.to_string(), Value::Null)).collect();
        let time = spent.last().map_or(now, |last| now.max(*last + Duration::from_nanos(1)));
        spent.insert(time);
        entries[time.to_string()] = json!(object);
        entries
    }
}
