//! Says whether the management state is one that the plugin supports.

use davit_sdk::Result;
use openshift_api::ManagementState;

use crate::pass::{self, Pass, Why};

pub fn report(pass: &mut Pass) -> Result<()> {
    let operand = &pass.settings.operand_name;
    let complaint = match &pass.driver.spec.management_state {
        ManagementState::Managed | ManagementState::Unmanaged => None,
        ManagementState::Removed => Some(("Removed", format!("Removed is not supported for {operand} operator"))),
        other => Some(("Unknown", format!("Unsupported management state {:?} for {operand} operator", other.as_str()))),
    };
    let why = complaint.as_ref().map_or(Why::AS_EXPECTED, |(reason, message)| Why(reason, message));
    pass.set_conditions(&[pass::condition("ManagementStateDegraded".into(), complaint.is_some(), why)])
}
