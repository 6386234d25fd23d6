//! The HTTP routes of the metadata service.

use davit_sdk::{
    Result,
    http::{self, Request, Response},
    runtime::{self, Level},
};
use percent_encoding::percent_decode_str;
use serde_json::json;

use crate::{USER_DATA, caller};

/// The header that a request needs. A workload that is tricked into fetching a URL does not send it.
const FLAVOR: (&str, &str) = ("Metadata-Flavor", "IronCore Metal");

pub fn serve(request: &Request) -> Response {
    if http::header(request, FLAVOR.0) != Some(FLAVOR.1) {
        return http::text(403, &format!("the request needs the header {}: {}", FLAVOR.0, FLAVOR.1));
    }
    if request.method != "GET" {
        return http::text(405, "the service takes only GET");
    }
    match answer(request) {
        Ok(found) => found.unwrap_or_else(|| http::text(404, "not found")),
        Err(error) => {
            runtime::log(Level::Warn, &format!("the metadata service could not answer: {error}"));
            http::text(500, "the data cannot be read; the operator's log has the cause")
        }
    }
}

fn answer(request: &Request) -> Result<Option<Response>> {
    let path = percent_decode_str(http::path(request)).decode_utf8_lossy();
    let server = http::peer(request).map(caller::find).transpose()?.flatten();
    let (Some(key), Some(server)) = (path.strip_prefix("/v1/"), server) else { return Ok(None) };
    let metadata = caller::metadata(&server, &runtime::settings()?);
    Ok(match key.split_once('/') {
        None if key.is_empty() => {
            let mut all = json!(metadata);
            if let Some(user_data) = caller::user_data(&server)? {
                all[USER_DATA] = json!(user_data);
            }
            Some(http::json(200, &all))
        }
        None if key == USER_DATA => caller::user_data(&server)?.map(|pairs| http::json(200, &pairs)),
        Some((USER_DATA, key)) => caller::user_data(&server)?.and_then(|mut pairs| pairs.remove(key)).map(plain),
        _ => metadata.get(key).cloned().map(plain),
    })
}

/// The value exactly as it is stored.
fn plain(value: String) -> Response {
    Response { body: value.into(), ..http::text(200, "") }
}
