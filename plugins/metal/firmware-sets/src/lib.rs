//! Gives each selected Server or BMC a flow made from a Set's template, at the rollout's pace.
//!
//! A Set never touches a machine. It paces the rollout by choosing when to create or edit each child flow. It keeps no
//! state: every pass counts the children again.

mod kinds;
mod member;
mod plan;
mod propagation;
mod reconcile;

use davit_sdk::{
    Cause, Controller, Keys, Manifest, Next, NoSettings, Object, ObjectRef, ObjectRule, Plugin, Resource, Result, Spec,
    Trigger, Verb, Watch, cache, event, runtime,
};
use metal_api::{BiosSettingsSetSpec, BiosVersionSetSpec, Bmc, BmcSettingsSetSpec, BmcVersionSetSpec, Server};
use metal_firmware::FlowSpec;

use crate::kinds::SetSpec;

/// Calls a generic function for each kind of Set.
macro_rules! for_each_kind {
    ($function:ident($($argument:expr),*)) => {
        [
            $function::<BiosSettingsSetSpec>($($argument),*),
            $function::<BiosVersionSetSpec>($($argument),*),
            $function::<BmcSettingsSetSpec>($($argument),*),
            $function::<BmcVersionSetSpec>($($argument),*),
        ]
    };
}

pub struct FirmwareSetsPlugin;

davit_sdk::export!(FirmwareSetsPlugin);

impl Plugin for FirmwareSetsPlugin {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let mut manifest = Manifest { objects: vec![event::permission()], ..davit_sdk::manifest!() };
        for target in [Server::KIND, Bmc::KIND] {
            manifest.objects.push(ObjectRule::new(target.clone(), [Verb::Read]));
            manifest.watches.push(Watch::new(target.clone()));
            manifest
                .controllers
                .push(Controller::on_fields(target, ["/metadata/labels", "/metadata/deletionTimestamp"]));
        }
        for_each_kind!(declare(&mut manifest));
        manifest
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        for_each_kind!(reconcile_kind(key)).into_iter().find_map(Result::transpose).unwrap_or(Ok(Next::Done))
    }
}

fn declare<S: SetSpec>(manifest: &mut Manifest) {
    manifest.objects.extend([
        ObjectRule::new(S::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
        ObjectRule::new(S::Child::KIND, [Verb::Read, Verb::Create, Verb::Patch, Verb::Delete]),
    ]);
    // metal-operator's CRDs lack one of the Sets, which must not stop the others.
    manifest.watches.extend([Watch::new(S::KIND).optional(), Watch::new(S::Child::KIND)]);
    let [operation, token] = metal_api::operation::FIELDS;
    let own = Controller::on_fields(S::KIND, ["/spec", "/metadata/deletionTimestamp", operation, token])
        .finalizing(S::FINALIZER);
    manifest.controllers.push(own.trigger(Trigger::new(S::Child::KIND, Keys::Owner)));
}

/// Reconciles the key if it is a Set of this kind, and otherwise returns `None`. A key that is a target wakes every Set
/// of this kind, because any of them may select it, or may have selected it before.
fn reconcile_kind<S: SetSpec>(key: &ObjectRef) -> Result<Option<Next>> {
    if key.kind == <S::Child as FlowSpec>::Target::KIND {
        // A kind of Set that cannot be listed must not stop the others. Its Sets are queued once it has been.
        cache::search::<Object<S>>().all().iter().flatten().for_each(|set| runtime::wake(&set.key()));
    }
    (key.kind == S::KIND).then(|| reconcile::set::<S>(&key.name)).transpose()
}
