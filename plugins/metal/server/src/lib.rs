//! Takes each Server from discovery to Available, powers and boots its machine as its holder asks, and cleans it.
//!
//! A Server's holder is the claim or maintenance that its spec names, and its tenant is the claim. `observe` gathers
//! the facts, `decide` picks the next step, and `reconcile` carries it out.

mod adjustment;
mod decide;
mod discovery;
mod ignition;
mod observe;
mod power_budget;
mod reconcile;
mod records;
mod registry;
mod release_brake;
mod settings;
mod story;

use davit_sdk::{
    AdmissionRule, Cause, Controller, Flag, Keys, Manifest, Next, ObjectRef, ObjectRule, Operation, Plugin, Resource,
    Result, Trigger, Verb, Verdict, Watch, admission, event, feature, http,
    metrics::{self, Metric, MetricSource, Recorded},
    redfish::{Method, RedfishRule},
    runtime,
};
use metal_api::{
    BiosSettings, Bmc, BmcSecret, BootConfiguration, Endpoint, Server, ServerClaim, ServerMaintenance, names,
    secret::Secret,
};
use metal_machine::access;

use crate::{registry::Registration, settings::Settings};

const RECONCILES: &str = "metal_server_reconciliation";
/// Where metal-operator's deployment mounts its template.
const DEFAULT_IGNITION_PATH: &str = "/etc/metal-operator/ignition-template.yaml";

// Indexed fields of Servers.
const STATE: &str = "/status/state";
const BMC_NAME: &str = "/spec/bmcRef/name";
const SECRET_NAME: &str = "/spec/bmc/bmcSecretRef/name";
const CLAIM_NAME: &str = "/spec/serverClaimRef/name";
const MAINTENANCE_NAME: &str = "/spec/serverMaintenanceRef/name";
const SYSTEM_UUID: &str = "fold:/spec/systemUUID";
const UUID: &str = "fold:/spec/uuid";
const SERIAL_NUMBER: &str = "fold:/status/serialNumber";
const FINGERPRINT: &str = "/metadata/annotations/davit.dev~1fingerprint";
const DUPLICATE_OF: &str = "/metadata/annotations/davit.dev~1duplicate-of";
// Indexed fields of claims.
const SERVER_NAME: &str = "/spec/serverRef/name";
const CLAIMED_MACHINE: &str = "/metadata/labels/davit.dev~1machine";

pub struct ServerPlugin;

davit_sdk::export!(ServerPlugin);

impl Plugin for ServerPlugin {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let servers = [BMC_NAME, SECRET_NAME, CLAIM_NAME, MAINTENANCE_NAME, SYSTEM_UUID, UUID]
            .into_iter()
            .chain([SERIAL_NUMBER, FINGERPRINT, DUPLICATE_OF, release_brake::FIELD])
            .fold(Watch::new(Server::KIND).tally(STATE), |watch, field| watch.index([field]));
        let others = [Bmc::KIND, BmcSecret::KIND, Endpoint::KIND, BootConfiguration::KIND];
        // metal-operator's main branch has no maintenances.
        let maintenances = Watch::new(ServerMaintenance::KIND).optional();
        let claims = Watch::new(ServerClaim::KIND).index([SERVER_NAME]).index([CLAIMED_MACHINE]);
        Manifest {
            settings: settings::declared(),
            flags: vec![Flag {
                default_file: Some(DEFAULT_IGNITION_PATH.into()),
                ..Flag::of("discovery-ignition-path")
            }],
            metrics: vec![Metric::new(
                RECONCILES,
                "Reconciles of Servers by result",
                MetricSource::Counter(Recorded::with_labels(["result"])),
            )],
            objects: permissions(),
            redfish: vec![
                RedfishRule::new(Method::Get, "/redfish/**"),
                RedfishRule::new(Method::Patch, "/redfish/v1/Systems/**"),
                RedfishRule::new(Method::Post, "/redfish/v1/Systems/*/Actions/*"),
                RedfishRule::new(Method::Post, "/redfish/v1/Systems/*/VirtualMedia/*/Actions/*"),
                // Supermicro calls the collection `VM1`.
                RedfishRule::new(Method::Post, "/redfish/v1/Managers/*/VM1/*/Actions/*"),
                RedfishRule::new(Method::Post, "/redfish/v1/Managers/*/VirtualMedia/*/Actions/*"),
                RedfishRule::new(Method::Patch, "/redfish/v1/Managers/*/VirtualMedia/*"),
                RedfishRule::new(
                    Method::Post,
                    "/redfish/v1/Managers/*/Actions/Oem/EID_674_Manager.ImportSystemConfiguration",
                ),
                RedfishRule::new(
                    Method::Post,
                    "/redfish/v1/Managers/*/Actions/Oem/OemManager.ImportSystemConfiguration",
                ),
            ],
            watches: [servers, claims, maintenances, registry::watch()]
                .into_iter()
                .chain(others.map(Watch::new))
                .collect(),
            controllers: vec![controller(), Controller::new(Registration::KIND)],
            listeners: vec![registry::listener()],
            admission: vec![AdmissionRule { kind: Server::KIND, operations: vec![Operation::Delete] }],
            requires: vec![feature::REDFISH_ERASES.into()],
            warnings: vec![access::insecure_warning()],
            // metal-operator exits on a bad value for one of these settings, and deployments count on that.
            essential: true,
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        settings.check_cleaning().and_then(|()| ignition::check(settings))
    }

    fn reconcile(key: &ObjectRef, cause: Cause) -> Result<Next> {
        if key.kind == Registration::KIND {
            registry::reconcile(key, &runtime::settings()?)
        } else {
            let result = reconcile::server(&key.name, cause, &runtime::settings()?);
            metrics::count(RECONCILES, &[if result.is_ok() { "success" } else { "error_reconcile" }]);
            result
        }
    }

    fn handle(request: http::Request) -> http::Response {
        registry::serve(&request)
    }

    fn review(request: &admission::Request) -> Result<Verdict> {
        let server: Server = request.old_object()?;
        let deletion_blocker = decide::deletion_blocker(&server, observe::has_lost_bmc(&server)?);
        Ok(deletion_blocker.map_or(Verdict::Allow, |message| Verdict::Forbid { message }))
    }
}

fn permissions() -> Vec<ObjectRule> {
    let own = [
        ObjectRule::new(Server::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
        ObjectRule::new(BootConfiguration::KIND, [Verb::Read, Verb::Delete]),
        ObjectRule::new(BootConfiguration::KIND, [Verb::Create, Verb::Patch]).in_namespace(settings::NAMESPACE),
        ObjectRule::new(Secret::KIND, [Verb::Create, Verb::Patch]).in_namespace(settings::NAMESPACE),
        ObjectRule::new(Registration::KIND, [Verb::Read, Verb::Delete]).in_namespace(settings::NAMESPACE),
        // Patch is needed to mark a claim's operation as done.
        ObjectRule::new(ServerClaim::KIND, [Verb::Read, Verb::Patch]),
        ObjectRule::new(BiosSettings::KIND, [Verb::Delete]),
        event::permission(),
    ];
    let read_only = [Bmc::KIND, ServerMaintenance::KIND, observe::ForeignMaintenance::KIND]
        .map(|kind| ObjectRule::new(kind, [Verb::Read]));
    own.into_iter().chain(read_only).chain(access::permissions()).collect()
}

fn controller() -> Controller {
    let naming = |kind, field: &str| Trigger::new(kind, Keys::NamingItAt(field.into()));
    // The conditions are left out: a failed reconcile writes them, and would then be retried without backoff.
    let own = ["/spec", "/metadata/annotations", "/metadata/deletionTimestamp", "/status/state", "/status/powerState"];
    Controller::on_fields(Server::KIND, own)
        .trigger(Trigger::new(BootConfiguration::KIND, Keys::ReferencedAt("/spec/serverRef".into())))
        .trigger(naming(Bmc::KIND, BMC_NAME).on_fields([
            "/spec",
            "/metadata/annotations/davit.dev~1certificate-sha256",
            "/status/ip",
            "/status/conditions",
        ]))
        .trigger(naming(BmcSecret::KIND, SECRET_NAME))
        .trigger(naming(ServerClaim::KIND, CLAIM_NAME).on_fields([
            "/spec/serverRef",
            "/spec/power",
            "/spec/image",
            "/metadata/annotations",
        ]))
        .trigger(Trigger::new(ServerClaim::KIND, Keys::ReferencedAt("/spec/serverRef".into())).on_fields([
            "/spec/serverRef",
            "/metadata/labels",
            "/metadata/deletionTimestamp",
        ]))
        .trigger(naming(Server::KIND, DUPLICATE_OF).on_fields([CLAIM_NAME, FINGERPRINT, DUPLICATE_OF]))
        .trigger(naming(ServerMaintenance::KIND, MAINTENANCE_NAME).on_fields([
            "/spec/serverRef",
            "/spec/serverPower",
            "/spec/serverBootConfigurationTemplate",
            "/metadata/annotations",
            "/status/state",
        ]))
        .concurrency_from(settings::CONCURRENCY)
        .finalizing(names::SERVER_FINALIZER)
}
