//! Writes, and the ETags that guard them.

use std::sync::Arc;

use http::{StatusCode, header};

use crate::{
    Error, Link, Method, Reply, UnreachableReason, Write,
    answer::{Answer, Topic},
    client::Client,
    device::Device,
    error::Failure,
    exchange::{MaySend, Request},
};

impl Client {
    pub(crate) async fn write(self: &Arc<Self>, write: Write, may_send: MaySend<'_>) -> Result<Reply, Error> {
        let request = Request { may_send, ..Request::new(write.method.into(), write.path.parse()?, write.body) };
        let answer = match write.method {
            Method::Patch | Method::Put => self.write_conditionally(request).await?,
            Method::Post | Method::Delete => self.write_once(&request).await?,
        };
        Ok(answer.into_reply())
    }

    /// Some BMCs demand `If-Match` and others refuse their own tag, so each spelling is tried in
    /// turn. That is safe because a failed precondition has no effect, and the tag is read again
    /// after each so that a real conflict is never pushed through.
    async fn write_conditionally(self: &Arc<Self>, mut request: Request<'_>) -> Result<Answer, Error> {
        let tag = self.current_tag(&request.link).await?;
        let mut fallbacks = fallbacks(tag.as_deref()).into_iter();
        request.if_match.clone_from(&tag);
        loop {
            let answer = self.write_once(&request).await?;
            if !is_failed_precondition(&answer) {
                return Ok(answer);
            }
            if self.current_tag(&request.link).await? != tag {
                let (origin, link) = (self.origin(), &request.link);
                return Err(Error::Conflict(format!("{link} on {origin} changed during the write")));
            }
            match fallbacks.next() {
                Some(spelling) => request.if_match = spelling,
                None => return Ok(answer),
            }
        }
    }

    async fn write_once(self: &Arc<Self>, request: &Request<'_>) -> Result<Answer, Error> {
        let _outdating = Outdating::begin(&self.device);
        let answer = self.call(request).await.map_err(Failure::of_write)?;
        if matches!(answer.status, StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT) {
            let (origin, status) = (self.origin(), answer.status.as_u16());
            let message = format!("{origin} lost touch with its backend (HTTP {status})");
            return Err(Failure::MaybeActed(UnreachableReason::BadReply.error(message)).of_write());
        }
        Ok(answer)
    }

    /// `None` if the resource has no tag or cannot be read; it may still be writable.
    async fn current_tag(self: &Arc<Self>, link: &Link) -> Result<Option<String>, Error> {
        let answer = match self.call(&Request::get(link.clone())).await.map_err(Failure::of_read) {
            Ok(answer) if answer.status.is_success() => answer,
            // The write may be the very password change that is required.
            Err(error) if error.cause() != Some(UnreachableReason::PasswordChangeRequired) => {
                return Err(error);
            }
            _ => return Ok(None),
        };
        let tag = answer.header(header::ETAG).or_else(|| answer.json["@odata.etag"].as_str());
        Ok(tag.filter(|tag| http::HeaderValue::from_str(tag).is_ok()).map(without_gzip_suffix))
    }
}

/// Outdates the cache at both ends of a write, however it ends: a read that overlaps it may show
/// either state.
struct Outdating<'a>(&'a Device);

impl<'a> Outdating<'a> {
    fn begin(device: &'a Device) -> Self {
        device.outdate();
        Self(device)
    }
}

impl Drop for Outdating<'_> {
    fn drop(&mut self) {
        self.0.outdate();
    }
}

fn is_failed_precondition(answer: &Answer) -> bool {
    match answer.status {
        StatusCode::PRECONDITION_FAILED | StatusCode::PRECONDITION_REQUIRED => true,
        StatusCode::BAD_REQUEST => answer.says(Topic::PreconditionFailed),
        _ => false,
    }
}

/// A compressing web server adds the suffix, and the service behind it does not know it.
fn without_gzip_suffix(tag: &str) -> String {
    match tag.strip_suffix("-gzip\"") {
        Some(start) => format!("{start}\""),
        None => tag.trim_end_matches("-gzip").to_owned(),
    }
}

/// The `If-Match` values to try after the tag as given. `None` leaves the header out.
fn fallbacks(tag: Option<&str>) -> Vec<Option<String>> {
    let Some(tag) = tag else { return vec![Some("*".into())] };
    let strong = tag.trim_start_matches("W/");
    let mut spellings = vec![Some(tag), Some(strong), Some(strong.trim_matches('"')), None];
    spellings.dedup();
    spellings.into_iter().skip(1).map(|spelling| spelling.map(str::to_owned)).collect()
}
