//! Stores the whole fleet's cached replies, up to a limit in bytes.

use std::collections::{BTreeMap, HashMap};

use davit_address::Link;
use tokio::time::Instant;

use crate::response::Reply;

/// The approximate bytes that the two maps use for each entry.
const ENTRY_OVERHEAD: usize = 320;

/// Identifies the client that a cached reply belongs to. An id is never reused, so that a reply cannot pass to a
/// later client.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ClientId(pub u64);

/// How many times a BMC's cache has been invalidated. Only replies of the current epoch may be served.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Epoch(pub u64);

/// A reply, with the time and the epoch at which its request started.
#[derive(Clone)]
pub(crate) struct StampedReply {
    pub reply: Reply,
    pub started: Instant,
    pub epoch: Epoch,
}

/// Replies by client and link. The least recently used reply is evicted first.
pub(crate) struct Lru {
    entries: HashMap<ClientId, HashMap<Link, Entry>>,
    by_use: BTreeMap<u64, (ClientId, Link)>,
    uses: u64,
    bytes: usize,
    max_bytes: usize,
}

struct Entry {
    stamped: StampedReply,
    last_use: u64,
    bytes: usize,
}

impl Lru {
    pub fn new(max_bytes: usize) -> Self {
        Self { entries: HashMap::new(), by_use: BTreeMap::new(), uses: 0, bytes: 0, max_bytes }
    }

    pub fn get(&mut self, client: ClientId, link: &Link) -> Option<StampedReply> {
        let entry = self.entries.get_mut(&client)?.get_mut(link)?;
        let key = self.by_use.remove(&entry.last_use)?;
        self.uses += 1;
        entry.last_use = self.uses;
        self.by_use.insert(self.uses, key);
        Some(entry.stamped.clone())
    }

    pub fn insert(&mut self, client: ClientId, link: &Link, stamped: StampedReply) {
        self.remove(client, link);
        let headers: usize = stamped.reply.headers.iter().map(|header| size_of_val(header) + header.1.len()).sum();
        let bytes = stamped.reply.body.len() + headers + link.as_str().len() + ENTRY_OVERHEAD;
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
        let entry = Entry { stamped, last_use: self.uses, bytes };
        self.entries.entry(client).or_default().insert(link.clone(), entry);
    }

    pub fn remove(&mut self, client: ClientId, link: &Link) {
        let Some(entries) = self.entries.get_mut(&client) else { return };
        let Some(entry) = entries.remove(link) else { return };
        // An inventory reads many resources once. Without shrinking, every BMC's table would stay at that size.
        if entries.len() < entries.capacity() / 4 {
            entries.shrink_to_fit();
        }
        self.release(&entry);
    }

    /// Drops the client's replies of every other epoch.
    pub fn keep_only(&mut self, client: ClientId, epoch: Epoch) {
        let entries = self.entries.get(&client).into_iter().flatten();
        let outdated = entries.filter(|(_, entry)| entry.stamped.epoch != epoch).map(|(link, _)| link.clone());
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
