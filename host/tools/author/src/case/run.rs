//! Runs a case once as it is written, and for the crash sweep once more for each mishap at each effect.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use davit_api::Policy;
use davit_contract::{Method, ObjectRef};
use davit_testkit::{Canned, Effect, Mishap, Rig};

use super::{Case, Document, Reply, Server, Step, expect::describe};

/// The extra time that a step's objects get to reach their expected state after a mishap.
const RECOVERY: Duration = Duration::from_secs(600);
/// A wait that outlasts the first backoff after any mishap.
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LOG_LINES_SHOWN: usize = 10;

impl Case {
    /// Runs the case, and returns the number of runs, which is more than one for a crash sweep.
    pub fn run(&self, component: &[u8]) -> Result<usize> {
        let clean = self.play(component, None)?;
        let fates = (0..clean.len()).filter(|_| self.crash_sweep).flat_map(|at| Mishap::ALL.map(|mishap| (at, mishap)));
        let mut runs = 1;
        for (at, mishap) in fates {
            let survive = || check_repeats(&clean, &self.play(component, Some((at, mishap)))?);
            survive().with_context(|| format!("with the mishap {mishap:?} at the effect {}", describe(&clean[at])))?;
            runs += 1;
        }
        Ok(runs)
    }

    /// Runs the steps once, and returns the plugin's effects. `fate` names an effect by number, and its mishap.
    fn play(&self, component: &[u8], fate: Option<(usize, Mishap)>) -> Result<Vec<Effect>> {
        let (rig, mut effects, mut seen) = (self.set_up(component)?, Vec::new(), 0..);
        rig.sabotage(move |_| {
            seen.next().zip(fate).and_then(|(number, (at, mishap))| (number == at).then_some(mishap))
        });
        for (number, step) in (1..).zip(&self.steps) {
            let log = || rig.log_lines().iter().map(ToString::to_string).collect::<Vec<_>>();
            let logged = log().len();
            let taken = step.take(&rig, fate.is_some()).and_then(|()| {
                let own = rig.take_effects();
                if fate.is_none() {
                    step.expect.check_conduct(&own, &log()[logged..])?;
                    step.expect.check_held(&rig.held())?;
                }
                effects.extend(own);
                step.expect.check_objects(&rig)
            });
            taken.map_err(|failure| {
                let log = log();
                let tail: String = log[log.len().saturating_sub(LOG_LINES_SHOWN)..]
                    .iter()
                    .map(|line| format!("\nlog: {line}"))
                    .collect();
                anyhow!("step {number}: {failure:#}{tail}")
            })?;
        }
        Ok(effects)
    }

    fn set_up(&self, component: &[u8]) -> Result<Rig> {
        let (rig, plugin) = (Rig::default(), davit_testkit::try_load(component).map_err(Error::msg)?);
        rig.focus_on(&plugin.manifest().name);
        let is_new = |kind: &'static str, name: &str| {
            let taken = rig.list(&davit_contract::Kind::new("metal.ironcore.dev/v1alpha1", kind));
            ensure!(taken.iter().all(|object| object["metadata"]["name"] != name), "the {kind} {name} is given twice");
            Ok(())
        };
        for Server { name, claim } in &self.servers {
            is_new("Server", name)?;
            match claim {
                Some(claim) => is_new("ServerClaim", claim).map(|()| rig.reserved_server(name, claim))?,
                None => rig.available_server(name),
            };
        }
        for name in &self.claims {
            is_new("ServerClaim", name).map(|()| rig.claim(name))?;
        }
        let bundled = |name: &String| {
            davit_bundle::component(name).with_context(|| format!("no bundled plugin is named {name:?}"))
        };
        let others: Vec<_> = self.alongside.iter().map(bundled).collect::<Result<_>>()?;
        let given = self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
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

impl Step {
    fn take(&self, rig: &Rig, is_sabotaged: bool) -> Result<()> {
        for Reply { method, url, status, body } in &self.replies {
            let (method, status) = (method.unwrap_or(Method::Get), status.unwrap_or(200));
            rig.reply(Canned { method, url: url.clone(), status, body: body.clone() });
        }
        for Document { target, json } in &self.apply {
            apply(rig, target, json.clone())?;
        }
        for Document { target, .. } in &self.delete {
            ensure!(!rig.get(target).is_null(), "{target} cannot be deleted, since it does not exist");
            rig.delete(target);
        }
        let extra = if is_sabotaged { FIRST_RETRY } else { Duration::ZERO };
        rig.try_run_until(self.wait + extra, || false).map_err(Error::msg)?;
        if is_sabotaged {
            rig.try_run_until(RECOVERY, || self.expect.check_objects(rig).is_ok()).map_err(Error::msg)?;
        }
        Ok(())
    }
}

fn apply(rig: &Rig, target: &ObjectRef, mut json: serde_json::Value) -> Result<()> {
    if target.kind.group() == davit_api::GROUP && target.kind.kind == "Policy" {
        serde_json::from_value::<Policy>(json.clone()).with_context(|| target.to_string())?;
    }
    // An object that was copied from a cluster has a resourceVersion, which would make the write conflict.
    json["metadata"].as_object_mut().and_then(|metadata| metadata.remove("resourceVersion"));
    if rig.get(target).is_null() {
        rig.create(json);
    } else {
        rig.patch(target, json);
    }
    Ok(())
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
