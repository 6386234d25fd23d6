//! What to make of the operation annotation on a Server, and on its claim.

use davit_sdk::{Metadata, Resource};
use metal_api::{
    Power, PowerState, names,
    operation::{self, DISCOVER, REIMAGE, RELEASE, RETRY},
    tenancy::Runs,
};

use super::{Facts, Known, Step};
use crate::budget::Spent;

/// The reset types that leave a machine on, and so agree with its claim's `power`.
const RESTARTS: [&str; 3] = ["GracefulRestart", "ForceRestart", "PowerCycle"];

/// Whose annotation asks for the operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requester {
    Administrator,
    Tenant,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Order {
    /// With `boots`, the machine is armed for a network boot first.
    Reset {
        reset_type: String,
        boots: Option<Runs>,
    },
    Reimage,
    Discover,
    Refill,
    Decline {
        reason: &'static str,
        message: String,
    },
}

fn ignored(message: &str) -> Order {
    Order::Decline { reason: "OperationIgnored", message: message.into() }
}

impl Facts<'_> {
    pub(super) fn obey_administrator(&self) -> Option<Step> {
        let spec = &self.server.spec;
        let is_held = spec.server_claim_ref.is_some() || spec.server_maintenance_ref.is_some();
        let order = match operation::requested(&self.server.metadata)? {
            RETRY => Order::Refill,
            RELEASE => ignored("release is only for a Server whose claim or maintenance is missing"),
            DISCOVER if is_held => ignored("a Server that has a claim or a maintenance is not discovered"),
            // It is carried out once it is known that no claim has the machine.
            DISCOVER => return None,
            reset_type => {
                self.within_budget(&self.server.metadata, Order::Reset { reset_type: reset_type.into(), boots: None })
            }
        };
        Some(Step::Obey(Requester::Administrator, order))
    }

    /// A GitOps tool puts a removed annotation back, which without a token would ask for ever.
    fn within_budget(&self, requester: &Metadata, order: Order) -> Order {
        let used = Spent::current(self.server, self.now).operations;
        if operation::has_token(requester) || self.settings.allows(used) {
            return order;
        }
        let advice = format!("give the operation a token in {}", names::OPERATION_TOKEN);
        let message = format!("{used} operations within a day have spent --power-budget; {advice}");
        Order::Decline { reason: "OperationRefused", message }
    }
}

impl Known<'_> {
    pub(super) fn obey_tenant(&self) -> Option<Step> {
        let facts = self.facts;
        let claim = facts.tenant().filter(|claim| !names::is_ignored(*claim) && !claim.metadata.is_deleting())?;
        // The claim's reconciler drops an operation that is older than this annotation.
        claim.metadata.annotation(names::RUNNING_IMAGE)?;
        let is_running = *self.power == PowerState::On
            && claim.spec.power != Power::Off
            && facts.runs().image_for(&claim.full_ref()).is_some();
        let order = match operation::requested(&claim.metadata)? {
            REIMAGE => facts.within_budget(&claim.metadata, Order::Reimage),
            reset_type if !RESTARTS.contains(&reset_type) => {
                let message = format!("a claim takes {} or {REIMAGE}, not {reset_type:?}", RESTARTS.join(", "));
                Order::Decline { reason: "UnsupportedOperation", message }
            }
            _ if !is_running => ignored("the machine is not running for the claim, so it is not restarted"),
            // Unarmed, the machine would boot its disk. The restart waits until the image is served.
            reset_type => {
                let boots = facts.claim_boot().ok()?;
                // A system can ignore a graceful restart unseen, and the record would then name the wrong image.
                let order = match reset_type == "GracefulRestart" && !boots.is_same_as(&facts.runs()) {
                    true => Order::Reimage,
                    false => Order::Reset { reset_type: reset_type.into(), boots: Some(boots) },
                };
                facts.within_budget(&claim.metadata, order)
            }
        };
        Some(Step::Obey(Requester::Tenant, order))
    }
}
