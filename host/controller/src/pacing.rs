//! Decides how soon a change may start a key's next call. It does no I/O and has no clock of its own.
//!
//! A change usually ends a key's backoff, so that a mended object is served at once. But a failing call causes changes
//! too: it writes its error into the status, and other plugins copy that. If the error's text varies, this never ends.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use davit_cluster::Key;
use davit_contract::{Error, ErrorKind};
use davit_services::{Fault, Outcome};

const FIRST_DELAY: Duration = Duration::from_millis(100);
/// For a failing key: how many changes in a row are served at once, and the longest delay for those that follow.
const WHILE_FAILING: (u32, Duration) = (5, Duration::from_secs(120));
/// The same for a key that succeeds and wakes itself. That is how a plugin takes many steps, so it is barely slowed.
const WHILE_SUCCEEDING: (u32, Duration) = (64, Duration::from_secs(1));

/// How a call has ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Succeeded,
    /// The call has lost a race, so the change that follows is what it needs.
    Conflicted,
    /// The call has failed, and is retried by its backoff.
    Failed,
    /// The call has failed, and only a change leads to another.
    GaveUp,
}

impl Ending {
    pub fn of(result: &Result<Outcome, Fault>) -> Self {
        match result {
            Ok(Outcome::Done | Outcome::AgainAfter(_)) => Self::Succeeded,
            // An effect that a Policy holds is not the plugin's failure.
            Ok(Outcome::Transient(Error { kind: ErrorKind::Denied, retry_after: Some(_), .. })) => Self::Succeeded,
            Ok(Outcome::Transient(Error { kind: ErrorKind::Conflict, .. })) => Self::Conflicted,
            Ok(Outcome::Transient(_)) | Err(_) => Self::Failed,
            Ok(Outcome::Terminal(_)) => Self::GaveUp,
        }
    }
}

/// Whose changes have arrived for a key while its call ran.
#[derive(Clone, Copy)]
pub struct Changes {
    pub by_the_call: bool,
    pub by_others: bool,
}

#[derive(Default, PartialEq)]
struct Streak {
    /// How many calls in a row have woken their own key.
    echoes: u32,
    /// How many retries others' changes have brought forward in vain. Each retry that was waited for takes one off.
    hurried: u32,
    /// Whether somebody else's change has asked for the next call.
    is_hurried: bool,
    /// When the latest call ended, if it failed and is to be retried.
    failed_at: Option<Instant>,
}

/// The streaks of the keys that are failing, or that keep waking themselves.
#[derive(Default)]
pub struct Pacing(HashMap<Key, Streak>);

impl Pacing {
    /// Returns when somebody else's change may start the key's next call.
    pub fn on_change(&mut self, key: &Key, now: Instant) -> Instant {
        let Some(Streak { failed_at: Some(failed_at), hurried, is_hurried, .. }) = self.0.get_mut(key) else {
            return now;
        };
        *is_hurried = true;
        *failed_at + delay(*hurried, WHILE_FAILING)
    }

    /// Notes how a call has ended, and returns when the changes that came during it may start the next.
    pub fn after_call(&mut self, key: &Key, ending: Ending, changes: Changes, now: Instant) -> Option<Instant> {
        let before = self.0.remove(key).unwrap_or_default();
        let is_echo = changes.by_the_call && ending != Ending::Failed;
        let echoes = if is_echo { before.echoes.saturating_add(1) } else { 0 };
        let hurried = match ending {
            Ending::Failed if before.is_hurried => before.hurried.saturating_add(1),
            Ending::Failed => before.hurried.saturating_sub(1),
            Ending::Conflicted => before.hurried,
            Ending::Succeeded | Ending::GaveUp => 0,
        };
        let streak =
            Streak { echoes, hurried, is_hurried: false, failed_at: (ending == Ending::Failed).then_some(now) };
        if streak != Streak::default() {
            self.0.insert(key.clone(), streak);
        }
        let pace = if ending == Ending::GaveUp { WHILE_FAILING } else { WHILE_SUCCEEDING };
        if changes.by_others { Some(self.on_change(key, now)) } else { is_echo.then(|| now + delay(echoes, pace)) }
    }
}

fn delay(count: u32, (free, longest): (u32, Duration)) -> Duration {
    count.checked_sub(free).map_or(Duration::ZERO, |beyond| (FIRST_DELAY * (1 << beyond.min(20))).min(longest))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: Changes = Changes { by_the_call: true, by_others: false };
    const NONE: Changes = Changes { by_the_call: false, by_others: false };

    /// Returns how many calls there are in 20 s, if each ends in this way and starts as soon as it may.
    fn calls(ending: Ending, changes: Changes) -> usize {
        let (mut pacing, key, start) = (Pacing::default(), Key::new(None, "a"), Instant::now());
        let times = std::iter::successors(Some(start), |now| pacing.after_call(&key, ending, changes, *now));
        times.take_while(|now| *now < start + Duration::from_secs(20)).take(1000).count()
    }

    #[test]
    fn h04_no_loop_of_changes_keeps_a_key_spinning() {
        let copied = Changes { by_the_call: true, by_others: true };
        assert_eq!(calls(Ending::Failed, OWN), 1);
        assert_eq!(calls(Ending::Failed, copied), 13);
        assert_eq!(calls(Ending::GaveUp, OWN), 12);
        assert_eq!(calls(Ending::Succeeded, OWN), 86);
    }

    #[test]
    fn a_mended_object_is_served_at_once_however_long_it_has_failed_and_leaves_nothing_behind() {
        let (mut pacing, key, now) = (Pacing::default(), Key::new(None, "a"), Instant::now());
        (0..100).for_each(|_| assert_eq!(pacing.after_call(&key, Ending::Failed, OWN, now), None));
        assert_eq!(pacing.on_change(&key, now), now);
        pacing.after_call(&key, Ending::Succeeded, NONE, now);
        assert!(pacing.0.is_empty());
    }
}
