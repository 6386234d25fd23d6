//! Runs a case once as it is written, and for the crash sweep once more for each mishap at each effect.

use std::{collections::BTreeMap, sync::LazyLock};

use anyhow::{Context, Error, Result, anyhow, ensure};
use davit_apiserver::NameRule;
use davit_contract::{Manifest, Method, Setting};
use davit_dev::RemoteApi;
use davit_testkit::{Api, Effect, Mishap, Rig};
use davit_trace::recorded_setting;
use serde_json::Value;

use super::{Case, Server, conduct::describe};

const LOG_LINES_SHOWN: usize = 10;

impl Case {
    /// Whether a real API server could take the case's objects. It takes none exactly as they are given.
    pub fn fits_a_cluster(&self) -> bool {
        self.steps.iter().all(|step| step.restore.is_empty())
    }

    /// Runs the case in memory or on `cluster`, and returns the number of runs, which is more than one for a crash sweep.
    pub fn run(&self, component: &[u8], cluster: Option<&RemoteApi>) -> Result<usize> {
        let clean = self.play(component, cluster, None)?;
        let fates = (0..clean.len()).filter(|_| self.crash_sweep).flat_map(|at| Mishap::ALL.map(|mishap| (at, mishap)));
        let mut runs = 1;
        for (at, mishap) in fates {
            let survive = || check_repeats(&clean, &self.play(component, cluster, Some((at, mishap)))?);
            survive().with_context(|| format!("with the mishap {mishap:?} at the effect {}", describe(&clean[at])))?;
            runs += 1;
        }
        Ok(runs)
    }

    /// Runs the steps once, and returns the plugin's effects. `fate` names an effect by number, and its mishap.
    fn play(
        &self,
        component: &[u8],
        cluster: Option<&RemoteApi>,
        fate: Option<(usize, Mishap)>,
    ) -> Result<Vec<Effect>> {
        let plugin = davit_testkit::try_load(component).map_err(Error::msg)?;
        let (rig, mut effects, mut seen) = (self.set_up(component, plugin.manifest(), cluster)?, Vec::new(), 0..);
        rig.sabotage(move |_| {
            seen.next().zip(fate).and_then(|(number, (at, mishap))| (number == at).then_some(mishap))
        });
        for (number, step) in (1..).zip(&self.steps) {
            let taken = step.take(&rig, plugin.manifest(), fate.is_some()).map(|own| effects.extend(own));
            taken.map_err(|failure| {
                let log = rig.log_lines();
                let tail: String = log[log.len().saturating_sub(LOG_LINES_SHOWN)..]
                    .iter()
                    .map(|line| format!("\nlog: {line}"))
                    .collect();
                anyhow!("step {number}: {failure:#}{tail}")
            })?;
        }
        Ok(effects)
    }

    fn set_up(&self, component: &[u8], manifest: &Manifest, cluster: Option<&RemoteApi>) -> Result<Rig> {
        static OPENSHIFT: LazyLock<Vec<Value>> = LazyLock::new(davit_dev::openshift_crds);
        let in_memory = || Ok(if self.strict { Api::strict() } else { Api::default() });
        let rig = Rig::with_definitions(cluster.map_or_else(in_memory, RemoteApi::fresh)?)?;
        OPENSHIFT.iter().try_for_each(|definition| rig.define(definition))?;
        // A plugin can watch another project's kind only once that is defined, so definitions come before the first step.
        let applied = self.steps.first().into_iter().flat_map(|step| &step.apply);
        applied
            .filter(|it| it.target.kind.kind == "CustomResourceDefinition" && (self.strict || cluster.is_some()))
            .try_for_each(|it| rig.define(&it.json))?;
        rig.collect_garbage(self.strict);
        rig.focus_on(&manifest.name);
        rig.apply_admission(self.strict);
        self.starts_at.into_iter().for_each(|time| rig.set_clock(time));
        if self.assume_logins {
            rig.assume_logins();
        }
        let is_new = |kind: &'static str, name: &str| {
            ensure!(
                NameRule::Subdomain.accepts(name),
                "{name:?} cannot name a {kind}; use lower-case letters, digits, hyphens and dots"
            );
            let taken = rig.list(&davit_contract::Kind::new("metal.ironcore.dev/v1alpha1", kind));
            ensure!(taken.iter().all(|object| object["metadata"]["name"] != name), "the {kind} {name} is given twice");
            Ok(())
        };
        for server @ Server { name, claim, .. } in &self.servers {
            is_new("Server", name)?;
            match claim {
                Some(claim) => {
                    is_new("ServerClaim", claim).map(|()| rig.reserved_server_on(name, claim, server.hardware()))?
                }
                None => rig.available_server_on(name, server.hardware()),
            };
        }
        for name in &self.claims {
            is_new("ServerClaim", name).map(|()| rig.claim(name))?;
        }
        let bundled = |name: &String| {
            davit_bundle::component(name).with_context(|| format!("no bundled plugin is named {name:?}"))
        };
        let others: Vec<_> = self.alongside.iter().map(bundled).collect::<Result<_>>()?;
        let recorded =
            |setting: &Setting| Some((setting.name.clone(), recorded_setting(&self.recorded_settings, setting)?));
        let recorded: BTreeMap<_, _> = manifest.settings.iter().filter_map(recorded).collect();
        let given = recorded.iter().chain(&self.settings).map(|(name, value)| (name.as_str(), value.as_str()));
        let settings: Vec<_> = [("probe-os-image", "probe:test"), ("registry-url", "http://registry.test")]
            .into_iter()
            .chain(given)
            .collect();
        let mut declared = Vec::new();
        for component in others.into_iter().chain([component]) {
            rig.start(component, &settings)?;
            declared
                .extend(davit_testkit::load(component).manifest().settings.iter().map(|setting| setting.name.clone()));
        }
        match self.settings.keys().find(|name| !declared.contains(name)) {
            Some(name) => Err(anyhow!("no plugin of this case has the setting {name:?}")),
            None => Ok(rig),
        }
    }
}

/// A POST cannot be taken back, so none may be carried out more often than without the mishap.
fn check_repeats(clean: &[Effect], troubled: &[Effect]) -> Result<()> {
    let address = |effect: &Effect| match effect {
        Effect::Redfish { method: Method::Post, origin, path, .. } => Some(format!("{origin}{path}")),
        Effect::Http { method: Method::Post, url, .. } => Some(url.clone()),
        _ => None,
    };
    for url in troubled.iter().filter_map(address) {
        let [usual, now] =
            [clean, troubled].map(|all| all.iter().filter_map(address).filter(|other| *other == url).count());
        ensure!(now <= usual, "POST {url} was carried out {now} times, and not {usual}");
    }
    Ok(())
}
