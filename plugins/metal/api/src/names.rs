//! Annotations and finalizers.

use davit_sdk::Resource;

pub const SERVER_FINALIZER: &str = "metal.ironcore.dev/server";
pub const CLAIM_FINALIZER: &str = "metal.ironcore.dev/serverclaim";
pub const MAINTENANCE_FINALIZER: &str = "metal.ironcore.dev/servermaintenance";
/// Never added, and removed on deletion.
pub const BMC_FINALIZER: &str = "metal.ironcore.dev/bmc";
/// Never added, and removed on deletion.
pub const ENDPOINT_FINALIZER: &str = "metal.ironcore.dev/endpoint";

/// `ignore` on any kind; on a Server, also a reset type to send once.
pub const OPERATION: &str = "metal.ironcore.dev/operation";
/// With a token, an operation is carried out once however often it is applied.
pub const OPERATION_TOKEN: &str = "davit.dev/operation-token";
/// The token of the last operation that was carried out.
pub const OPERATION_DONE: &str = "davit.dev/operation-done";
pub const FORCE_UPDATE: &str = "metal.ironcore.dev/force-update-resource";
pub const FORCE_UPDATE_ONLY: &str = "ForceUpdateInProgress";
pub const FORCE_UPDATE_OR_DELETE: &str = "ForceUpdateOrDeleteInProgress";
/// On a BMC, or a Server with an inline one: the only certificate to accept.
pub const CERTIFICATE_PIN: &str = "davit.dev/certificate-sha256";

/// `Internal` marks the boot configuration that discovery makes.
pub const BOOT_CONFIGURATION_TYPE: &str = "metal.ironcore.dev/type";
pub const IS_DEFAULT_OS_IMAGE: &str = "metal.ironcore.dev/is-default-os-image";

pub const MAINTENANCE_NEEDED: &str = "metal.ironcore.dev/maintenance-needed";
pub const MAINTENANCE_REASON: &str = "metal.ironcore.dev/maintenance-reason";
/// Its presence on a claim approves maintenance, whatever its value.
pub const MAINTENANCE_APPROVAL: &str = "metal.ironcore.dev/maintenance-approval";
/// On a Server that is to be powered off after its maintenance, having no claim to run for.
pub const POWER_OFF_AFTER_MAINTENANCE: &str = "davit.dev/power-off-after-maintenance";
/// On a retained Server for as long as it names the claim that has released it.
pub const RELEASED: &str = "davit.dev/released";

/// A flow's conditions, where its CRD has no field for them.
pub const CONDITIONS: &str = "davit.dev/conditions";
/// On a Set's child: `managed` once the Set may edit it, and `queued` while it awaits another turn.
pub const ROLLOUT: &str = "davit.dev/rollout";

/// Whether a user has asked that the object be left alone. Its deletion is still handled.
pub fn is_ignored(object: &impl Resource) -> bool {
    object.metadata().annotation(OPERATION) == Some("ignore")
}

/// The state says so too, but a maintenance overwrites that.
pub fn is_released(server: &crate::Server) -> bool {
    server.metadata.annotation(RELEASED).is_some()
}
