//! The requests and responses of the operator's HTTP servers.

use std::time::Duration;

use bytes::Bytes;
use davit_budget::{Account, Charge};
use http::{StatusCode, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::timeout;

/// The time allowed for each of the TLS handshake, the header and the body. It is the idle timeout too.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// A message whose charge is no larger is never refused for want of memory, since the connections are limited.
const SMALL_CHARGE_BYTES: usize = 96 << 10;
/// How many copies of a request's body there are by the time that a plugin has it.
const BODY_COPIES: usize = 3;

pub type Request = http::Request<RequestBody>;
pub type Response = http::Response<Bytes>;

/// The body of a request, with the account of the server that has received it.
pub struct RequestBody {
    pub incoming: Incoming,
    pub account: Account,
}

/// The status and the line of text with which a request is turned away.
pub struct Rejection(pub StatusCode, pub String);

impl From<Rejection> for Response {
    fn from(Rejection(status, line): Rejection) -> Self {
        text(status, &line)
    }
}

/// Adds to the charge of a message.
pub fn charge_for(charge: &mut Charge, bytes: usize) -> Result<(), Rejection> {
    if charge.bytes() + bytes <= SMALL_CHARGE_BYTES {
        charge.insist(bytes);
        return Ok(());
    }
    charge.grow(bytes).map_err(|exhausted| Rejection(StatusCode::SERVICE_UNAVAILABLE, exhausted.to_string()))
}

/// Returns the body, which is charged to the server's account until it is dropped.
pub async fn read_body(RequestBody { mut incoming, account }: RequestBody, limit: usize) -> Result<Bytes, Rejection> {
    let read = async {
        let (mut body, mut charge) = (Vec::new(), account.charge());
        loop {
            if (body.len() as u64).saturating_add(incoming.size_hint().lower()) > limit as u64 {
                return Err(Rejection(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {limit} bytes")));
            }
            let Some(frame) = incoming.frame().await else { return Ok(charge.attach(body)) };
            let unreadable = |error| Rejection(StatusCode::BAD_REQUEST, format!("the body could not be read: {error}"));
            if let Ok(data) = frame.map_err(unreadable)?.into_data() {
                charge_for(&mut charge, BODY_COPIES * data.len())?;
                body.extend_from_slice(&data);
            }
        }
    };
    let too_slow = |_| Rejection(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive in {READ_TIMEOUT:?}"));
    timeout(READ_TIMEOUT, read).await.map_err(too_slow)?
}

pub fn text(status: StatusCode, line: &str) -> Response {
    typed(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

pub fn typed(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let response = http::Response::builder().status(status).header(CONTENT_TYPE, content_type);
    response.body(body.into()).expect("the status and the header are valid")
}
