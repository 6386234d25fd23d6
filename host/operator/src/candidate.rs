//! Takes a choice as far towards running as it can go, and keeps that progress for the next try.

use std::sync::Arc;

use davit_api::Grants;
use davit_contract::Manifest;
use davit_gate::{Guarded, Supervision};
use davit_policy::{grants_for, missing_grants};
use davit_sandbox::Plugin;

use crate::{
    access, artifact,
    host::Host,
    running::{Ports, Running},
    setback::Setback,
    version::{Role, Version},
    wish::{Choice, Origin},
};

pub struct Candidate {
    pub choice: Choice,
    role: Role,
    /// One that is final.
    verdict: Option<Setback>,
    plugin: Option<Arc<Plugin>>,
    ports: Ports,
    version: Option<Arc<Version>>,
}

impl Candidate {
    pub fn new(choice: Choice, role: Role) -> Self {
        Self { choice, role, verdict: None, plugin: None, ports: Ports::default(), version: None }
    }

    /// Returns it with its caches filled and its events being queued, but not yet started.
    pub async fn advance(&mut self, host: &Arc<Host>, name: &str) -> Result<Running, Setback> {
        if let Some(verdict) = &self.verdict {
            return Err(verdict.clone());
        }
        let attempt = self.attempt(host, name).await;
        self.verdict = attempt.as_ref().err().filter(|setback| setback.is_final()).cloned();
        attempt
    }

    async fn attempt(&mut self, host: &Arc<Host>, name: &str) -> Result<Running, Setback> {
        let version = match &self.version {
            Some(version) => version.clone(),
            None => {
                let guarded = self.guard(host, name).await?;
                self.equip(host, guarded.manifest()).await?;
                self.version
                    .insert(Arc::new(Version::new(host.clone(), guarded, self.choice.clone(), self.role)))
                    .clone()
            }
        };
        let namespaced = version.sync().await.map_err(Setback::Waiting)?;
        (self.plugin, self.version) = (None, None);
        Ok(Running::new(version, std::mem::take(&mut self.ports), &namespaced))
    }

    async fn load(&mut self, host: &Host, name: &str) -> Result<Arc<Plugin>, Setback> {
        if let Some(plugin) = &self.plugin {
            return Ok(plugin.clone());
        }
        let bytes = artifact::read(host, &self.choice.origin).await?;
        let plugin = host.sandbox.load(&bytes, self.choice.sandbox_limits()).await.map_err(Setback::refused)?;
        let Manifest { name: own, settings, .. } = plugin.manifest();
        if own != name {
            return Err(Setback::Refused(match self.choice.origin {
                Origin::File(_) => format!("it is the plugin {own:?}, so its file must be named {own}.wasm"),
                _ => format!("it is the plugin {own:?}, so its Plugin must have that name"),
            }));
        }
        if let Some(key) = self.choice.settings.keys().find(|key| settings.iter().all(|setting| setting.name != **key))
        {
            return Err(Setback::Refused(format!("it has no setting {key:?}")));
        }
        for setting in host.settings.undeclared(plugin.manifest()) {
            tracing::warn!(plugin = name, setting, "the plugin has no such setting");
        }
        Ok(self.plugin.insert(Arc::new(plugin)).clone())
    }

    async fn guard(&mut self, host: &Host, name: &str) -> Result<Guarded, Setback> {
        let plugin = self.load(host, name).await?;
        // Before the plugin sees its settings, since an objection to them could quote them.
        self.check_grants(Grants { host_settings: grants_for(plugin.manifest()).host_settings, ..Grants::default() })?;
        let settings =
            host.settings.resolve_with(plugin.manifest(), &self.choice.settings).map_err(Setback::waiting)?;
        let supervision =
            if self.role == Role::Active { host.supervision.clone() } else { Supervision::of_a_dry_run() };
        let guarded = Guarded::new(plugin, settings, supervision).await.map_err(Setback::refused)?;
        self.check_grants(grants_for(guarded.manifest()))?;
        Ok(guarded)
    }

    fn check_grants(&self, asked: Grants) -> Result<(), Setback> {
        let Origin::Object(_, granted) = &self.choice.origin else { return Ok(()) };
        Some(missing_grants(&asked, granted))
            .filter(|excess| !excess.is_empty())
            .map_or(Ok(()), |excess| Err(Setback::Held(excess)))
    }

    async fn equip(&mut self, host: &Host, manifest: &Manifest) -> Result<(), Setback> {
        let is_live = self.role == Role::Active && host.preview.is_none();
        if is_live {
            // Before the caches fill, so that clients hear "try again" meanwhile.
            self.ports.open(host, manifest).await?;
        }
        // A Plugin object may yet suspend or replace it.
        host.are_wishes_whole.subscribe().wait_for(|are_whole| *are_whole).await.ok();
        // No watch starts before all can, so a plugin that a cluster has no use for costs it nothing.
        for watch in manifest.watches.iter().filter(|watch| !watch.optional) {
            host.cluster.discover(&watch.kind).await?;
        }
        // An installation's RBAC is made for its bundled plugins, and asking costs a request for each verb.
        if is_live && !matches!(self.choice.origin, Origin::Bundled(_)) {
            access::check(host, manifest).await?;
        }
        Ok(())
    }
}
