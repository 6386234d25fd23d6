//! An example of informers and listers: annotates each PersistentVolume with the pods and nodes that use it.
//!
//! The informers only work out which volumes an event concerns. The reconciler then reads the
//! listers, so it does not matter in which order events of different kinds arrive.

mod objects;

use std::collections::BTreeSet;

use davit_sdk::{
    Cause, Controller, Informer, Manifest, Next, NoSettings, ObjectRef, ObjectRule, Plugin, Resource, Result, Verb,
    Watch, cache,
    informer::{Change, Event},
    runtime,
};
use serde_json::json;

use crate::objects::{Claim, Node, Pod, Volume};

const USED_BY: &str = "davit.dev/used-by";

// Indexed fields of pods.
const NAMESPACE: &str = "/metadata/namespace";
const CLAIM_NAMES: &str = "/spec/volumes/*/persistentVolumeClaim/claimName";
const NODE_NAME: &str = "/spec/nodeName";

pub struct VolumeUsage;

davit_sdk::export!(VolumeUsage);

impl Plugin for VolumeUsage {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let kinds = [("nodes", Node::KIND), ("pods", Pod::KIND), ("claims", Claim::KIND), ("volumes", Volume::KIND)];
        let reads = kinds.clone().map(|(_, kind)| ObjectRule::new(kind, [Verb::Read]));
        Manifest {
            objects: reads.into_iter().chain([ObjectRule::new(Volume::KIND, [Verb::Patch])]).collect(),
            watches: vec![
                Watch::new(Node::KIND),
                Watch::new(Pod::KIND).index([NAMESPACE, CLAIM_NAMES]).index([NODE_NAME]),
                Watch::new(Claim::KIND),
                Watch::new(Volume::KIND),
            ],
            informers: kinds.map(|(name, kind)| Informer::new(name, kind)).into(),
            controllers: vec![Controller::standing(Volume::KIND, [])],
            ..davit_sdk::manifest!()
        }
    }

    fn notify(informer: &str, event: Event) -> Result<()> {
        match informer {
            "nodes" => match event.parse::<Node>()? {
                Change::Updated { .. } => Ok(()),
                Change::Added(node) | Change::Deleted { last: node, .. } => cache::search::<Pod>()
                    .field(NODE_NAME, node.name())
                    .all()?
                    .iter()
                    .try_for_each(|pod| wake_volumes_of(pod)),
            },
            "pods" => event.parse::<Pod>()?.states().into_iter().try_for_each(wake_volumes_of),
            "claims" => event.parse::<Claim>().map(|change| change.states().into_iter().for_each(wake_volume_of)),
            _ => event.parse::<Volume>().map(|change| runtime::wake(&change.states()[0].key())),
        }
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        if let Some(mut volume) = cache::get::<Volume>(None, &key.name)? {
            let usage = usage(&volume)?;
            volume.update(|volume| match usage {
                Some(usage) => drop(volume.metadata.annotations.insert(USED_BY.into(), usage)),
                None => drop(volume.metadata.annotations.remove(USED_BY)),
            })?;
        }
        Ok(Next::Done)
    }
}

fn wake_volumes_of(pod: &Pod) -> Result<()> {
    for claim in pod.spec.claim_names() {
        cache::get::<Claim>(pod.namespace(), claim)?.as_deref().into_iter().for_each(wake_volume_of);
    }
    Ok(())
}

fn wake_volume_of(claim: &Claim) {
    claim.spec.volume_name.iter().for_each(|volume| runtime::wake(&Volume::KIND.named(volume)));
}

/// Returns the annotation's value: the unfinished pods that use the volume, and those of their nodes that exist.
fn usage(volume: &Volume) -> Result<Option<String>> {
    let Some(reference) = &volume.spec.claim_ref else { return Ok(None) };
    let claim = cache::get::<Claim>(reference.namespace(), reference.name())?;
    let Some(claim) = claim.filter(|claim| claim.spec.volume_name.as_deref() == Some(volume.name())) else {
        return Ok(None);
    };
    let namespace = claim.namespace().unwrap_or_default();
    let (mut pods, mut nodes) = (Vec::new(), BTreeSet::new());
    for pod in cache::search::<Pod>().field(NAMESPACE, namespace).field(CLAIM_NAMES, claim.name()).all()? {
        if !matches!(pod.status.phase.as_str(), "Succeeded" | "Failed") {
            pods.push(format!("{namespace}/{}", pod.name()));
            nodes.extend(cache::get::<Node>(None, &pod.spec.node_name)?.map(|node| node.name().to_owned()));
        }
    }
    Ok((!pods.is_empty()).then(|| json!({"pods": pods, "nodes": nodes}).to_string()))
}
