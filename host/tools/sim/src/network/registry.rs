//! Posts the registrations of a BMC's machines, as their probes would.

use std::sync::Arc;

use http::StatusCode;
use tokio::task::JoinSet;
use url::Url;

use super::{Bmc, client};
use crate::Registration;

#[derive(Clone)]
pub(super) struct RegistryClient {
    client: reqwest::Client,
    endpoint: Url,
}

impl RegistryClient {
    pub fn new(base: &str) -> Result<Self, String> {
        let endpoint = Url::parse(&format!("{}/register", base.trim_end_matches('/')))
            .map_err(|error| format!("the registry URL {base:?} is invalid: {error}"))?;
        if endpoint.scheme() != "http" {
            return Err(format!("the registry URL {base:?} must start with http://"));
        }
        let client =
            client::builder()?.build().map_err(|error| format!("cannot create the registry's client: {error}"))?;
        Ok(Self { client, endpoint })
    }

    /// Posts each of the BMC's registrations when it falls due. Never returns.
    pub async fn report(self, bmc: Arc<Bmc>) {
        let mut posts = JoinSet::new();
        loop {
            let (due, wait) =
                bmc.with(|service, now| (service.advance(now), service.next_change().map(|at| at.saturating_sub(now))));
            for registration in due {
                posts.spawn(self.clone().post(registration, bmc.clone()));
            }
            tokio::select! {
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
                () = bmc.rescheduled.notified() => {}
                Some(_) = posts.join_next() => {}
            }
        }
    }

    async fn post(self, registration: Registration, bmc: Arc<Bmc>) {
        // metal-operator from v0.5.0 on needs the time, which a `Service` has no calendar for.
        let mut body = registration.body.clone();
        body["data"]["timestamp"] = jiff::Timestamp::now().to_string().into();
        let sent = self.client.post(self.endpoint).json(&body).send().await;
        let cause = match sent.map(|response| response.status()) {
            Ok(StatusCode::OK | StatusCode::CREATED) => return,
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        let uuid = registration.body["systemUUID"].as_str();
        tracing::debug!(uuid, cause, "the registry did not accept a registration");
        bmc.with(|service, _| service.registration_failed(&registration));
    }
}
