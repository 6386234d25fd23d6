//! Allocates blocks to the namespaces that have none: reserve a block, annotate the namespace, and free it on failure.

use std::time::Duration;

use davit_sdk::{Error, ErrorKind, Next, Resource, Result, Stored, cache, cluster, event, runtime};

use crate::{
    REPAIR,
    allocations::Allocations,
    namespace::{self, Namespace, UID_RANGE_FIELD},
    pool::{Assignment, Pool},
    wake,
};

const RESYNC: Duration = Duration::from_secs(600);
/// The most namespaces that share one write of the RangeAllocation. Annotating them triggers the next pass.
const BATCH: usize = 50;
const ATTEMPTS: usize = 3;

/// The outcome of writing a reserved block to its namespace.
enum AssignOutcome {
    Assigned,
    /// The namespace is gone, or has got a range from somebody else.
    Unwanted,
    Refused(Error),
    /// The write may have succeeded, so the block stays reserved until the next repair checks.
    Unknown(Error),
}

pub fn waiting_namespaces(pool: &Pool) -> Result<Next> {
    let mut waiting = next_batch()?;
    if waiting.is_empty() {
        return Ok(Next::After(RESYNC));
    }
    let mut allocations = Allocations::load_or_rebuild(pool)?;
    // The RangeAllocation lacks the ranges that were set by hand since the last repair.
    let in_use = namespace::blocks_in_use(&cache::search().strict().all()?, pool.uids);
    let lowest = |allocations: &Allocations| {
        Vec::from_iter(
            pool.free(|index| in_use.contains(index) || allocations.taken.contains(index)).take(waiting.len()),
        )
    };
    let (mut assignments, mut next) = (lowest(&allocations), RESYNC);
    let would_reclaim_help = |found: usize| pool.free(|index| in_use.contains(index)).nth(found).is_some();
    if assignments.len() < waiting.len() && would_reclaim_help(assignments.len()) {
        match allocations.reclaim_delay() {
            Some(delay) => next = delay,
            None => {
                allocations = allocations.reclaim(pool)?;
                assignments = lowest(&allocations);
            }
        }
    }
    for unserved in waiting.split_off(assignments.len()) {
        let message = format!("uid range exceeded: all {} usable blocks of {} are taken", pool.size(), pool.uids);
        event::warn(&*unserved, "UIDRangeFull", &message);
    }
    reserve_and_assign(allocations, waiting, &assignments).map(|()| Next::After(next))
}

/// Returns the waiting namespaces, oldest first. If there are more than a batch, starts at a random one, so that
/// namespaces whose writes always fail do not block the rest.
fn next_batch() -> Result<Vec<Stored<Namespace>>> {
    let mut waiting = cache::search::<Namespace>().field(UID_RANGE_FIELD, "").all()?;
    waiting.retain(|namespace| namespace.is_waiting());
    waiting.sort_by_key(|namespace| namespace.metadata.creation_timestamp);
    if waiting.len() > BATCH {
        let start = u32::from_le_bytes(runtime::random()) as usize % waiting.len();
        waiting.rotate_left(start);
        waiting.truncate(BATCH);
    }
    Ok(waiting)
}

fn reserve_and_assign(
    mut allocations: Allocations,
    waiting: Vec<Stored<Namespace>>,
    assignments: &[Assignment],
) -> Result<()> {
    assignments.iter().for_each(|assignment| allocations.taken.insert(assignment.index..assignment.index + 1));
    allocations.save()?;
    let mut failure = None;
    for (namespace, assignment) in waiting.into_iter().zip(assignments) {
        let outcome = assign(namespace, assignment);
        if matches!(outcome, AssignOutcome::Unwanted | AssignOutcome::Refused(_)) {
            allocations.taken.remove(assignment.index);
        }
        if let AssignOutcome::Refused(error) | AssignOutcome::Unknown(error) = outcome {
            failure = failure.or(Some(error));
        }
    }
    allocations.save().inspect_err(|_| wake(REPAIR))?;
    failure.map_or(Ok(()), Err)
}

fn assign(mut namespace: Stored<Namespace>, assignment: &Assignment) -> AssignOutcome {
    let mut attempts = 0;
    loop {
        let Err(error) = namespace.update(|namespace| namespace.set_ranges(assignment)) else {
            event::note(&*namespace, "CreatedSCCRanges", &format!("The namespace has the UIDs {}", assignment.block));
            return AssignOutcome::Assigned;
        };
        attempts += 1;
        let error = Error { message: format!("cannot annotate {}: {error}", namespace.key()), ..error };
        match error.kind {
            ErrorKind::NotFound => return AssignOutcome::Unwanted,
            ErrorKind::OutcomeUnknown => return AssignOutcome::Unknown(error),
            ErrorKind::Conflict if attempts < ATTEMPTS => match cluster::get::<Namespace>(None, namespace.name()) {
                Ok(Some(newer)) if newer.is_waiting() => namespace = newer,
                Ok(_) => return AssignOutcome::Unwanted,
                Err(error) => return AssignOutcome::Refused(error),
            },
            _ => return AssignOutcome::Refused(error),
        }
    }
}
