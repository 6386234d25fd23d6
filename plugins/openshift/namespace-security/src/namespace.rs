//! A namespace's annotations: what they claim, and how a share is written to them.

use davit_sdk::{Kind, Metadata, Resource, Stored};
use openshift_api::{Bitmap, Block, UidError, UidRange};
use serde::{Deserialize, Serialize};

use crate::pool::Share;

const UID_RANGE: &str = "openshift.io/sa.scc.uid-range";
const GROUPS: &str = "openshift.io/sa.scc.supplemental-groups";
const MCS: &str = "openshift.io/sa.scc.mcs";
pub const UID_RANGE_FIELD: &str = "/metadata/annotations/openshift.io~1sa.scc.uid-range";

#[derive(Clone, Serialize, Deserialize)]
pub struct Namespace {
    pub metadata: Metadata,
}

impl Resource for Namespace {
    const KIND: Kind = Kind::new("v1", "Namespace");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

impl Namespace {
    /// Any value at all, even an empty one, is somebody's decision.
    pub fn is_waiting(&self) -> bool {
        self.metadata.annotation(UID_RANGE).is_none()
    }

    pub fn blocks(&self) -> impl Iterator<Item = Result<Block, UidError>> {
        self.metadata.annotation(UID_RANGE).into_iter().flat_map(|list| list.split(',')).map(|text| text.trim().parse())
    }

    pub fn receive(&mut self, share: &Share) {
        let annotations = &mut self.metadata.annotations;
        annotations.extend([UID_RANGE, GROUPS].map(|name| (name.into(), share.block.to_string())));
        annotations.entry(MCS.into()).or_insert_with(|| share.label.clone());
    }
}

/// The blocks of the range in which any of these namespaces has a UID.
pub fn held_by(namespaces: &[Stored<Namespace>], uids: UidRange) -> Bitmap {
    let mut held = Bitmap::default();
    for block in namespaces.iter().flat_map(|namespace| namespace.blocks()).flatten() {
        held.insert(uids.overlapping(block));
    }
    held
}
