//! The RangeAllocation kind, which records the blocks of a UID range that are allocated.

use davit_sdk::{Kind, Metadata, Resource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RangeAllocation {
    #[schemars(skip)]
    pub metadata: Metadata,
    /// The range and the size of its blocks, as first-last/size.
    #[serde(default)]
    pub range: String,
    /// A big-endian number in base64. Its bit i is set if block i is taken.
    #[serde(default)]
    pub data: String,
}

impl Resource for RangeAllocation {
    const KIND: Kind = Kind::new("security.internal.openshift.io/v1", "RangeAllocation");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}
