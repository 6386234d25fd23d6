//! The life of one plugin name: start what is desired for it, and keep a fallback running meanwhile.

use std::{future::pending, sync::Arc, time::Duration};

use davit_api::{Canary, RolloutPhase};
use davit_controller::{CallObserver, Role};
use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    candidate::Candidate,
    context::Context,
    desired::{DesiredPlugin, Location, PluginSource},
    error::{EssentialPluginFailed, StartError},
    registry::Phase,
    running::Running,
    shadow::Shadow,
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const MAX_RETRY: Duration = Duration::from_secs(5);

/// Why the supervisor stops working towards a [`DesiredPlugin`].
enum Interruption {
    /// Something else is desired now, so a compile or a wait for the old source is abandoned.
    Superseded,
    /// The plugin is essential, and can never start.
    Fatal(StartError),
}

pub struct Supervisor {
    context: Arc<Context>,
    name: String,
    /// Whether the operator exits if the bundled plugin of this name can never run.
    is_essential: bool,
    /// Whether the supervisor has acted on a Plugin object since the operator started.
    has_seen_object: bool,
    /// The generation of the Plugin object for which every fallback has been refused.
    lost_fallbacks_at: Option<i64>,
    desired: watch::Receiver<DesiredPlugin>,
    active: Option<Running>,
    /// The active version's dispatcher calls the canary, so its own controllers start only if it is promoted.
    canary: Option<(Running, Canary)>,
    shadow: Option<(Running, Arc<Shadow>)>,
}

impl Supervisor {
    pub fn new(
        context: Arc<Context>,
        name: String,
        is_essential: bool,
        desired: watch::Receiver<DesiredPlugin>,
    ) -> Self {
        Self {
            context,
            name,
            is_essential,
            has_seen_object: false,
            lost_fallbacks_at: None,
            desired,
            active: None,
            canary: None,
            shadow: None,
        }
    }

    pub async fn run(mut self, stop: CancellationToken) -> Result<(), EssentialPluginFailed> {
        let follow = async {
            loop {
                let mut desired = self.desired.borrow_and_update().clone();
                desired.has_lost_fallbacks = self.lost_fallbacks_at.is_some_and(|it| Some(it) == desired.generation);
                let converged = self.converge(&desired).await;
                let wait_for_change = async {
                    converged?;
                    unless_superseded(&mut self.desired, pending::<()>()).await
                };
                if let Err(Interruption::Fatal(cause)) = wait_for_change.await {
                    return EssentialPluginFailed { plugin: self.name.clone(), cause };
                }
            }
        };
        let failure = stop.run_until_cancelled(follow).await;
        for running in self.active.iter_mut().chain(self.shadow.as_mut().map(|(running, _)| running)) {
            running.controllers.stop().await;
        }
        failure.map_or(Ok(()), Err)
    }

    /// Retries with backoff until all that is desired runs, or has failed for good.
    async fn converge(&mut self, desired: &DesiredPlugin) -> Result<(), Interruption> {
        let (sources, shadow_source, canary) = match desired.spec.suspend {
            true => (Vec::new(), None, None),
            false => (desired.sources(), desired.shadow(), desired.canary()),
        };
        self.end_canary_unless(canary.as_ref(), sources.first()).await;
        let shadow_role = if sources.is_empty() { Role::DryRun } else { Role::Shadow };
        self.shadow.take_if(|(it, _)| (Some(&*it.source), it.version.role) != (shadow_source.as_ref(), shadow_role));
        self.context.registry.set_shadow(&self.name, self.shadow.as_ref().map(|(_, shadow)| shadow));
        let phase_without_errors = match (&shadow_source, sources.is_empty()) {
            _ if desired.spec.suspend => Phase::Suspended,
            (None, true) => Phase::Removed,
            _ if desired.rollout_phase() == Some(RolloutPhase::RolledBack) => Phase::Blocked(StartError::RolledBack),
            _ => Phase::Running,
        };
        let mut candidates: Vec<_> = sources.into_iter().map(|source| Candidate::new(source, Role::Active)).collect();
        let mut shadow = shadow_source.map(|source| Candidate::new(source, shadow_role));
        let mut canary = canary.map(|(source, share)| (Candidate::new(source, Role::Active), share));
        // After a restart, the last good version starts first, since a pull or a compile of the new one may never end.
        if let (false, [_, fallback]) = (self.has_seen_object, &mut candidates[..])
            && matches!(fallback.source.location, Location::Object(..))
            && desired.allows_fallback(&fallback.source)
        {
            self.activate_first(desired, std::slice::from_mut(fallback)).await?;
        }
        self.has_seen_object |= desired.generation.is_some();
        let (mut wait, mut logged) = (FIRST_RETRY, Vec::new());
        loop {
            let mut errors = self.activate_first(desired, &mut candidates).await?;
            if desired.holds_back_wanted() && self.active.is_none() && errors.iter().all(|(_, it)| it.is_a_refusal()) {
                errors.iter().for_each(|(location, error)| self.log(location, error));
                self.lost_fallbacks_at = desired.generation;
                return Err(Interruption::Superseded);
            }
            if let Some(candidate) = shadow.as_mut().filter(|_| self.shadow.is_none()) {
                match unless_superseded(&mut self.desired, candidate.advance(&self.context, &self.name)).await? {
                    Ok(running) => self.start_shadow(running),
                    Err(error) => errors.insert(0, (candidate.source.location.clone(), error)),
                }
            }
            if let Some((candidate, share)) = canary.as_mut().filter(|_| self.canary.is_none() && errors.is_empty()) {
                let advanced =
                    unless_superseded(&mut self.desired, candidate.advance(&self.context, &self.name)).await?;
                if let Err(error) = advanced.and_then(|running| self.start_canary(running, share)) {
                    errors.push((candidate.source.location.clone(), error));
                }
            }
            let phase = errors.first().map_or(phase_without_errors.clone(), |(_, error)| Phase::Blocked(error.clone()));
            self.context.registry.set_phase(&self.name, phase, desired);
            errors.iter().filter(|it| !logged.contains(*it)).for_each(|(location, error)| self.log(location, error));
            logged.clone_from(&errors);
            if errors.iter().all(|(_, error)| error.is_final()) {
                return Ok(());
            }
            unless_superseded(&mut self.desired, sleep(wait)).await?;
            wait = MAX_RETRY.min(2 * wait);
        }
    }

    /// Activates the first candidate that can start, unless the running version may stay as a fallback.
    /// Returns the errors of the candidates that it tried in vain.
    async fn activate_first(
        &mut self,
        desired: &DesiredPlugin,
        candidates: &mut [Candidate],
    ) -> Result<Vec<(Location, StartError)>, Interruption> {
        let mut errors = Vec::new();
        for (position, candidate) in candidates.iter_mut().enumerate() {
            let running = self.active.as_ref().map(|running| &*running.source);
            if position > 0 && !desired.allows_fallback(&candidate.source) {
                continue;
            }
            if running == Some(&candidate.source) {
                return Ok(errors);
            }
            let error = match unless_superseded(&mut self.desired, candidate.advance(&self.context, &self.name)).await?
            {
                Ok(next) => {
                    self.swap(Some(next)).await;
                    return Ok(errors);
                }
                Err(error) => error,
            };
            let location = candidate.source.location.clone();
            let is_plain_bundled = matches!(location, Location::Bundled(_)) && !candidate.source.has_overrides();
            if self.is_essential && is_plain_bundled && error.is_final() {
                return Err(Interruption::Fatal(error));
            }
            // A file that is only waiting gets no fallback: it was put there so that the bundled plugin would not run.
            let is_worth_waiting_for = matches!(location, Location::File(_)) && !error.is_final();
            errors.push((location, error));
            if running.is_some_and(|running| desired.allows_fallback(running)) {
                return Ok(errors);
            }
            if is_worth_waiting_for {
                break;
            }
        }
        self.swap(None).await;
        Ok(errors)
    }

    /// Stops the active version's controllers, and starts those of the next version, if there is one.
    async fn swap(&mut self, mut next: Option<Running>) {
        if let Some(previous) = &mut self.active {
            previous.controllers.stop().await;
        }
        self.end_canary();
        self.context.registry.set_active(&self.name, next.as_ref());
        if let Some(running) = &mut next {
            running.start(self.shadow_feed());
            let (version, digest) = (&running.version.manifest().version, running.version.plugin.digest());
            tracing::info!(plugin = self.name, version, %digest, source = %running.source.location, "plugin running");
        } else if let Some(previous) = &self.active {
            previous.ports.unroute();
            self.context.runtime.forget(&self.name);
            tracing::info!(plugin = self.name, "plugin removed");
        }
        // The previous version is dropped last, so that the caches, queues and ports that both use stay open.
        self.active = next;
    }

    fn start_canary(&mut self, running: Running, share: &Canary) -> Result<(), StartError> {
        let active = &self.active.as_ref().expect("a version has started without an error").version;
        let obstacle =
            active.obstacle_to_canary(&running.version).or(share.selector.validate().err().map(|it| it.to_string()));
        if let Some(obstacle) = obstacle {
            return Err(StartError::Refused(format!("it cannot be a canary: {obstacle}")));
        }
        active.set_canary(Some((running.version.clone(), share.clone())));
        self.context.registry.set_canary(&self.name, Some(&running.version));
        tracing::info!(plugin = self.name, digest = %running.version.plugin.digest(), "canary running");
        self.canary = Some((running, share.clone()));
        Ok(())
    }

    /// Keeps the canary if it is still the desired one, promotes it if its source is to be active, and else drops it.
    async fn end_canary_unless(
        &mut self,
        desired: Option<&(PluginSource, Canary)>,
        to_be_active: Option<&PluginSource>,
    ) {
        let Some((running, share)) = &self.canary else { return };
        if to_be_active == Some(&running.source) {
            let promoted = self.canary.take().map(|(running, _)| running);
            self.swap(promoted).await;
        } else if desired.is_none_or(|desired| (&desired.0, &desired.1) != (&running.source, share)) {
            self.end_canary();
        }
    }

    fn end_canary(&mut self) {
        self.active.iter().for_each(|active| active.version.set_canary(None));
        self.context.registry.set_canary(&self.name, None);
        self.canary = None;
    }

    fn start_shadow(&mut self, mut running: Running) {
        running.start(self.shadow_feed());
        let shadow = Arc::new(Shadow::new(running.version.clone()));
        self.context.registry.set_shadow(&self.name, Some(&shadow));
        // The active version reconciles all its objects again, since a faulty shadow may act on those that are at rest.
        if let Some(Running { version, .. }) = &self.active {
            version.manifest().controllers.iter().for_each(|controller| version.queue_all_keys(controller));
        }
        tracing::info!(plugin = self.name, digest = %running.version.plugin.digest(), "plugin shadowing");
        self.shadow = Some((running, shadow));
    }

    /// Makes the observer that passes each of the active version's calls to whichever shadow the plugin has by then.
    fn shadow_feed(&self) -> CallObserver {
        let registry = self.context.registry.clone();
        Arc::new(move |active, recorded| {
            if let Some(shadow) = registry.shadow(active.name()).filter(|shadow| shadow.version.role == Role::Shadow) {
                shadow.replay(active.clone(), recorded);
            }
        })
    }

    fn log(&self, source: &Location, error: &StartError) {
        let plugin = &self.name;
        match error {
            StartError::Refused(cause) => tracing::error!(plugin, %source, cause, "plugin refused"),
            StartError::MissingGrants(_) => tracing::warn!(plugin, %source, reason = %error, "plugin held"),
            _ => tracing::warn!(plugin, %source, reason = %error, "plugin waiting"),
        }
    }
}

/// Runs `work`, but abandons it as soon as something else is desired.
async fn unless_superseded<T>(
    desired: &mut watch::Receiver<DesiredPlugin>,
    work: impl Future<Output = T>,
) -> Result<T, Interruption> {
    tokio::select! {
        biased;
        Ok(()) = desired.changed() => Err(Interruption::Superseded),
        done = work => Ok(done),
    }
}
