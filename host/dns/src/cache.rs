//! Caches the zone's answers and their encoded replies until the zone changes.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_contract::dns::{Answer, Question};

/// How long the cache lasts even if the zone does not change, since answers may depend on the time.
const MAX_AGE: Duration = Duration::from_secs(60);
const MAX_RECORDS: usize = 32_768;
const MAX_PACKET_BYTES: usize = 4 << 20;
/// The approximate bytes that an entry takes besides its two packets.
const ENTRY_BYTES: usize = 64;

pub struct Cache {
    generation: u64,
    since: Instant,
    records: usize,
    answers: HashMap<Question, Arc<Answer>>,
    packet_bytes: usize,
    /// Encoded UDP replies by their query, both without the two bytes of the message id.
    packets: HashMap<Box<[u8]>, Box<[u8]>>,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            generation: 0,
            since: Instant::now(),
            records: 0,
            answers: HashMap::new(),
            packet_bytes: 0,
            packets: HashMap::new(),
        }
    }
}

impl Cache {
    /// Returns the cache for this generation of the zone, emptied if it was out of date. Returns `None` if the cache
    /// already belongs to a later generation.
    pub fn at_generation(&mut self, generation: u64) -> Option<&mut Self> {
        if generation > self.generation || self.since.elapsed() >= MAX_AGE {
            *self = Self { generation: generation.max(self.generation), ..Self::default() };
        }
        (generation == self.generation).then_some(self)
    }

    pub fn answer(&self, question: &Question) -> Option<Arc<Answer>> {
        self.answers.get(question).cloned()
    }

    pub fn insert_answer(&mut self, question: Question, answer: Arc<Answer>) {
        if self.records >= MAX_RECORDS {
            (self.records, self.answers) = Default::default();
        }
        self.records +=
            if let Answer::Found { answers, additional } = &*answer { 1 + answers.len() + additional.len() } else { 1 };
        self.answers.insert(question, answer);
    }

    pub fn reply(&self, query: &[u8]) -> Option<Vec<u8>> {
        let (id, rest) = query.split_at_checked(2)?;
        Some([id, self.packets.get(rest)?].concat())
    }

    pub fn insert_reply(&mut self, query: &[u8], reply: &[u8]) {
        if self.packet_bytes >= MAX_PACKET_BYTES {
            (self.packet_bytes, self.packets) = Default::default();
        }
        self.packet_bytes += ENTRY_BYTES + query.len() + reply.len();
        self.packets.insert(query[2..].into(), reply[2..].into());
    }
}
