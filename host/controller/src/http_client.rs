//! Sends plugins' requests to HTTP servers that are not BMCs.

use std::{collections::HashMap, error::Error as _, net::SocketAddr, time::Duration};

use bytes::Bytes;
use davit_address::Origin;
use davit_contract::{Error, ErrorKind, Fetch, Method};
use davit_gate::Credential;
use davit_redfish::Networks;
use davit_services::Fetched;
use http::header::{AUTHORIZATION, HeaderValue, SET_COOKIE};
use parking_lot::Mutex;
use reqwest::Client;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_CLIENTS: usize = 64;

/// A client for each origin and set of addresses, so that a request can go only to an address that was checked.
#[derive(Default)]
pub struct HttpClient(Mutex<HashMap<(Origin, Vec<SocketAddr>), Client>>);

/// Returns the origin's addresses. A granted name must not lead to a link-local one, where clouds hand out credentials.
async fn resolve(origin: &Origin) -> Result<Vec<SocketAddr>, Error> {
    let unresolved = || ErrorKind::Unreachable.because(format!("cannot resolve {}", origin.host));
    let mut addresses = match origin.ip() {
        Some(address) => vec![SocketAddr::new(address, origin.port)],
        None => {
            match tokio::time::timeout(TIMEOUT, tokio::net::lookup_host((origin.host.to_string(), origin.port))).await {
                Ok(Ok(found)) => found.collect(),
                _ => return Err(unresolved()),
            }
        }
    };
    addresses.retain(|address| Networks::default().allows(address.ip()));
    addresses.sort();
    let refusal = || ErrorKind::Denied.because(format!("{} is link-local or not unicast", origin.host));
    Some(addresses).filter(|addresses| !addresses.is_empty()).ok_or_else(refusal)
}

impl HttpClient {
    /// Sends the request once, with no retry and no redirect. `may_send` is asked about each address that it may go to,
    /// and `charge` about each part of the reply.
    pub async fn fetch(
        &self,
        head: &Fetch,
        body: Bytes,
        credential: Option<Credential>,
        may_send: impl Fn(SocketAddr) -> Result<(), Error>,
        mut charge: impl FnMut(usize) -> Result<(), Error>,
    ) -> Result<Fetched, Error> {
        let invalid = |cause: &dyn std::fmt::Display| ErrorKind::Invalid.because(format!("{head}: {cause}"));
        let url = head.url.parse().map_err(|cause| invalid(&cause))?;
        let origin = Origin::of(&url).ok_or_else(|| invalid(&"it is not an HTTP URL"))?;
        let addresses = resolve(&origin).await?;
        let client = self.client(origin, addresses.clone())?;
        addresses.into_iter().try_for_each(may_send)?;
        let method = head.method.to_string().parse().expect("the contract's methods are HTTP's");
        let request = client.request(method, url).body(body);
        let request = head.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let (client, request) = request.build_split();
        let mut request = request.map_err(|_| invalid(&"a header is malformed"))?;
        if let Some(credential) = &credential {
            let mut value =
                HeaderValue::from_str(&credential.header).map_err(|_| invalid(&"the Secret is unfit for a header"))?;
            value.set_sensitive(true);
            request.headers_mut().insert(AUTHORIZATION, value);
        }
        let lost = if head.method == Method::Get { ErrorKind::Unreachable } else { ErrorKind::OutcomeUnknown };
        let failure = |error: reqwest::Error| {
            let (kind, error) = (if error.is_connect() { ErrorKind::Unreachable } else { lost }, error.without_url());
            let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
            kind.because(format!("{head}: {}", root.unwrap_or(&error)))
        };
        let (mut response, mut body) = (client.execute(request).await.map_err(failure)?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(failure)? {
            charge(2 * chunk.len()).map_err(|error| Error { kind: lost, ..error })?;
            body.extend(chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(lost.because(format!("{head}: the answer is larger than {} MiB", MAX_REPLY_BYTES >> 20)));
            }
        }
        let clean = |bytes: &[u8]| credential.as_ref().map_or_else(|| bytes.into(), |it| it.remove_from(bytes));
        // Cookies are withheld from the plugin, since a session cookie can stand in for the credential.
        let headers = response.headers().iter().filter(|(name, _)| **name != SET_COOKIE);
        Ok(Fetched {
            status: response.status().as_u16(),
            headers: headers
                .filter_map(|(name, value)| Some((name.to_string(), String::from_utf8(clean(value.as_bytes())).ok()?)))
                .collect(),
            body: clean(&body),
        })
    }

    fn client(&self, origin: Origin, addresses: Vec<SocketAddr>) -> Result<Client, Error> {
        let key = (origin, addresses);
        if let Some(client) = self.0.lock().get(&key) {
            return Ok(client.clone());
        }
        let direct = Client::builder().no_proxy().resolve_to_addrs(&key.0.host.to_string(), &key.1);
        let once = direct.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never());
        let client = once.timeout(TIMEOUT).pool_max_idle_per_host(8).build();
        let client = client
            .map_err(|cause| ErrorKind::Unreachable.because(format!("the host has no HTTP client: {cause:?}")))?;
        let mut clients = self.0.lock();
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        clients.insert(key, client.clone());
        Ok(client)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A literal address is not looked up, so this test sends nothing.
    #[tokio::test]
    async fn a_literal_address_is_judged_however_it_is_spelled() {
        let is_let_through = async |url: &str| resolve(&url.parse().unwrap()).await.is_ok();
        assert!(is_let_through("http://192.0.2.1/").await && is_let_through("https://[2001:db8::1]/").await);
        for url in [
            "http://169.254.1.1/",
            "http://0xa9fe0101/",
            "http://[::ffff:169.254.1.1]/",
            "http://[fe80::1]/",
            "http://0.0.0.0/",
        ] {
            assert!(!is_let_through(url).await, "{url}");
        }
    }
}
