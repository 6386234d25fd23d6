//! Status conditions, in the shape of Kubernetes' `metav1.Condition`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Messages are cut to this length, which is far below the API server's limit and as much as anybody reads.
const MAX_MESSAGE_CHARS: usize = 1000;

/// One aspect of an object's state, and why it is so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect that the condition describes, in CamelCase.
    #[schemars(
        length(max = 316),
        pattern(r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$")
    )]
    pub r#type: String,
    /// Whether the condition is true, false or unknown.
    pub status: Truth,
    /// The cause of the status as one CamelCase word, for programs to read.
    #[schemars(length(min = 1, max = 1024), pattern(r"^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"))]
    pub reason: String,
    /// The cause of the status in a sentence, for people to read.
    #[schemars(length(max = 32768))]
    pub message: String,
    /// The time at which the status last changed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Timestamp,
    /// The object's `metadata.generation` that the condition is based on.
    #[schemars(range(min = 0))]
    pub observed_generation: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Truth {
    True,
    False,
    Unknown,
}

impl Condition {
    pub fn new(r#type: &str, holds: bool, reason: &str, message: &str, now: Timestamp) -> Self {
        Self {
            r#type: r#type.into(),
            status: if holds { Truth::True } else { Truth::False },
            reason: reason.into(),
            // Control characters are removed because messages quote BMCs and users, and end up on terminals.
            message: message.chars().take(MAX_MESSAGE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect(),
            last_transition_time: now,
            observed_generation: None,
        }
    }

    pub fn of_generation(self, observed_generation: Option<i64>) -> Self {
        Self { observed_generation, ..self }
    }

    /// Whether the status is `True`.
    pub fn holds(&self) -> bool {
        self.status == Truth::True
    }
}

/// The conditions of an object, at most one of each type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    pub fn get(&self, r#type: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.r#type == r#type)
    }

    /// Every condition. Some schemas let another writer repeat a type.
    pub fn iter(&self) -> impl Iterator<Item = &Condition> {
        self.0.iter()
    }

    /// Adds or replaces the condition of this type. Its `lastTransitionTime` is kept if the status stays the same.
    pub fn set(&mut self, mut condition: Condition) {
        if let Some(current) = self.get(&condition.r#type).filter(|current| current.status == condition.status) {
            condition.last_transition_time = current.last_transition_time;
        }
        self.restart(condition);
    }

    /// Like [`Self::set`], but always takes the new `lastTransitionTime`. Use it for a condition that times an attempt.
    pub fn restart(&mut self, condition: Condition) {
        match self.0.iter_mut().find(|current| current.r#type == condition.r#type) {
            Some(current) => *current = condition,
            None => self.0.push(condition),
        }
    }

    pub fn holds(&self, r#type: &str) -> bool {
        self.get(r#type).is_some_and(Condition::holds)
    }

    pub fn remove(&mut self, r#type: &str) {
        self.0.retain(|condition| condition.r#type != r#type);
    }
}
