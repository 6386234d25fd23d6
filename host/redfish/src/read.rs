//! Reads, served from the cache when it is fresh enough.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    Error, Link,
    cache::{Freshness, Reading},
    client::Client,
    error::Failure,
    exchange::Request,
};

type Turn = tokio::sync::Mutex<()>;

/// A lock for each resource being read. Those who wait for it find the reply in the cache.
#[derive(Default)]
pub(crate) struct Flights(Mutex<HashMap<Link, Weak<Turn>>>);

impl Flights {
    fn turn(&self, link: &Link) -> Arc<Turn> {
        let mut flights = self.0.lock();
        flights.retain(|_, turn| turn.strong_count() > 0);
        flights.get(link).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turn = Arc::default();
            flights.insert(link.clone(), Arc::downgrade(&turn));
            turn
        })
    }
}

impl Client {
    pub(crate) async fn read(self: &Arc<Self>, link: &Link, freshness: Freshness) -> Result<Reading, Error> {
        if let Some(reading) = self.cached(link, freshness) {
            return Ok(reading);
        }
        let _turn = self.device.queue(self.flights.turn(link).lock_owned()).await?;
        if let Some(reading) = self.cached(link, freshness) {
            return Ok(reading);
        }
        let (started, epoch) = (Instant::now(), self.device.epoch());
        // Boxed, or every sleeping poll would carry the whole request's state.
        let outcome = Box::pin(self.call(&Request::get(link.clone()))).await;
        let outcome = outcome.map(|answer| Reading { reply: answer.into_reply(), started, epoch });
        match &outcome {
            Ok(reading) => self.remember(link, reading.clone()),
            Err(_) => self.fleet().cache.lock().remove(self.id, link),
        }
        outcome.map_err(Failure::of_read)
    }

    fn cached(&self, link: &Link, freshness: Freshness) -> Option<Reading> {
        let reading = self.fleet().cache.lock().get(self.id, link)?;
        (reading.epoch == self.device.epoch() && freshness.accepts(&reading)).then_some(reading)
    }

    /// Keeps what describes the resource, its absence too, but not work in progress or a failure.
    fn remember(&self, link: &Link, reading: Reading) {
        let mut cache = self.fleet().cache.lock();
        match reading.reply.status {
            200 | 403 | 404 => cache.insert(self.id, link, reading),
            _ => cache.remove(self.id, link),
        }
    }

    /// Outdates the BMC's cache, except for the reading that showed the change.
    pub(crate) fn outdate_all_but(&self, link: &Link, reading: &Reading) {
        if let Some(epoch) = self.device.outdate_from(reading.epoch) {
            let mut cache = self.fleet().cache.lock();
            if cache.get(self.id, link).is_some_and(|cached| cached.started == reading.started) {
                cache.insert(self.id, link, Reading { epoch, ..reading.clone() });
            }
        }
        self.device.free_outdated();
    }
}
