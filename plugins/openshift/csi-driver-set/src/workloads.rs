//! Applies the controller Deployment and the node DaemonSet, and reports their rollout.

use std::time::Duration;

use davit_sdk::{Error, ErrorKind, Resource, Result, Stored, Truth, cache, runtime, versions};
use openshift_api::OperatorCondition;

use crate::{
    by_generation,
    kinds::{CredentialsRequest, DaemonSet, Secret, UnstructuredKind},
    manifests::Manifests,
    pass::{Explanation, Pass, prefix_with_object},
    placeholders,
    rollout::{Rollout, Rollouts, STABLE_GENERATION},
    settings::{DRIVER_IMAGE, IMAGES, image_setting},
    unstructured::{Unstructured, digest, set_field},
};

const DEGRADED: &str = "ControllerDegraded";
const PROGRESSING: &str = "ControllerProgressing";
const STUCK_AFTER: Duration = Duration::from_secs(15 * 60);
const DEPENDENCY_PREFIX: &str = "operator.openshift.io/dep-";
const MAX_DEPENDENCY_KEY: usize = 63;

pub fn sync(pass: &mut Pass) -> Result<()> {
    let generation = pass.driver.metadata.generation;
    let manifests = Manifests::read(&pass.settings)?;
    let controller = roll_out(pass, &manifests, |deployment| Rollout::of_deployment(deployment));
    let nodes = roll_out(pass, &manifests, observe_nodes);
    let rollouts = match (controller, nodes) {
        (Ok(controller), Ok(nodes)) => Rollouts { controller, nodes },
        (controller, nodes) => {
            return pass.report_degraded(
                DEGRADED,
                controller.err().into_iter().chain(nodes.err()).collect(),
                Vec::new(),
            );
        }
    };
    if rollouts.waiting().is_none() {
        report_versions(pass);
    }
    let conditions = conditions(pass, &rollouts);
    pass.edit_driver(|driver| {
        driver.status.observed_generation = generation;
        driver.status.ready_replicas = rollouts.ready().or(driver.status.ready_replicas);
        conditions.iter().for_each(|condition| driver.status.set_condition(condition.clone()));
    })
}

fn roll_out<K: UnstructuredKind>(
    pass: &mut Pass,
    manifests: &Manifests,
    observe: fn(&mut Stored<K>) -> Result<Rollout>,
) -> Result<Option<Rollout>> {
    let Some(mut desired) = manifests.of::<K>().next() else { return Ok(None) };
    let with_object_name = prefix_with_object::<K>(&desired);
    let rendered = render(pass, manifests, &mut desired);
    rendered.and_then(|()| observe(&mut by_generation::apply(pass, desired)?)).map(Some).map_err(with_object_name)
}

fn observe_nodes(live: &mut Stored<DaemonSet>) -> Result<Rollout> {
    let rollout = Rollout::of_daemon_set(live)?;
    if let (None, Some(generation)) = (&rollout.waiting, live.metadata().generation) {
        live.update(|live| drop(live.0.metadata.annotations.insert(STABLE_GENERATION.into(), generation.to_string())))?;
    }
    Ok(rollout)
}

fn render(pass: &Pass, manifests: &Manifests, workload: &mut Unstructured) -> Result<()> {
    placeholders::fill(&mut workload.body, &|name| match name {
        "LOG_LEVEL" => Ok(Some(pass.driver.spec.log_level.verbosity().to_string())),
        _ if IMAGES.contains(&name) => {
            pass.settings.image(name).map(|image| Some(image.into())).ok_or_else(|| unset(name))
        }
        _ => Ok(None),
    })?;
    let request = manifests.of::<CredentialsRequest>().next();
    match request.as_ref().and_then(|request| request.body["spec"]["secretRef"]["name"].as_str()) {
        Some(secret) => add_secret_hash(&pass.settings.namespace, secret, workload),
        None => Ok(()),
    }
}

fn unset(variable: &str) -> Error {
    ErrorKind::Invalid.because(format!("{variable} is not set, and neither is --{}", image_setting(variable)))
}

/// Annotates the pod template with a hash of the Secret's data, so that the pods restart when the data changes.
fn add_secret_hash(namespace: &str, secret: &str, workload: &mut Unstructured) -> Result<()> {
    let suffix = format!("{namespace}.{secret}.secret");
    let fits = DEPENDENCY_PREFIX.len() + suffix.len() <= MAX_DEPENDENCY_KEY;
    let mut key = format!("{DEPENDENCY_PREFIX}{}", if fits { suffix } else { digest(suffix) });
    key.truncate(MAX_DEPENDENCY_KEY);
    match cache::get::<Secret>(Some(namespace), secret)? {
        Some(secret) => {
            let data = digest(secret.0.body["data"].to_string());
            set_field(&mut workload.body, &["spec", "template", "metadata", "annotations", &key], data.as_str());
            workload.metadata.annotations.insert(key, data)
        }
        None => workload.metadata.annotations.insert(key + "-", String::new()),
    };
    Ok(())
}

fn conditions(pass: &Pass, rollouts: &Rollouts) -> [OperatorCondition; 5] {
    let unavailable = (!rollouts.are_available()).then_some(Explanation("Deploying", "Waiting for the driver's pods"));
    let progressing = rollouts.waiting().map(|message| Explanation("Deploying", message));
    let stuck = rollouts.controller.as_ref().and_then(|controller| controller.waiting.as_ref());
    let stuck = stuck.filter(|_| is_overdue(pass)).map(|waiting| format!("{waiting}, for over 15 minutes"));
    let degraded = stuck.as_deref().map(|message| Explanation("SyncError", message));
    [
        pass.condition("ControllerAvailable", unavailable.is_none(), unavailable.unwrap_or(Explanation::AS_EXPECTED)),
        pass.condition(PROGRESSING, progressing.is_some(), progressing.unwrap_or(Explanation::AS_EXPECTED)),
        pass.condition(DEGRADED, degraded.is_some(), degraded.unwrap_or(Explanation::AS_EXPECTED)),
        pass.condition("ControllerPrereqsSatisfied", true, Explanation::AS_EXPECTED),
        pass.condition("ControllerUpgradeable", true, Explanation::AS_EXPECTED),
    ]
}

fn is_overdue(pass: &Pass) -> bool {
    pass.driver.status.condition(&pass.condition_type(PROGRESSING)).is_some_and(|progressing| {
        progressing.status == Truth::True
            && runtime::remaining(progressing.last_transition_time, STUCK_AFTER, runtime::now()).is_none()
    })
}

/// Reports the driver's and the operator's versions. Every pass does so, because the host forgets them when it
/// restarts.
fn report_versions(Pass { driver, settings }: &Pass) {
    let operand = match (settings.versions.operand_image_version.as_str(), settings.image(DRIVER_IMAGE)) {
        ("", Some(image)) => versions::of_image(&**driver, &settings.namespace, image),
        (given, _) => given.into(),
    };
    let operator = &settings.versions.operator_image_version;
    for (name, version) in [(settings.operand_name.as_str(), &operand), ("operator", operator)] {
        if version.is_empty() { versions::unset(name) } else { versions::set(name, version) }
    }
}
