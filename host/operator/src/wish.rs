//! What should run under one name, and what may stand in for it. No I/O.

use std::{collections::BTreeMap, fmt};

use davit_api::{Grants, Limits, PluginSpec, Source};

use crate::plugin_dir::PluginFile;

/// All that administrators have said about one name.
#[derive(Clone, Default, PartialEq)]
pub struct Wish {
    pub spec: PluginSpec,
    /// Of the Plugin object, if there is one.
    pub generation: Option<i64>,
    pub last_good: Option<PluginSpec>,
    pub file: Option<PluginFile>,
    pub bundled: Option<&'static [u8]>,
}

#[derive(Clone, PartialEq)]
pub enum Origin {
    Bundled(&'static [u8]),
    File(PluginFile),
    Object(Box<Source>, Grants),
}

/// A component, and the terms on which it runs.
#[derive(Clone, PartialEq)]
pub struct Choice {
    pub origin: Origin,
    pub settings: BTreeMap<String, String>,
    pub limits: Limits,
}

impl Wish {
    /// What is wanted, and then what may stand in for it.
    pub fn choices(&self) -> Vec<Choice> {
        let wanted = Choice::of(&self.spec).filter(|_| !self.spec.shadow);
        // What a source has once replaced is not brought back by accident.
        if let Some(last_good) = self.last_good.as_ref().and_then(Choice::of).filter(|_| self.spec.source.is_some()) {
            let stand_in = Some(last_good).filter(|last_good| Some(last_good) != wanted.as_ref());
            return wanted.into_iter().chain(stand_in).collect();
        }
        let untuned = PluginSpec::default();
        let terms = if self.spec.source.is_none() { &self.spec } else { self.last_good.as_ref().unwrap_or(&untuned) };
        let local = self.file.clone().map(Origin::File).into_iter().chain(self.bundled.map(Origin::Bundled));
        wanted.into_iter().chain(local.map(|origin| Choice::new(origin, terms))).collect()
    }

    pub fn shadow(&self) -> Option<Choice> {
        Choice::of(&self.spec).filter(|_| self.spec.shadow)
    }

    /// Whether what runs may go on while what is wanted cannot start.
    pub fn tolerates(&self, running: &Choice) -> bool {
        match (&running.origin, &self.spec.source) {
            // With the same code, a narrower grant is a revocation.
            (Origin::Object(source, grants), Some(wanted)) => {
                source.digest != wanted.digest || davit_policy::missing_grants(grants, &self.spec.grants).is_empty()
            }
            (Origin::Object(..), None) => false,
            (Origin::File(_), _) => self.file.is_some(),
            (Origin::Bundled(_), _) => true,
        }
    }
}

/// What is to stand in for a later version that cannot start. One without a source has only terms.
pub fn last_good(
    spec: &PluginSpec,
    recorded: Option<PluginSpec>,
    running: Option<&Choice>,
    is_crashing: bool,
) -> Option<PluginSpec> {
    let recorded = recorded.filter(|recorded| spec.source.is_some() || recorded.source.is_none());
    let mut good = running.filter(|_| !is_crashing || recorded.is_none()).map(Choice::to_spec).or(recorded)?;
    // Otherwise the next bad update would bring revoked grants back.
    let digest = |spec: &PluginSpec| spec.source.as_ref().map(|source| source.digest.clone());
    if !spec.shadow
        && digest(spec) == digest(&good)
        && !davit_policy::missing_grants(&good.grants, &spec.grants).is_empty()
    {
        good.grants = spec.grants.clone();
    }
    (good != PluginSpec::default()).then_some(good)
}

impl Choice {
    fn new(origin: Origin, terms: &PluginSpec) -> Self {
        Self { origin, settings: terms.settings.clone(), limits: terms.limits }
    }

    fn of(spec: &PluginSpec) -> Option<Self> {
        Some(Self::new(Origin::Object(spec.source.clone()?.into(), spec.grants.clone()), spec))
    }

    /// The spec that asks for just this.
    fn to_spec(&self) -> PluginSpec {
        let Self { origin, settings, limits } = self.clone();
        let terms = PluginSpec { settings, limits, ..PluginSpec::default() };
        let Origin::Object(source, grants) = origin else { return terms };
        PluginSpec { source: Some(*source), grants, ..terms }
    }

    pub fn is_tuned(&self) -> bool {
        !self.settings.is_empty() || self.limits != Limits::default()
    }

    pub fn sandbox_limits(&self) -> davit_sandbox::Limits {
        let (own, usual) = (self.limits, davit_sandbox::Limits::default());
        davit_sandbox::Limits {
            cpu: own.cpu_milliseconds.map_or(usual.cpu, |millis| std::time::Duration::from_millis(millis.into())),
            memory: own.memory_mib.map_or(usual.memory, |mib| (mib as usize) << 20),
            host_calls: own.host_calls.unwrap_or(usual.host_calls),
            writes: own.writes.unwrap_or(usual.writes),
            ..usual
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled(_) => f.write_str("bundled"),
            Self::File(file) => file.path.display().fmt(f),
            Self::Object(source, _) => match &source.oci {
                Some(oci) => write!(f, "oci://{}", oci.repository),
                None => {
                    source.config_map.iter().try_for_each(|map| write!(f, "ConfigMap {}/{}", map.namespace, map.name))
                }
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(json: Value) -> PluginSpec {
        serde_json::from_value(json).unwrap()
    }

    fn of(digest: &str, listeners: &[&str]) -> PluginSpec {
        spec(json!({"source": {"digest": digest}, "grants": {"listeners": listeners}}))
    }

    #[test]
    fn a_revocation_reaches_the_stand_in_and_a_crashing_update_does_not_replace_it() {
        let (wide, narrow, update) = (of("a", &[":80"]), of("a", &[]), of("b", &[":80"]));
        assert_eq!(last_good(&narrow, Some(wide.clone()), None, false), Some(narrow));
        let running = Choice::of(&update);
        assert_eq!(last_good(&update, Some(wide.clone()), running.as_ref(), true), Some(wide.clone()));
        assert_eq!(last_good(&update, Some(wide), running.as_ref(), false), Some(update));
    }

    #[test]
    fn a_tuned_bundled_plugin_keeps_its_terms_beside_a_shadow() {
        let tuned = spec(json!({"settings": {"colour": "red"}}));
        let before = Wish { spec: tuned.clone(), bundled: Some(b""), ..Wish::default() };
        let last_good = last_good(&tuned, None, before.choices().first(), false);
        let after = Wish { spec: PluginSpec { shadow: true, ..of("a", &[]) }, last_good, ..before.clone() };
        assert!(after.choices() == before.choices());
    }
}
