//! Entity tags, and the ways in which BMCs fail to recognise their own.

use http::header;
use serde_json::Value;

use super::fault::{Fault, Message};
use super::wire::Request;
use crate::{BmcConfig, Quirk, identity::fingerprint};

/// An entity tag without its quotes. The tag changes exactly when the document does.
pub(super) struct ETag(String);

impl ETag {
    pub fn of(document: &Value) -> Self {
        Self(fingerprint(&document.to_string()))
    }

    /// The tag with the suffix that a compressing web server adds (quirk Q10b).
    pub fn compressed(self) -> Self {
        Self(self.0 + "-gzip")
    }

    pub fn issued(&self, config: &BmcConfig) -> String {
        let weak = if config.has(Quirk::Q09a) { "W/" } else { "" };
        format!("{weak}\"{}\"", self.0)
    }

    pub fn is_cached_by(&self, request: &Request, config: &BmcConfig) -> bool {
        request.header(header::IF_NONE_MATCH).is_some_and(|tags| contains_tag(tags, &self.issued(config)))
    }

    pub fn check_precondition(&self, request: &Request, config: &BmcConfig) -> Result<(), Fault> {
        let accepted = if config.has(Quirk::Q09b) { self.0.clone() } else { format!("\"{}\"", self.0) };
        match request.header(header::IF_MATCH) {
            None if config.has(Quirk::Q08) => {
                let text = "A PATCH needs an If-Match header.";
                Err(Message::new("Ami.1.0.PreconditionHeaderMissing", text).status(428))
            }
            Some(tags) if config.has(Quirk::Q09c) || !contains_tag(tags, &accepted) => {
                let text = "If-Match does not name the resource's current ETag.";
                Err(Message::base("PreconditionFailed", text).status(412))
            }
            _ => Ok(()),
        }
    }
}

fn contains_tag(tags: &str, wanted: &str) -> bool {
    tags.split(',').map(str::trim).any(|tag| tag == "*" || tag == wanted)
}
