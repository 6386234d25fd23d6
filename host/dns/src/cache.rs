//! Caches the zone's answers and their encoded replies, each for as long as the zone says that it holds.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_contract::dns::{Answer, Question};

use crate::{
    listings::Listings,
    zone::{Validity, ZoneAnswer},
};

/// How long the cache lasts even if the zone does not change, since answers may depend on the time.
const MAX_AGE: Duration = Duration::from_secs(60);
const MAX_RECORDS: usize = 8192;
const MAX_PACKET_BYTES: usize = 24 << 20;
/// The approximate bytes that an entry takes besides its two packets.
const ENTRY_BYTES: usize = 160;

pub struct Cache {
    since: Instant,
    records: usize,
    answers: HashMap<Question, Arc<ZoneAnswer>>,
    listings: Listings,
    packet_bytes: usize,
    /// Encoded UDP replies by their query, both without the two bytes of the message id.
    packets: HashMap<Box<[u8]>, Reply>,
}

struct Reply {
    packet: Box<[u8]>,
    validity: Validity,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            since: Instant::now(),
            records: 0,
            answers: HashMap::new(),
            listings: Listings::default(),
            packet_bytes: 0,
            packets: HashMap::new(),
        }
    }
}

impl Cache {
    pub fn answer(&mut self, question: &Question) -> Option<Arc<ZoneAnswer>> {
        self.expire();
        self.answers
            .get(question)
            .filter(|cached| (cached.validity)())
            .cloned()
            .or_else(|| self.listings.absence(&question.labels))
    }

    pub fn listings(&mut self) -> &mut Listings {
        self.expire();
        &mut self.listings
    }

    pub fn insert_answer(&mut self, question: Question, answer: Arc<ZoneAnswer>) {
        if self.records >= MAX_RECORDS {
            (self.records, self.answers) = Default::default();
        }
        self.records += match &answer.answer {
            Answer::Found { answers, additional } => 1 + answers.len() + additional.len(),
            _ => 1,
        };
        self.answers.insert(question, answer);
    }

    pub fn reply(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        self.expire();
        let (id, rest) = query.split_at_checked(2)?;
        let Reply { packet, validity } = self.packets.get(rest)?;
        validity().then(|| [id, packet].concat())
    }

    pub fn insert_reply(&mut self, query: &[u8], reply: &[u8], validity: Validity) {
        if self.packet_bytes >= MAX_PACKET_BYTES {
            (self.packet_bytes, self.packets) = Default::default();
        }
        self.packet_bytes += ENTRY_BYTES + query.len() + reply.len();
        self.packets.insert(query[2..].into(), Reply { packet: reply[2..].into(), validity });
    }

    fn expire(&mut self) {
        if self.since.elapsed() >= MAX_AGE {
            *self = Self::default();
        }
    }
}
