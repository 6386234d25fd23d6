//! The stored record of which blocks are taken. Every write is conditional on the version that was read.

use std::time::Duration;

use davit_sdk::{Metadata, Resource, Result, Stored, Timestamp, cache, cluster, runtime};
use openshift_api::{Bitmap, RangeAllocation};

use crate::{
    namespace::{self, Namespace},
    pool::Pool,
    repair,
};

const NAME: &str = "scc-uid";
/// When a full range was last repaired ahead of time.
const RECLAIMED_AT: &str = "davit.dev/reclaimed-at";
const RECLAIM_INTERVAL: Duration = Duration::from_secs(60);

pub struct Ledger {
    stored: Stored<RangeAllocation>,
    pub taken: Bitmap,
}

impl Ledger {
    /// Rebuilt first if it is missing, unreadable or about another range.
    pub fn sound(pool: &Pool) -> Result<Self> {
        let stored = cache::get::<RangeAllocation>(None, NAME)?.filter(|stored| stored.range == pool.uids.to_string());
        let ledger = stored.and_then(|stored| Some(Self { taken: Bitmap::decode(&stored.data).ok()?, stored }));
        ledger.map_or_else(|| Self::rebuild(pool), Ok)
    }

    /// From the namespaces as the API server has them: a cache could miss one that holds a block.
    pub fn rebuild(pool: &Pool) -> Result<Self> {
        // Before the list, so that a reservation made after it fails this write.
        let stored = cluster::get::<RangeAllocation>(None, NAME)?;
        let namespaces = cluster::list::<Namespace>(None)?;
        let taken = namespace::held_by(&namespaces, pool.uids);
        let (range, data) = (pool.uids.to_string(), taken.encode());
        let stored = match stored {
            Some(mut stored) => stored.update(|stored| (stored.range, stored.data) = (range, data)).map(|()| stored)?,
            None => cluster::create(&RangeAllocation { metadata: Metadata::named(None, NAME), range, data })?,
        };
        repair::report_oddities(&namespaces);
        Ok(Self { stored, taken })
    }

    pub fn save(&mut self) -> Result<()> {
        self.stored.update(|stored| stored.data = self.taken.encode())
    }

    /// How long until [`Self::reclaim`] may run again.
    pub fn reclaim_pause(&self) -> Option<Duration> {
        let last: Timestamp = self.stored.metadata().annotation(RECLAIMED_AT)?.parse().ok()?;
        runtime::remaining(last, RECLAIM_INTERVAL, runtime::now())
    }

    /// A repair ahead of time. Its start is recorded, so that neither a failure nor a restart hastens the next.
    pub fn reclaim(mut self, pool: &Pool) -> Result<Self> {
        let now = runtime::now().to_string();
        self.stored.update(|stored| drop(stored.metadata.annotations.insert(RECLAIMED_AT.into(), now)))?;
        Self::rebuild(pool)
    }
}
