//! Compiles components for tests, once for each process.

use std::{
    collections::HashMap,
    env,
    sync::{Arc, LazyLock, OnceLock},
};

use davit_contract::Setting;
use davit_sandbox::{Compiler, Digest, Limits, Plugin, Sandbox};
use davit_trace::{Comparison, Trace};
use parking_lot::Mutex;

/// Returns the sandbox that all tests share. It keeps compiled code in `DAVIT_COMPILE_CACHE`, if that is set.
pub fn sandbox() -> &'static Sandbox {
    static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
        Sandbox::new(Compiler::in_process(env::var_os("DAVIT_COMPILE_CACHE").map(Into::into))).expect("wasmtime starts")
    });
    &SANDBOX
}

/// Compiles each component once for all tests of the process.
pub fn try_load(component: &[u8]) -> Result<Arc<Plugin>, String> {
    type Slot = Arc<OnceLock<Result<Arc<Plugin>, String>>>;
    static LOADED: LazyLock<Mutex<HashMap<Digest, Slot>>> = LazyLock::new(Mutex::default);
    let slot = LOADED.lock().entry(Digest::of(component)).or_default().clone();
    let load = || block_on(sandbox().load(component, Limits::default())).map(Arc::new);
    slot.get_or_init(|| load().map_err(|cause| format!("the plugin is refused: {cause}"))).clone()
}

pub fn load(component: &[u8]) -> Arc<Plugin> {
    try_load(component).unwrap_or_else(|refusal| panic!("{refusal}"))
}

/// Runs a recorded call on any build. `settings` add to those of the trace, with files as their text.
pub fn replay(component: &[u8], trace: &Trace, settings: &[(&str, &str)]) -> Comparison {
    block_on(davit_trace::replay(&*load(component), trace, given(settings))).unwrap_or_else(|cause| panic!("{cause}"))
}

/// Makes a lookup of the given settings, in which the last value for a name counts.
pub(crate) fn given(settings: &[(&str, &str)]) -> impl Fn(&Setting) -> Result<Option<String>, String> {
    |setting| Ok(settings.iter().rfind(|(name, _)| *name == setting.name).map(|(_, value)| value.to_string()))
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    thread_local! {
        static RUNTIME: tokio::runtime::Runtime = tokio::runtime::Builder::new_current_thread().build().expect("tokio starts");
    }
    RUNTIME.with(|runtime| runtime.block_on(future))
}
