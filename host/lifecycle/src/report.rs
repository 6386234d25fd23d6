//! Works out a Plugin's status from what runs, which includes judging a version that is on trial.

use std::sync::Arc;

use davit_api::{Plugin, PluginSpec, PluginStatus, RolloutPhase, RolloutStatus};
use davit_contract::Condition;
use davit_controller::PluginVersion;
use davit_services::one_line;
use jiff::Timestamp;
use serde_json::json;

use crate::{
    desired::{self, Location, PluginSource},
    error::StartError,
    registry::{Entry, Phase},
    rollout::{self, Evidence},
};

pub fn status(
    plugin @ Plugin { metadata, spec, status: before }: &Plugin,
    entry: &Entry,
    now: Timestamp,
) -> PluginStatus {
    let (active, shadow, rollout) = (entry.active(), entry.shadow(), rollout_status(plugin, entry, now));
    let crash = active.as_ref().and_then(|version| version.first_fault());
    let (is_ready, reason, message) = match (&entry.phase, &rollout, &crash) {
        (Phase::Running | Phase::Blocked(StartError::RolledBack), Some(rollout), _)
            if rollout.phase == RolloutPhase::RolledBack =>
        {
            (false, "RolledBack", explain_rollback(&metadata.name, rollout))
        }
        (Phase::Running, Some(RolloutStatus { phase: RolloutPhase::Canary, message, .. }), _) => {
            (true, "Canary", format!("the source has a share of the objects; {message}"))
        }
        (Phase::Running, _, Some(crash)) => (false, "Crashing", crash.clone()),
        (Phase::Running, Some(RolloutStatus { phase: RolloutPhase::Proving, message, .. }), _) => {
            (true, "Proving", format!("the source has yet to prove itself; {message}"))
        }
        (Phase::Running, ..) if shadow.is_some() => (true, "Shadowing", "the source runs as a shadow".into()),
        (phase, ..) => (*phase == Phase::Running, phase.reason(), phase.message()),
    };
    let mut conditions = before.conditions.clone();
    conditions.set(Condition::new("Ready", is_ready, reason, &message, now).of_generation(metadata.generation));

    let running = entry.source.as_deref().zip(active.as_deref());
    let recorded = recorded_last_good(before);
    let proved = running.filter(|(source, version)| has_proved(spec, source, version, rollout.as_ref()));
    // The first version is the fallback even while it is unproved, since the alternative is that nothing runs.
    let fallback = proved.or(running.filter(|_| recorded.is_none()));
    let last_good = desired::last_good(spec, recorded, fallback.map(|(source, _)| source));
    let was_good = before.last_good_digest.clone();
    let is_good = (last_good.as_ref().and_then(|it| Some(it.source.as_ref()?.digest.clone())))
        .filter(|digest| proved.is_some() || was_good.as_ref() == Some(digest));
    let error = if let Phase::Blocked(error) = &entry.phase { Some(error) } else { None };
    PluginStatus {
        conditions,
        version: active.as_ref().map(|version| version.manifest().version.clone()),
        digest: active.as_ref().map(|version| version.plugin.digest().to_string()),
        source: running.map(|(source, _)| source.location.to_string()),
        last_error: (!is_ready && (error.is_some() || reason == "RolledBack")).then(|| one_line(&message)).or(crash),
        missing_grants: if let Some(StartError::MissingGrants(missing)) = error { missing.clone() } else { Vec::new() },
        last_good: last_good.map(|spec| json!(spec).to_string()),
        previous_digest: was_good.filter(|it| Some(it) != is_good.as_ref()).or(before.previous_digest.clone()),
        last_good_digest: is_good,
        rollout,
        shadow: shadow.map(|shadow| shadow.status()),
        finalizers: entry.footprint.finalizers.clone(),
        webhooks: entry.footprint.webhooks.clone(),
        stranded: None,
    }
}

pub fn recorded_last_good(status: &PluginStatus) -> Option<PluginSpec> {
    serde_json::from_str(status.last_good.as_ref()?).ok()
}

/// Returns the active version if the stored status already has it as the last good one.
pub fn known_good(plugin: &Plugin, entry: &Entry) -> Option<Arc<PluginVersion>> {
    let recorded = PluginSource::of(&recorded_last_good(&plugin.status)?)?;
    entry.active().filter(|_| entry.source.as_deref() == Some(&recorded))
}

fn has_proved(
    spec: &PluginSpec,
    source: &PluginSource,
    version: &PluginVersion,
    rollout: Option<&RolloutStatus>,
) -> bool {
    match (&source.location, &spec.rollout) {
        (Location::Object(..), Some(_)) => {
            rollout.is_some_and(|it| it.phase == RolloutPhase::Proved)
                && PluginSource::of(spec).as_ref() == Some(source)
        }
        (Location::Object(..), None) => version.has_seen_all(None) && version.first_fault().is_none(),
        (Location::File(_) | Location::Bundled(_), _) => version.first_fault().is_none(),
    }
}

fn rollout_status(Plugin { metadata, spec, status }: &Plugin, entry: &Entry, now: Timestamp) -> Option<RolloutStatus> {
    let (rollout, observed_generation) = (spec.rollout.as_ref()?, metadata.generation?);
    // With nothing to go back to, the new version has all objects, whatever phase it had reached.
    let runs_alone = entry.rollout_phase == Some(RolloutPhase::Proving) && !entry.can_go_back;
    let recorded = (status.rollout.clone().filter(|it| it.observed_generation == observed_generation))
        .filter(|it| !(runs_alone && matches!(it.phase, RolloutPhase::Canary | RolloutPhase::RolledBack)));
    let good = recorded_last_good(status).filter(|_| status.last_good_digest.is_some());
    if good.is_some_and(|good| PluginSource::of(&good) == PluginSource::of(spec)) {
        return recorded.map(|it| if it.phase == RolloutPhase::Proved { it } else { rollout::proved(it, now) });
    }
    let judged = || {
        // The supervisor may not have caught up with the phase that was written last.
        let phase = entry.rollout_phase.filter(|phase| recorded.as_ref().is_none_or(|it| it.phase == *phase))?;
        let (active, share) = (entry.active()?, rollout.canary.as_ref());
        let (version, as_canary_of) = match phase {
            RolloutPhase::Canary => (entry.canary()?, Some((&*active, share?))),
            RolloutPhase::Proving if entry.source.as_deref() == PluginSource::of(spec).as_ref() => {
                (active.clone(), None)
            }
            _ => return None,
        };
        let evidence = Evidence {
            totals: version.totals().unwrap_or_default(),
            has_seen_all: version.has_seen_all(as_canary_of),
            needs_objects: !version.manifest().controllers.is_empty(),
            can_go_back: entry.can_go_back,
        };
        let first = || RolloutStatus { observed_generation, phase, since: now, message: String::new(), trace: None };
        Some(rollout::judge(rollout, recorded.clone().unwrap_or_else(first), &evidence, now))
    };
    judged().or(recorded)
}

fn explain_rollback(plugin: &str, RolloutStatus { message, trace, .. }: &RolloutStatus) -> String {
    let hint = trace.map(|trace| format!("; see `davit explain plugin/{plugin} --trace {trace}`")).unwrap_or_default();
    format!("the source was rolled back, since {message:.700}{hint}")
}
