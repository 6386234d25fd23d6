//! The source of the names that the server is authoritative for.

use std::sync::Arc;

use async_trait::async_trait;
use davit_contract::dns::{Answer, Question};

#[async_trait]
pub trait Zone: Send + Sync {
    /// Answers a question. `None` makes the server reply SERVFAIL.
    async fn answer(&self, question: &Question) -> Option<ZoneAnswer>;

    /// Whether the zone takes questions of the type `CHILDREN`.
    fn lists_children(&self) -> bool;
}

/// Tells whether an answer still holds. It is asked before each use of a cached one, so it must be quick.
pub type Validity = Arc<dyn Fn() -> bool + Send + Sync>;

pub struct ZoneAnswer {
    pub answer: Answer,
    pub validity: Validity,
}
