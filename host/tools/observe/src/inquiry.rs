//! Asks the operator's leader about an object, by creating an Inquiry and waiting for its status.

use std::{io::Read, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use davit_api::{Inquiry, InquirySpec, InquiryStatus};
use davit_cluster::Cluster;
use davit_common::text::printable;
use davit_contract::{Change, ErrorKind, ObjectRef, Preconditions, Resource, Write};
use serde_json::json;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);
const MAX_TRACE_BYTES: u64 = 64 << 20;

/// The error of a caller who may not create Inquiries.
#[derive(Debug, thiserror::Error)]
#[error("you may not ask the operator, which takes the role davit-explainer: {0}")]
pub struct Forbidden(String);

/// Returns the leader's answer, or `None` if no leader answers in time.
pub async fn ask(cluster: &Cluster, object: &ObjectRef, trace: Option<i64>) -> Result<Option<InquiryStatus>> {
    let ObjectRef { kind, namespace, name } = object.clone();
    let spec = InquirySpec { api_version: kind.api_version.into(), kind: kind.kind.into(), namespace, name, trace };
    let target = Inquiry::KIND.named(&format!("explain-{:016x}", getrandom::u64()?));
    let document = json!({"apiVersion": target.kind.api_version, "kind": target.kind.kind, "metadata": {"name": target.name}, "spec": spec});
    let write = async |change| cluster.write(&Write { target: target.clone(), change }).await;
    write(Change::Create(document)).await.map_err(|error| match error.kind {
        ErrorKind::Denied => anyhow!(Forbidden(printable(error))),
        _ => anyhow!(printable(error)),
    })?;
    let answer = async {
        loop {
            let json = cluster.get(&target).await.map_err(|error| anyhow!(printable(error)))?;
            let Inquiry { status, .. } = serde_json::from_slice(&json.context("the Inquiry was deleted unanswered")?)?;
            if status.replica.is_some() {
                return Ok(status);
            }
            tokio::time::sleep(POLL).await;
        }
    };
    let answer = tokio::time::timeout(ANSWER_TIMEOUT, answer).await.ok().transpose();
    // A failed delete is ignored: if the caller may not delete the Inquiry, the leader does.
    write(Change::Delete(Preconditions::default())).await.ok();
    answer
}

pub async fn trace(cluster: &Cluster, object: &ObjectRef, id: i64) -> Result<Vec<u8>> {
    let InquiryStatus { trace, error, .. } = ask(cluster, object, Some(id)).await?.context("no operator answers")?;
    let Some(packed) = trace else { bail!(printable(error.unwrap_or_default())) };
    let mut json = Vec::new();
    flate2::read::GzDecoder::new(&*BASE64_STANDARD.decode(packed)?).take(MAX_TRACE_BYTES).read_to_end(&mut json)?;
    Ok(json)
}
