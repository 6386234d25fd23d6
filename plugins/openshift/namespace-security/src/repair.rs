//! The repair at the start and at intervals, which frees the blocks that no namespace holds.

use std::time::Duration;

use davit_sdk::{
    Cause, ErrorKind, Next, Resource, Result, Stored,
    runtime::{Level, log},
};

use crate::{ALLOCATE, ledger::Ledger, namespace::Namespace, pool::Pool, wake};

const RETRY: Duration = Duration::from_secs(10);
/// Well below the host's limit on one call's log.
const MAX_REPORTED: usize = 10;

pub fn periodically(pool: &Pool, cause: Cause) -> Result<Next> {
    let (usable, blocks) = (pool.size(), pool.uids.block_count());
    if cause == Cause::Start && usable < blocks {
        let Pool { uids, labels, .. } = pool;
        log(
            Level::Warn,
            &format!("only {usable} of the {blocks} blocks of {uids} can be used with the labels {labels}"),
        );
    }
    match Ledger::rebuild(pool) {
        Ok(_) => {
            wake(ALLOCATE);
            Ok(Next::After(pool.repair_interval))
        }
        Err(error) if error.kind == ErrorKind::Conflict => Err(error),
        Err(error) => {
            log(Level::Warn, &format!("the repair failed, and is tried again in {RETRY:?}: {error}"));
            Ok(Next::After(RETRY))
        }
    }
}

/// Annotations that were set by hand may be unreadable or overlap. Only a person can mend that.
pub fn report_oddities(namespaces: &[Stored<Namespace>]) {
    let oddities = oddities(namespaces);
    oddities.iter().take(MAX_REPORTED).for_each(|oddity| log(Level::Warn, oddity));
    if oddities.len() > MAX_REPORTED {
        log(Level::Warn, &format!("{} more UID ranges are unreadable or overlap", oddities.len() - MAX_REPORTED));
    }
}

fn oddities(namespaces: &[Stored<Namespace>]) -> Vec<String> {
    let (mut oddities, mut claims) = (Vec::new(), Vec::new());
    for namespace in namespaces {
        for block in namespace.blocks() {
            match block {
                Ok(block) => claims.push((block, namespace.name())),
                Err(cause) => oddities.push(format!("the UID range of {} is unreadable: {cause}", namespace.key())),
            }
        }
    }
    claims.sort_unstable();
    let mut furthest: Option<(u64, &str)> = None;
    for (block, name) in claims {
        if let Some((_, other)) = furthest.filter(|(last, other)| *last >= block.first() && *other != name) {
            oddities.push(format!("the namespaces {other} and {name} share UIDs in {block}"));
        }
        furthest = furthest.max(Some((block.last(), name)));
    }
    oddities
}
