//! Decides the next step for the operator's login on one BMC. No I/O.

use std::time::Duration;

pub const POSTPONEMENT: Duration = Duration::from_secs(60);
/// No further rotation starts while this many have not finished.
const MAX_UNFINISHED: u32 = 3;

/// What the BMC's conditions say of the present login.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Login {
    Works,
    MustChange,
    Rejected,
    /// The BMC is unreachable, restarting or a duplicate.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Facts {
    pub login: Login,
    /// The BMCSecret of an unfinished rotation.
    pub next: Option<String>,
    /// The BMCSecret of the last rotation, if the spec names another.
    pub displaced: Option<String>,
    /// The time until a rotation is due, which is zero if one is requested. `None` means never.
    pub until_due: Option<Duration>,
    /// A Server of the BMC that is in maintenance or parked.
    pub held_server: Option<String>,
    /// If the BMC has refused the password of the unfinished rotation: the time until it is sent again.
    pub until_retry: Option<Duration>,
    /// A second Server for one of the BMC's machines, whose login would go on failing.
    pub duplicate: Option<String>,
    /// The number of unfinished rotations in the fleet.
    pub unfinished: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Begin,
    Finish(String),
    /// Point the spec back at this BMCSecret if it logs in. A GitOps tool may have restored the former name.
    Restore(String),
    Postpone(String),
    Rest(Option<Duration>),
}

pub fn next_step(facts: Facts) -> Step {
    match facts {
        Facts { next: Some(_), until_retry: Some(wait), .. } if !wait.is_zero() => Step::Rest(Some(wait)),
        Facts { next: Some(_), until_retry: Some(_), login: Login::Works, held_server: Some(_), .. } => {
            Step::Rest(Some(POSTPONEMENT))
        }
        Facts { next: Some(secret), .. } => Step::Finish(secret),
        Facts { login: Login::Rejected, displaced: Some(secret), .. } => Step::Restore(secret),
        Facts { until_due, .. } if until_due != Some(Duration::ZERO) => Step::Rest(until_due),
        Facts { login: Login::Rejected | Login::Unknown, .. } => Step::Postpone("the BMC is not Ready".into()),
        // A flash or an outside tool may depend on its session. Neither works while the BMC demands a new password.
        Facts { login: Login::Works, held_server: Some(server), .. } => {
            Step::Postpone(format!("Server {server} is in maintenance or parked"))
        }
        Facts { duplicate: Some(server), .. } => {
            Step::Postpone(format!("Server {server} is a duplicate, and may log in with the same account"))
        }
        Facts { unfinished: MAX_UNFINISHED.., .. } => {
            Step::Postpone(format!("the rotations of {MAX_UNFINISHED} other BMCs have not finished"))
        }
        _ => Step::Begin,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotation_that_has_begun_is_finished_whatever_else_holds() {
        let facts = Facts {
            login: Login::Rejected,
            next: Some("new".into()),
            displaced: Some("old".into()),
            until_due: None,
            held_server: Some("a".into()),
            until_retry: Some(Duration::ZERO),
            duplicate: None,
            unfinished: 9,
        };
        assert_eq!(next_step(facts), Step::Finish("new".into()));
    }
}
