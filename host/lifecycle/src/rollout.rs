//! Judges a new version by its track record: it goes on to the next phase, waits, or is rolled back. It does no I/O.

use davit_api::{Rollout, RolloutPhase, RolloutStatus};
use davit_controller::{Incident, Totals};
use jiff::{SignedDuration, Timestamp};

const PROVING_SECONDS: u32 = 300;
const MAX_FAILURE_PERCENT: u32 = 10;

/// What is known of the version that is on trial.
pub struct Evidence {
    pub totals: Totals,
    /// Whether it has been called for every object that it has in this phase.
    pub has_seen_all: bool,
    /// Whether it has a controller, and so can prove nothing without an object.
    pub needs_objects: bool,
    pub can_go_back: bool,
}

/// Returns the status that follows `current`, whose phase is Canary or Proving.
pub fn judge(rollout: &Rollout, current: RolloutStatus, evidence: &Evidence, now: Timestamp) -> RolloutStatus {
    let Evidence { totals, has_seen_all, .. } = evidence;
    let percent = rollout.max_failure_percent.unwrap_or(MAX_FAILURE_PERCENT) as usize;
    let is_too_many = |objects: usize| objects * 100 > totals.objects * percent;
    let breach = if totals.crashes > rollout.max_crashes.unwrap_or_default() as usize {
        totals.first_crash.as_ref().map(|crash| ("it was stopped at".to_owned(), crash))
    } else if *has_seen_all && is_too_many(totals.failing) {
        let summary = format!("it keeps failing on {} of {} objects, such as", totals.failing, totals.objects);
        totals.latest_failure.as_ref().map(|failure| (summary, failure))
    } else {
        None
    };
    let end = current.since + SignedDuration::from_secs(rollout.proving_seconds.unwrap_or(PROVING_SECONDS).into());
    let enter = |phase, message: String| RolloutStatus { phase, since: now, message, ..current.clone() };
    let stay = |message: &str| RolloutStatus { message: message.into(), ..current.clone() };
    match breach {
        Some((summary, Incident { description, trace })) if evidence.can_go_back => RolloutStatus {
            trace: trace.map(u64::cast_signed),
            ..enter(RolloutPhase::RolledBack, format!("{summary} {description}"))
        },
        Some((summary, Incident { description, .. })) => {
            stay(&format!("there is no good version to go back to, though {summary} {description:.700}"))
        }
        None if !has_seen_all => stay("it has yet to reconcile some of its objects"),
        None if totals.objects == 0 && evidence.needs_objects => stay("it has no object to prove itself on"),
        None if now < end => stay(&format!("it must run well until {end:.0}")),
        None if is_too_many(totals.erring) => stay("too many of its objects have errors"),
        None if current.phase == RolloutPhase::Canary => enter(RolloutPhase::Proving, "it takes all objects".into()),
        None => proved(current, now),
    }
}

pub fn proved(current: RolloutStatus, now: Timestamp) -> RolloutStatus {
    RolloutStatus { phase: RolloutPhase::Proved, since: now, message: "it is the last good version".into(), ..current }
}

#[cfg(test)]
mod tests {
    use RolloutPhase::{Canary, Proved, Proving, RolledBack};

    use super::*;

    fn after(phase: RolloutPhase, seconds: i64, edit: fn(&mut Evidence)) -> RolloutPhase {
        let incident = Some(Incident { description: String::new(), trace: Some(7) });
        let totals =
            Totals { objects: 20, first_crash: incident.clone(), latest_failure: incident, ..Totals::default() };
        let mut evidence = Evidence { totals, has_seen_all: true, needs_objects: true, can_go_back: true };
        edit(&mut evidence);
        let since = Timestamp::UNIX_EPOCH;
        let current = RolloutStatus { observed_generation: 1, phase, since, message: String::new(), trace: None };
        judge(&Rollout::default(), current, &evidence, Timestamp::from_second(seconds).unwrap()).phase
    }

    #[test]
    fn a_version_goes_on_only_after_its_time_and_all_of_its_objects() {
        assert_eq!(
            [after(Canary, 299, |_| {}), after(Canary, 300, |_| {}), after(Proving, 300, |_| {})],
            [Canary, Proving, Proved]
        );
        assert_eq!(after(Canary, 999, |it| it.has_seen_all = false), Canary);
        assert_eq!(after(Canary, 999, |it| it.totals.objects = 0), Canary);
        assert_eq!(after(Proving, 999, |it| it.totals.erring = 3), Proving);
    }

    #[test]
    fn one_crash_or_more_than_a_tenth_of_failures_rolls_back() {
        assert_eq!(after(Canary, 0, |it| it.totals.crashes = 1), RolledBack);
        assert_eq!(after(Proving, 0, |it| it.totals.failing = 3), RolledBack);
        assert_eq!(after(Proving, 300, |it| it.totals.failing = 2), Proved);
        assert_eq!(after(Proving, 999, |it| (it.totals.crashes, it.can_go_back) = (1, false)), Proving);
    }
}
