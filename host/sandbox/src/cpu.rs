//! Meters a call's CPU time and keeps a busy plugin to one thread.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use davit_services::Fault;
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::Mutex;
use wasmtime::{Engine, EngineWeak, Store, UpdateDeadline};

use crate::error::fault_of;

/// How long guest code runs before it gives up its thread.
const SLICE: Duration = Duration::from_millis(10);

/// Ends a time slice every 10 ms while an engine lives. It has its own thread, since plugins may occupy all of tokio's.
pub fn start_clock<'a>(engines: impl IntoIterator<Item = &'a Engine>) {
    let engines = Vec::from_iter(engines.into_iter().map(Engine::weak));
    std::thread::spawn(move || {
        while engines.iter().filter_map(EngineWeak::upgrade).inspect(Engine::increment_epoch).count() > 0 {
            std::thread::sleep(SLICE);
        }
    });
}

/// Lets only one of a plugin's long calls compute at a time. A call that needs less than one slice never takes it.
#[derive(Default)]
pub struct LongCallLock(Mutex<()>);

/// Counts the CPU time of one call.
pub struct CpuMeter {
    limit: Duration,
    slice_ended: Arc<AtomicBool>,
}

impl CpuMeter {
    pub fn attach<T>(store: &mut Store<T>, limit: Duration) -> Self {
        let slice_ended = Arc::new(AtomicBool::new(false));
        let flag = slice_ended.clone();
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            flag.store(true, Relaxed);
            Ok(UpdateDeadline::Yield(1))
        });
        Self { limit, slice_ended }
    }

    /// Runs the call. The CPU limit is checked only between slices, so a request in flight is never abandoned.
    pub async fn run<T>(
        self,
        long_calls: &LongCallLock,
        call: impl Future<Output = wasmtime::Result<T>>,
    ) -> Result<T, Fault> {
        let mut call = pin!(call);
        let mut used = Duration::ZERO;
        let mut guard = None;
        loop {
            let slice = poll_fn(|context| {
                let before = thread_cpu_time();
                let progress = call.as_mut().poll(context);
                used += thread_cpu_time().saturating_sub(before);
                match progress {
                    Poll::Ready(result) => Poll::Ready(Some(result)),
                    Poll::Pending if self.slice_ended.swap(false, Relaxed) => Poll::Ready(None),
                    Poll::Pending => {
                        guard = None;
                        Poll::Pending
                    }
                }
            });
            if let Some(result) = slice.await {
                return result.map_err(fault_of);
            }
            if used > self.limit {
                return Err(Fault::Cpu(self.limit));
            }
            if used > SLICE && guard.is_none() {
                guard = Some(long_calls.0.lock().await);
            }
            tokio::task::yield_now().await;
        }
    }
}

fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
