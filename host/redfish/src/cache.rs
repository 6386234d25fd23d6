//! The fleet's cached replies, bounded in bytes.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::time::Instant;

use crate::{Link, Reply, client::ClientId, device::Epoch};

/// Roughly what the two maps spend on an entry.
const ENTRY_OVERHEAD: usize = 320;

/// A reply, and when its request started.
#[derive(Clone)]
pub(crate) struct Reading {
    pub reply: Reply,
    pub started: Instant,
    pub epoch: Epoch,
}

/// How recent a reading a call needs. Age counts back from the call's start, so a call that had to
/// queue can use what was read meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Freshness {
    asked: Instant,
    max_age: Duration,
}

impl Freshness {
    pub fn within(max_age: Duration) -> Self {
        Self { asked: Instant::now(), max_age }
    }

    pub fn accepts(self, reading: &Reading) -> bool {
        self.asked.checked_duration_since(reading.started).is_none_or(|age| age < self.max_age)
    }
}

/// Evicts the least recently used.
pub(crate) struct Cache {
    entries: HashMap<ClientId, HashMap<Link, Entry>>,
    by_use: BTreeMap<u64, (ClientId, Link)>,
    uses: u64,
    bytes: usize,
    max_bytes: usize,
}

struct Entry {
    reading: Reading,
    last_use: u64,
    bytes: usize,
}

impl Cache {
    pub fn new(max_bytes: usize) -> Self {
        Self { entries: HashMap::new(), by_use: BTreeMap::new(), uses: 0, bytes: 0, max_bytes }
    }

    pub fn get(&mut self, client: ClientId, link: &Link) -> Option<Reading> {
        let entry = self.entries.get_mut(&client)?.get_mut(link)?;
        let key = self.by_use.remove(&entry.last_use)?;
        self.uses += 1;
        entry.last_use = self.uses;
        self.by_use.insert(self.uses, key);
        Some(entry.reading.clone())
    }

    pub fn insert(&mut self, client: ClientId, link: &Link, reading: Reading) {
        self.remove(client, link);
        let bytes = reading.reply.body.len() + link.as_str().len() + ENTRY_OVERHEAD;
        if bytes > self.max_bytes {
            return;
        }
        while self.bytes + bytes > self.max_bytes
            && let Some((_, (client, link))) = self.by_use.pop_first()
        {
            self.remove(client, &link);
        }
        self.uses += 1;
        self.bytes += bytes;
        self.by_use.insert(self.uses, (client, link.clone()));
        let entry = Entry { reading, last_use: self.uses, bytes };
        self.entries.entry(client).or_default().insert(link.clone(), entry);
    }

    pub fn remove(&mut self, client: ClientId, link: &Link) {
        let Some(entries) = self.entries.get_mut(&client) else { return };
        let Some(entry) = entries.remove(link) else { return };
        // An inventory passes through once; its table must not stay at that size for every BMC.
        if entries.len() < entries.capacity() / 4 {
            entries.shrink_to_fit();
        }
        self.release(&entry);
    }

    /// Drops the client's replies of every other epoch.
    pub fn keep_only(&mut self, client: ClientId, epoch: Epoch) {
        let entries = self.entries.get(&client).into_iter().flatten();
        let outdated = entries.filter(|(_, entry)| entry.reading.epoch != epoch).map(|(link, _)| link.clone());
        outdated.collect::<Vec<_>>().iter().for_each(|link| self.remove(client, link));
    }

    pub fn forget(&mut self, client: ClientId) {
        for entry in self.entries.remove(&client).unwrap_or_default().values() {
            self.release(entry);
        }
    }

    fn release(&mut self, entry: &Entry) {
        self.by_use.remove(&entry.last_use);
        self.bytes -= entry.bytes;
    }
}
