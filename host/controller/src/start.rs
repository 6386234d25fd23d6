//! What must be true before a replica reconciles anything.

use davit_cluster::Leadership;
use tokio::sync::watch;

/// A new leader must first see the Policies and the suspensions that were made under the previous leader.
pub struct StartConditions {
    pub leadership: Leadership,
    /// Whether the Policies have been listed since this replica became the leader.
    policies_are_current: watch::Sender<bool>,
    /// The names of the suspended plugins, or `None` until they have been listed since this replica became the leader.
    suspended: watch::Sender<Option<Vec<String>>>,
}

impl StartConditions {
    pub fn new(leadership: Leadership) -> Self {
        Self { leadership, policies_are_current: watch::Sender::default(), suspended: watch::Sender::default() }
    }

    pub fn policies_are_current(&self) -> bool {
        *self.policies_are_current.borrow()
    }

    pub fn set_policies_current(&self) {
        self.policies_are_current.send_replace(true);
    }

    pub fn set_suspended(&self, plugins: Vec<String>) {
        self.suspended.send_replace(Some(plugins));
    }

    /// Waits until this replica leads, its Policies are current, and the plugin is known not to be suspended.
    pub async fn wait(&self, plugin: &str) {
        self.leadership.acquired().await;
        self.policies_are_current.subscribe().wait_for(|are_current| *are_current).await.ok();
        let may_run = |names: &Option<Vec<String>>| names.as_ref().is_some_and(|it| it.iter().all(|it| it != plugin));
        self.suspended.subscribe().wait_for(may_run).await.ok();
    }
}
