//! The request for a BMC's reset and the record of one, which every plugin that talks to the BMC respects.

use std::time::Duration;

use davit_sdk::{Setting, SettingType, Timestamp, runtime::remaining};

use crate::{Bmc, operation, record::Record, tenancy::SystemsInUse};

/// The condition that is True from just before a reset is sent until the BMC answers again.
pub const RESET: &str = "Reset";
/// The operation that asks for a reset by Redfish, or by SSH if that fails with a server error.
pub const GRACEFUL: &str = "graceful-restart-bmc";
/// The operation that asks for a reset by SSH.
pub const BY_SSH: &str = "force-ssh-reset-bmc";
/// metal-operator v0.1.0's name for [`GRACEFUL`].
pub const FORCE_RESET: &str = "ForceReset";

pub fn waiting_setting() -> Setting {
    Setting::new("bmc-reset-waiting-interval", SettingType::Duration, "How long a BMC is left alone after a reset")
        .or("2m")
}

/// The operation by which a reset of the BMC is requested, if one is.
pub fn requested(bmc: &Bmc) -> Option<&str> {
    operation::requested(&bmc.metadata).filter(|it| [GRACEFUL, BY_SSH, FORCE_RESET].contains(it) && !is_left_over(bmc))
}

/// Whether [`FORCE_RESET`] is on a BMC that Davit has yet to take over. metal-operator ignores that spelling since
/// v0.2.0, so it may be months old.
pub fn is_left_over(bmc: &Bmc) -> bool {
    operation::requested(&bmc.metadata) == Some(FORCE_RESET) && SystemsInUse::of(bmc).is_none()
}

/// For how much longer the BMC is left alone. A BMC that is restarting can report a running machine as off.
pub fn waiting_time(bmc: &Bmc, interval: Duration, now: Timestamp) -> Option<Duration> {
    remaining(bmc.status.conditions.get(RESET).filter(|reset| reset.holds())?.last_transition_time, interval, now)
}

/// The reason of a False [`RESET`] after which the BMC has answered again.
pub const COMPLETE: &str = "ResetComplete";

pub fn was_sent_since(bmc: &Bmc, time: Timestamp) -> bool {
    bmc.status
        .conditions
        .get(RESET)
        .is_some_and(|reset| (reset.holds() || reset.reason == COMPLETE) && reset.last_transition_time >= time)
}
