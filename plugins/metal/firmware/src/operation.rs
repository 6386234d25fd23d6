//! The operations that a user requests on a flow or a Set with an annotation.

use davit_sdk::Metadata;
use metal_api::names::{OPERATION, OPERATION_DONE, OPERATION_TOKEN};

/// The spellings of a retry that a Set has put on its child: from metal-operator v0.7.0 on, and before.
pub const PROPAGATED_RETRIES: [&str; 2] = ["retry-propagated", "retry-failed-state-resource-propagated"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Abort,
    Retry,
    Acknowledge,
}

impl Operation {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Abort => "abort",
            Self::Retry => "retry",
            Self::Acknowledge => "acknowledge",
        }
    }

    pub fn requested_of(object: &Metadata) -> Option<Self> {
        let operation = match object.annotation(OPERATION)? {
            text if text == "retry-failed-state-resource" || PROPAGATED_RETRIES.contains(&text) => Self::Retry,
            text => [Self::Abort, Self::Retry, Self::Acknowledge].into_iter().find(|known| known.as_str() == text)?,
        };
        (!done_for_token(object).contains(&operation.as_str())).then_some(operation)
    }

    pub fn request_of(self, object: &mut Metadata) {
        object.annotations.remove(OPERATION_TOKEN);
        object.annotations.insert(OPERATION.into(), self.as_str().into());
    }

    /// Removes the operation annotation. If it has a token, records it as done instead, because a GitOps tool would
    /// only put the annotation back.
    pub fn mark_done(object: &mut Metadata) {
        let Some(token) = object.annotation(OPERATION_TOKEN) else {
            object.annotations.remove(OPERATION);
            return;
        };
        let mut done = done_for_token(object);
        done.extend(Self::requested_of(object).map(Self::as_str));
        let record = format!("{}:{token}", done.join(","));
        object.annotations.insert(OPERATION_DONE.into(), record);
    }
}

/// Returns the operations already done for the current token. All are remembered: otherwise a GitOps tool that restores
/// its annotation over one written by hand would repeat its operation.
fn done_for_token(object: &Metadata) -> Vec<&str> {
    let record = object.annotation(OPERATION_DONE).and_then(|record| record.split_once(':'));
    let current = record.filter(|(_, token)| Some(*token) == object.annotation(OPERATION_TOKEN));
    current.into_iter().flat_map(|(operations, _)| operations.split_terminator(',')).collect()
}
