//! What a user asks of a flow or a Set by annotation.

use davit_sdk::Metadata;
use metal_api::names::{OPERATION, OPERATION_DONE, OPERATION_TOKEN};

/// The annotations above as JSON pointers, for triggers.
pub const FIELDS: [&str; 2] =
    ["/metadata/annotations/metal.ironcore.dev~1operation", "/metadata/annotations/davit.dev~1operation-token"];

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
        let text = object.annotation(OPERATION)?;
        let token = object.annotation(OPERATION_TOKEN);
        let is_done = token.is_some() && token == object.annotation(OPERATION_DONE);
        [Self::Abort, Self::Retry, Self::Acknowledge].into_iter().find(|known| known.as_str() == text && !is_done)
    }

    pub fn request_of(self, object: &mut Metadata) {
        object.annotations.remove(OPERATION_TOKEN);
        object.annotations.insert(OPERATION.into(), self.as_str().into());
    }

    /// One with a token stays, since whoever applied it would only put it back.
    pub fn mark_done(object: &mut Metadata) {
        match object.annotation(OPERATION_TOKEN).map(str::to_owned) {
            Some(token) => object.annotations.insert(OPERATION_DONE.into(), token),
            None => object.annotations.remove(OPERATION),
        };
    }
}
