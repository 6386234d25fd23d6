//! Decides the next step for a BMCUser. No I/O.

use std::time::Duration;

use davit_sdk::{Timestamp, runtime::remaining};
use metal_api::BmcUserStatus;

use crate::ledger::Outcome;

/// How often an account is compared with its BMCUser.
const RECHECK: Duration = Duration::from_secs(3600);

/// The BMCSecret that the spec names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secret {
    /// The spec names none, or a generated one that was in use and has been deleted.
    Absent,
    /// A rotation has named it, and not yet created it.
    Planned,
    /// It exists. The outcome is that of sending its present password, if that was sent.
    Stored(Option<Outcome>),
}

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub secret: Secret,
    /// Whether the account exists, is enabled and has its role.
    pub is_account_as_wanted: bool,
    pub is_rotation_requested: bool,
    pub until_rotation: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    NameSecret,
    CreateSecret,
    WriteAccount,
    Verify,
    Rest(Duration),
}

pub fn next_step(facts: &Facts) -> Step {
    match facts.secret {
        Secret::Absent => Step::NameSecret,
        Secret::Planned => Step::CreateSecret,
        // A secret whose password may be in force is never replaced before it is the effective one.
        Secret::Stored(Some(Outcome::Refused | Outcome::Verified)) if facts.is_rotation_requested => Step::NameSecret,
        Secret::Stored(None | Some(Outcome::Refused)) => Step::WriteAccount,
        Secret::Stored(Some(Outcome::Accepted)) => Step::Verify,
        Secret::Stored(Some(Outcome::Verified)) => match facts.until_rotation {
            Some(Duration::ZERO) => Step::NameSecret,
            _ if !facts.is_account_as_wanted => Step::WriteAccount,
            until => Step::Rest(until.map_or(RECHECK, |until| until.min(RECHECK))),
        },
    }
}

/// The time until the period ends or the password expires, which is zero if either has happened.
pub fn until_rotation(status: &BmcUserStatus, period: Option<Duration>, now: Timestamp) -> Option<Duration> {
    let by_period =
        period.map(|period| status.last_rotation.and_then(|last| remaining(last, period, now)).unwrap_or_default());
    // Some BMCs never move the date, so each date causes one rotation.
    let expiration = status.password_expiration.filter(|date| status.last_rotation < Some(*date));
    let by_expiry = expiration.map(|date| Duration::try_from(date.duration_since(now)).unwrap_or_default());
    by_period.into_iter().chain(by_expiry).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timer_waits_for_the_remainder_and_a_past_expiry_counts_once() {
        let at = |second| Timestamp::from_second(second).ok();
        let until = |last_rotation, password_expiration, period: Option<u64>| {
            let status = BmcUserStatus { last_rotation, password_expiration, ..BmcUserStatus::default() };
            until_rotation(&status, period.map(Duration::from_secs), at(100).unwrap()).map(|it| it.as_secs())
        };
        assert_eq!([until(at(90), None, Some(60)), until(at(90), at(120), Some(60))], [Some(50), Some(20)]);
        assert_eq!([until(None, None, Some(60)), until(at(10), at(50), None)], [Some(0); 2]);
        assert_eq!(until(at(60), at(50), None), None);
    }
}
