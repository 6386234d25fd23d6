//! Remembers when rate rules let effects pass.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};

/// For each time under which an effect is stored in the status, the time from which the effect counts.
///
/// The two differ if the clock was ahead: an effect that lies in the future counts from when that is first noticed.
type Effects = BTreeMap<Timestamp, Timestamp>;

/// One effect's entry in a rate.
pub struct Spent {
    pub(crate) policy: String,
    pub(crate) rule: String,
    pub(crate) time: Timestamp,
}

/// The effects that each rate rule of one Policy has let pass, by the rule's name.
#[derive(Default)]
pub struct RateHistory(HashMap<String, Effects>);

impl RateHistory {
    /// Adds times that were stored in the Policy's status.
    pub fn restore(&mut self, rule: &str, times: impl Iterator<Item = Timestamp>) {
        let effects = self.0.entry(rule.into()).or_default();
        times.for_each(|time| _ = effects.entry(time).or_insert(time));
    }

    /// Returns when the rate will next have room, or `None` if it has room now.
    pub fn full_until(&mut self, rule: &str, max: usize, window: Duration, now: Timestamp) -> Option<Timestamp> {
        let effects = self.0.get_mut(rule)?;
        effects.values_mut().for_each(|counts_from| *counts_from = now.min(*counts_from));
        let mut times = Vec::from_iter(effects.values().copied());
        times.sort();
        let oldest = times.iter().nth_back(max.saturating_sub(1))?;
        Some(*oldest + window).filter(|until| *until > now)
    }

    /// Stops counting the effect that is stored under `time`. It stays as an expired one, which `restore` leaves alone.
    pub fn refund(&mut self, rule: &str, time: Timestamp) {
        if let Some(counts_from) = self.0.get_mut(rule).and_then(|effects| effects.get_mut(&time)) {
            *counts_from = Timestamp::UNIX_EPOCH;
        }
    }

    /// Records an effect and drops the expired ones. Returns the time under which it is stored, and the change as a
    /// merge patch of the rule's entries in `status.spent`, so that concurrent patches can land in any order.
    pub fn record(&mut self, rule: &str, window: Duration, now: Timestamp, object: &str) -> (Timestamp, Value) {
        let effects = self.0.entry(rule.into()).or_default();
        let expired = effects.extract_if(.., |_, counts_from| *counts_from < now - window);
        let mut entries: Value = expired.map(|(stored, _)| (stored.to_string(), Value::Null)).collect();
        // Each effect needs a time of its own, since the time is its key.
        let mut time = now;
        while effects.contains_key(&time) {
            time += Duration::from_nanos(1);
        }
        effects.insert(time, now);
        entries[time.to_string()] = json!(object);
        (time, entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn h08_an_effect_under_a_clock_that_was_a_day_ahead_counts_for_one_window() {
        let (now, window) = (Timestamp::constant(1_893_456_000, 0), Duration::from_secs(60));
        let tomorrow = now + Duration::from_secs(24 * 3600);
        let (mut running, mut restarted) = (RateHistory::default(), RateHistory::default());
        running.record("rule", window, tomorrow, "a");
        for history in [&mut running, &mut restarted] {
            history.restore("rule", [tomorrow].into_iter());
            assert_eq!(history.full_until("rule", 1, window, now), Some(now + window));
            // Every load of the Policy restores its status again.
            history.restore("rule", [tomorrow].into_iter());
            let later = now + window + Duration::from_secs(1);
            assert_eq!(history.full_until("rule", 1, window, later), None);
            let (_, patch) = history.record("rule", window, later, "b");
            assert_eq!(patch, json!({tomorrow.to_string(): null, later.to_string(): "b"}));
            assert_eq!(history.full_until("rule", 1, window, later), Some(later + window));
        }
    }
}
