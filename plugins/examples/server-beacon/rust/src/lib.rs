//! Makes a Server's light blink for as long as a ServerBeacon says.

use std::time::Duration;

use davit_sdk::{
    crd::{Definition, Scope},
    redfish::{Method, RedfishRule},
    *,
};
use metal_machine::access::{self, OpenServer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

const FINALIZER: &str = "example.com/server-beacon";

type ServerBeacon = Object<ServerBeaconSpec>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ServerBeaconSpec {
    server_ref: LocalRef,
    seconds: u32,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
struct ServerBeaconStatus {
    state: Option<State>,
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
enum State {
    Blinking,
    Done,
}

impl Spec for ServerBeaconSpec {
    const KIND: Kind = Kind::new("example.com/v1alpha1", "ServerBeacon");
    type Status = ServerBeaconStatus;
}

enum Step {
    Start,
    KeepFor(Duration),
    Stop,
    Rest,
}

pub struct ServerBeaconPlugin;

export!(ServerBeaconPlugin);

impl Plugin for ServerBeaconPlugin {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let definition = Definition::of::<ServerBeacon>("serverbeacons", Scope::Namespaced, "Makes a light blink.");
        access::declare(Manifest {
            objects: vec![ObjectRule::new(ServerBeacon::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus])],
            redfish: vec![RedfishRule::new(Method::Patch, "/redfish/v1/Systems/*")],
            watches: vec![Watch::new(ServerBeacon::KIND)],
            controllers: vec![Controller::new(ServerBeacon::KIND).finalizing(FINALIZER)],
            definitions: vec![definition.into_json()],
            ..manifest!()
        })
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        let found = cache::get::<ServerBeacon>(key.namespace.as_deref(), &key.name)?;
        let (Some(mut beacon), now) = (found, runtime::now()) else { return Ok(Next::Done) };
        match decide(&beacon, now) {
            Step::Start => {
                beacon.update(|it| it.metadata.add_finalizer(FINALIZER))?;
                if !set_light(&beacon, "Blinking")? {
                    return Err(ErrorKind::NotFound.because("the Server does not exist"));
                }
                beacon
                    .update(|it| it.status = ServerBeaconStatus { state: Some(State::Blinking), since: Some(now) })?;
            }
            Step::KeepFor(rest) => return Ok(Next::After(rest)),
            Step::Stop => {
                set_light(&beacon, "Off")?;
                beacon.update(|it| it.status.state = Some(State::Done))?;
            }
            Step::Rest => beacon.update(|it| it.metadata.remove_finalizer(FINALIZER))?,
        }
        Ok(Next::Done)
    }
}

fn decide(ServerBeacon { metadata, spec, status }: &ServerBeacon, now: Timestamp) -> Step {
    let span = Duration::from_secs(spec.seconds.into());
    match (status.state, status.since) {
        (Some(State::Done), _) => Step::Rest,
        _ if metadata.is_deleting() => Step::Stop,
        (_, Some(since)) => runtime::remaining(since, span, now).map_or(Step::Stop, Step::KeepFor),
        (_, None) => Step::Start,
    }
}

/// Returns false if there is no such Server.
fn set_light(beacon: &ServerBeacon, state: &str) -> Result<bool> {
    let opened = access::open_server(&beacon.spec.server_ref.name)?;
    let Some(OpenServer { server, bmc, system }) = opened else { return Ok(false) };
    bmc.send(Method::Patch, &system, &json!({"IndicatorLED": state}), &server.key())?.success()?;
    Ok(true)
}
