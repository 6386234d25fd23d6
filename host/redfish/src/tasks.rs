//! Runs the transport's background tasks, and ends them at shutdown.

use davit_supervise::vital;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// The background tasks of the whole fleet. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Tasks {
    shutdown: CancellationToken,
    logouts: TaskTracker,
}

impl Tasks {
    pub fn spawn_until_shutdown(&self, task: impl Future<Output = ()> + Send + 'static) {
        // Each async function around the task would otherwise have room for a copy of it, and a fleet has many polls.
        let task = Box::pin(task);
        tokio::spawn(self.shutdown.clone().run_until_cancelled_owned(vital("the Redfish transport", task)));
    }

    /// Runs a logout in the background. A shutdown waits for logouts and does not cancel them.
    pub fn spawn_logout(&self, logout: impl Future<Output = ()> + Send + 'static) {
        self.logouts.spawn(logout);
    }

    pub fn shut_down(&self) {
        self.shutdown.cancel();
    }

    pub fn is_shut_down(&self) -> bool {
        self.shutdown.is_cancelled()
    }

    pub async fn wait_for_logouts(&self) {
        self.logouts.close();
        self.logouts.wait().await;
    }
}
