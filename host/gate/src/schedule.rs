//! Between the work queue and the contract.

use davit_cluster::{Cause, Next, Notice};
use davit_contract::{Error, ErrorKind};
use davit_sandbox::{Deletion, Fault, InformerEvent, Outcome, Update};

pub fn wire_cause(cause: Cause) -> davit_sandbox::Cause {
    match cause {
        Cause::Start => davit_sandbox::Cause::Start,
        Cause::Timer => davit_sandbox::Cause::Timer,
        Cause::Change => davit_sandbox::Cause::Change,
    }
}

pub fn wire_event(notice: Notice) -> InformerEvent {
    match notice {
        Notice::Added(new) => InformerEvent::Added(new.into()),
        Notice::Updated { old, new } => InformerEvent::Updated(Update { old: old.into(), new: new.into() }),
        Notice::Deleted { last, may_be_stale } => InformerEvent::Deleted(Deletion { last: last.into(), may_be_stale }),
    }
}

/// What the queue does with a key after its call.
pub fn next_after(result: &Result<Outcome, Fault>) -> Next {
    match result {
        Ok(Outcome::Done | Outcome::Terminal(_)) => Next::Idle,
        Ok(Outcome::AgainAfter(wait)) => Next::After(*wait),
        // Being held is no failure, so it does not add to the backoff.
        Ok(Outcome::Transient(Error { kind: ErrorKind::Denied, retry_after: Some(wait), .. })) => Next::After(*wait),
        Ok(Outcome::Transient(error)) => Next::Retry(error.retry_after.unwrap_or_default()),
        Err(_) => Next::Hold,
    }
}
