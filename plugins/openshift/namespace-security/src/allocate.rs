//! Serves the namespaces that have no block: reserve, annotate, and give back what was refused.

use std::time::Duration;

use davit_sdk::{Error, ErrorKind, Next, Resource, Result, Stored, cache, cluster, event, runtime};

use crate::{
    REPAIR,
    ledger::Ledger,
    namespace::{self, Namespace, UID_RANGE_FIELD},
    pool::{Pool, Share},
    wake,
};

const RESYNC: Duration = Duration::from_secs(600);
/// So many share one write of the ledger. Their annotations wake the next pass.
const BATCH: usize = 50;
const ATTEMPTS: usize = 3;

/// What became of a reserved share.
enum Delivery {
    Delivered,
    /// The namespace is gone, or has got a range from somebody else.
    Unwanted,
    Refused(Error),
    /// The namespace may have it, so it stays reserved until a repair has looked.
    Unknown(Error),
}

pub fn waiting_namespaces(pool: &Pool) -> Result<Next> {
    let mut waiting = next_batch()?;
    if waiting.is_empty() {
        return Ok(Next::After(RESYNC));
    }
    let mut ledger = Ledger::sound(pool)?;
    // The ledger lacks the ranges that were set by hand since the last repair.
    let held = namespace::held_by(&cache::search().all()?, pool.uids);
    let lowest = |ledger: &Ledger| {
        Vec::from_iter(pool.free(|index| held.contains(index) || ledger.taken.contains(index)).take(waiting.len()))
    };
    let (mut shares, mut next) = (lowest(&ledger), RESYNC);
    let would_gain = |found: usize| pool.free(|index| held.contains(index)).nth(found).is_some();
    if shares.len() < waiting.len() && would_gain(shares.len()) {
        match ledger.reclaim_pause() {
            Some(pause) => next = pause,
            None => {
                ledger = ledger.reclaim(pool)?;
                shares = lowest(&ledger);
            }
        }
    }
    for unserved in waiting.split_off(shares.len()) {
        let message = format!("uid range exceeded: all {} usable blocks of {} are taken", pool.size(), pool.uids);
        event::warn(&*unserved, "UIDRangeFull", &message);
    }
    serve(ledger, waiting, &shares).map(|()| Next::After(next))
}

/// The oldest first. Of too many, a random stretch, so that those that are always refused hold up no others.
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

fn serve(mut ledger: Ledger, waiting: Vec<Stored<Namespace>>, shares: &[Share]) -> Result<()> {
    shares.iter().for_each(|share| ledger.taken.insert(share.index..share.index + 1));
    ledger.save()?;
    let mut failure = None;
    for (namespace, share) in waiting.into_iter().zip(shares) {
        let delivery = deliver(namespace, share);
        if matches!(delivery, Delivery::Unwanted | Delivery::Refused(_)) {
            ledger.taken.remove(share.index);
        }
        if let Delivery::Refused(error) | Delivery::Unknown(error) = delivery {
            failure = failure.or(Some(error));
        }
    }
    ledger.save().inspect_err(|_| wake(REPAIR))?;
    failure.map_or(Ok(()), Err)
}

fn deliver(mut namespace: Stored<Namespace>, share: &Share) -> Delivery {
    let mut attempts = 0;
    loop {
        let Err(error) = namespace.update(|namespace| namespace.receive(share)) else {
            event::note(&*namespace, "CreatedSCCRanges", &format!("The namespace has the UIDs {}", share.block));
            return Delivery::Delivered;
        };
        attempts += 1;
        let error = Error { message: format!("cannot annotate {}: {error}", namespace.key()), ..error };
        match error.kind {
            ErrorKind::NotFound => return Delivery::Unwanted,
            ErrorKind::OutcomeUnknown => return Delivery::Unknown(error),
            ErrorKind::Conflict if attempts < ATTEMPTS => match cluster::get::<Namespace>(None, namespace.name()) {
                Ok(Some(newer)) if newer.is_waiting() => namespace = newer,
                Ok(_) => return Delivery::Unwanted,
                Err(error) => return Delivery::Refused(error),
            },
            _ => return Delivery::Refused(error),
        }
    }
}
