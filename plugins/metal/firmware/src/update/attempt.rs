//! What an attempt has sent. The spec may have been edited since.

use davit_sdk::{Conditions, stable_hash};
use metal_api::{Update, record::ConditionValues};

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
        match run.conditions().value(ATTEMPTED.0).as_deref().and_then(|value| value.rsplit_once(FROM)) {
            Some((version, image)) => Self { version: version.into(), image: image.into() },
            None => Self::at(C::update(run.spec())),
        }
    }

    pub(super) fn note(&self, journal: &mut Conditions) {
        let attempt = format!("{}{FROM}{}", self.version, self.image);
        journal.note(ATTEMPTED, &attempt);
        journal.set_value(ATTEMPTED.0, &attempt);
    }

    pub(super) fn has_image(&self, uri: &str) -> bool {
        self.image == digest(uri)
    }
}

fn digest(uri: &str) -> String {
    format!("{:016x}", stable_hash(uri))
}
