//! The deadline on a flow's waits. Its clock stops while a Policy holds the flow. No I/O.

use std::time::Duration;

use davit_sdk::{Condition, Conditions, Timestamp};

use crate::settings::Settings;

/// The condition whose reason is the current period, and whose transition time is that period's start.
const DEADLINE: &str = "Deadline";
/// The condition whose transition time is when the clock was stopped.
const HELD: &str = "Held";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// Lasts until the flow has everything that it needs to start, including its maintenance.
    Start,
    /// Lasts while the flow changes the machine.
    Work,
}

impl Period {
    pub fn limit(self, settings: &Settings) -> Duration {
        match self {
            Self::Start => settings.firmware_start_timeout,
            Self::Work => settings.work_timeout,
        }
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Start => "Start",
            Self::Work => "Work",
        }
    }

    pub fn current(journal: &Conditions) -> Option<Self> {
        let reason = &journal.get(DEADLINE)?.reason;
        [Self::Start, Self::Work].into_iter().find(|period| period.as_str() == reason)
    }
}

pub fn enter(journal: &mut Conditions, period: Period, limit: Duration, now: Timestamp) {
    if Period::current(journal) != Some(period) {
        restart(journal, period, limit, now);
    }
}

pub fn restart(journal: &mut Conditions, period: Period, limit: Duration, start: Timestamp) {
    let end = start.checked_add(limit).unwrap_or(Timestamp::MAX);
    journal.restart(Condition::new(DEADLINE, true, period.as_str(), &format!("the flow fails at {end:.0}"), start));
    journal.remove(HELD);
}

pub fn stop(journal: &mut Conditions, now: Timestamp) {
    journal.set(Condition::new(
        HELD,
        true,
        "Denied",
        "the deadline is postponed for as long as the request is denied",
        now,
    ));
}

/// Lets the clock run again if it was stopped, and returns how much of the period has been used.
pub fn resume(journal: &mut Conditions, period: Period, limit: Duration, now: Timestamp) -> Duration {
    let time_of = |r#type| journal.get(r#type).map(|condition| condition.last_transition_time);
    let (start, stopped) = (time_of(DEADLINE).unwrap_or(now), time_of(HELD));
    let used = Duration::try_from(stopped.unwrap_or(now).duration_since(start)).unwrap_or_default();
    if stopped.is_some() {
        restart(journal, period, limit, now.checked_sub(used).unwrap_or(start));
    }
    used
}

pub fn clear(journal: &mut Conditions) {
    journal.remove(DEADLINE);
    journal.remove(HELD);
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: Duration = Duration::from_secs(100);

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn held_time_is_not_used_time() {
        let mut journal = Conditions::default();
        enter(&mut journal, Period::Work, LIMIT, at(0));
        stop(&mut journal, at(30));
        stop(&mut journal, at(500));
        assert_eq!(resume(&mut journal, Period::Work, LIMIT, at(1000)).as_secs(), 30);
        assert_eq!(resume(&mut journal, Period::Work, LIMIT, at(1010)).as_secs(), 40);
        assert_eq!(journal.get(DEADLINE).unwrap().message, "the flow fails at 1970-01-01T00:17:50Z");
    }

    #[test]
    fn only_another_period_starts_the_clock_again() {
        let mut journal = Conditions::default();
        enter(&mut journal, Period::Start, LIMIT, at(0));
        enter(&mut journal, Period::Start, LIMIT, at(10));
        assert_eq!(resume(&mut journal, Period::Start, LIMIT, at(20)).as_secs(), 20);
        enter(&mut journal, Period::Work, LIMIT, at(30));
        assert_eq!(resume(&mut journal, Period::Work, LIMIT, at(35)).as_secs(), 5);
    }
}
