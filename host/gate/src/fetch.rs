//! What an outbound request may look like, whatever its grant.

use davit_contract::{ErrorKind, Fetch, Kind};
use davit_sandbox::{Answer, Fault};
use url::Url;

/// These would let one request pass for another, or reach another site at the same address, or get
/// an echo of the credential in a form that the host would not recognise.
const RESERVED_HEADERS: [&str; 7] =
    ["accept-encoding", "connection", "content-length", "host", "range", "transfer-encoding", "upgrade"];
const MAX_HEADERS: usize = 32;
const MAX_URL_BYTES: usize = 8192;
const SECRET: Kind = Kind::new("v1", "Secret");

pub fn check(request: &Fetch) -> Answer<Url> {
    let breach = |what: String| Err(Fault::Contract(what).into());
    if request.headers.len() > MAX_HEADERS || request.url.len() > MAX_URL_BYTES {
        return breach(format!("a request has at most {MAX_HEADERS} headers and a URL of {MAX_URL_BYTES} bytes"));
    }
    let is_set = |reserved: &&&str| request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(reserved));
    if let Some(name) = RESERVED_HEADERS.iter().find(is_set) {
        return breach(format!("it set the header {name}, which is the host's"));
    }
    // A BMC's password is for BMCs.
    if request.authorization.as_ref().is_some_and(|authorization| authorization.secret.kind != SECRET) {
        return breach("only a Secret can authorize an HTTP request".into());
    }
    let url =
        Url::parse(&request.url).map_err(|cause| ErrorKind::Invalid.because(format!("malformed URL: {cause}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return breach("it put a login into a URL".into());
    }
    Ok(url)
}
