//! The rules that every outbound HTTP request must follow, whatever the plugin's grant.

use davit_contract::{ErrorKind, Fetch, Kind};
use davit_services::{Fault, ServiceResult};
use url::Url;

/// Headers that a plugin may not set. With them it could smuggle a second request, reach another site at the same
/// address, or get the credential echoed in a form that the host would not recognise.
const RESERVED_HEADERS: [&str; 7] =
    ["accept-encoding", "connection", "content-length", "host", "range", "transfer-encoding", "upgrade"];
const MAX_HEADERS: usize = 32;
const MAX_URL_BYTES: usize = 8192;

pub fn check(request: &Fetch) -> ServiceResult<Url> {
    let breach = |what: String| Err(Fault::Contract(what).into());
    if request.headers.len() > MAX_HEADERS || request.url.len() > MAX_URL_BYTES {
        return breach(format!("a request has at most {MAX_HEADERS} headers and a URL of {MAX_URL_BYTES} bytes"));
    }
    let is_set = |reserved: &&&str| request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(reserved));
    if let Some(name) = RESERVED_HEADERS.iter().find(is_set) {
        return breach(format!("it set the header {name}, which is the host's"));
    }
    // Other kinds are refused, so that a BMC's login is never sent to another server.
    if request.authorization.as_ref().is_some_and(|authorization| authorization.secret.kind != Kind::SECRET) {
        return breach("only a Secret can authorize an HTTP request".into());
    }
    let url =
        Url::parse(&request.url).map_err(|cause| ErrorKind::Invalid.because(format!("malformed URL: {cause}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return breach("it put a login into a URL".into());
    }
    Ok(url)
}
