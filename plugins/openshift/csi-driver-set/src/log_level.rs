//! Applies `spec.operatorLogLevel` to the operator, in every management state.

use davit_sdk::{Cause, event, runtime};
use openshift_api::{ClusterCsiDriver, LogLevel};

/// Sets the operator's log level. Without a ClusterCSIDriver, the level returns to what the operator's flags say.
pub fn follow(driver: Option<&ClusterCsiDriver>, cause: Cause) {
    let wanted = driver.map_or(&LogLevel::Normal, |driver| &driver.spec.operator_log_level);
    let previous = runtime::set_verbosity(wanted.verbosity());
    let Some(driver) = driver else { return };
    if let Some(previous) = previous.filter(|previous| *previous != wanted.verbosity()) {
        let [from, to] = [previous, wanted.verbosity()].map(LogLevel::of_verbosity);
        event::note(driver, "OperatorLogLevelChange", &format!("The operator's log level went from {from} to {to}"));
    }
    if let LogLevel::Other(unknown) = wanted
        && cause != Cause::Timer
    {
        let message =
            format!("{unknown:?} is not Normal, Debug, Trace or TraceAll, so the operator logs as for Normal");
        event::warn(driver, "OperatorLogLevelInvalid", &message);
    }
}
