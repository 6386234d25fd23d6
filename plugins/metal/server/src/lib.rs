//! Takes each Server from discovery to Available, and keeps its machine as its holder asks.

mod decide;
mod discovery;
mod holder;
mod ignition;
mod operation;
mod pass;
mod power;
mod reconcile;
mod records;
mod registry;
mod settings;
mod state;

use davit_sdk::{
    AdmissionRule, Cause, Controller, Keys, Manifest, Next, ObjectRef, ObjectRule, Operation, Plugin, Resource, Result,
    Trigger, Verb, Verdict, Watch, admission, event, http,
    redfish::{Method, RedfishRule},
    runtime,
};
use metal_api::{
    BiosSettings, Bmc, BmcSecret, BootConfiguration, Endpoint, Server, ServerClaim, ServerMaintenance, ServerState,
    names,
};
use metal_machine::access;

use crate::{discovery::Secret, registry::Registration, settings::Settings};

// Indexed fields of Servers.
const BMC_NAME: &str = "/spec/bmcRef/name";
const SECRET_NAME: &str = "/spec/bmc/bmcSecretRef/name";
const CLAIM_NAME: &str = "/spec/serverClaimRef/name";
const MAINTENANCE_NAME: &str = "/spec/serverMaintenanceRef/name";
const SYSTEM_UUID: &str = "fold:/spec/systemUUID";
const UUID: &str = "fold:/spec/uuid";

pub struct ServerPlugin;

davit_sdk::export!(ServerPlugin);

impl Plugin for ServerPlugin {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let servers = [BMC_NAME, SECRET_NAME, CLAIM_NAME, MAINTENANCE_NAME, SYSTEM_UUID, UUID]
            .into_iter()
            .fold(Watch::new(Server::KIND).tally("/status/state"), |watch, field| watch.index([field]));
        let others = [
            Bmc::KIND,
            BmcSecret::KIND,
            Endpoint::KIND,
            BootConfiguration::KIND,
            ServerClaim::KIND,
            ServerMaintenance::KIND,
        ];
        Manifest {
            settings: settings::declared(),
            objects: permissions(),
            redfish: vec![
                RedfishRule::new(Method::Get, "/redfish/**"),
                RedfishRule::new(Method::Patch, "/redfish/v1/Systems/**"),
                RedfishRule::new(Method::Post, "/redfish/v1/Systems/*/Actions/*"),
            ],
            watches: [servers, registry::watch()].into_iter().chain(others.map(Watch::new)).collect(),
            controllers: vec![controller(), Controller::new(Registration::KIND)],
            listeners: vec![registry::listener()],
            admission: vec![AdmissionRule { kind: Server::KIND, operations: vec![Operation::Delete] }],
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        ignition::check(settings)
    }

    fn reconcile(key: &ObjectRef, cause: Cause) -> Result<Next> {
        if key.kind == Registration::KIND {
            registry::reconcile(key)
        } else {
            reconcile::server(&key.name, cause, &runtime::settings()?)
        }
    }

    fn handle(request: http::Request) -> http::Response {
        registry::serve(&request)
    }

    fn review(request: &admission::Request) -> Result<Verdict> {
        let server: Server = request.old_object()?;
        let is_forced = server.metadata.annotation(names::FORCE_UPDATE) == Some(names::FORCE_UPDATE_OR_DELETE);
        Ok(if server.status.state != ServerState::Maintenance || is_forced || reconcile::has_lost_its_bmc(&server)? {
            Verdict::Allow
        } else {
            let (annotation, value) = (names::FORCE_UPDATE, names::FORCE_UPDATE_OR_DELETE);
            Verdict::Forbid {
                message: format!(
                    "Server {} is in maintenance; end that, or annotate it with {annotation}={value}",
                    server.name()
                ),
            }
        })
    }
}

fn permissions() -> Vec<ObjectRule> {
    let own = [
        ObjectRule::new(Server::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
        ObjectRule::new(BootConfiguration::KIND, [Verb::Read, Verb::Delete]),
        ObjectRule::new(BootConfiguration::KIND, [Verb::Create, Verb::Patch]).in_namespace(settings::NAMESPACE),
        ObjectRule::new(Secret::KIND, [Verb::Create, Verb::Patch]).in_namespace(settings::NAMESPACE),
        ObjectRule::new(Registration::KIND, [Verb::Read, Verb::Delete]).in_namespace(settings::NAMESPACE),
        ObjectRule::new(BiosSettings::KIND, [Verb::Delete]),
        event::permission(),
    ];
    let read_only =
        [Bmc::KIND, ServerClaim::KIND, ServerMaintenance::KIND].map(|kind| ObjectRule::new(kind, [Verb::Read]));
    own.into_iter().chain(read_only).chain(access::permissions()).collect()
}

fn controller() -> Controller {
    let naming = |kind, field: &str| Trigger::new(kind, Keys::NamingItAt(field.into()));
    // Not the conditions: a failed pass writes those, and would then retry without backing off.
    let own = ["/spec", "/metadata/annotations", "/metadata/deletionTimestamp", "/status/state", "/status/powerState"];
    Controller::on_fields(Server::KIND, own)
        .trigger(Trigger::new(BootConfiguration::KIND, Keys::ReferencedAt("/spec/serverRef".into())))
        .trigger(naming(Bmc::KIND, BMC_NAME).on_fields([
            "/spec",
            "/metadata/annotations",
            "/status/ip",
            "/status/conditions",
        ]))
        .trigger(naming(BmcSecret::KIND, SECRET_NAME))
        .trigger(naming(ServerClaim::KIND, CLAIM_NAME).on_fields([
            "/spec/serverRef",
            "/spec/power",
            "/metadata/annotations",
        ]))
        .trigger(naming(ServerMaintenance::KIND, MAINTENANCE_NAME).on_fields([
            "/spec/serverRef",
            "/spec/serverPower",
            "/metadata/annotations",
            "/status/state",
        ]))
        .concurrency_from(settings::CONCURRENCY)
        .finalizing(names::SERVER_FINALIZER)
}
