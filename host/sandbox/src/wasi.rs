//! As much of WASI 0.2 as a language's runtime needs in order to start.
//!
//! There are no files, sockets or variables. Time and randomness come from the host's services, a short sleep ends
//! at once, what is printed goes to the log, and any other function stops the call.

use std::time::Duration;

use davit_services::{Fault, one_line};
use wasmtime::{
    StoreContextMut,
    component::{
        Component, ComponentType, Linker, LinkerInstance, Lower, Resource, ResourceType, Val, types::ComponentItem,
    },
};

use crate::{
    call::{Call, MAX_PRINTED_BYTES},
    clock::Clock,
};

const MAX_RANDOM_BYTES: u64 = u16::MAX as u64;

/// Stands for every WASI resource. The only ones that exist are the standard streams and pollables that are ready.
struct Handle;

type Context<'a> = StoreContextMut<'a, Call>;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "printing never fails, but the signatures must match")]
enum StreamError {
    #[component(name = "last-operation-failed")]
    LastOperationFailed(Resource<Handle>),
    #[component(name = "closed")]
    Closed,
}

/// Defines whatever the component imports from WASI.
pub fn add_to(linker: &mut Linker<Call>, component: &Component) -> wasmtime::Result<()> {
    let (engine, shape) = (component.engine(), component.component_type());
    for (import, item) in shape.imports(engine) {
        let interface = import.strip_prefix("wasi:").and_then(|name| name.split_once("@0.2."));
        let (Some((interface, _)), ComponentItem::ComponentInstance(items)) = (interface, item.ty) else { continue };
        let mut instance = linker.instance(import)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => instance.resource(name, ResourceType::host::<Handle>(), |_, _| Ok(()))?,
                ComponentItem::ComponentFunc(_) => define(&mut instance, interface, name)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn define(instance: &mut LinkerInstance<'_, Call>, interface: &str, name: &str) -> wasmtime::Result<()> {
    let printed = Ok::<(), StreamError>;
    match (interface, name.trim_start_matches("[method]")) {
        ("cli/stdin" | "cli/stdout" | "cli/stderr", _) => {
            instance.func_wrap(name, |_, (): ()| Ok((Resource::<Handle>::new_own(0),)))
        }
        ("io/streams", "output-stream.subscribe") => {
            instance.func_wrap(name, |_, _: (Resource<Handle>,)| Ok((Resource::<Handle>::new_own(0),)))
        }
        ("io/poll", "pollable.block") => instance.func_wrap(name, |_, _: (Resource<Handle>,)| Ok(())),
        ("io/poll", "pollable.ready") => instance.func_wrap(name, |_, _: (Resource<Handle>,)| Ok((true,))),
        ("io/poll", "poll") => instance.func_wrap(name, |_, (pollables,): (Vec<Resource<Handle>>,)| {
            Ok((Vec::from_iter((0_u32..).take(pollables.len())),))
        }),
        ("clocks/monotonic-clock", "now") => instance.func_wrap(name, |mut store: Context<'_>, (): ()| {
            let Call { clock, services, .. } = store.data_mut();
            Ok((clock.monotonic(services.as_mut()).as_nanos() as u64,))
        }),
        ("clocks/monotonic-clock", function @ ("subscribe-duration" | "subscribe-instant")) => {
            let sleep = if function == "subscribe-duration" { Clock::sleep } else { Clock::sleep_until };
            instance.func_wrap(name, move |mut store: Context<'_>, (nanos,): (u64,)| {
                sleep(&mut store.data_mut().clock, Duration::from_nanos(nanos))?;
                Ok((Resource::<Handle>::new_own(0),))
            })
        }
        ("io/streams", "output-stream.check-write") => {
            instance.func_wrap(name, |_, _: (Resource<Handle>,)| Ok((Ok::<_, StreamError>(MAX_PRINTED_BYTES as u64),)))
        }
        ("io/streams", "output-stream.flush" | "output-stream.blocking-flush") => {
            instance.func_wrap(name, move |_, _: (Resource<Handle>,)| Ok((printed(()),)))
        }
        ("io/streams", "output-stream.write" | "output-stream.blocking-write-and-flush") => {
            instance.func_wrap(name, move |mut store: Context<'_>, (_, bytes): (Resource<Handle>, Vec<u8>)| {
                Ok((printed(store.data_mut().print(&bytes)?),))
            })
        }
        _ => {
            let (interface, function) = (interface.to_owned(), name.to_owned());
            instance.func_new(name, move |mut store, _, arguments, results| {
                let value = serve(store.data_mut(), &interface, &function, arguments)?;
                results.iter_mut().take(1).for_each(|result| *result = value.clone());
                Ok(())
            })
        }
    }
}

/// Serves a WASI function. While a plugin describes itself it has no services, so its random bytes are zero.
fn serve(call: &mut Call, interface: &str, function: &str, arguments: &[Val]) -> Result<Val, Fault> {
    const RESOLUTION: Duration = Duration::from_millis(1);
    call.meter.host_call()?;
    let services = call.services.as_mut();
    let datetime = |time: Duration| {
        Val::Record(vec![
            ("seconds".into(), Val::U64(time.as_secs())),
            ("nanoseconds".into(), Val::U32(time.subsec_nanos())),
        ])
    };
    if interface.starts_with("random/") {
        // The component declares the signature itself, so the arguments may have any shape.
        let asked = if let ([Val::U64(length)], true) = (arguments, function.ends_with("-bytes")) {
            Some(*length)
        } else {
            None
        };
        let length = asked.unwrap_or(16);
        if length > MAX_RANDOM_BYTES {
            return Err(Fault::Contract(format!("it asked for more than {MAX_RANDOM_BYTES} random bytes at once")));
        }
        let mut bytes = vec![0; length as usize];
        services.into_iter().for_each(|services| services.fill_random(&mut bytes));
        let word = |at: usize| Val::U64(bytes[at..at + 8].iter().fold(0, |word, byte| word << 8 | u64::from(*byte)));
        return Ok(match function {
            "insecure-seed" => Val::Tuple(vec![word(0), word(8)]),
            _ if asked.is_none() => word(0),
            _ => Val::List(bytes.into_iter().map(Val::U8).collect()),
        });
    }
    Ok(match (interface, function) {
        ("clocks/wall-clock", "now") => datetime(call.clock.wall(services)),
        ("clocks/wall-clock", "resolution") => datetime(RESOLUTION),
        ("clocks/monotonic-clock", "resolution") => Val::U64(RESOLUTION.subsec_nanos().into()),
        // Libraries such as klog read the program's name when they start.
        ("cli/environment", "get-arguments") => Val::List(vec![Val::String("plugin".into())]),
        ("cli/environment", "initial-cwd") => Val::Option(None),
        ("cli/environment" | "filesystem/preopens", _) => Val::List(Vec::new()),
        _ if interface.starts_with("cli/terminal-") => Val::Option(None),
        ("cli/exit", _) => return Err(Fault::Crash("it exited".into())),
        _ => {
            return Err(Fault::Contract(one_line(&format!(
                "it called {function} of wasi:{interface}, which is not provided"
            ))));
        }
    })
}
