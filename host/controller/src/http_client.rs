//! Sends plugins' requests to HTTP servers that are not BMCs.

use std::{
    error::Error as _,
    net::{IpAddr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use davit_contract::{Error, ErrorKind, Fetch, Method};
use davit_gate::Credential;
use davit_redfish::Networks;
use davit_services::Fetched;
use http::header::{AUTHORIZATION, HeaderValue, SET_COOKIE};
use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 4 << 20;

/// The client is made on first use, so that an operator that never fetches needs no system certificates.
#[derive(Default)]
pub struct HttpClient(OnceLock<Result<Client, String>>);

/// A granted name must not lead to a link-local address, where clouds hand out credentials.
fn is_allowed(address: IpAddr) -> bool {
    Networks::default().allows(address)
}

struct GuardedResolver;

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> = found.filter(|address| is_allowed(address.ip())).collect();
            if allowed.is_empty() {
                return Err("the name has no unicast address that is not link-local".into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

fn check_literal(url: &url::Url) -> Result<(), Error> {
    let address = match url.host() {
        Some(url::Host::Ipv4(address)) => address.into(),
        Some(url::Host::Ipv6(address)) => address.into(),
        _ => return Ok(()),
    };
    let refusal = || ErrorKind::Denied.because(format!("{address} is link-local or not unicast"));
    is_allowed(address).then_some(()).ok_or_else(refusal)
}

impl HttpClient {
    /// Sends the request once, with no retry and no redirect.
    pub async fn fetch(&self, head: &Fetch, body: Bytes, credential: Option<Credential>) -> Result<Fetched, Error> {
        let invalid = |cause: &dyn std::fmt::Display| ErrorKind::Invalid.because(format!("{head}: {cause}"));
        let url = head.url.parse().map_err(|cause| invalid(&cause))?;
        check_literal(&url)?;
        let method = head.method.to_string().parse().expect("the contract's methods are HTTP's");
        let request = self.client()?.request(method, url).body(body);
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

    fn client(&self) -> Result<&Client, Error> {
        let build = || {
            let direct = Client::builder().no_proxy().dns_resolver(Arc::new(GuardedResolver));
            let once = direct.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never());
            once.timeout(TIMEOUT).pool_max_idle_per_host(8).build().map_err(|cause| format!("{cause:?}"))
        };
        let client = self.0.get_or_init(build).as_ref();
        client.map_err(|cause| ErrorKind::Unreachable.because(format!("the host has no HTTP client: {cause}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_address_is_judged_however_it_is_spelled() {
        let is_let_through = |url: &str| check_literal(&url.parse().unwrap()).is_ok();
        assert!(is_let_through("http://192.0.2.1/") && is_let_through("https://[2001:db8::1]/"));
        for url in [
            "http://169.254.1.1/",
            "http://0xa9fe0101/",
            "http://[::ffff:169.254.1.1]/",
            "http://[fe80::1]/",
            "http://0.0.0.0/",
        ] {
            assert!(!is_let_through(url), "{url}");
        }
    }
}
