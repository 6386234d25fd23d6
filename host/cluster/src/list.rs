//! Reads a collection page by page.

use davit_contract::{Error, ListOptions, Page};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{
    api::{Api, with_query},
    cache::Scope,
    decode::{Item, malformed},
};

#[derive(Deserialize)]
struct List {
    metadata: ListMeta,
    items: Vec<Box<RawValue>>,
}

/// Passes each page to `take` together with the list's resourceVersion, and returns that resourceVersion.
pub async fn pages(
    api: &Api,
    path: &str,
    scope: &Scope,
    mut take: impl FnMut(u64, Vec<Item>) -> Result<(), Error>,
) -> Result<u64, Error> {
    let mut options = ListOptions::default();
    loop {
        let (version, Page { items, r#continue }) = page(api, path, scope, &options).await?;
        take(version, items)?;
        options.r#continue = r#continue;
        if options.r#continue.is_none() {
            return Ok(version);
        }
    }
}

/// Returns the list's resourceVersion and one page.
pub async fn page(api: &Api, path: &str, scope: &Scope, options: &ListOptions) -> Result<(u64, Page<Item>), Error> {
    let with_kind = |raw: Box<RawValue>| {
        let mut item = Item::decode(&raw)?;
        // The items in a list of a built-in kind have no apiVersion and no kind.
        if let Item::Readable(object) = &mut item {
            object.json["apiVersion"] = json!(scope.kind.api_version);
            object.json["kind"] = json!(scope.kind.kind);
        }
        Ok(item)
    };
    let (limit, selector) = (options.page_size().to_string(), scope.selector.to_string());
    let query = [
        ("limit", limit.as_str()),
        ("labelSelector", &selector),
        ("fieldSelector", &options.field_selector),
        ("continue", options.r#continue.as_deref().unwrap_or_default()),
    ];
    let List { metadata, items } = api.get(&with_query(path, &query)).await?;
    let items = items.into_iter().map(with_kind).collect::<Result<_, Error>>()?;
    Ok((version_of(&metadata)?, Page { items, r#continue: metadata.continue_.filter(|token| !token.is_empty()) }))
}

/// Returns the resourceVersion that the collection has now, at the cost of reading one object.
pub async fn current_version(api: &Api, path: &str) -> Result<u64, Error> {
    version_of(&api.get::<List>(&with_query(path, &[("limit", "1")])).await?.metadata)
}

pub fn version_of(metadata: &ListMeta) -> Result<u64, Error> {
    metadata.resource_version.as_deref().unwrap_or_default().parse().map_err(malformed)
}
