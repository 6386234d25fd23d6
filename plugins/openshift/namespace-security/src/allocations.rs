//! The RangeAllocation that records which blocks are taken. Every write is conditional on the version that was read.

use std::time::Duration;

use davit_sdk::{Metadata, Resource, Result, Stored, Timestamp, cache, cluster, runtime};
use openshift_api::{Bitmap, RangeAllocation};

use crate::{
    namespace::{self, Namespace},
    pool::Pool,
    repair,
};

const NAME: &str = "scc-uid";
/// The annotation with the time of the last early repair, which runs when the range is full.
const RECLAIMED_AT: &str = "davit.dev/reclaimed-at";
const RECLAIM_INTERVAL: Duration = Duration::from_secs(60);

pub struct Allocations {
    stored: Stored<RangeAllocation>,
    pub taken: Bitmap,
}

impl Allocations {
    /// Reads the RangeAllocation, and first rebuilds it if it is missing, unreadable or for another range.
    pub fn load_or_rebuild(pool: &Pool) -> Result<Self> {
        let stored = cache::get::<RangeAllocation>(None, NAME)?.filter(|stored| stored.range == pool.uids.to_string());
        let allocations = stored.and_then(|stored| Some(Self { taken: Bitmap::decode(&stored.data).ok()?, stored }));
        allocations.map_or_else(|| Self::rebuild(pool), Ok)
    }

    /// Rebuilds the RangeAllocation from a live list of namespaces, because a cache could miss one that has a block.
    pub fn rebuild(pool: &Pool) -> Result<Self> {
        // Read this before listing the namespaces, so that any reservation made meanwhile makes the write conflict.
        let stored = cluster::get::<RangeAllocation>(None, NAME)?;
        let namespaces = cluster::list::<Namespace>(None)?;
        let taken = namespace::blocks_in_use(&namespaces, pool.uids);
        let (range, data) = (pool.uids.to_string(), taken.encode());
        let stored = match stored {
            Some(mut stored) => stored.update(|stored| (stored.range, stored.data) = (range, data)).map(|()| stored)?,
            None => cluster::create(&RangeAllocation { metadata: Metadata::named(None, NAME), range, data })?,
        };
        repair::report_invalid_ranges(&namespaces);
        Ok(Self { stored, taken })
    }

    pub fn save(&mut self) -> Result<()> {
        self.stored.update(|stored| stored.data = self.taken.encode())
    }

    /// Returns how long until [`Self::reclaim`] may run again, or `None` if it may run at once.
    pub fn reclaim_delay(&self) -> Option<Duration> {
        let last: Timestamp = self.stored.metadata().annotation(RECLAIMED_AT)?.parse().ok()?;
        runtime::remaining(last, RECLAIM_INTERVAL, runtime::now())
    }

    /// Runs a repair early. Its start is recorded first, so that the interval applies even after a failure or a
    /// restart.
    pub fn reclaim(mut self, pool: &Pool) -> Result<Self> {
        let now = runtime::now().to_string();
        self.stored.update(|stored| drop(stored.metadata.annotations.insert(RECLAIMED_AT.into(), now)))?;
        Self::rebuild(pool)
    }
}
