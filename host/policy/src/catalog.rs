//! Checks the kind that a rule names against the kinds that exist.

use davit_contract::Kind;

use crate::suggest::{closest, similarity};

/// The kinds that are known to exist, each at all its versions.
pub struct Catalog {
    pub kinds: Vec<Kind>,
    /// Whether no other kind exists. Otherwise only the groups of `kinds` are known.
    pub is_complete: bool,
}

impl Catalog {
    /// Whether the catalog can tell if this kind exists.
    pub fn covers(&self, kind: &Kind) -> bool {
        self.is_complete || self.kinds.iter().any(|known| known.group() == kind.group())
    }

    /// Says why the kind matches nothing. A limit watches its kind, so its version must exist too.
    pub(crate) fn objection(&self, kind: &Kind, needs_version: bool) -> Option<String> {
        if self.kinds.iter().any(|known| if needs_version { known == kind } else { known.same_as(kind) }) {
            return None;
        }
        let likeness = |known: &&Kind| {
            0.8 * similarity(&known.kind, &kind.kind) + 0.2 * similarity(&known.api_version, &kind.api_version)
        };
        let meant = closest(&self.kinds, likeness);
        let is_malformed =
            !kind.kind.starts_with(char::is_uppercase) || (kind.group().is_empty() && kind.api_version != "v1");
        let has_misspelt_group = meant.is_some_and(|meant| meant.kind == kind.kind && likeness(&meant) > 0.98);
        let advice = meant.map(|it| format!("; did you mean {{apiVersion: {}, kind: {}}}?", it.api_version, it.kind));
        (self.covers(kind) || is_malformed || has_misspelt_group)
            .then(|| format!("there is no kind {} in {}{}", kind.kind, kind.api_version, advice.unwrap_or_default()))
    }
}
