//! The configurations of Davit in which every test must pass.

use davit_contract::Kind;
use davit_testkit::Rig;

use crate::objects::SERVER;

/// The fields of our CRDs that metal-operator's lack, by kind.
pub const PRUNED: [(&str, &[&str]); 11] = [
    ("BIOSSettings", &["/spec/retryPolicy", "/status/failedAttempts", "/status/observedGeneration"]),
    ("BIOSVersion", &["/spec/retryPolicy", "/status/failedAttempts", "/status/observedGeneration"]),
    (
        "BMCSettings",
        &["/spec/retryPolicy", "/status/conditions", "/status/failedAttempts", "/status/observedGeneration"],
    ),
    ("BMCVersion", &["/spec/retryPolicy", "/status/failedAttempts", "/status/observedGeneration"]),
    ("BIOSSettingsSet", &of_set("/spec/biosSettingsTemplate/retryPolicy")),
    ("BIOSVersionSet", &of_set("/spec/biosVersionTemplate/retryPolicy")),
    ("BMCVersionSet", &of_set("/spec/bmcVersionTemplate/retryPolicy")),
    ("Endpoint", &["/status/conditions"]),
    ("Server", &["/spec/reclaimPolicy", "/spec/taints", "/spec/unclaimable"]),
    ("ServerClaim", &["/spec/tolerations", "/status/conditions", "/status/observedGeneration"]),
    ("ServerMaintenance", &["/spec/priority", "/status/conditions"]),
];

const fn of_set(retry_policy: &'static str) -> [&'static str; 5] {
    [retry_policy, "/spec/rollout", "/status/conditions", "/status/observedGeneration", "/status/waiting"]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    pub enforce_first_boot: bool,
    pub webhooks: bool,
    /// The installed CRDs are metal-operator's, which prune the fields in [`PRUNED`].
    pub pruning: bool,
}

impl Default for Variant {
    fn default() -> Self {
        Self::new(false, true, false)
    }
}

impl Variant {
    /// Four variants that cover every combination of any two of the three options.
    pub const PAIRWISE: [Self; 4] = [Self::ALL[0], Self::ALL[1], Self::ALL[2], Self::ALL[3]];
    pub const ALL: [Self; 8] = [
        Self::new(false, true, false),
        Self::new(true, false, false),
        Self::new(false, false, true),
        Self::new(true, true, true),
        Self::new(false, false, false),
        Self::new(true, true, false),
        Self::new(false, true, true),
        Self::new(true, false, true),
    ];

    const fn new(enforce_first_boot: bool, webhooks: bool, pruning: bool) -> Self {
        Self { enforce_first_boot, webhooks, pruning }
    }

    pub(super) fn install(self, rig: &Rig) {
        rig.collect_garbage(true);
        rig.apply_admission(self.webhooks);
        for (kind, fields) in PRUNED.into_iter().filter(|_| self.pruning) {
            rig.prune(&Kind { kind: kind.into(), ..SERVER }, fields);
        }
    }
}
