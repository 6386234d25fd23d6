//! Whose turn it is, and why the others wait. Pure.

use std::collections::BTreeMap;

use metal_api::{Readiness, Rollout, names::OPERATION};

use crate::member::{Member, Standing};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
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
    /// What the first of the others is waiting for.
    pub obstacle: Option<Obstacle>,
    pub tally: Tally,
}

/// Of the selected machines, once the starts have been made.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub selected: i32,
    pub waiting: i32,
    underway: i32,
    done: i32,
    failed: i32,
    held: i32,
    pub skipped: i32,
}

fn count(members: &BTreeMap<String, Member>, is_counted: impl Fn(Standing) -> bool) -> i32 {
    members.values().map(|member| i32::from(member.is_selected && is_counted(member.standing))).sum()
}

impl<'a> Plan<'a> {
    /// Goes by name, so a pass that follows an interrupted one picks the same machines.
    pub fn new(rollout: &Rollout, members: &'a BTreeMap<String, Member>) -> Self {
        use Standing::{Done, Failed, Held, Skipped, Underway, Waiting};
        let mut tally = Tally {
            selected: count(members, |_| true),
            waiting: count(members, |it| matches!(it, Waiting { .. })),
            underway: count(members, |it| matches!(it, Underway { .. })),
            done: count(members, |it| matches!(it, Done { .. })),
            failed: count(members, |it| it == Failed),
            held: count(members, |it| it == Held),
            skipped: count(members, |it| it == Skipped),
        };
        let unproven = rollout.canary.unwrap_or(0) - count(members, |it| it == Done { was_changed: true });
        let mut on_trial = count(members, |it| it == Underway { is_current: true });
        let (mut busy, mut busy_in) = (0, BTreeMap::<_, i32>::new());
        for member in members.values().filter(|it| matches!(it.standing, Underway { .. } | Waiting { has_slot: true }))
        {
            busy += 1;
            *busy_in.entry(&member.group).or_default() += 1;
        }
        let (mut starts, mut first_obstacle) = (Vec::new(), None);
        for (target, member) in members.iter().filter(|(_, member)| member.is_selected) {
            let Waiting { has_slot } = member.standing else { continue };
            let in_group = busy_in.entry(&member.group).or_default();
            let obstacle = match &rollout.max_in_progress_per_label {
                _ if unproven > 0 && tally.failed > 0 => Some(Obstacle::CanaryFailed),
                _ if rollout.halt_after_failures.is_some_and(|limit| tally.failed >= limit) => {
                    Some(Obstacle::TooManyFailures)
                }
                _ if rollout.paused == Some(true) => Some(Obstacle::Paused),
                _ if unproven > 0 && on_trial >= unproven => Some(Obstacle::Canary),
                _ if has_slot => None,
                _ if rollout.max_in_progress.is_some_and(|limit| busy >= limit) => Some(Obstacle::Limit),
                Some(label) if *in_group >= label.limit => Some(Obstacle::LabelLimit(label.key.clone())),
                _ => None,
            };
            if obstacle.is_some() {
                first_obstacle = first_obstacle.or(obstacle);
                continue;
            }
            starts.push(target.as_str());
            (tally.waiting, tally.underway, on_trial) = (tally.waiting - 1, tally.underway + 1, on_trial + 1);
            busy += i32::from(!has_slot);
            *in_group += i32::from(!has_slot);
        }
        Self { starts, obstacle: first_obstacle, tally }
    }

    pub fn readiness(&self) -> Readiness {
        let Tally { selected, waiting, underway, done, failed, held, skipped } = self.tally;
        let others =
            [(underway, "under way"), (waiting, "waiting"), (failed, "failed"), (held, "held"), (skipped, "skipped")];
        let others = others.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}"));
        let progress = format!("{done} of {selected} done{}", others.collect::<String>());
        let stuck = |reason, why: &str| Readiness::stuck(reason, format!("{progress}; {why}"));
        let waiting_for = |awaited, why: &str| Readiness::waiting_for(awaited, format!("{progress}; {why}"));
        let remedy = format!("mend the template, or set the annotation {OPERATION} to retry");
        match &self.obstacle {
            Some(Obstacle::CanaryFailed) => stuck("Halted", &format!("a canary has failed; {remedy}")),
            Some(Obstacle::TooManyFailures) => stuck("Halted", &format!("haltAfterFailures is reached; {remedy}")),
            Some(Obstacle::Paused) => waiting_for("Resume", "the rollout is paused"),
            Some(Obstacle::Canary) => waiting_for("Canary", "the rest start once the canaries are done"),
            Some(Obstacle::Limit) => waiting_for("Slot", "maxInProgress is reached"),
            Some(Obstacle::LabelLimit(key)) => waiting_for("Slot", &format!("the limit for each {key} is reached")),
            None if held > 0 => stuck(
                "AcknowledgementNeeded",
                &format!(
                    "metal-operator ignored a difference; to roll it out, annotate the Set with {OPERATION}=acknowledge"
                ),
            ),
            None if underway > 0 => Readiness::waiting_for("Children", progress),
            None if failed > 0 => stuck("ChildrenFailed", &remedy),
            None if skipped > 0 => stuck("TargetsSkipped", "those are ignored, or have a flow that is not this Set's"),
            None => Readiness::ready("Completed", progress),
        }
    }
}

#[cfg(test)]
mod tests {
    use metal_api::LabelLimit;

    use super::{Standing::*, *};

    const NEW: Standing = Waiting { has_slot: false };

    /// Machines are named by position, and each two make a rack.
    fn starts(rollout: &Rollout, standings: &[Standing]) -> (String, Option<Obstacle>) {
        let member = |(at, standing): (usize, &Standing)| {
            (at.to_string(), Member::new(*standing, Some((at / 2).to_string()), true))
        };
        let members = standings.iter().enumerate().map(member).collect();
        let plan = Plan::new(rollout, &members);
        (plan.starts.concat(), plan.obstacle)
    }

    #[test]
    fn a_machine_that_needed_no_change_is_no_canary() {
        let rollout = Rollout { canary: Some(1), ..Rollout::default() };
        assert_eq!(starts(&rollout, &[Done { was_changed: false }, NEW, NEW]), ("1".into(), Some(Obstacle::Canary)));
        assert_eq!(starts(&rollout, &[Done { was_changed: true }, NEW, NEW]), ("12".into(), None));
    }

    #[test]
    fn work_on_an_older_template_takes_a_slot_and_proves_nothing() {
        let label = Some(LabelLimit { key: "rack".into(), limit: 1 });
        let rollout = Rollout { canary: Some(1), max_in_progress_per_label: label, ..Rollout::default() };
        assert_eq!(starts(&rollout, &[Underway { is_current: false }, NEW, NEW, NEW]).0, "2");
    }

    #[test]
    fn a_pending_child_gets_a_new_template_without_a_second_slot_but_not_past_a_pause() {
        let rollout = Rollout { max_in_progress: Some(1), ..Rollout::default() };
        let standings = [NEW, Waiting { has_slot: true }];
        assert_eq!(starts(&rollout, &standings), ("1".into(), Some(Obstacle::Limit)));
        assert_eq!(starts(&Rollout { paused: Some(true), ..rollout }, &standings), ("".into(), Some(Obstacle::Paused)));
    }
}
