//! Decides which members of a Set start next, and why the others wait. No I/O.

use std::collections::BTreeMap;

use metal_api::{Readiness, Rollout, names::OPERATION};

use crate::member::{Member, MemberState};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaitReason {
    Paused,
    CanaryFailed,
    TooManyFailures,
    Canary,
    Limit,
    LabelLimit(String),
}

#[derive(Debug, Default)]
pub struct Plan<'a> {
    /// The targets to start now.
    pub starts: Vec<&'a str>,
    /// Why the first member that cannot start has to wait.
    pub wait_reason: Option<WaitReason>,
    pub summary: Summary,
}

/// The number of selected machines in each state, counting the planned starts as made.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub selected: i32,
    pub waiting: i32,
    in_progress: i32,
    done: i32,
    failed: i32,
    unacknowledged: i32,
    pub skipped: i32,
}

fn count(members: &BTreeMap<String, Member>, is_counted: impl Fn(MemberState) -> bool) -> i32 {
    members.values().map(|member| i32::from(member.is_selected && is_counted(member.state))).sum()
}

impl<'a> Plan<'a> {
    /// Starts members in order of name, so that a pass that follows an interrupted one picks the same machines.
    pub fn new(rollout: &Rollout, members: &'a BTreeMap<String, Member>) -> Self {
        use MemberState::{Done, Failed, InProgress, NeedsAcknowledgement, Skipped, Waiting};
        let mut summary = Summary {
            selected: count(members, |_| true),
            waiting: count(members, |it| matches!(it, Waiting { .. })),
            in_progress: count(members, |it| matches!(it, InProgress { .. })),
            done: count(members, |it| matches!(it, Done { .. })),
            failed: count(members, |it| it == Failed),
            unacknowledged: count(members, |it| it == NeedsAcknowledgement),
            skipped: count(members, |it| it == Skipped),
        };
        let canaries_needed = rollout.canary.unwrap_or(0) - count(members, |it| it == Done { was_changed: true });
        let mut canaries_running = count(members, |it| it == InProgress { is_current: true });
        let (mut busy, mut busy_in) = (0, BTreeMap::<_, i32>::new());
        for member in members.values().filter(|it| matches!(it.state, InProgress { .. } | Waiting { has_slot: true })) {
            busy += 1;
            *busy_in.entry(&member.group).or_default() += 1;
        }
        let (mut starts, mut first_wait_reason) = (Vec::new(), None);
        for (target, member) in members.iter().filter(|(_, member)| member.is_selected) {
            let Waiting { has_slot } = member.state else { continue };
            let in_group = busy_in.entry(&member.group).or_default();
            let wait_reason = match &rollout.max_in_progress_per_label {
                _ if canaries_needed > 0 && summary.failed > 0 => Some(WaitReason::CanaryFailed),
                _ if rollout.halt_after_failures.is_some_and(|limit| summary.failed >= limit) => {
                    Some(WaitReason::TooManyFailures)
                }
                _ if rollout.paused == Some(true) => Some(WaitReason::Paused),
                _ if canaries_needed > 0 && canaries_running >= canaries_needed => Some(WaitReason::Canary),
                _ if has_slot => None,
                _ if rollout.max_in_progress.is_some_and(|limit| busy >= limit) => Some(WaitReason::Limit),
                Some(label) if *in_group >= label.limit => Some(WaitReason::LabelLimit(label.key.clone())),
                _ => None,
            };
            if wait_reason.is_some() {
                first_wait_reason = first_wait_reason.or(wait_reason);
                continue;
            }
            starts.push(target.as_str());
            (summary.waiting, summary.in_progress, canaries_running) =
                (summary.waiting - 1, summary.in_progress + 1, canaries_running + 1);
            busy += i32::from(!has_slot);
            *in_group += i32::from(!has_slot);
        }
        Self { starts, wait_reason: first_wait_reason, summary }
    }

    pub fn readiness(&self) -> Readiness {
        let Summary { selected, waiting, in_progress, done, failed, unacknowledged, skipped } = self.summary;
        let others = [
            (in_progress, "under way"),
            (waiting, "waiting"),
            (failed, "failed"),
            (unacknowledged, "held"),
            (skipped, "skipped"),
        ];
        let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}"));
        let progress = format!("{done} of {selected} done{}", others.collect::<String>());
        let stuck = |reason, why: &str| Readiness::stuck(reason, format!("{progress}; {why}"));
        let waiting_for = |awaited, why: &str| Readiness::waiting_for(awaited, format!("{progress}; {why}"));
        let remedy = format!("mend the template, or set the annotation {OPERATION} to retry");
        match &self.wait_reason {
            Some(WaitReason::CanaryFailed) => stuck("Halted", &format!("a canary has failed; {remedy}")),
            Some(WaitReason::TooManyFailures) => stuck("Halted", &format!("haltAfterFailures is reached; {remedy}")),
            Some(WaitReason::Paused) => waiting_for("Resume", "the rollout is paused"),
            Some(WaitReason::Canary) => waiting_for("Canary", "the rest start once the canaries are done"),
            Some(WaitReason::Limit) => waiting_for("Slot", "maxInProgress is reached"),
            Some(WaitReason::LabelLimit(key)) => waiting_for("Slot", &format!("the limit for each {key} is reached")),
            None if unacknowledged > 0 => stuck(
                "AcknowledgementNeeded",
                &format!(
                    "metal-operator ignored a difference; to roll it out, annotate the Set with {OPERATION}=acknowledge"
                ),
            ),
            None if in_progress > 0 => Readiness::waiting_for("Children", progress),
            None if failed > 0 => stuck("ChildrenFailed", &remedy),
            None if skipped > 0 => {
                stuck("TargetsSkipped", "the skipped machines have a flow that is ignored, or that is not this Set's")
            }
            None => Readiness::ready("Completed", progress),
        }
    }
}

#[cfg(test)]
mod tests {
    use metal_api::LabelLimit;

    use super::{MemberState::*, *};

    const NEW: MemberState = Waiting { has_slot: false };

    /// Plans a rollout for machines that are named by their position, with two machines to a rack.
    fn starts(rollout: &Rollout, states: &[MemberState]) -> (String, Option<WaitReason>) {
        let member = |(at, state): (usize, &MemberState)| {
            (at.to_string(), Member::new(*state, Some((at / 2).to_string()), true))
        };
        let members = states.iter().enumerate().map(member).collect();
        let plan = Plan::new(rollout, &members);
        (plan.starts.concat(), plan.wait_reason)
    }

    #[test]
    fn a_machine_that_needed_no_change_is_no_canary() {
        let rollout = Rollout { canary: Some(1), ..Rollout::default() };
        assert_eq!(starts(&rollout, &[Done { was_changed: false }, NEW, NEW]), ("1".into(), Some(WaitReason::Canary)));
        assert_eq!(starts(&rollout, &[Done { was_changed: true }, NEW, NEW]), ("12".into(), None));
    }

    #[test]
    fn work_on_an_older_template_takes_a_slot_and_proves_nothing() {
        let label = Some(LabelLimit { key: "rack".into(), limit: 1 });
        let rollout = Rollout { canary: Some(1), max_in_progress_per_label: label, ..Rollout::default() };
        assert_eq!(starts(&rollout, &[InProgress { is_current: false }, NEW, NEW, NEW]).0, "2");
    }

    #[test]
    fn a_pending_child_gets_a_new_template_without_a_second_slot_but_not_past_a_pause() {
        let rollout = Rollout { max_in_progress: Some(1), ..Rollout::default() };
        let states = [NEW, Waiting { has_slot: true }];
        assert_eq!(starts(&rollout, &states), ("1".into(), Some(WaitReason::Limit)));
        assert_eq!(starts(&Rollout { paused: Some(true), ..rollout }, &states), ("".into(), Some(WaitReason::Paused)));
    }
}
