//! Reads a collection page by page.

use davit_contract::{Error, ErrorKind};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Object,
    api::{Api, with_query},
    cache::Scope,
};

const PAGE_SIZE: &str = "500";

#[derive(Deserialize)]
struct Page {
    metadata: ListMeta,
    items: Vec<Value>,
}

/// Passes each page to `take` together with the list's resourceVersion, and returns that resourceVersion.
pub async fn pages(
    api: &Api,
    path: &str,
    scope: &Scope,
    mut take: impl FnMut(u64, Vec<Object>) -> Result<(), Error>,
) -> Result<u64, Error> {
    let (selector, mut next_page) = (scope.selector.to_string(), String::new());
    let with_kind = |item| {
        let mut object = object(item)?;
        // The items in a list of a built-in kind have no apiVersion and no kind.
        object.json["apiVersion"] = json!(scope.kind.api_version);
        object.json["kind"] = json!(scope.kind.kind);
        Ok(object)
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

pub fn malformed(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Unreachable.because(format!("the API server sent a malformed object: {cause}"))
}

pub fn object(json: Value) -> Result<Object, Error> {
    Object::new(json).ok_or_else(|| malformed("it has no name or no numeric resourceVersion"))
}

pub fn version_of(metadata: &ListMeta) -> Result<u64, Error> {
    metadata.resource_version.as_deref().unwrap_or_default().parse().map_err(malformed)
}
