//! Decides what should run under one name, and what may run in its place. It does no I/O.

use std::{collections::BTreeMap, fmt};

use davit_api::{Canary, Grants, Limits, PluginSpec, RolloutPhase, Source};
use davit_sandbox::Digest;
use davit_signature::PublicKey;

use crate::directory::PluginFile;

/// All that administrators have said about one plugin name.
#[derive(Clone, Default, PartialEq)]
pub struct DesiredPlugin {
    /// The Plugin object's spec, which is empty if there is no such object.
    pub spec: PluginSpec,
    /// The Plugin object's generation, if there is such an object and its spec is not empty.
    pub generation: Option<i64>,
    /// The last spec that ran well, or else the first that ran, from the Plugin's status.
    pub last_good: Option<PluginSpec>,
    /// Whether that spec has proved itself.
    pub has_proved_last_good: bool,
    /// Whether the supervisor has found that no fallback may run, such as for want of a signature.
    pub has_lost_fallbacks: bool,
    /// The phase that the Plugin's status records for this generation's rollout.
    pub recorded_phase: Option<RolloutPhase>,
    pub file: Option<PluginFile>,
    pub bundled: Option<Embedded>,
}

/// A component inside the binary. Two are compared by their digests, so that their pages stay on the disk.
#[derive(Clone, Copy)]
pub struct Embedded {
    pub bytes: &'static [u8],
    pub digest: Digest,
}

impl PartialEq for Embedded {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// Where a component is.
#[derive(Clone, PartialEq)]
pub enum Location {
    Bundled(Embedded),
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
        self.wanted().filter(|_| !self.holds_back_wanted()).into_iter().chain(self.fallbacks()).collect()
    }

    /// Returns the phase of the rollout, or `None` if the spec has none or its source is good already.
    pub fn rollout_phase(&self) -> Option<RolloutPhase> {
        let (rollout, wanted) = (self.spec.rollout.as_ref()?, self.wanted()?);
        let is_good = self.has_proved_last_good && self.last_good.as_ref().and_then(PluginSource::of) == Some(wanted);
        (!is_good).then(|| match self.recorded_phase {
            _ if !self.can_go_back() => RolloutPhase::Proving,
            Some(phase) => phase,
            None if rollout.canary.is_some() => RolloutPhase::Canary,
            None => RolloutPhase::Proving,
        })
    }

    /// Whether there is a version to run beside a canary, or to roll back to.
    pub fn can_go_back(&self) -> bool {
        !self.has_lost_fallbacks && self.fallbacks().iter().any(|fallback| self.has_not_revoked(fallback))
    }

    /// Returns the source that is to run as a canary, and its share.
    pub fn canary(&self) -> Option<(PluginSource, Canary)> {
        let share = self.spec.rollout.as_ref()?.canary.clone();
        self.wanted().zip(share).filter(|_| self.rollout_phase() == Some(RolloutPhase::Canary))
    }

    fn wanted(&self) -> Option<PluginSource> {
        PluginSource::of(&self.spec).filter(|_| !self.spec.shadow)
    }

    pub fn holds_back_wanted(&self) -> bool {
        matches!(self.rollout_phase(), Some(RolloutPhase::Canary | RolloutPhase::RolledBack))
    }

    fn fallbacks(&self) -> Vec<PluginSource> {
        // Once a pulled version has run well, it is the only fallback. The file or bundled plugin that it replaced is not.
        if let (Some(mut last_good), Some(wanted)) = (self.last_good.clone(), &self.spec.source)
            && let Some(source) = &mut last_good.source
        {
            // The fallback must be signed as the spec demands now. A shadow's demands are its own.
            source.public_keys = wanted.public_keys.clone().filter(|_| !self.spec.shadow).or(source.public_keys.take());
            return PluginSource::of(&last_good).filter(|it| Some(it) != self.wanted().as_ref()).into_iter().collect();
        }
        let no_overrides = PluginSpec::default();
        let overrides =
            if self.spec.source.is_none() { &self.spec } else { self.last_good.as_ref().unwrap_or(&no_overrides) };
        let local = self.file.clone().map(Location::File).into_iter().chain(self.bundled.map(Location::Bundled));
        local.map(|location| PluginSource::new(location, overrides)).collect()
    }

    /// Returns the source that is to run as a shadow, if there is one.
    pub fn shadow(&self) -> Option<PluginSource> {
        PluginSource::of(&self.spec).filter(|_| self.spec.shadow)
    }

    /// Whether this source may run while the wanted one cannot start.
    pub fn allows_fallback(&self, running: &PluginSource) -> bool {
        let is_allowed = if Some(running) == self.wanted().as_ref() {
            !self.holds_back_wanted()
        } else {
            // A rollout judges only the spec's source, so an earlier one that is still unproved must give way.
            let is_rollout = self.spec.rollout.is_some() && !self.spec.shadow && self.can_go_back();
            !is_rollout || self.fallbacks().iter().any(|fallback| fallback.digest() == running.digest())
        };
        is_allowed && self.has_not_revoked(running)
    }

    fn has_not_revoked(&self, running: &PluginSource) -> bool {
        match (&running.location, &self.spec.source) {
            // A narrower grant for the same component is a revocation, which a fallback must not undo. So is a withdrawn key.
            (Location::Object(source, grants), Some(wanted)) => {
                (source.digest != wanted.digest || davit_policy::missing_grants(grants, &self.spec.grants).is_empty())
                    && (self.spec.shadow || accepts_keys_of(wanted, source))
            }
            (Location::Object(..), None) => false,
            (Location::File(_), _) => self.file.is_some(),
            (Location::Bundled(_), _) => true,
        }
    }
}

/// Whether whatever is signed as `running` demands is also signed as `wanted` demands.
fn accepts_keys_of(wanted: &Source, running: &Source) -> bool {
    let keys = |source: &Source| PublicKey::parse_all(source.public_keys.as_ref()?).ok();
    wanted.public_keys.is_none()
        || wanted.public_keys == running.public_keys
        || keys(wanted).zip(keys(running)).is_some_and(|(new, old)| old.iter().all(|key| new.contains(key)))
}

/// Returns the spec to record as the fallback for a later version that cannot start.
///
/// `good` is the running source, if it is fit to be that. A spec with no source keeps only its settings and limits.
pub fn last_good(spec: &PluginSpec, recorded: Option<PluginSpec>, good: Option<&PluginSource>) -> Option<PluginSpec> {
    let recorded = recorded.filter(|recorded| spec.source.is_some() || recorded.source.is_none());
    let mut good = good.map(PluginSource::to_spec).or(recorded)?;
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

    pub fn of(spec: &PluginSpec) -> Option<Self> {
        Some(Self::new(Location::Object(spec.source.clone()?.into(), spec.grants.clone()), spec))
    }

    /// The digest that a Plugin object pins. A file and a bundled plugin have none.
    pub fn digest(&self) -> Option<&str> {
        if let Location::Object(source, _) = &self.location { Some(&source.digest) } else { None }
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
    fn a_revocation_reaches_the_stand_in_and_an_unproved_update_does_not_replace_it() {
        let (wide, narrow, update) = (of("a", &[":80"]), of("a", &[]), of("b", &[":80"]));
        assert_eq!(last_good(&narrow, Some(wide.clone()), None), Some(narrow));
        let running = PluginSource::of(&update);
        assert_eq!(last_good(&update, Some(wide.clone()), None), Some(wide.clone()));
        assert_eq!(last_good(&update, Some(wide), running.as_ref()), Some(update));
    }

    fn digests(sources: impl IntoIterator<Item = PluginSource>) -> String {
        sources.into_iter().map(|source| source.to_spec().source.unwrap().digest).collect()
    }

    #[test]
    fn a_rollout_holds_the_new_version_back_as_a_canary_and_after_a_rollback() {
        let update = spec(json!({"source": {"digest": "b"}, "rollout": {"canary": {"percent": 10}}}));
        let plan = |last_good: Option<&str>, recorded_phase| {
            let last_good = last_good.map(|digest| of(digest, &[]));
            let desired = DesiredPlugin {
                spec: update.clone(),
                last_good,
                recorded_phase,
                has_proved_last_good: true,
                ..DesiredPlugin::default()
            };
            [digests(desired.sources()), digests(desired.canary().map(|(source, _)| source))]
        };
        assert_eq!(plan(Some("a"), None), ["a", "b"]);
        assert_eq!(plan(Some("a"), Some(RolloutPhase::Proving)), ["ba", ""]);
        assert_eq!(plan(Some("a"), Some(RolloutPhase::RolledBack)), ["a", ""]);
        assert_eq!([plan(Some("b"), None), plan(None, None)], [["b", ""], ["b", ""]]);
    }

    #[test]
    fn an_unproved_version_gives_way_to_the_good_one_when_its_successor_cannot_start() {
        let third = spec(json!({"source": {"digest": "c"}, "rollout": {}}));
        let mut desired = DesiredPlugin { spec: third, last_good: Some(of("a", &[])), ..DesiredPlugin::default() };
        let may_stay = |desired: &DesiredPlugin| {
            ["a", "b"].map(|digest| desired.allows_fallback(&PluginSource::of(&of(digest, &[])).unwrap()))
        };
        assert_eq!(may_stay(&desired), [true, false]);
        desired.spec.rollout = None;
        assert_eq!(may_stay(&desired), [true, true]);
    }

    #[test]
    fn a_new_key_binds_the_fallback_too() {
        let (unsigned, signed) = (of("a", &[]), spec(json!({"source": {"digest": "b", "publicKeys": "key"}})));
        let desired = DesiredPlugin { spec: signed, last_good: Some(unsigned.clone()), ..DesiredPlugin::default() };
        assert!(!desired.allows_fallback(&PluginSource::of(&unsigned).unwrap()));
        assert_eq!(desired.sources()[1].to_spec().source.unwrap().public_keys.as_deref(), Some("key"));
    }

    #[test]
    fn a_further_key_revokes_nothing_and_a_withdrawn_one_does() {
        let [one, other] = [
            "M87lYTI/tktgTDjWTApBimipMfkx\nCqk0aSIXSDEJK3LlMunqxpPW2dNniWKOXKHE1bpE1AeoZFj1PgST83ZEVA==",
            "rqpowQSI957lg9Gw6tTj2BcVTaAO\nR0AsQgQSDi57dogT8OAObbUPgiWIsQqrPctAqlCEPgutstbj1DrubsyCug==",
        ]
        .map(|point| {
            format!(
                "-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE{point}\n-----END PUBLIC KEY-----\n"
            )
        });
        let source = |keys: &str| spec(json!({"source": {"digest": "a", "publicKeys": keys}})).source.unwrap();
        let (both, one) = (source(&(other + &one)), source(&one));
        assert_eq!([accepts_keys_of(&both, &one), accepts_keys_of(&one, &both)], [true, false]);
    }

    #[test]
    fn a_tuned_bundled_plugin_keeps_its_terms_beside_a_shadow() {
        let tuned = spec(json!({"settings": {"colour": "red"}}));
        let before = DesiredPlugin {
            spec: tuned.clone(),
            bundled: Some(Embedded { bytes: b"", digest: Digest::of(b"") }),
            ..DesiredPlugin::default()
        };
        let last_good = last_good(&tuned, None, before.sources().first());
        let after = DesiredPlugin { spec: PluginSpec { shadow: true, ..of("a", &[]) }, last_good, ..before.clone() };
        assert!(after.sources() == before.sources());
    }
}
