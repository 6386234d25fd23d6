//! The [`Plugin`] trait, and the glue that turns an implementation of it into the component's exports.

use std::{marker::PhantomData, time::Duration};

use serde::de::DeserializeOwned;

pub use crate::bindings::exports::davit::operator::reconciler::Cause;
use crate::{
    Error, Manifest, Mutation, ObjectRef, Result, Verdict, admission,
    bindings::{
        davit::operator::{runtime, types},
        decode, encode,
        exports::davit::operator as exports,
        millis,
    },
    dns, http, informer,
};

/// The result of a reconcile, which says when to reconcile the key again. A change always queues the key too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Nothing is left to do until something changes.
    Done,
    /// Reconcile the key again after this time.
    After(Duration),
    /// Like `Done`, but the host logs the error. For an error that is worth retrying, return `Err` instead.
    GiveUp(Error),
}

/// The settings of a plugin that reads none.
#[derive(serde::Deserialize)]
pub struct NoSettings {}

/// The functions that the host calls. Each call runs in a fresh instance, so no state survives between calls.
pub trait Plugin {
    /// The type into which the declared settings are deserialized, by their names. See [`crate::runtime::settings`].
    type Settings: DeserializeOwned;

    /// Declares the plugin's settings, permissions, watches and controllers. Start from [`crate::manifest!`].
    fn manifest() -> Manifest;

    /// Refuses settings that the plugin cannot work with, before it is started. This function may not call the host.
    fn check(_settings: &Self::Settings) -> Result<(), String> {
        Ok(())
    }

    /// Reconciles a key of one of the manifest's controllers. After an error, the host retries with backoff.
    fn reconcile(_key: &ObjectRef, _cause: Cause) -> Result<Next> {
        Ok(Next::Done)
    }

    /// Handles an event of the manifest's informer that has this name. After an error, the host sends the event again.
    fn notify(_informer: &str, _event: informer::Event) -> Result<()> {
        Ok(())
    }

    /// Answers a question to the manifest's DNS server.
    fn answer(_question: &dns::Question) -> Result<dns::Answer> {
        Ok(dns::Answer::Foreign)
    }

    /// Answers a request to one of the manifest's listeners.
    fn handle(_request: http::Request) -> http::Response {
        http::empty(404)
    }

    /// Judges a request that one of the manifest's admission rules matches. An error forbids the request.
    fn review(_request: &admission::Request) -> Result<Verdict> {
        Ok(Verdict::Allow)
    }

    /// Changes an object that one of the manifest's `mutations` matches, as a rule through
    /// [`admission::Request::edit`]. An error forbids the request.
    fn mutate(_request: &admission::Request) -> Result<Mutation> {
        Ok(Verdict::Allow.into())
    }
}

/// Makes a manifest that has the calling crate's name, version and description, and nothing else.
#[macro_export]
macro_rules! manifest {
    () => {
        $crate::Manifest {
            format: $crate::MANIFEST_FORMAT,
            name: env!("CARGO_PKG_NAME").into(),
            version: env!("CARGO_PKG_VERSION").into(),
            description: env!("CARGO_PKG_DESCRIPTION").into(),
            ..$crate::Manifest::default()
        }
    };
}

/// Exports a type that implements [`Plugin`] from the component.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code)]
        const _: () = {
            type Exports = $crate::Exports<$plugin>;
    $crate::bindings::export_world!(Exports with_types_in $crate::bindings);
        };
    };
}

#[doc(hidden)]
pub struct Exports<P>(PhantomData<P>);

/// Passes a panic's message and location to the host, which would otherwise see only an `unreachable` instruction.
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        runtime::abort(&format!("{} (at {place})", panic.payload_as_str().unwrap_or("panic")));
    }));
}

impl<P: Plugin> exports::manifest::Guest for Exports<P> {
    fn describe() -> Vec<u8> {
        report_panics();
        encode(&P::manifest())
    }

    fn check(settings: Vec<u8>) -> Result<(), String> {
        report_panics();
        P::check(&decode("settings", &settings).map_err(|error| error.message)?)
    }
}

impl<P: Plugin> exports::reconciler::Guest for Exports<P> {
    fn reconcile(key: types::ObjectRef, cause: Cause) -> exports::reconciler::Outcome {
        use exports::reconciler::Outcome;
        report_panics();
        match P::reconcile(&key.into(), cause) {
            Ok(Next::Done) => Outcome::Done,
            Ok(Next::After(wait)) => Outcome::AgainAfter(millis(wait)),
            Ok(Next::GiveUp(error)) => Outcome::Terminal(error.into()),
            Err(error) => Outcome::Transient(error.into()),
        }
    }
}

impl<P: Plugin> exports::http_handler::Guest for Exports<P> {
    fn handle(request: http::Request) -> http::Response {
        report_panics();
        P::handle(request)
    }
}

impl<P: Plugin> exports::admission::Guest for Exports<P> {
    fn review(request: Vec<u8>) -> Vec<u8> {
        report_panics();
        let answer = decode("admission request", &request).and_then(|request: admission::Request| {
            if request.mutating { P::mutate(&request) } else { P::review(&request).map(Mutation::from) }
        });
        encode(&answer.unwrap_or_else(|error| Verdict::Forbid { message: error.message }.into()))
    }
}

impl<P: Plugin> exports::informer::Guest for Exports<P> {
    fn notify(name: String, event: exports::informer::Event) -> Result<(), types::Error> {
        report_panics();
        Ok(P::notify(&name, informer::Event(event))?)
    }
}

impl<P: Plugin> exports::dns_zone::Guest for Exports<P> {
    fn answer(question: Vec<u8>) -> Result<Vec<u8>, types::Error> {
        report_panics();
        Ok(encode(&P::answer(&decode("question", &question)?)?))
    }
}
