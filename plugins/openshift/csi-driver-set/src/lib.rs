//! Installs the CSI driver that its settings describe, and keeps it as its manifests say.
//!
//! Five controllers work on the one ClusterCSIDriver. Each has its own queue key, conditions and backoff, so that a
//! failure in one does not delay the others.

mod by_generation;
mod credentials;
mod kinds;
mod log_level;
mod management;
mod manifests;
mod pass;
mod placeholders;
mod rollout;
mod settings;
mod static_resources;
mod unstructured;
mod workloads;

use std::time::Duration;

use davit_sdk::{
    Cause, Controller, Keys, Kind, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Trigger,
    Verb::{Create, Delete, Patch, PatchStatus, Read},
    Watch, cache, event, runtime, versions,
};
use openshift_api::{ClusterCsiDriver, ManagementState};

use crate::{
    credentials::CloudCredential,
    kinds::{CredentialsRequest, DaemonSet, Deployment, Secret},
    manifests::Manifests,
    pass::Pass,
    settings::{NAMESPACE, Settings},
};

const LOG_LEVEL: &str = "log-level";
const MANAGEMENT: &str = "management-state";
const STATIC_RESOURCES: &str = "static-resources";
const CREDENTIALS: &str = "credentials";
const WORKLOADS: &str = "workloads";
const RESYNC: Duration = Duration::from_secs(60);

pub struct CsiDriverSet;

davit_sdk::export!(CsiDriverSet);

impl Plugin for CsiDriverSet {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let mut objects = vec![
            ObjectRule::new(ClusterCsiDriver::KIND, [Read, Patch, PatchStatus]),
            ObjectRule::new(CredentialsRequest::KIND, [Read, Create, Patch]),
            ObjectRule::new(CloudCredential::KIND, [Read]),
            ObjectRule::new(Deployment::KIND, [Read, Create, Patch]),
            ObjectRule::new(DaemonSet::KIND, [Read, Create, Patch]),
            ObjectRule::new(Secret::KIND, [Read]),
        ];
        objects.extend(static_resources::KINDS.map(|kind| ObjectRule::new(kind, [Read, Create, Patch, Delete])));
        objects.iter_mut().for_each(|rule| rule.namespace = namespace_of(&rule.kind));
        objects.extend([event::permission(), versions::mapping_permission(NAMESPACE)]);

        let mut watches = vec![Watch::new(ClusterCsiDriver::KIND)];
        let keys = [LOG_LEVEL, MANAGEMENT, STATIC_RESOURCES, CREDENTIALS, WORKLOADS];
        let mut controller = Controller::standing(ClusterCsiDriver::KIND, keys);
        let waking = |kind: Kind, key: &str| Trigger::new(kind, Keys::Named(key.into()));
        controller =
            controller.trigger(waking(ClusterCsiDriver::KIND, LOG_LEVEL).on_fields(["/spec/operatorLogLevel"]));
        controller.triggers.extend(keys[1..].iter().map(|key| waking(ClusterCsiDriver::KIND, key)));
        let static_resources = static_resources::KINDS.map(|kind| (Watch::new(kind), STATIC_RESOURCES));
        let credentials =
            [CredentialsRequest::KIND, CloudCredential::KIND].map(|kind| (Watch::new(kind).optional(), CREDENTIALS));
        let workloads = [Deployment::KIND, DaemonSet::KIND, Secret::KIND].map(|kind| (Watch::new(kind), WORKLOADS));
        for (watch, key) in static_resources.into_iter().chain(credentials).chain(workloads) {
            controller.triggers.push(waking(watch.kind.clone(), key));
            watches.push(Watch { namespace: namespace_of(&watch.kind), ..watch });
        }
        Manifest {
            settings: Settings::declared(),
            sets_verbosity: true,
            objects,
            watches,
            controllers: vec![controller],
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        settings.check()?;
        Manifests::read(settings).map(drop).map_err(|error| error.message)
    }

    fn reconcile(key: &ObjectRef, cause: Cause) -> Result<Next> {
        let settings: Settings = runtime::settings()?;
        let driver = cache::get::<ClusterCsiDriver>(None, &settings.driver_name)?;
        if key.name == LOG_LEVEL {
            log_level::follow(driver.as_deref(), cause);
        }
        let Some(driver) = driver else { return Ok(Next::Done) };
        let pass = &mut Pass { driver, settings };
        match (key.name.as_str(), &pass.driver.spec.management_state) {
            (MANAGEMENT, _) => management::report(pass)?,
            (STATIC_RESOURCES, ManagementState::Managed) => static_resources::sync(pass)?,
            (CREDENTIALS, ManagementState::Managed) => credentials::sync(pass)?,
            (WORKLOADS, ManagementState::Managed) => workloads::sync(pass)?,
            _ => {}
        }
        Ok(Next::After(RESYNC))
    }
}

/// Returns the namespace that the plugin's access to this kind is confined to, if there is one.
fn namespace_of(kind: &Kind) -> Option<String> {
    kinds::IN_DRIVER_NAMESPACE.contains(kind).then(|| NAMESPACE.into())
}
