//! Reads and writes a namespace's UID range, group and SELinux annotations.

use davit_sdk::{Kind, Metadata, Resource, Stored};
use openshift_api::{Bitmap, Block, UidError, UidRange};
use serde::{Deserialize, Serialize};

use crate::pool::Assignment;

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
    /// Whether the namespace lacks the UID range annotation. Any value, even an empty one, is deliberate and is kept.
    pub fn is_waiting(&self) -> bool {
        self.metadata.annotation(UID_RANGE).is_none()
    }

    pub fn blocks(&self) -> impl Iterator<Item = Result<Block, UidError>> {
        self.metadata.annotation(UID_RANGE).into_iter().flat_map(|list| list.split(',')).map(|text| text.trim().parse())
    }

    pub fn set_ranges(&mut self, assignment: &Assignment) {
        let annotations = &mut self.metadata.annotations;
        annotations.extend([UID_RANGE, GROUPS].map(|name| (name.into(), assignment.block.to_string())));
        annotations.entry(MCS.into()).or_insert_with(|| assignment.label.clone());
    }
}

/// Returns the blocks of the range in which any of these namespaces has a UID.
pub fn blocks_in_use(namespaces: &[Stored<Namespace>], uids: UidRange) -> Bitmap {
    let mut in_use = Bitmap::default();
    for block in namespaces.iter().flat_map(|namespace| namespace.blocks()).flatten() {
        in_use.insert(uids.overlapping(block));
    }
    in_use
}
