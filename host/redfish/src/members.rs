//! Reads every page and member of a collection.

use std::collections::HashSet;

use davit_address::Link;
use davit_budget::Charge;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    body,
    cache::Freshness,
    config::Config,
    error::{Error, UnreachableReason},
    read::Reader,
    response::{Reply, ResponseError},
};

const ID: &str = "@odata.id";

enum Member {
    /// The resource as text, which is many times smaller than parsed JSON.
    Whole(String),
    Linked(String),
    Failed(String),
}

enum Listing {
    Members(Vec<Member>),
    /// The collection's own reply, when that is not a success.
    Refused(Reply),
}

/// Reads the pages and members of one collection, for one call.
struct CollectionReader<'a> {
    reader: &'a Reader,
    config: &'a Config,
    collection: &'a Link,
    freshness: Freshness,
    /// The charge for the pages and members that have been read so far.
    charge: Mutex<Charge>,
}

pub(crate) async fn read(reader: &Reader, collection: &Link, freshness: Freshness) -> Result<Reply, Error> {
    let config = &reader.device.config;
    let members =
        CollectionReader { reader, config, collection, freshness, charge: Mutex::new(reader.device.memory.charge()) };
    timeout(config.collection_timeout, members.run()).await.map_err(|_| {
        UnreachableReason::Timeout.error(format!("{collection} on {} took too long to read", reader.device.origin))
    })?
}

impl CollectionReader<'_> {
    async fn run(&self) -> Result<Reply, Error> {
        let listed = match self.list().await? {
            Listing::Members(listed) => listed,
            Listing::Refused(reply) => return Ok(reply),
        };
        let config = self.config;
        let mut fetched =
            stream::iter(listed).map(|member| self.fetch_member(member)).buffered(config.max_requests_per_bmc);
        let (mut members, mut failed, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(member) = fetched.next().await {
            match member? {
                Member::Whole(text) => {
                    bytes += text.len();
                    self.check_limit(bytes, config.max_reply_bytes, "bytes")?;
                    members.push(text);
                }
                Member::Linked(link) | Member::Failed(link) => failed.push(link),
            }
        }
        let body = format!(r#"{{"members":[{}],"failed":{}}}"#, members.join(","), json!(failed));
        let body = body::charge_for_parsing(body, config, self.reader.device.memory.charge());
        Ok(Reply {
            status: 200,
            location: None,
            headers: Vec::new(),
            body: body.map_err(|error| error.into_error(&self.reader.device.origin))?,
        })
    }

    /// Charges what is kept of a reply: its members, and their copies while they are joined.
    fn keep(&self, reply: &Reply) -> Result<(), Error> {
        let charged = self.charge.lock().grow(2 * reply.body.len());
        charged.map_err(|_| ResponseError::NoMemory.into_error(&self.reader.device.origin))
    }

    /// Lists with `$expand` if that is offered and works, and otherwise without.
    async fn list(&self) -> Result<Listing, Error> {
        let support = self.reader.session.expand_support();
        if support.is_unknown() {
            // Logging in reads the service root, which says whether `$expand` is offered.
            self.reader.session.authenticate(None).await?;
        }
        let Some(parameter) = support.parameter() else {
            return self.list_pages(self.collection.clone(), false).await;
        };
        let is_unsupported = match self.list_pages(self.collection.with_parameter(parameter)?, true).await {
            Ok(Listing::Members(members)) => return Ok(Listing::Members(members)),
            // A 500 may come from one member of this collection, so it does not show that `$expand` is broken.
            Ok(Listing::Refused(reply)) => reply.status != 500,
            Err(error) if error.cause() == Some(UnreachableReason::BadReply) => true,
            Err(error) if error.cause() == Some(UnreachableReason::Busy) => false,
            Err(error) => {
                // A BMC that is too slow to expand would otherwise time out on every read of the collection.
                if error.cause() == Some(UnreachableReason::Timeout) {
                    support.mark_broken();
                }
                return Err(error);
            }
        };
        let listing = self.list_pages(self.collection.clone(), false).await?;
        if is_unsupported && matches!(listing, Listing::Members(_)) {
            support.mark_broken();
        }
        Ok(listing)
    }

    async fn list_pages(&self, first: Link, expanded: bool) -> Result<Listing, Error> {
        let config = self.config;
        let (mut pages, mut listed) = (HashSet::new(), HashSet::new());
        let (mut members, mut bytes) = (Vec::new(), 0);
        let mut next = Some(first);
        while let Some(link) = next.take().filter(|link| pages.insert(link.clone())) {
            self.check_limit(pages.len(), config.max_pages, "pages")?;
            let reply = self.reader.read(&link, self.freshness).await?.reply;
            match reply.status {
                200 => bytes += reply.body.len(),
                300.. if pages.len() == 1 => return Ok(Listing::Refused(reply)),
                status => return Err(self.bad_reply(&format!("has a page that answers {status}"))),
            }
            self.check_limit(bytes, config.max_reply_bytes, "bytes")?;
            self.keep(&reply)?;
            let entries;
            (entries, next) = self.parse_page(&reply)?;
            for entry in entries {
                // Members may repeat when the collection changes between pages.
                match entry[ID].as_str().map(str::to_owned) {
                    Some(id) if !listed.insert(id.trim_end_matches('/').to_owned()) => {}
                    Some(_) if expanded && is_whole(&entry) => members.push(Member::Whole(entry.to_string())),
                    Some(id) => members.push(Member::Linked(id)),
                    None => members.push(Member::Failed(format!("{}#/Members/{}", self.collection, members.len()))),
                }
                self.check_limit(members.len(), config.max_members, "members")?;
            }
        }
        Ok(Listing::Members(members))
    }

    /// Returns the page's entries and the link to the next.
    fn parse_page(&self, reply: &Reply) -> Result<(Vec<Value>, Option<Link>), Error> {
        let mut page: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let entries = match page.get_mut("Members").map(Value::take) {
            Some(Value::Array(entries)) => entries,
            Some(Value::Null) if page["Members@odata.count"].is_null() => Vec::new(),
            _ if page["Members@odata.count"] == 0 => Vec::new(),
            _ => return Err(self.bad_reply("is not a collection")),
        };
        let next = ["Members@odata.nextLink", "@odata.nextLink"]
            .into_iter()
            .find_map(|key| page[key].as_str().filter(|link| !link.is_empty()))
            .map(|link| link.parse().map_err(|_| self.bad_reply("has an invalid link to its next page")))
            .transpose()?;
        Ok((entries, next))
    }

    /// Reads a member that was listed as a link. An error of that member marks it as failed, and an error of the whole
    /// BMC fails the call.
    async fn fetch_member(&self, member: Member) -> Result<Member, Error> {
        let Member::Linked(id) = member else { return Ok(member) };
        let Ok(link) = id.parse() else { return Ok(Member::Failed(id)) };
        let reply = match self.reader.read(&link, self.freshness).await {
            Ok(stamped) => stamped.reply,
            Err(error) if matches!(error.cause(), Some(UnreachableReason::BadReply | UnreachableReason::Busy)) => {
                return Ok(Member::Failed(id));
            }
            Err(error) => return Err(error),
        };
        self.keep(&reply)?;
        Ok(match serde_json::from_slice(&reply.body) {
            Ok(Value::Object(mut resource)) if reply.status == 200 && !resource.contains_key("error") => {
                if !resource.get(ID).is_some_and(Value::is_string) {
                    resource.insert(ID.into(), id.into());
                }
                Member::Whole(Value::Object(resource).to_string())
            }
            _ => Member::Failed(id),
        })
    }

    /// Fails if a limit is exceeded, because a partial list could be mistaken for the whole collection.
    fn check_limit(&self, count: usize, limit: usize, unit: &str) -> Result<(), Error> {
        if count > limit { Err(self.bad_reply(&format!("has more than {limit} {unit}"))) } else { Ok(()) }
    }

    fn bad_reply(&self, problem: &str) -> Error {
        UnreachableReason::BadReply.error(format!("{} on {} {problem}", self.collection, self.reader.device.origin))
    }
}

/// Whether an entry is a whole member and not just a link. A service may ignore `$expand` for some members or for all.
fn is_whole(entry: &Value) -> bool {
    entry.get("Id").is_some() && entry.get("error").is_none()
}
