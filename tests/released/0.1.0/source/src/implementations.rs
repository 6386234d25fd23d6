//! Implements the SDK's traits, with the fewest and with the most methods, and expands its macros.

use davit_sdk::{
    Cause, Conditions, Kind, Manifest, Metadata, Next, NoSettings, ObjectRef, Plugin, Resource, Result, Verdict,
    admission, dns, http, informer,
};
use serde::{Deserialize, Serialize};

struct Least;

impl Plugin for Least {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        davit_sdk::manifest!()
    }
}

struct Most;

impl Plugin for Most {
    type Settings = serde_json::Value;

    fn manifest() -> Manifest {
        Manifest { sets_verbosity: true, ..davit_sdk::manifest!() }
    }

    fn check(_: &Self::Settings) -> Result<(), String> {
        Ok(())
    }

    fn reconcile(_: &ObjectRef, _: Cause) -> Result<Next> {
        Ok(Next::Done)
    }

    fn notify(_: &str, _: informer::Event) -> Result<()> {
        Ok(())
    }

    fn answer(_: &dns::Question) -> Result<dns::Answer> {
        Ok(dns::Answer::Foreign)
    }

    fn handle(_: http::Request) -> http::Response {
        http::empty(404)
    }

    fn review(_: &admission::Request) -> Result<Verdict> {
        Ok(Verdict::Allow)
    }
}

davit_sdk::open_enum! {
    /// A doc comment on the type.
    Colour {
        /// A doc comment on a variant.
        Red,
        Green = "green",
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Widget {
    metadata: Metadata,
    colour: Colour,
    conditions: Conditions,
}

impl Resource for Widget {
    const KIND: Kind = Kind::new("example.com/v1", "Widget");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

impl metal_api::HasConditions for Widget {
    fn conditions(&mut self) -> &mut Conditions {
        &mut self.conditions
    }
}
