//! What happens when a task panics. Left alone, tokio would end that task and let the process go on without it.
//!
//! Work for one object or one BMC is [contained](contain) and tried again. A task that the whole operator needs is
//! [vital], and its panic ends the process.

use std::{panic::AssertUnwindSafe, sync::LazyLock};

use futures::FutureExt;
use tokio::sync::watch;

/// The first vital task that has panicked.
static FAILURE: LazyLock<watch::Sender<Option<TaskFailed>>> = LazyLock::new(watch::Sender::default);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{task} has failed: {panic}")]
pub struct TaskFailed {
    task: &'static str,
    panic: String,
}

/// Runs the work, and returns the message of its panic if it has one.
pub async fn contain<T>(work: impl Future<Output = T>) -> Result<T, String> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().unwrap_or(&"a panic").to_string(),
    })
}

/// Runs a task that the operator cannot do without. `task` names it as the subject of a sentence.
pub async fn vital(task: &'static str, work: impl Future<Output = ()>) {
    if let Err(panic) = contain(work).await {
        FAILURE.send_modify(|first| _ = first.get_or_insert(TaskFailed { task, panic }));
    }
}

/// Returns the first vital task that has panicked, if one has.
pub fn failure() -> Option<TaskFailed> {
    FAILURE.borrow().clone()
}

/// Waits until a vital task has panicked.
pub async fn failed() -> TaskFailed {
    FAILURE.subscribe().wait_for(Option::is_some).await.expect("the sender is static");
    failure().expect("a failure is never taken back")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn h11_a_contained_panic_is_returned_and_only_a_vital_one_is_the_processs_failure() {
        assert_eq!(contain(async { panic!("at {}", 1 + 1) }).await, Err::<(), _>("at 2".into()));
        vital("a task that ends", async {}).await;
        assert_eq!(failure(), None);
        tokio::spawn(vital("a controller", async { panic!("on purpose") }));
        assert_eq!(failed().await.to_string(), "a controller has failed: on purpose");
    }
}
