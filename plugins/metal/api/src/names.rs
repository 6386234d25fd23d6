//! Annotations and finalizers.

use davit_sdk::Resource;

pub const SERVER_FINALIZER: &str = "metal.ironcore.dev/server";
pub const CLAIM_FINALIZER: &str = "metal.ironcore.dev/serverclaim";
pub const MAINTENANCE_FINALIZER: &str = "metal.ironcore.dev/servermaintenance";
/// Never added, and removed on deletion.
pub const BMC_FINALIZER: &str = "metal.ironcore.dev/bmc";
/// Never added, and removed on deletion.
pub const ENDPOINT_FINALIZER: &str = "metal.ironcore.dev/endpoint";

/// `ignore` on any kind; on a Server, a claim, a flow or a Set, also something to do once.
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
/// On a claim. See [`crate::approval::Approval`].
pub const MAINTENANCE_APPROVAL: &str = "metal.ironcore.dev/maintenance-approval";
/// On a maintenance whose owner switches the power itself: what the claim's owner is asked to approve.
pub const WORK: &str = "davit.dev/work";
/// On a maintenance that changes nothing that discovery finds, and on the free Server that it takes.
pub const KEEPS_DISCOVERY: &str = "davit.dev/keeps-discovery";
/// Release 0.1.0 put this on a Server in maintenance that ran nobody's system. The boot record says so now.
pub const POWER_OFF_AFTER_MAINTENANCE: &str = "davit.dev/power-off-after-maintenance";
/// On a retained Server for as long as it names the claim that has released it.
pub const RELEASED: &str = "davit.dev/released";

/// On a Server: a digest of its machine's identity.
pub const FINGERPRINT: &str = "davit.dev/fingerprint";
/// A label on a claim: the [`FINGERPRINT`] of the machine that it has bound, or [`MACHINE_LOST`].
pub const CLAIMED_MACHINE: &str = "davit.dev/machine";
pub const MACHINE_LOST: &str = "lost";
/// On a Server: the name of the Server that its machine belongs to.
pub const DUPLICATE_OF: &str = "davit.dev/duplicate-of";
/// On a Server whose machine may belong to a claim that has not been restored: `true`, or [`UNCHECKED`].
pub const OWNER_UNKNOWN: &str = "davit.dev/owner-unknown";
/// The machine is taken for free if it turns out to be off.
pub const UNCHECKED: &str = "unchecked";
/// On a Server that must be discovered before it is Available again.
pub const DISCOVERY_DUE: &str = "davit.dev/discovery-due";
/// On a claim: the image that its machine runs, or [`NO_IMAGE`]. It outlives the Server and its boot record.
pub const RUNNING_IMAGE: &str = "davit.dev/running-image";
pub const NO_IMAGE: &str = "none";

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
