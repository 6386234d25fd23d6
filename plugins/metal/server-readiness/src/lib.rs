//! Taints each Server that a ServerReadinessRule selects, for as long as it lacks the rule's conditions.
//!
//! A Server's taints are worked out from all rules together, so that two rules with one taint do not undo each other.

mod rule;
mod taints;

use davit_sdk::{
    Cause, Controller, Manifest, Next, NoSettings, ObjectRef, ObjectRule, Plugin, Resource, Result, Verb, Watch, cache,
    event,
};
use metal_api::{Server, ServerReadinessRule, operation};

pub struct ServerReadiness;

davit_sdk::export!(ServerReadiness);

impl Plugin for ServerReadiness {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let server_fields = ["/metadata/labels", operation::FIELD, "/spec/taints", "/status/conditions"];
        Manifest {
            objects: vec![
                ObjectRule::new(ServerReadinessRule::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
                ObjectRule::new(Server::KIND, [Verb::Read, Verb::Patch]),
                event::permission(),
            ],
            // An installation from before the rules may not be allowed to list them, and must stay ready.
            watches: vec![Watch::new(ServerReadinessRule::KIND).optional(), Watch::new(Server::KIND)],
            controllers: vec![
                Controller::on_fields(
                    ServerReadinessRule::KIND,
                    ["/spec", "/metadata/deletionTimestamp", operation::FIELD],
                )
                .finalizing(rule::FINALIZER),
                Controller::on_fields(Server::KIND, server_fields),
            ],
            ..davit_sdk::manifest!()
        }
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        // A rule that cannot be read may be the one that wants a taint.
        let rules = match cache::search::<ServerReadinessRule>().strict().all() {
            Err(error) if error.reason == "NotListed" => return Ok(Next::Done),
            listed => listed?,
        };
        if key.kind == ServerReadinessRule::KIND {
            return rule::reconcile(&key.name, &rules);
        }
        if let Some(mut server) = cache::get::<Server>(None, &key.name)? {
            server.update(|server| taints::apply(&rules, server))?;
        }
        Ok(Next::Done)
    }
}
