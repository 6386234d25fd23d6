//! Where each machine of a Set stands.

use std::collections::BTreeMap;

use davit_sdk::{ErrorKind, Kind, Metadata, Object, Resource, Result, Selector, Spec, cache, stable_hash};
use metal_api::{Blocker, READY, names};
use metal_firmware::{
    FlowSpec, Stage, Status,
    journal::{Journal, WRITTEN},
    operation::Operation,
    status,
};
use serde::{Deserialize, Serialize};

use crate::kinds::SetSpec;

/// Values of [`names::ROLLOUT`].
pub const MANAGED: &str = "managed";
pub const QUEUED: &str = "queued";
const MAX_NAME_BYTES: usize = 253;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// For its turn. A child that is still Pending with an older spec may start at any moment.
    Waiting {
        has_slot: bool,
    },
    Underway {
        is_current: bool,
    },
    /// Only a machine that was really changed says anything about the template.
    Done {
        was_changed: bool,
    },
    Failed,
    /// metal-operator ignored a difference, and the user has not acknowledged it.
    Held,
    /// It is ignored, or another flow has it.
    Skipped,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub standing: Standing,
    /// Its value of the rollout's label.
    pub group: Option<String>,
    pub is_selected: bool,
    pub child: Option<Child>,
    /// Further children for the same machine, which metal-operator could make.
    pub extras: Vec<Child>,
}

impl Member {
    pub fn new(standing: Standing, group: Option<String>, is_selected: bool) -> Self {
        Self { standing, group, is_selected, child: None, extras: Vec::new() }
    }

    /// Keeps the first child that cannot be deleted now, or else the first that stays.
    fn add(&mut self, mut child: Child) {
        let rank = |child: &Child| (child.is_deleting, child.stage != Stage::Running);
        if let Some(mut other) = self.child.take().filter(|other| other.is_owned) {
            if rank(&other) <= rank(&child) {
                std::mem::swap(&mut other, &mut child);
            }
            self.extras.push(other);
        }
        let is_underway = |child: &Child| matches!(child.standing, Standing::Underway { .. });
        let only_extras_work = !is_underway(&child) && self.extras.iter().any(is_underway);
        self.standing = if only_extras_work { Standing::Underway { is_current: false } } else { child.standing };
        self.child = Some(child);
    }
}

/// Little enough to keep for a whole fleet.
#[derive(Clone, Debug)]
pub struct Child {
    pub name: String,
    pub resource_version: Option<String>,
    pub stage: Stage,
    pub standing: Standing,
    pub is_owned: bool,
    pub is_deleting: bool,
    pub has_operation: bool,
    /// It has the template's spec, and nothing says yet that the Set may edit it.
    pub awaits_adoption: bool,
    /// It has said that it needs a turn, to repair drift or to use its retry policy.
    pub asks_for_turn: bool,
    /// It has written nothing, so deleting it undoes it.
    pub can_be_withdrawn: bool,
    /// The Set made it from a template that has changed since.
    pub is_outdated: bool,
}

/// Only the metadata of a Server or BMC.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
struct Labelled<S> {
    metadata: Metadata,
    #[serde(skip)]
    kind: std::marker::PhantomData<S>,
}

impl<S: SetSpec> Resource for Labelled<S> {
    const KIND: Kind = <S::Child as FlowSpec>::Target::KIND;

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

/// By the name of the target.
pub fn observe<S: SetSpec>(set: &Object<S>) -> Result<BTreeMap<String, Member>> {
    let label = set.spec.rollout().and_then(|rollout| rollout.max_in_progress_per_label.as_ref());
    let group_of = |target: &Labelled<S>| label.and_then(|label| target.metadata.labels.get(&label.key).cloned());
    let mut members = BTreeMap::new();
    if !set.metadata.is_deleting() && set.spec.selector().validate().is_ok() {
        scan(set.spec.selector(), |target: &Labelled<S>| {
            let member = Member::new(Standing::Waiting { has_slot: false }, group_of(target), true);
            members.extend((!target.metadata.is_deleting()).then(|| (target.name().to_owned(), member)));
        })?;
    }
    scan(&Selector::default(), |flow: &Object<S::Child>| {
        let Some(target) = flow.spec.target() else { return };
        let is_orphan = flow.metadata.controller().is_none() && flow.name() == child_names(set, target)[0];
        let child = judge(set, flow, target);
        match members.get_mut(target) {
            Some(member)
                if child.is_owned || (is_orphan && child.stage != Stage::Running && member.child.is_none()) =>
            {
                member.add(child);
            }
            Some(member) if member.child.is_none() => member.standing = Standing::Skipped,
            None if child.is_owned => {
                members.entry(target.into()).or_insert(Member::new(child.standing, None, false)).add(child);
            }
            _ => {}
        }
    })?;
    // A machine that has left the selection still counts in its rack while it is worked on.
    for (name, member) in &mut members {
        if !member.is_selected && matches!(member.standing, Standing::Underway { .. }) && label.is_some() {
            member.group = cache::get::<Labelled<S>>(None, name)?.and_then(|target| group_of(&target));
        }
    }
    Ok(members)
}

/// Visits objects a page at a time. One that is missed could break a limit, so a change is a conflict.
fn scan<R: Resource>(selector: &Selector, mut visit: impl FnMut(&R)) -> Result<()> {
    let search = cache::search::<R>().matching(selector);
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

/// The name that a child should have, and the one for when that is taken.
pub fn child_names<S: SetSpec>(set: &Object<S>, target: &str) -> [String; 2] {
    let plain = format!("{}-{target}", set.name());
    let digest = stable_hash(&format!("{} {target}", set.name())) >> 24;
    let prefix = S::CHILD_PREFIX.unwrap_or(&plain[..plain.len().min(MAX_NAME_BYTES - 11)]).trim_end_matches('.');
    let unique = format!("{prefix}-{digest:010x}");
    let is_usable = S::CHILD_PREFIX.is_none() && plain.len() <= MAX_NAME_BYTES;
    [if is_usable { plain } else { unique.clone() }, unique]
}

/// A template's own maintenance references are left out: one maintenance cannot serve all children.
pub fn spec_for<S: SetSpec>(set: &Object<S>, target: &str) -> Option<S::Child> {
    set.spec.template().map(|template| S::Child::new(target, template.clone()).without_maintenances())
}

fn judge<S: SetSpec>(set: &Object<S>, flow: &Object<S::Child>, target: &str) -> Child {
    let status: <S::Child as Spec>::Status = status::read(flow);
    let (stage, journal, mark) = (status.stage(), &status.flow().conditions, flow.metadata.annotation(names::ROLLOUT));
    let (is_owned, is_deleting) = (set.controls(flow), flow.metadata.is_deleting());
    let is_current = spec_for(set, target) == Some(flow.spec.without_maintenances());
    let has_operation = Operation::requested_of(&flow.metadata).is_some();
    // What the child says counts only once its own plugin has seen its present spec.
    let ready =
        journal.get(READY).filter(|ready| ready.observed_generation == flow.metadata.generation && !has_operation);
    let blocker = ready.and(Blocker::of(journal));
    let says = |cause| blocker == Some(cause);
    let is_releasing = stage == Stage::Finished && (!flow.spec.maintenances().is_empty() || says(Blocker::Policy));
    let is_at_rest = !is_releasing && ready.is_some_and(|ready| ready.holds() || blocker.is_some());
    let is_due = !is_current || !is_owned || mark == Some(QUEUED) || says(Blocker::Rollout);
    let standing = match stage {
        _ if is_deleting => Standing::Underway { is_current: false },
        Stage::Running if says(Blocker::Acknowledgement) && !is_current => Standing::Skipped,
        Stage::Running if !says(Blocker::Acknowledgement) => Standing::Underway { is_current },
        _ if names::is_ignored(flow) || says(Blocker::Superseded) => Standing::Skipped,
        _ if is_owned && !is_current && mark.is_none() => Standing::Held,
        Stage::Pending if is_due => Standing::Waiting { has_slot: true },
        Stage::Pending => Standing::Underway { is_current },
        _ if !is_at_rest => Standing::Underway { is_current },
        _ if is_due => Standing::Waiting { has_slot: false },
        _ if says(Blocker::Acknowledgement) => Standing::Held,
        Stage::Failed => Standing::Failed,
        Stage::Running | Stage::Finished => Standing::Done { was_changed: journal.has(WRITTEN) },
    };
    Child {
        name: flow.name().into(),
        resource_version: flow.metadata.resource_version.clone(),
        stage,
        standing,
        is_owned,
        is_deleting,
        has_operation,
        awaits_adoption: is_owned && is_current && mark.is_none(),
        asks_for_turn: says(Blocker::Rollout),
        can_be_withdrawn: status::can_be_withdrawn(flow) && !names::is_ignored(flow),
        is_outdated: !is_current && mark.is_some(),
    }
}
