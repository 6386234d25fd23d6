//! Rebuilds the RangeAllocation at startup and at intervals, which frees the blocks that no namespace has.

use std::time::Duration;

use davit_sdk::{
    Cause, ErrorKind, Next, Resource, Result, Stored,
    runtime::{Level, log},
};

use crate::{ALLOCATE, allocations::Allocations, namespace::Namespace, pool::Pool, wake};

const RETRY: Duration = Duration::from_secs(10);
/// The most invalid ranges that are logged, which keeps well below the host's limit on one call's log.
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
    match Allocations::rebuild(pool) {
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

/// Logs the UID ranges that are unreadable or overlap. They were set by hand, and only a person can fix them.
pub fn report_invalid_ranges(namespaces: &[Stored<Namespace>]) {
    let invalid_ranges = invalid_ranges(namespaces);
    invalid_ranges.iter().take(MAX_REPORTED).for_each(|message| log(Level::Warn, message));
    if invalid_ranges.len() > MAX_REPORTED {
        log(Level::Warn, &format!("{} more UID ranges are unreadable or overlap", invalid_ranges.len() - MAX_REPORTED));
    }
}

fn invalid_ranges(namespaces: &[Stored<Namespace>]) -> Vec<String> {
    let (mut invalid_ranges, mut claims) = (Vec::new(), Vec::new());
    for namespace in namespaces {
        for block in namespace.blocks() {
            match block {
                Ok(block) => claims.push((block, namespace.name())),
                Err(cause) => {
                    invalid_ranges.push(format!("the UID range of {} is unreadable: {cause}", namespace.key()))
                }
            }
        }
    }
    claims.sort_unstable();
    let mut furthest: Option<(u64, &str)> = None;
    for (block, name) in claims {
        if let Some((_, other)) = furthest.filter(|(last, other)| *last >= block.first() && *other != name) {
            invalid_ranges.push(format!("the namespaces {other} and {name} share UIDs in {block}"));
        }
        furthest = furthest.max(Some((block.last(), name)));
    }
    invalid_ranges
}
