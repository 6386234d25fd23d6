//! Observes a Set's members, and makes the edits that its plan and its user ask for.

use std::{collections::BTreeMap, time::Duration};

use davit_sdk::{ErrorKind, Metadata, Next, Object, Result, Stored, cache, cluster};
use metal_api::{Readiness, names, record::annotate};
use metal_firmware::{FlowSpec, Stage, operation::Operation};

use crate::{
    kinds::{Counts, SetSpec},
    member::{self, Child, MANAGED, Member, QUEUED, Standing},
    plan::Plan,
};

/// The rest follow in the next pass, which also lets a pause or a failure take effect.
const MAX_EDITS: usize = 100;
/// Nothing wakes a Set when a flow that is not its own goes away.
const ASK_AGAIN: Duration = Duration::from_secs(60);
/// On an object that is deleted with `--cascade=orphan`.
const ORPHAN: &str = "orphan";

type Members = BTreeMap<String, Member>;

enum Edit<'a> {
    Create(&'a str),
    /// Gives an existing child its turn.
    Start(&'a str, &'a Child),
    Mark(&'a Child, &'static str),
    Abort(&'a Child),
    Delete(&'a Child),
}

pub fn set<S: SetSpec>(name: &str) -> Result<Next> {
    let Some(mut set) = cache::get::<Object<S>>(None, name)? else { return Ok(Next::Done) };
    let is_deleting = set.metadata.is_deleting();
    if names::is_ignored(&*set) && !is_deleting {
        return Ok(Next::Done);
    }
    if !is_deleting {
        set.update(|set| set.metadata.add_finalizer(S::FINALIZER))?;
    }
    let members = member::observe(&set)?;
    let plan = Plan::new(&set.spec.rollout().cloned().unwrap_or_default(), &members);
    let counts = counts(&members, &plan);

    if let Some(operation) = Operation::requested_of(&set.metadata) {
        let edits = pass_on(operation, &members);
        carry_out(&set, &edits)?;
        if edits.len() <= MAX_EDITS {
            set.update(|set| Operation::mark_done(&mut set.metadata))?;
        }
        return Ok(Next::After(Duration::ZERO));
    }
    if is_deleting {
        return finalize(&mut set, &members, counts);
    }
    if let Some(fault) = fault(&set.spec) {
        return S::report(&mut set, &fault, counts).map(|()| Next::Done);
    }
    let edits = upkeep(&members, &plan);
    match carry_out(&set, &edits) {
        Err(error) if error.kind == ErrorKind::Conflict => Err(error),
        Err(error) => S::report(&mut set, &Readiness::failed(&error), counts).and(Err(error)),
        // The children's events bring the next pass, and that one reports.
        Ok(()) if !edits.is_empty() => Ok(Next::After(Duration::ZERO)),
        Ok(()) => {
            S::report(&mut set, &plan.readiness(), counts)?;
            Ok(if plan.tally.skipped > 0 { Next::After(ASK_AGAIN) } else { Next::Done })
        }
    }
}

/// With one of these, the Set neither creates nor deletes.
fn fault<S: SetSpec>(spec: &S) -> Option<Readiness> {
    match spec.selector().validate() {
        Err(fault) => Some(Readiness::stuck("InvalidSelector", fault.to_string())),
        Ok(()) => spec.template().is_none().then(|| Readiness::stuck("NoTemplate", "the spec has no template")),
    }
}

fn children(members: &Members) -> impl Iterator<Item = (&Member, &Child)> {
    let all = members.values().flat_map(|member| member.child.iter().chain(&member.extras).map(move |it| (member, it)));
    all.filter(|(_, child)| child.is_owned)
}

fn counts(members: &Members, plan: &Plan) -> Counts {
    let mut counts = Counts { selected: plan.tally.selected, waiting: plan.tally.waiting, ..Counts::default() };
    for (_, child) in children(members) {
        counts.available += 1;
        *match child.stage {
            Stage::Pending => &mut counts.pending,
            Stage::Running => &mut counts.in_progress,
            Stage::Finished => &mut counts.completed,
            Stage::Failed => &mut counts.failed,
        } += 1;
    }
    counts
}

/// A retry or an acknowledgement only queues the children, so that the rollout paces them too.
fn pass_on(operation: Operation, members: &Members) -> Vec<Edit<'_>> {
    let edits = children(members).filter_map(|(_, child)| match (operation, child.standing, child.stage) {
        (Operation::Retry, Standing::Failed, _) | (Operation::Acknowledge, Standing::Held, _) => {
            Some(Edit::Mark(child, QUEUED))
        }
        (_, Standing::Skipped, _) => None,
        (Operation::Abort, _, Stage::Pending | Stage::Running) if !child.has_operation => Some(Edit::Abort(child)),
        _ => None,
    });
    edits.collect()
}

fn upkeep<'a>(members: &'a Members, plan: &Plan<'a>) -> Vec<Edit<'a>> {
    let starts = plan.starts.iter().map(|target| match &members[*target].child {
        Some(child) => Edit::Start(target, child),
        None => Edit::Create(target),
    });
    let is_started = |child: &Child| {
        plan.starts.iter().any(|target| members[*target].child.as_ref().is_some_and(|it| it.name == child.name))
    };
    let chores = children(members).filter(|(_, child)| !child.is_deleting).filter_map(|(member, child)| {
        match member.is_selected && member.child.as_ref().is_some_and(|kept| kept.name == child.name) {
            false if child.stage != Stage::Running || child.can_be_withdrawn => Some(Edit::Delete(child)),
            // Left in place until its turn, it could still be approved, and apply what was taken back.
            true if child.is_outdated && child.can_be_withdrawn && !is_started(child) => Some(Edit::Delete(child)),
            true if child.awaits_adoption => Some(Edit::Mark(child, MANAGED)),
            _ => None,
        }
    });
    starts.chain(chores).collect()
}

/// A refusal for one child does not hold up the others.
fn carry_out<S: SetSpec>(set: &Object<S>, edits: &[Edit]) -> Result<()> {
    let outcomes: Vec<_> = edits.iter().take(MAX_EDITS).map(|edit| apply(set, edit)).collect();
    outcomes.into_iter().collect()
}

fn apply<S: SetSpec>(set: &Object<S>, edit: &Edit) -> Result<()> {
    let mark =
        |metadata: &mut Metadata, value: &str| drop(metadata.annotations.insert(names::ROLLOUT.into(), value.into()));
    let spec_for = |target| member::spec_for(set, target).unwrap_or_default();
    match *edit {
        Edit::Create(target) => {
            for name in member::child_names(set, target) {
                let mut metadata = Metadata::named(None, &name).owned_by(set);
                mark(&mut metadata, MANAGED);
                let Err(error) = cluster::create(&Object::new(metadata, spec_for(target))) else { return Ok(()) };
                let holder = cluster::get::<Object<S::Child>>(None, &name)?;
                if error.kind != ErrorKind::Conflict || holder.is_none_or(|it| it.spec.target() == Some(target)) {
                    return Err(error);
                }
            }
            Err(ErrorKind::Invalid.because(format!("both names for the child of {target} are taken")))
        }
        Edit::Start(target, child) => as_seen::<S>(child)?.update(|flow| {
            // Acknowledging does nothing to a child that is not waiting for it.
            // A retry would refill the retry policy of one that is only asking to use it.
            let needs_retry = child.stage == Stage::Failed && !child.asks_for_turn;
            let operation = if needs_retry { Operation::Retry } else { Operation::Acknowledge };
            operation.request_of(&mut flow.metadata);
            let maintenances = flow.spec.maintenances();
            flow.spec = spec_for(target);
            flow.spec.set_maintenances(maintenances);
            flow.metadata.set_controller(set);
            mark(&mut flow.metadata, MANAGED);
        }),
        Edit::Mark(child, value) => as_seen::<S>(child)?.update(|flow| mark(&mut flow.metadata, value)),
        Edit::Abort(child) => as_seen::<S>(child)?.update(|flow| Operation::Abort.request_of(&mut flow.metadata)),
        Edit::Delete(child) => {
            let mut flow = as_seen::<S>(child)?;
            // Admission guards every running flow, even one that only waits for approval.
            if child.stage == Stage::Running {
                flow.update(|it| annotate(&mut it.metadata, names::FORCE_UPDATE, Some(names::FORCE_UPDATE_OR_DELETE)))?;
            }
            flow.delete()
        }
    }
}

fn as_seen<S: SetSpec>(child: &Child) -> Result<Stored<Object<S::Child>>> {
    let flow = cache::get::<Object<S::Child>>(None, &child.name)?;
    let flow = flow.filter(|flow| flow.metadata.resource_version == child.resource_version);
    flow.ok_or_else(|| ErrorKind::Conflict.because(format!("{} has changed", child.name)))
}

/// Withdraws the children that have written nothing. The garbage collector removes the others, and
/// would be refused one that is running.
fn finalize<S: SetSpec>(set: &mut Stored<Object<S>>, members: &Members, counts: Counts) -> Result<Next> {
    let withdrawn = children(members).filter(|(_, child)| child.can_be_withdrawn && !child.is_deleting);
    let edits: Vec<_> = withdrawn.map(|(_, child)| Edit::Delete(child)).collect();
    if !edits.is_empty() && !set.metadata.has_finalizer(ORPHAN) {
        return carry_out(set, &edits).map(|()| Next::After(Duration::ZERO));
    }
    if counts.in_progress == 0 {
        return set.update(|set| set.metadata.remove_finalizer(S::FINALIZER)).map(|()| Next::Done);
    }
    let message =
        format!("{} under way; wait, or set the annotation {} to abort", counts.in_progress, names::OPERATION);
    S::report(set, &Readiness::waiting_for("Children", message), counts).map(|()| Next::Done)
}
