//! Sends a write, guards it with the resource's ETag, and invalidates the cache.

use std::sync::Arc;

use davit_address::Link;
use http::{StatusCode, header};

use crate::{
    cache::DeviceCache,
    error::{Error, RequestError, UnreachableReason},
    request::{MaySend, Method, Request, Write},
    response::{MessageKind, Reply, Response},
    session::Session,
};

pub(crate) struct Writer<'a> {
    pub session: &'a Arc<Session>,
    pub cache: &'a DeviceCache,
}

impl Writer<'_> {
    pub async fn write(&self, write: Write, may_send: MaySend<'_>) -> Result<Reply, Error> {
        let request =
            Request { may_send, upload: write.upload, ..Request::new(write.method.into(), write.link, write.body) };
        let response = match write.method {
            Method::Patch | Method::Put => self.write_conditionally(request, write.expected_tag).await?,
            Method::Post | Method::Delete => self.write_once(&request).await?,
        };
        Ok(response.into_reply())
    }

    /// Writes with `If-Match`. Some BMCs demand the header and others refuse their own ETag, so each spelling of the
    /// tag is tried in turn. That is safe because a failed precondition has no effect, and because the tag is read
    /// again after each failure, so that a real conflict is never overwritten.
    async fn write_conditionally(&self, mut request: Request<'_>, expected: Option<String>) -> Result<Response, Error> {
        let tag = self.current_tag(&request.link).await?;
        // The tag is compared here too, since many BMCs ignore `If-Match`.
        if expected.is_some_and(|expected| tag != Some(without_gzip_suffix(&expected))) {
            self.cache.invalidate();
            let (origin, link) = (self.session.origin(), &request.link);
            return Err(Error::Conflict(format!("{link} on {origin} has changed since it was read")));
        }
        let mut fallbacks = fallbacks(tag.as_deref()).into_iter();
        request.if_match.clone_from(&tag);
        loop {
            let response = self.write_once(&request).await?;
            if !is_failed_precondition(&response) {
                return Ok(response);
            }
            if self.current_tag(&request.link).await? != tag {
                let (origin, link) = (self.session.origin(), &request.link);
                return Err(Error::Conflict(format!("{link} on {origin} changed during the write")));
            }
            match fallbacks.next() {
                Some(spelling) => request.if_match = spelling,
                None => return Ok(response),
            }
        }
    }

    async fn write_once(&self, request: &Request<'_>) -> Result<Response, Error> {
        // The cache is invalidated before and after the write, since a read that overlaps it may show either state.
        self.cache.invalidate();
        let on_cancel = InvalidateOnCancel(Some(self.cache));
        let outcome = self.session.send(request).await;
        on_cancel.disarm();
        self.cache.invalidate();

        let response = outcome.map_err(RequestError::into_write_error)?;
        if matches!(response.status, StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT) {
            let (origin, status) = (self.session.origin(), response.status.as_u16());
            let message = format!("{origin} lost touch with its backend (HTTP {status})");
            return Err(RequestError::MaybeActed(UnreachableReason::BadReply.error(message)).into_write_error());
        }
        Ok(response)
    }

    /// Reads the resource's ETag. Returns `None` if it has none or refuses the read, since it may still be writable.
    async fn current_tag(&self, link: &Link) -> Result<Option<String>, Error> {
        let response = match self.session.send(&Request::get(link.clone())).await.map_err(RequestError::into_read_error)
        {
            Ok(response) if response.status.is_success() => response,
            // The write may be the very password change that is required.
            Err(error) if error.cause() != Some(UnreachableReason::PasswordChangeRequired) => {
                return Err(error);
            }
            _ => return Ok(None),
        };
        let tag = response.header(header::ETAG).or_else(|| response.json["@odata.etag"].as_str());
        Ok(tag.filter(|tag| !tag.is_empty() && http::HeaderValue::from_str(tag).is_ok()).map(without_gzip_suffix))
    }
}

/// A guard against cancellation only: it invalidates the cache if the caller drops a write that is in flight. A write
/// that finishes disarms the guard and invalidates the cache itself.
struct InvalidateOnCancel<'a>(Option<&'a DeviceCache>);

impl InvalidateOnCancel<'_> {
    fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for InvalidateOnCancel<'_> {
    fn drop(&mut self) {
        if let Some(cache) = self.0 {
            cache.invalidate();
        }
    }
}

fn is_failed_precondition(response: &Response) -> bool {
    match response.status {
        StatusCode::PRECONDITION_FAILED | StatusCode::PRECONDITION_REQUIRED => true,
        StatusCode::BAD_REQUEST => response.has_message(MessageKind::PreconditionFailed),
        _ => false,
    }
}

/// Removes the `-gzip` that a compressing web server adds to an ETag. The service behind it does not know that suffix.
fn without_gzip_suffix(tag: &str) -> String {
    match tag.strip_suffix("-gzip\"") {
        Some(start) => format!("{start}\""),
        None => tag.trim_end_matches("-gzip").to_owned(),
    }
}

/// Returns the `If-Match` values to try after the unchanged tag was refused. `None` leaves the header out.
fn fallbacks(tag: Option<&str>) -> Vec<Option<String>> {
    let Some(tag) = tag else { return vec![Some("*".into())] };
    let strong = tag.trim_start_matches("W/");
    let mut spellings = vec![Some(tag), Some(strong), Some(strong.trim_matches('"')), None];
    spellings.dedup();
    spellings.into_iter().skip(1).map(|spelling| spelling.map(str::to_owned)).collect()
}
