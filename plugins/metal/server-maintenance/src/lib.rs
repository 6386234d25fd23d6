//! Takes Servers out of service, one maintenance at a time.
//!
//! The Server's `serverMaintenanceRef` is the lock, and each write of it is conditional on the resourceVersion.

mod approval;
mod claim;
mod decide;
mod locator;
mod owner;
mod reconcile;

use davit_sdk::{
    Cause, Controller, Keys, Manifest, Next, NoSettings, ObjectRef, ObjectRule, Plugin, Resource, Result, Trigger,
    Verb, Watch, event,
};
use metal_api::{BootConfiguration, Server, ServerClaim, ServerMaintenance};

const SERVER_NAME: &str = "/spec/serverRef/name";
const CLAIM: &str = "/spec/serverClaimRef";

pub struct ServerMaintenancePlugin;

davit_sdk::export!(ServerMaintenancePlugin);

impl Plugin for ServerMaintenancePlugin {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        Manifest {
            objects: [
                ObjectRule::new(ServerMaintenance::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
                ObjectRule::new(Server::KIND, [Verb::Read, Verb::Patch]),
                ObjectRule::new(ServerClaim::KIND, [Verb::Read, Verb::Patch]),
                ObjectRule::new(BootConfiguration::KIND, [Verb::Read, Verb::Create, Verb::Patch, Verb::Delete]),
                event::permission(),
            ]
            .into_iter()
            .chain(owner::permissions())
            .collect(),
            watches: vec![
                Watch::new(ServerMaintenance::KIND).index([SERVER_NAME]),
                Watch::new(Server::KIND),
                Watch::new(ServerClaim::KIND),
                Watch::new(BootConfiguration::KIND),
            ],
            controllers: vec![
                Controller::new(ServerMaintenance::KIND)
                    .finalizing(metal_api::names::MAINTENANCE_FINALIZER)
                    .trigger(Trigger::new(Server::KIND, Keys::NamingItAt(SERVER_NAME.into())).on_fields([
                        "/spec",
                        "/metadata/annotations",
                        "/status/state",
                        "/status/powerState",
                    ]))
                    .trigger(Trigger::new(BootConfiguration::KIND, Keys::ReferencedAt("/metadata".into()))),
                Controller::on_fields(ServerClaim::KIND, ["/metadata/annotations", "/metadata/labels", SERVER_NAME])
                    .trigger(Trigger::new(Server::KIND, Keys::ReferencedAt(CLAIM.into())).on_fields([CLAIM])),
                Controller::on_fields(Server::KIND, ["/spec/serverMaintenanceRef"]).trigger(
                    Trigger::new(ServerMaintenance::KIND, Keys::ReferencedAt("/spec/serverRef".into())).on_fields([
                        "/spec",
                        "/metadata/annotations",
                        "/metadata/deletionTimestamp",
                        "/status/state",
                    ]),
                ),
            ],
            ..davit_sdk::manifest!()
        }
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        match &key.kind {
            kind if *kind == ServerClaim::KIND => claim::reconcile(key),
            kind if *kind == Server::KIND => claim::wake_for_server(&key.name),
            _ => reconcile::maintenance(key),
        }
    }
}
