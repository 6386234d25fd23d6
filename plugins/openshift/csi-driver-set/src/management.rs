//! Reports in a condition whether the plugin supports `spec.managementState`.

use davit_sdk::Result;
use openshift_api::ManagementState;

use crate::pass::{self, Explanation, Pass};

pub fn report(pass: &mut Pass) -> Result<()> {
    let operand = &pass.settings.operand_name;
    let unsupported = match &pass.driver.spec.management_state {
        ManagementState::Managed | ManagementState::Unmanaged => None,
        ManagementState::Removed => Some(("Removed", format!("Removed is not supported for {operand} operator"))),
        other => Some(("Unknown", format!("Unsupported management state {:?} for {operand} operator", other.as_str()))),
    };
    let why = unsupported.as_ref().map_or(Explanation::AS_EXPECTED, |(reason, message)| Explanation(reason, message));
    pass.set_conditions(&[pass::condition("ManagementStateDegraded".into(), unsupported.is_some(), why)])
}
