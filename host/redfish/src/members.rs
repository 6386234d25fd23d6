//! Reads a whole collection.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{Error, Link, Reply, UnreachableReason, cache::Freshness, client::Client};

const ID: &str = "@odata.id";

/// Whether `$expand` is worth asking for.
#[derive(Default)]
pub(crate) struct Expansion(Mutex<Support>);

#[derive(Clone, Copy, Default)]
enum Support {
    #[default]
    Unknown,
    NotOffered,
    Offered(&'static str),
    /// Offered, but it did not work. The next login gives it another chance.
    Broken,
}

impl Expansion {
    pub fn offer(&self, parameter: Option<&'static str>) {
        *self.0.lock() = parameter.map_or(Support::NotOffered, Support::Offered);
    }

    fn is_unknown(&self) -> bool {
        matches!(*self.0.lock(), Support::Unknown)
    }

    fn parameter(&self) -> Option<&'static str> {
        match *self.0.lock() {
            Support::Offered(parameter) => Some(parameter),
            Support::Unknown | Support::NotOffered | Support::Broken => None,
        }
    }

    fn give_up(&self) {
        *self.0.lock() = Support::Broken;
    }
}

enum Member {
    Whole(Value),
    Linked(String),
    Failed(String),
}

enum Listing {
    Members(Vec<Member>),
    /// The collection's own answer, when that is not a success.
    Refused(Reply),
}

/// One call's walk through a collection.
struct Walk<'a> {
    client: &'a Arc<Client>,
    collection: &'a Link,
    freshness: Freshness,
}

impl Client {
    pub(crate) async fn members(self: &Arc<Self>, collection: &Link, freshness: Freshness) -> Result<Reply, Error> {
        let walk = Walk { client: self, collection, freshness };
        timeout(self.config().collection_timeout, walk.run()).await.map_err(|_| {
            UnreachableReason::Timeout.error(format!("{collection} on {} took too long to read", self.origin()))
        })?
    }
}

impl Walk<'_> {
    async fn run(&self) -> Result<Reply, Error> {
        let listed = match self.list().await? {
            Listing::Members(listed) => listed,
            Listing::Refused(reply) => return Ok(reply),
        };
        let config = self.client.config();
        let mut completed =
            stream::iter(listed).map(|member| self.complete(member)).buffered(config.max_requests_per_bmc);
        // Members are kept as text, which is several times smaller than their trees.
        let (mut members, mut failed, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(member) = completed.next().await {
            match member? {
                Member::Whole(resource) => {
                    let text = resource.to_string();
                    bytes += text.len();
                    self.check_limit(bytes, config.max_reply_bytes, "bytes")?;
                    members.push(text);
                }
                Member::Linked(link) | Member::Failed(link) => failed.push(link),
            }
        }
        let body = format!(r#"{{"members":[{}],"failed":{}}}"#, members.join(","), json!(failed));
        Ok(Reply { status: 200, location: None, body: body.into() })
    }

    /// Lists with `$expand` if that is offered and works, and otherwise without.
    async fn list(&self) -> Result<Listing, Error> {
        let expansion = &self.client.expansion;
        if expansion.is_unknown() {
            // What the service offers is learnt while logging in.
            self.client.authenticate(None).await?;
        }
        let Some(parameter) = expansion.parameter() else {
            return self.list_pages(self.collection.clone(), false).await;
        };
        let is_unsupported = match self.list_pages(self.collection.with_parameter(parameter)?, true).await {
            Ok(Listing::Members(members)) => return Ok(Listing::Members(members)),
            // A 500 may be the fault of one member of this one collection.
            Ok(Listing::Refused(reply)) => reply.status != 500,
            Err(error) if matches!(error.cause(), Some(UnreachableReason::BadReply | UnreachableReason::Busy)) => false,
            Err(error) => {
                // Or a BMC that is too slow to expand would time out on every pass.
                if error.cause() == Some(UnreachableReason::Timeout) {
                    expansion.give_up();
                }
                return Err(error);
            }
        };
        let listing = self.list_pages(self.collection.clone(), false).await?;
        if is_unsupported && matches!(listing, Listing::Members(_)) {
            expansion.give_up();
        }
        Ok(listing)
    }

    async fn list_pages(&self, first: Link, expanded: bool) -> Result<Listing, Error> {
        let config = self.client.config();
        let (mut pages, mut listed) = (HashSet::new(), HashSet::new());
        let (mut members, mut bytes) = (Vec::new(), 0);
        let mut next = Some(first);
        while let Some(link) = next.take().filter(|link| pages.insert(link.clone())) {
            self.check_limit(pages.len(), config.max_pages, "pages")?;
            let reply = self.client.read(&link, self.freshness).await?.reply;
            match reply.status {
                200 => bytes += reply.body.len(),
                300.. if pages.len() == 1 => return Ok(Listing::Refused(reply)),
                status => return Err(self.bad(&format!("has a page that answers {status}"))),
            }
            self.check_limit(bytes, config.max_reply_bytes, "bytes")?;
            let entries;
            (entries, next) = self.parse_page(&reply)?;
            for entry in entries {
                // Members may repeat when the collection changes between pages.
                match entry[ID].as_str().map(str::to_owned) {
                    Some(id) if !listed.insert(id.trim_end_matches('/').to_owned()) => {}
                    Some(_) if expanded && is_whole(&entry) => members.push(Member::Whole(entry)),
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
            _ if page["Members@odata.count"] == 0 => Vec::new(),
            _ => return Err(self.bad("is not a collection")),
        };
        let next = ["Members@odata.nextLink", "@odata.nextLink"]
            .into_iter()
            .find_map(|key| page[key].as_str().filter(|link| !link.is_empty()))
            .map(|link| link.parse().map_err(|_| self.bad("has an invalid link to its next page")))
            .transpose()?;
        Ok((entries, next))
    }

    /// A member's own trouble marks that member. Trouble with the whole BMC ends the walk.
    async fn complete(&self, member: Member) -> Result<Member, Error> {
        let Member::Linked(id) = member else { return Ok(member) };
        let Ok(link) = id.parse() else { return Ok(Member::Failed(id)) };
        let reply = match self.client.read(&link, self.freshness).await {
            Ok(reading) => reading.reply,
            Err(error) if matches!(error.cause(), Some(UnreachableReason::BadReply | UnreachableReason::Busy)) => {
                return Ok(Member::Failed(id));
            }
            Err(error) => return Err(error),
        };
        Ok(match serde_json::from_slice(&reply.body) {
            Ok(Value::Object(mut resource)) if reply.status == 200 && !resource.contains_key("error") => {
                if !resource.get(ID).is_some_and(Value::is_string) {
                    resource.insert(ID.into(), id.into());
                }
                Member::Whole(resource.into())
            }
            _ => Member::Failed(id),
        })
    }

    /// A partial list would pass for the whole, so exceeding a limit is an error.
    fn check_limit(&self, count: usize, limit: usize, unit: &str) -> Result<(), Error> {
        if count > limit { Err(self.bad(&format!("has more than {limit} {unit}"))) } else { Ok(()) }
    }

    fn bad(&self, problem: &str) -> Error {
        UnreachableReason::BadReply.error(format!("{} on {} {problem}", self.collection, self.client.origin()))
    }
}

/// A service may ignore `$expand` for some members or for all.
fn is_whole(entry: &Value) -> bool {
    entry.get("Id").is_some() && entry.get("error").is_none()
}
