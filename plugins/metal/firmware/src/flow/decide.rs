//! Decides the next step of a flow of any kind. No I/O, so it works while the BMC is unreachable.

use crate::{Stage, operation::Operation};

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub stage: Stage,
    pub goal: Goal,
    pub operation: Option<Operation>,
    pub is_ignored: bool,
    pub is_deleting: bool,
    pub has_target: bool,
    pub has_written: bool,
    pub is_committed: bool,
}

/// Whether the spec still asks for the revision that the journal records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Same,
    Changed,
    /// The spec is unchanged, but was taken over from metal-operator, and a user must acknowledge any further work.
    Inherited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Ignore,
    Abort,
    Acknowledge,
    /// Mark the operation done without acting, because it does not apply in this state.
    DismissOperation(Operation),
    /// Keep the failed flow's maintenance, release it, or retry.
    HandleFailure,
    Finalize,
    AwaitTarget,
    StartOver,
    AwaitAcknowledgement,
    Work,
    WatchForDrift,
}

pub fn next_step(facts: &Facts) -> Step {
    use Stage::{Failed, Finished, Pending, Running};
    let must_finish = facts.stage == Running && facts.has_written;
    match (facts.stage, facts.operation) {
        _ if facts.is_ignored && (must_finish || !facts.is_deleting) => Step::Ignore,
        (Pending | Running | Failed, Some(Operation::Abort)) => Step::Abort,
        (_, Some(Operation::Acknowledge)) => Step::Acknowledge,
        (Failed, _) => Step::HandleFailure,
        (_, Some(operation)) => Step::DismissOperation(operation),
        _ if facts.is_deleting && !must_finish => Step::Finalize,
        _ if !facts.has_target => Step::AwaitTarget,
        // A Pending flow that has written to the machine has had its state reset by hand.
        (Pending, _) if facts.has_written => Step::StartOver,
        // No user has acknowledged this flow, so it may not finish. Once aborted, it still waits for a flash to end.
        (Running, _) if facts.goal == Goal::Inherited && facts.is_deleting => Step::Abort,
        (Running, _) if facts.goal == Goal::Inherited => Step::AwaitAcknowledgement,
        (Running, _) if facts.is_committed => Step::Work,
        _ if facts.goal == Goal::Changed => Step::StartOver,
        (Pending | Running, _) => Step::Work,
        (Finished, _) => Step::WatchForDrift,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAITING: Facts = Facts {
        stage: Stage::Running,
        goal: Goal::Same,
        operation: None,
        is_ignored: false,
        is_deleting: false,
        has_target: true,
        has_written: false,
        is_committed: false,
    };
    const FLASHING: Facts = Facts { has_written: true, is_committed: true, ..WAITING };

    #[test]
    fn a_change_that_has_begun_outlasts_a_deletion_and_a_new_goal() {
        for (facts, deleted, changed) in
            [(WAITING, Step::Finalize, Step::StartOver), (FLASHING, Step::Work, Step::Work)]
        {
            assert_eq!(next_step(&Facts { is_deleting: true, ..facts }), deleted);
            assert_eq!(next_step(&Facts { goal: Goal::Changed, ..facts }), changed);
        }
    }

    #[test]
    fn an_ignored_flow_can_be_deleted_unless_that_needs_work() {
        let ignored = |facts| next_step(&Facts { is_ignored: true, is_deleting: true, ..facts });
        assert_eq!([ignored(WAITING), ignored(FLASHING)], [Step::Finalize, Step::Ignore]);
    }

    #[test]
    fn a_retry_is_never_saved_up_for_a_later_failure() {
        let retried = Facts { operation: Some(Operation::Retry), ..FLASHING };
        assert_eq!(next_step(&retried), Step::DismissOperation(Operation::Retry));
    }
}
