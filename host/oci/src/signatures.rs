//! Finds what cosign has attached to an image. Nothing is verified here.

use std::collections::{BTreeMap, BTreeSet};

use davit_contract::blob::is_digest;
use davit_signature::{ImageSignature, MAX_DOCUMENT_BYTES, MAX_SIGNATURES, SIGNATURE_PREDICATE};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    error::Error,
    manifest::{Descriptor, Manifest},
    reader::Reader,
};

/// The start of the media type of each version of a Sigstore bundle.
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const SIMPLE_SIGNING_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
/// The starts of the types that a list of referrers can give a signature. Under the fallback tag, cosign lists a bundle
/// with the type of its empty config.
const REFERRER_TYPES: [&str; 3] =
    [BUNDLE_TYPE, "application/vnd.oci.empty.", "application/vnd.dev.cosign.artifact.sig."];
const PREDICATE_ANNOTATION: &str = "dev.sigstore.bundle.predicateType";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const PARALLEL_REQUESTS: usize = 4;

/// A layer that holds a signature, before it is downloaded.
enum Attachment {
    Bundle { digest: String },
    SimpleSigning { digest: String, signature: String },
    Attestation,
}

/// Looks in all three places that cosign uses, since an image may have been signed by several versions of cosign, or
/// before its registry had the referrers API.
pub async fn attached_to(reader: &Reader, manifest_digest: &str) -> Result<Vec<ImageSignature>, Error> {
    let tag = manifest_digest.replace(':', "-");
    let mut indexes = reader.referrer_pages(manifest_digest).await?;
    indexes.extend(reader.manifest(&tag).await?);
    let listed = indexes.iter().flat_map(|index| Manifest::parse(index).manifests).flatten();
    let mut versions: BTreeSet<_> = listed.filter(may_be_signature).map(|referrer| referrer.digest).collect();
    within_limit(versions.len())?;
    versions.insert(format!("{tag}.sig"));

    let mut manifests = stream::iter(versions)
        .map(|version| async move { reader.manifest(&version).await })
        .buffered(PARALLEL_REQUESTS);
    let mut attachments = Vec::new();
    while let Some(manifest) = manifests.try_next().await? {
        // A list may still name a referrer that has been deleted.
        attachments.extend(attachments_in(Manifest::parse(&manifest.unwrap_or_default())));
        within_limit(attachments.len())?;
    }
    let downloads = stream::iter(attachments).map(|it| download(reader, it)).buffered(PARALLEL_REQUESTS);
    Ok(downloads.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
}

fn within_limit(count: usize) -> Result<(), Error> {
    if count <= MAX_SIGNATURES { Ok(()) } else { Err(Error::TooManySignatures) }
}

fn may_be_signature(referrer: &Descriptor) -> bool {
    let is_known = |kind: &str| kind.is_empty() || REFERRER_TYPES.iter().any(|start| kind.starts_with(start));
    is_digest(&referrer.digest) && referrer.artifact_type.as_deref().is_none_or(is_known)
}

fn annotation(annotations: Option<BTreeMap<String, String>>, name: &str) -> Option<String> {
    annotations?.remove(name)
}

fn attachments_in(manifest: Manifest) -> impl Iterator<Item = Attachment> {
    // The label only saves the download of a large attestation. The verifier reads the signed predicate type.
    let is_attestation =
        annotation(manifest.annotations, PREDICATE_ANNOTATION).is_some_and(|it| it != SIGNATURE_PREDICATE);
    let layers = manifest.layers.into_iter().flatten().filter(|layer| is_digest(&layer.digest));
    layers.filter_map(move |Descriptor { media_type, digest, annotations, .. }| {
        if media_type.starts_with(BUNDLE_TYPE) {
            Some(if is_attestation { Attachment::Attestation } else { Attachment::Bundle { digest } })
        } else if media_type == SIMPLE_SIGNING_TYPE {
            let signature =
                annotation(annotations, SIGNATURE_ANNOTATION).filter(|it| it.len() <= MAX_DOCUMENT_BYTES)?;
            Some(Attachment::SimpleSigning { digest, signature })
        } else {
            None
        }
    })
}

/// A signature that is missing or too large is no error, so that it cannot hide a good one beside it.
async fn download(reader: &Reader, attachment: Attachment) -> Result<Option<ImageSignature>, Error> {
    let (digest, signature) = match attachment {
        Attachment::Bundle { digest } => (digest, None),
        Attachment::SimpleSigning { digest, signature } => (digest, Some(signature)),
        Attachment::Attestation => return Ok(Some(ImageSignature::Attestation)),
    };
    match reader.blob(&digest, MAX_DOCUMENT_BYTES).await {
        Err(Error::TooLarge(_)) => Ok(Some(ImageSignature::Oversized)),
        found => Ok(found?.map(|bytes| match signature {
            Some(signature) => ImageSignature::SimpleSigning { payload: bytes.into(), signature },
            None => ImageSignature::Bundle(bytes.into()),
        })),
    }
}
