//! Keeps a Server in maintenance for as long as its ServerHold says, and then gives it back.

use std::time::Duration;

use davit_sdk::{
    Cause, Conditions, Controller, Kind, LocalRef, Manifest, Next, NoSettings, Object, ObjectRef, ObjectRule, Plugin,
    Resource, Result, Spec, Stored, Timestamp, Verb, cache,
    crd::{Definition, Scope},
    runtime::{self, println},
};
use metal_api::{
    MaintenancePolicy, Readiness, ServerMaintenanceSpec,
    hold::{self, Hold},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type ServerHold = Object<ServerHoldSpec>;

/// Which Server is needed, and for how long.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ServerHoldSpec {
    /// The Server to take into maintenance. If it is claimed, its owner has to approve.
    server_ref: LocalRef,
    /// How long to keep the Server in maintenance.
    #[schemars(range(min = 0))]
    seconds: i32,
}

/// The progress of the maintenance.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
struct ServerHoldStatus {
    /// When the Server entered maintenance.
    #[schemars(with = "Option<String>")]
    held_since: Option<Timestamp>,
    /// Ready is True once the Server has been given back.
    conditions: Conditions,
}

impl Spec for ServerHoldSpec {
    const KIND: Kind = Kind::new("example.com/v1alpha1", "ServerHold");
    type Status = ServerHoldStatus;
}

#[derive(Debug, PartialEq)]
enum Step {
    Request,
    KeepFor(Duration),
    Release,
}

pub struct ServerHoldPlugin;

davit_sdk::export!(ServerHoldPlugin);

impl Plugin for ServerHoldPlugin {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let definition = Definition::of::<ServerHold>("serverholds", Scope::Namespaced, "Keeps a Server for a while.")
            .text("Server", ".spec.serverRef.name")
            .text("Reason", ".status.conditions[0].reason");
        let manifest = Manifest {
            objects: vec![ObjectRule::new(ServerHold::KIND, [Verb::Read, Verb::PatchStatus])],
            definitions: vec![definition.into_json()],
            ..davit_sdk::manifest!()
        };
        hold::declare(manifest, Controller::on_fields(ServerHold::KIND, ["/spec"]))
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        // A deleted object needs no cleanup, because the garbage collector deletes its ServerMaintenance.
        let Some(mut object) = cache::get::<ServerHold>(key.namespace.as_deref(), &key.name)? else {
            return Ok(Next::Done);
        };
        let (namespace, now) = (key.namespace.as_deref().unwrap_or_default(), runtime::now());
        let terms = ServerMaintenanceSpec {
            server_ref: object.spec.server_ref.clone(),
            policy: MaintenancePolicy::OwnerApproval,
            ..ServerMaintenanceSpec::default()
        };
        match decide(&object, now) {
            Step::Request => match hold::request(&*object, namespace, terms)? {
                Hold::Waiting(why) => report(&mut object, &why, None),
                Hold::Granted(server) => {
                    println!("holding {}", server.name());
                    report(&mut object, &Readiness::waiting_for("Time", "the Server is held"), Some(now))?;
                    Ok(Next::After(Duration::ZERO))
                }
            },
            Step::KeepFor(rest) => Ok(Next::After(rest)),
            Step::Release if hold::release(&*object, namespace)? => {
                report(&mut object, &Readiness::ready("Done", "the Server has been given back"), None)
            }
            Step::Release => Ok(Next::Done),
        }
    }
}

fn decide(object: &ServerHold, now: Timestamp) -> Step {
    let span = Duration::from_secs(object.spec.seconds.unsigned_abs().into());
    match object.status.held_since {
        None => Step::Request,
        Some(since) => runtime::remaining(since, span, now).map_or(Step::Release, Step::KeepFor),
    }
}

fn report(object: &mut Stored<ServerHold>, readiness: &Readiness, granted: Option<Timestamp>) -> Result<Next> {
    object.update(|object| {
        object.status.held_since = object.status.held_since.or(granted);
        object.status.conditions.set(readiness.to_condition());
    })?;
    Ok(Next::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_counts_from_the_grant() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut object = ServerHold::default();
        object.spec.seconds = 60;
        assert_eq!(decide(&object, at(1000)), Step::Request);
        object.status.held_since = Some(at(1000));
        assert_eq!(decide(&object, at(1045)), Step::KeepFor(Duration::from_secs(15)));
        assert_eq!(decide(&object, at(1060)), Step::Release);
    }
}
