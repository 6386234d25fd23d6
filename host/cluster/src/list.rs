//! Reads a collection page by page.

use davit_contract::Error;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::{
    api::{Api, with_query},
    cache::Scope,
    decode::{Item, malformed},
};

const PAGE_SIZE: &str = "500";

#[derive(Deserialize)]
struct Page {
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
    let (selector, mut next_page) = (scope.selector.to_string(), String::new());
    let with_kind = |raw: Box<RawValue>| {
        let mut item = Item::decode(&raw)?;
        // The items in a list of a built-in kind have no apiVersion and no kind.
        if let Item::Readable(object) = &mut item {
            object.json["apiVersion"] = json!(scope.kind.api_version);
            object.json["kind"] = json!(scope.kind.kind);
        }
        Ok(item)
    };
    loop {
        let query = [("limit", PAGE_SIZE), ("labelSelector", &selector), ("continue", &next_page)];
        let page: Page = api.get(&with_query(path, &query)).await?;
        let version = version_of(&page.metadata)?;
        take(version, page.items.into_iter().map(with_kind).collect::<Result<_, Error>>()?)?;
        next_page = page.metadata.continue_.unwrap_or_default();
        if next_page.is_empty() {
            return Ok(version);
        }
    }
}

/// Returns the resourceVersion that the collection has now, at the cost of reading one object.
pub async fn current_version(api: &Api, path: &str) -> Result<u64, Error> {
    version_of(&api.get::<Page>(&with_query(path, &[("limit", "1")])).await?.metadata)
}

pub fn version_of(metadata: &ListMeta) -> Result<u64, Error> {
    metadata.resource_version.as_deref().unwrap_or_default().parse().map_err(malformed)
}
