//! Reaches the metal kinds on an API server.

use anyhow::{Context, Result};
use davit_common::kubernetes::{self, explain};
use davit_contract::Resource;
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, ListParams},
};
use serde_json::json;

const PAGE: u32 = 500;

pub fn api<R: Resource>(client: &Client) -> Api<DynamicObject> {
    kubernetes::api(client, &R::KIND)
}

pub async fn list<R: Resource>(client: &Client, selector: Option<&str>) -> Result<Vec<R>> {
    let mut objects = Vec::new();
    let mut options = ListParams { label_selector: selector.map(Into::into), ..ListParams::default() }.limit(PAGE);
    loop {
        let page = api::<R>(client).list(&options).await.map_err(explain);
        let page = page.with_context(|| format!("the {}s cannot be listed", R::KIND.kind))?;
        for object in &page.items {
            let unreadable = || format!("{} {} cannot be read", R::KIND.kind, object.name_any());
            objects.push(serde_json::from_value(json!(object)).with_context(unreadable)?);
        }
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            None => return Ok(objects),
            token => options.continue_token = token,
        }
    }
}
