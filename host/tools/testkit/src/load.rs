//! Compiles components for tests, once for each process.

use std::{
    collections::HashMap,
    env,
    path::PathBuf,
    sync::{Arc, LazyLock, OnceLock},
};

use davit_contract::{Manifest, Setting};
use davit_sandbox::{Compiler, Digest, Limits, Plugin, Sandbox};
use davit_trace::{Comparison, Trace};
use parking_lot::Mutex;

/// The folder for compiled code: `DAVIT_COMPILE_CACHE`, or else `davit` in the user's cache.
pub fn compile_cache() -> Option<PathBuf> {
    let named = |variable| env::var_os(variable).map(PathBuf::from);
    let users = || named("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    named("DAVIT_COMPILE_CACHE").or_else(|| Some(users()?.join("davit")))
}

/// Builds the crate whose tests are running into a component, once for all tests of the process.
pub fn build_plugin() -> &'static [u8] {
    static COMPONENT: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs the test"));
        davit_build::rust::build(&folder).unwrap_or_else(|cause| panic!("{cause:#}"))
    });
    &COMPONENT
}

/// Returns the sandbox that all tests share. It keeps compiled code in the [`compile_cache`].
pub fn sandbox() -> &'static Sandbox {
    static SANDBOX: LazyLock<Sandbox> =
        LazyLock::new(|| Sandbox::new(Compiler::in_process(compile_cache())).expect("wasmtime starts"));
    &SANDBOX
}

/// Compiles each component once for all tests of the process.
pub fn try_load(component: &[u8]) -> Result<Arc<Plugin>, String> {
    type Slot = Arc<OnceLock<Result<Arc<Plugin>, String>>>;
    static LOADED: LazyLock<Mutex<HashMap<Digest, Slot>>> = LazyLock::new(Mutex::default);
    let slot = LOADED.lock().entry(Digest::of(component)).or_default().clone();
    let load = || {
        let plugin = block_on(sandbox().load(component, Limits::default())).map_err(|cause| cause.to_string())?;
        check_definitions(plugin.manifest()).map(|()| Arc::new(plugin))
    };
    slot.get_or_init(|| load().map_err(|cause| format!("the plugin is refused: {cause}"))).clone()
}

/// Fails if an API server would refuse one of the manifest's CustomResourceDefinitions.
pub fn check_definitions(manifest: &Manifest) -> Result<(), String> {
    manifest.definitions.iter().try_for_each(|definition| {
        let refusal =
            |cause| format!("an API server would refuse its definition {}: {cause}", definition["metadata"]["name"]);
        davit_apiserver::check_definition(definition).map_err(refusal)
    })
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
