//! Observes a Set's members: each selected Server or BMC, its child flow, and its state in the rollout.

use std::collections::BTreeMap;

use davit_sdk::{ErrorKind, Kind, Metadata, Object, Resource, Result, Selector, Spec, cache, stable_hash};
use metal_api::{Blocker, READY, names};
use metal_firmware::{
    FlowSpec, Stage, Status,
    journal::{Journal, RETRIED, WRITTEN},
    operation::{Operation, PROPAGATED_RETRIES},
    status,
};
use serde::{Deserialize, Serialize};

use crate::{kinds::SetSpec, propagation};

/// Values of [`names::ROLLOUT`].
pub const MANAGED: &str = "managed";
pub const QUEUED: &str = "queued";
const MAX_NAME_BYTES: usize = 253;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberState {
    /// The member waits for the rollout to start it. A Pending child with an older spec may start at any moment, so it
    /// already takes a slot.
    Waiting {
        has_slot: bool,
    },
    InProgress {
        is_current: bool,
    },
    /// The child has finished. It counts as a canary only if it changed the machine, since only that tests the
    /// template.
    Done {
        was_changed: bool,
    },
    Failed,
    /// metal-operator ignored a difference, and the user has not acknowledged it.
    NeedsAcknowledgement,
    /// The child is ignored, or another flow applies to the target.
    Skipped,
}

/// A Server or BMC that a Set selects, or still has a child for.
#[derive(Clone, Debug)]
pub struct Member {
    pub state: MemberState,
    /// The target's value of the label in `maxInProgressPerLabel`.
    pub group: Option<String>,
    pub is_selected: bool,
    pub child: Option<Child>,
    /// Further children for the same machine, which metal-operator could make.
    pub duplicates: Vec<Child>,
}

impl Member {
    pub fn new(state: MemberState, group: Option<String>, is_selected: bool) -> Self {
        Self { state, group, is_selected, child: None, duplicates: Vec::new() }
    }

    /// Adds a child. Among several, the main one is the first that is running and so cannot be deleted, or else the
    /// first that is not being deleted. The others become duplicates.
    fn add(&mut self, mut child: Child) {
        let rank = |child: &Child| (child.is_deleting, child.stage != Stage::Running);
        if let Some(mut other) = self.child.take().filter(|other| other.is_owned) {
            if rank(&other) <= rank(&child) {
                std::mem::swap(&mut other, &mut child);
            }
            self.duplicates.push(other);
        }
        let is_in_progress = |child: &Child| matches!(child.state, MemberState::InProgress { .. });
        let only_duplicates_run = !is_in_progress(&child) && self.duplicates.iter().any(is_in_progress);
        self.state = if only_duplicates_run { MemberState::InProgress { is_current: false } } else { child.state };
        self.child = Some(child);
    }
}

/// A summary of a child flow, small enough to keep in memory for a whole fleet.
#[derive(Clone, Debug)]
pub struct Child {
    pub name: String,
    pub resource_version: Option<String>,
    pub stage: Stage,
    pub state: MemberState,
    pub is_owned: bool,
    pub is_deleting: bool,
    /// The child has a pending operation or an `ignore`, which the Set must not overwrite.
    pub has_operation: bool,
    /// The child has the annotation for operations, with whatever value.
    pub is_annotated: bool,
    pub has_propagated_ignore: bool,
    /// The child's last retry came from a Set's `retry-child`.
    pub was_retried_by_set: bool,
    /// The child has the template's spec, but lacks the annotation that lets the Set edit it.
    pub awaits_adoption: bool,
    /// The child reports that it waits for the Set to let it repair drift or use its retry policy.
    pub awaits_rollout: bool,
    /// The child has written nothing to its machine, so deleting it leaves no trace.
    pub can_be_withdrawn: bool,
    /// The Set made the child from a template that has changed since.
    pub is_outdated: bool,
}

/// Only the metadata of a Server or BMC.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
struct TargetMetadata<S> {
    metadata: Metadata,
    #[serde(skip)]
    kind: std::marker::PhantomData<S>,
}

impl<S: SetSpec> Resource for TargetMetadata<S> {
    const KIND: Kind = <S::Child as FlowSpec>::Target::KIND;

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

/// Returns the Set's members, keyed by the name of the target.
pub fn observe<S: SetSpec>(set: &Object<S>) -> Result<BTreeMap<String, Member>> {
    let label = set.spec.rollout().and_then(|rollout| rollout.max_in_progress_per_label.as_ref());
    let group_of = |target: &TargetMetadata<S>| label.and_then(|label| target.metadata.labels.get(&label.key).cloned());
    let mut members = BTreeMap::new();
    if !set.metadata.is_deleting() && set.spec.selector().validate().is_ok() {
        scan(set.spec.selector(), |target: &TargetMetadata<S>| {
            let member = Member::new(MemberState::Waiting { has_slot: false }, group_of(target), true);
            members.extend((!target.metadata.is_deleting()).then(|| (target.name().to_owned(), member)));
        })?;
    }
    scan(&Selector::default(), |flow: &Object<S::Child>| {
        let Some(target) = flow.spec.target() else { return };
        let is_orphan = flow.metadata.controller().is_none() && flow.name() == child_names(set, target)[0];
        let child = summarize_child(set, flow, target);
        match members.get_mut(target) {
            Some(member)
                if child.is_owned || (is_orphan && child.stage != Stage::Running && member.child.is_none()) =>
            {
                member.add(child);
            }
            Some(member) if member.child.is_none() => member.state = MemberState::Skipped,
            None if child.is_owned => {
                members.entry(target.into()).or_insert(Member::new(child.state, None, false)).add(child);
            }
            _ => {}
        }
    })?;
    // A machine that is no longer selected still counts towards its label's limit while its child is in progress.
    for (name, member) in &mut members {
        if !member.is_selected && matches!(member.state, MemberState::InProgress { .. }) && label.is_some() {
            member.group = cache::get::<TargetMetadata<S>>(None, name)?.and_then(|target| group_of(&target));
        }
    }
    Ok(members)
}

/// Visits objects a page at a time. Returns a conflict if the list changes meanwhile, because a missed object could
/// break a rollout limit.
fn scan<R: Resource>(selector: &Selector, mut visit: impl FnMut(&R)) -> Result<()> {
    let search = cache::search::<R>().strict().matching(selector);
    let (mut seen, mut last, mut is_in_order) = (0, String::new(), true);
    search.first_from(0, |object| {
        is_in_order &= object.name() > last.as_str();
        (seen, last) = (seen + 1, object.name().into());
        visit(object);
        Ok(false)
    })?;
    let is_whole = is_in_order && search.count()? == seen;
    is_whole
        .then_some(())
        .ok_or_else(|| ErrorKind::Conflict.because(format!("the {} changed while being read", R::KIND)))
}

/// Returns the preferred name for a child, and a fallback for when that name is taken.
pub fn child_names<S: SetSpec>(set: &Object<S>, target: &str) -> [String; 2] {
    let plain = format!("{}-{target}", set.name());
    let digest = stable_hash(&format!("{} {target}", set.name())) >> 24;
    let prefix = S::CHILD_PREFIX.unwrap_or(&plain[..plain.len().min(MAX_NAME_BYTES - 11)]).trim_end_matches('.');
    let unique = format!("{prefix}-{digest:010x}");
    let is_usable = S::CHILD_PREFIX.is_none() && plain.len() <= MAX_NAME_BYTES;
    [if is_usable { plain } else { unique.clone() }, unique]
}

/// Returns the spec of the child for `target`. The template's maintenance references are left out, because one
/// maintenance cannot serve all children.
pub fn spec_for<S: SetSpec>(set: &Object<S>, target: &str) -> Option<S::Child> {
    set.spec.template().map(|template| S::Child::new(target, template.clone()).without_maintenances())
}

fn summarize_child<S: SetSpec>(set: &Object<S>, flow: &Object<S::Child>, target: &str) -> Child {
    let status: <S::Child as Spec>::Status = status::read(flow);
    let (stage, journal, mark) = (status.stage(), &status.flow().conditions, flow.metadata.annotation(names::ROLLOUT));
    let (is_owned, is_deleting) = (set.controls(flow), flow.metadata.is_deleting());
    let is_current = spec_for(set, target) == Some(flow.spec.without_maintenances());
    let has_operation = Operation::requested_of(&flow.metadata).is_some();
    // The child's Ready condition counts only once the child's plugin has seen its current spec and operation.
    let ready =
        journal.get(READY).filter(|ready| ready.observed_generation == flow.metadata.generation && !has_operation);
    let blocker = ready.and(Blocker::of(journal));
    let is_blocked_by = |cause| blocker == Some(cause);
    let is_releasing =
        stage == Stage::Finished && (!flow.spec.maintenances().is_empty() || is_blocked_by(Blocker::Policy));
    let is_settled = !is_releasing && ready.is_some_and(|ready| ready.holds() || blocker.is_some());
    let is_due = !is_current || !is_owned || mark == Some(QUEUED) || is_blocked_by(Blocker::Rollout);
    let state = match stage {
        _ if is_deleting => MemberState::InProgress { is_current: false },
        Stage::Running if is_blocked_by(Blocker::Acknowledgement) && !is_current => MemberState::Skipped,
        Stage::Running if !is_blocked_by(Blocker::Acknowledgement) => MemberState::InProgress { is_current },
        _ if names::is_ignored(flow) || is_blocked_by(Blocker::Superseded) => MemberState::Skipped,
        _ if is_owned && !is_current && mark.is_none() => MemberState::NeedsAcknowledgement,
        Stage::Pending if is_due => MemberState::Waiting { has_slot: true },
        Stage::Pending => MemberState::InProgress { is_current },
        _ if !is_settled => MemberState::InProgress { is_current },
        _ if is_due => MemberState::Waiting { has_slot: false },
        _ if is_blocked_by(Blocker::Acknowledgement) => MemberState::NeedsAcknowledgement,
        Stage::Failed => MemberState::Failed,
        Stage::Running | Stage::Finished => MemberState::Done { was_changed: journal.is_true(WRITTEN) },
    };
    Child {
        name: flow.name().into(),
        resource_version: flow.metadata.resource_version.clone(),
        stage,
        state,
        is_owned,
        is_deleting,
        has_operation: has_operation || names::is_ignored(flow),
        is_annotated: flow.metadata.annotation(names::OPERATION).is_some(),
        has_propagated_ignore: propagation::has_propagated_ignore(&flow.metadata),
        was_retried_by_set: journal.get(RETRIED.0).is_some_and(|it| PROPAGATED_RETRIES.contains(&it.message.as_str())),
        awaits_adoption: is_owned && is_current && mark.is_none(),
        awaits_rollout: is_blocked_by(Blocker::Rollout),
        can_be_withdrawn: status::can_be_withdrawn(flow) && !names::is_ignored(flow),
        is_outdated: !is_current && mark.is_some(),
    }
}
