//! Decides what should run under one name, and what may run in its place. It does no I/O.

use std::{collections::BTreeMap, fmt};

use davit_api::{Grants, Limits, PluginSpec, Source};

use crate::directory::PluginFile;

/// All that administrators have said about one plugin name.
#[derive(Clone, Default, PartialEq)]
pub struct DesiredPlugin {
    /// The Plugin object's spec, which is empty if there is no such object.
    pub spec: PluginSpec,
    /// The Plugin object's generation, if there is such an object and its spec is not empty.
    pub generation: Option<i64>,
    /// The last spec that ran well, from the Plugin's status.
    pub last_good: Option<PluginSpec>,
    pub file: Option<PluginFile>,
    pub bundled: Option<&'static [u8]>,
}

/// Where a component is.
#[derive(Clone, PartialEq)]
pub enum Location {
    Bundled(&'static [u8]),
    File(PluginFile),
    /// A registry or a ConfigMap that a Plugin object names, with the grants that the object gives.
    Object(Box<Source>, Grants),
}

/// A component, with the settings and limits that a Plugin object gives it.
#[derive(Clone, PartialEq)]
pub struct PluginSource {
    pub location: Location,
    pub settings: BTreeMap<String, String>,
    pub limits: Limits,
}

impl DesiredPlugin {
    /// Returns the sources to try, in order: the one that is wanted, and then its fallbacks.
    pub fn sources(&self) -> Vec<PluginSource> {
        let wanted = PluginSource::of(&self.spec).filter(|_| !self.spec.shadow);
        // Once a pulled version has run well, it is the only fallback. The file or bundled plugin that it replaced is not.
        if let Some(last_good) =
            self.last_good.as_ref().and_then(PluginSource::of).filter(|_| self.spec.source.is_some())
        {
            let fallback = Some(last_good).filter(|last_good| Some(last_good) != wanted.as_ref());
            return wanted.into_iter().chain(fallback).collect();
        }
        let no_overrides = PluginSpec::default();
        let overrides =
            if self.spec.source.is_none() { &self.spec } else { self.last_good.as_ref().unwrap_or(&no_overrides) };
        let local = self.file.clone().map(Location::File).into_iter().chain(self.bundled.map(Location::Bundled));
        wanted.into_iter().chain(local.map(|location| PluginSource::new(location, overrides))).collect()
    }

    /// Returns the source that is to run as a shadow, if there is one.
    pub fn shadow(&self) -> Option<PluginSource> {
        PluginSource::of(&self.spec).filter(|_| self.spec.shadow)
    }

    /// Whether this source may run while the wanted one cannot start.
    pub fn allows_fallback(&self, running: &PluginSource) -> bool {
        match (&running.location, &self.spec.source) {
            // A narrower grant for the same component is a revocation, which a fallback must not undo.
            (Location::Object(source, grants), Some(wanted)) => {
                source.digest != wanted.digest || davit_policy::missing_grants(grants, &self.spec.grants).is_empty()
            }
            (Location::Object(..), None) => false,
            (Location::File(_), _) => self.file.is_some(),
            (Location::Bundled(_), _) => true,
        }
    }
}

/// Returns the spec to record as the fallback for a later version that cannot start.
///
/// A spec with no source keeps only its settings and limits.
pub fn last_good(
    spec: &PluginSpec,
    recorded: Option<PluginSpec>,
    running: Option<&PluginSource>,
    is_crashing: bool,
) -> Option<PluginSpec> {
    let recorded = recorded.filter(|recorded| spec.source.is_some() || recorded.source.is_none());
    let mut good = running.filter(|_| !is_crashing || recorded.is_none()).map(PluginSource::to_spec).or(recorded)?;
    // A revocation applies to the fallback too, or the next bad update would bring the revoked grants back.
    let digest = |spec: &PluginSpec| spec.source.as_ref().map(|source| source.digest.clone());
    if !spec.shadow
        && digest(spec) == digest(&good)
        && !davit_policy::missing_grants(&good.grants, &spec.grants).is_empty()
    {
        good.grants = spec.grants.clone();
    }
    (good != PluginSpec::default()).then_some(good)
}

impl PluginSource {
    fn new(location: Location, overrides: &PluginSpec) -> Self {
        Self { location, settings: overrides.settings.clone(), limits: overrides.limits }
    }

    fn of(spec: &PluginSpec) -> Option<Self> {
        Some(Self::new(Location::Object(spec.source.clone()?.into(), spec.grants.clone()), spec))
    }

    /// Returns the spec that asks for exactly this source.
    fn to_spec(&self) -> PluginSpec {
        let Self { location, settings, limits } = self.clone();
        let overrides = PluginSpec { settings, limits, ..PluginSpec::default() };
        let Location::Object(source, grants) = location else { return overrides };
        PluginSpec { source: Some(*source), grants, ..overrides }
    }

    /// Whether a Plugin object changes any setting or limit.
    pub fn has_overrides(&self) -> bool {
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

impl fmt::Display for Location {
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
        let running = PluginSource::of(&update);
        assert_eq!(last_good(&update, Some(wide.clone()), running.as_ref(), true), Some(wide.clone()));
        assert_eq!(last_good(&update, Some(wide), running.as_ref(), false), Some(update));
    }

    #[test]
    fn a_tuned_bundled_plugin_keeps_its_terms_beside_a_shadow() {
        let tuned = spec(json!({"settings": {"colour": "red"}}));
        let before = DesiredPlugin { spec: tuned.clone(), bundled: Some(b""), ..DesiredPlugin::default() };
        let last_good = last_good(&tuned, None, before.sources().first(), false);
        let after = DesiredPlugin { spec: PluginSpec { shadow: true, ..of("a", &[]) }, last_good, ..before.clone() };
        assert!(after.sources() == before.sources());
    }
}
