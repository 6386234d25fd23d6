//! What an attempt has sent. The spec may have been edited since.

use davit_sdk::{Conditions, stable_hash};
use metal_api::Update;

use super::Component;
use crate::{
    Run,
    journal::{Journal, Mark},
};

const ATTEMPTED: Mark = Mark("VersionAttempted", "Attempted");
const FROM: &str = " from the image ";

pub struct Attempt {
    pub version: String,
    /// Only a digest, since an address may be long, or signed.
    image: String,
}

impl Attempt {
    pub(super) fn at(update: &Update) -> Self {
        Self { version: update.version.clone(), image: digest(&update.image.uri) }
    }

    /// The one on record, or else the one that the spec calls for.
    pub fn of<C: Component>(run: &Run<C::Spec>) -> Self {
        match run.conditions().get(ATTEMPTED.0).and_then(|record| record.message.rsplit_once(FROM)) {
            Some((version, image)) => Self { version: version.into(), image: image.into() },
            None => Self::at(C::update(run.spec())),
        }
    }

    pub(super) fn note(&self, journal: &mut Conditions) {
        journal.note(ATTEMPTED, &format!("{}{FROM}{}", self.version, self.image));
    }

    pub(super) fn has_image(&self, uri: &str) -> bool {
        self.image == digest(uri)
    }
}

fn digest(uri: &str) -> String {
    format!("{:016x}", stable_hash(uri))
}
