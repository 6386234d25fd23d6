//! What the service root says about the protocol.

use http::StatusCode;
use serde_json::Value;

use crate::{
    Error, Link, UnreachableReason,
    answer::Answer,
    client::Client,
    error::Failure,
    exchange::{Auth, Request},
};

pub(crate) fn root() -> Link {
    Link::fixed("/redfish/v1/")
}

/// Whether anyone may read this, so that reading it proves nothing about a password.
pub(crate) fn is_public(link: &Link) -> bool {
    let path = link.path().trim_end_matches('/');
    ["/redfish", "/redfish/v1", "/redfish/v1/odata", "/redfish/v1/$metadata"]
        .iter()
        .any(|public| public.eq_ignore_ascii_case(path))
}

/// The query parameter that puts a collection's members inline, if the root offers one.
pub(crate) fn expand_parameter(root: &Value) -> Option<&'static str> {
    let offers = |feature: &str| root["ProtocolFeaturesSupported"]["ExpandQuery"][feature] == true;
    match (offers("NoLinks"), offers("ExpandAll"), offers("Levels")) {
        (true, _, true) => Some("$expand=.($levels=1)"),
        (true, _, false) => Some("$expand=."),
        (false, true, true) => Some("$expand=*($levels=1)"),
        (false, true, false) => Some("$expand=*"),
        (false, false, _) => None,
    }
}

impl Client {
    /// Reads the root without credentials, so they go only to something that speaks Redfish.
    pub(crate) async fn read_root(&self) -> Result<Answer, Error> {
        let request = Request::get(root());
        let answer = self.exchange(&request, &Auth::Anonymous).await.map_err(Failure::of_read)?;
        let origin = self.origin();
        match answer.status {
            _ if answer.is_busy() => return Err(self.busy(&answer)),
            // Some services guard even the root. The usual address is then the best guess.
            StatusCode::OK | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {}
            StatusCode::BAD_REQUEST if origin.literal().is_none() => {
                return Err(UnreachableReason::BadReply.error(format!(
                    "{origin} answered 400 for the service root, as a BMC does when the Host \
                     header is not its configured name; connect by IP address"
                )));
            }
            status => {
                let message = format!("{origin} answered {} for the service root", status.as_u16());
                return Err(UnreachableReason::BadReply.error(message));
            }
        }
        Ok(answer)
    }

    /// Returns where to log in.
    pub(crate) async fn discover(&self) -> Result<Link, Error> {
        let answer = self.read_root().await?;
        self.expansion.offer(expand_parameter(&answer.json));
        let advertised = answer.json["Links"]["Sessions"]["@odata.id"].as_str();
        Ok(advertised
            .and_then(|link| link.parse().ok())
            .unwrap_or_else(|| Link::fixed("/redfish/v1/SessionService/Sessions")))
    }
}
