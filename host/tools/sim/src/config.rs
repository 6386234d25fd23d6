//! The settings of one simulated BMC.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use crate::{PowerState, Quirk, Tree};

/// How one BMC looks and behaves. The default is one built-in machine, login `foo`/`bar`, no
/// quirks, and no delays but that of update tasks.
#[derive(Clone)]
pub struct BmcConfig {
    pub tree: Tree,
    /// Tells BMCs with the same tree apart: UUIDs, serial numbers and MACs derive from it.
    pub index: u32,
    pub username: String,
    pub password: String,
    /// The state in which every machine starts; `None` takes it from the tree.
    pub power: Option<PowerState>,
    /// How long `PoweringOn` and `PoweringOff` last.
    pub power_delay: Duration,
    /// From `On` until the operating system runs and, after a network boot, registers.
    pub boot_delay: Duration,
    /// How long the probe waits after a registration that was not accepted.
    pub registration_retry: Duration,
    /// How long the task of a firmware update runs.
    pub task_time: Duration,
    /// What `SimpleUpdate` must bring for its task to succeed.
    pub image_credentials: Option<ImageCredentials>,
    /// Added to every reply.
    pub latency: Duration,
    /// How long an unused session lives.
    pub session_timeout: Duration,
    /// How many reads, and how many writes, [`crate::Service::requests`] remembers.
    pub request_log: usize,
    pub quirks: BTreeSet<Quirk>,
    /// Q01: how many sessions the BMC holds.
    pub session_limit: usize,
    /// Q02: how long the BMC is gone after `Manager.Reset`.
    pub downtime: Duration,
    /// Q03: how long a locked account stays locked.
    pub lock_time: Duration,
    /// Q16: how long the reply to a write takes. The first login takes a fifth of it.
    pub slow_reply: Duration,
    /// Q18: how long a resource is not ready, counted from its first read.
    pub not_ready_time: Duration,
    /// Q33: members on each page of a collection.
    pub page_size: usize,
}

/// The login of the server that holds firmware images.
#[derive(Clone)]
pub struct ImageCredentials {
    pub username: String,
    pub password: String,
}

impl BmcConfig {
    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }
}

impl Default for BmcConfig {
    fn default() -> Self {
        // A fleet spells `..Default::default()` thousands of times.
        static ONE_MACHINE: LazyLock<Tree> = LazyLock::new(|| Tree::builtin(1));

        Self {
            tree: ONE_MACHINE.clone(),
            index: 0,
            username: "foo".into(),
            password: "bar".into(),
            power: None,
            power_delay: Duration::ZERO,
            boot_delay: Duration::ZERO,
            registration_retry: Duration::from_secs(1),
            task_time: Duration::from_millis(600),
            image_credentials: None,
            latency: Duration::ZERO,
            session_timeout: Duration::from_secs(1800),
            request_log: 512,
            quirks: BTreeSet::new(),
            session_limit: 8,
            downtime: Duration::from_secs(90),
            lock_time: Duration::from_secs(300),
            slow_reply: Duration::from_secs(65),
            not_ready_time: Duration::from_secs(30),
            page_size: 1,
        }
    }
}
