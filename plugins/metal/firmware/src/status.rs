//! Reads and writes a flow's status.
//!
//! metal-operator's CRD for BMCSettings prunes conditions. A flow that cannot remember what it
//! has sent is not safe, so conditions that do not survive a write go into an annotation.

use davit_sdk::{Conditions, Object, Result, Stored};
use metal_api::{FlowState, names};
use serde_json::json;

use crate::{
    FlowSpec, Stage, Status,
    journal::{Journal, REVISION},
    renames,
};

pub fn read<S: FlowSpec>(object: &Object<S>) -> S::Status {
    let mut status = object.status.clone();
    if let Some(kept) = object.metadata.annotation(names::CONDITIONS).filter(|_| lacks_conditions(object)) {
        status.flow_mut().conditions = serde_json::from_str(kept).unwrap_or_default();
    }
    status.journals().into_iter().for_each(|journal| renames::translate(journal, S::RENAMES));
    if status.stage() == Stage::Running {
        status.flow_mut().state = FlowState::InProgress;
    }
    status
}

/// Whether the flow has not changed its machine yet, so that deleting it leaves no trace. A running flow from
/// metal-operator counts as having changed it until the takeover has started its journal.
pub fn can_be_withdrawn<S: FlowSpec>(object: &Object<S>) -> bool {
    let status = read(object);
    let journal = &status.flow().conditions;
    !journal.shows_changes()
        && (status.stage() == Stage::Pending || (status.stage() == Stage::Running && journal.get(REVISION).is_some()))
}

/// Writes the status. It must have at least one condition, because an empty list is taken as a sign of pruning.
pub(crate) fn write<S: FlowSpec>(object: &mut Stored<Object<S>>, status: &S::Status) -> Result<()> {
    let annotate = |object: &mut Object<S>| {
        object.metadata.annotations.insert(names::CONDITIONS.into(), json!(status.flow().conditions).to_string());
    };
    let is_known_to_prune = lacks_conditions(object) && object.metadata.annotation(names::CONDITIONS).is_some();
    object.update(|object| {
        object.status = status.clone();
        if status.stage() == Stage::Running {
            object.status.journals().into_iter().for_each(|journal| renames::mirror(journal, S::RENAMES));
        }
        if is_known_to_prune {
            annotate(object);
        }
    })?;
    if lacks_conditions(object) {
        object.update(annotate)
    } else {
        object.update(|object| drop(object.metadata.annotations.remove(names::CONDITIONS)))
    }
}

fn lacks_conditions<S: FlowSpec>(object: &Object<S>) -> bool {
    object.status.flow().conditions == Conditions::default()
}
