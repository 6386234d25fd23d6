//! Signatures of a pushed image, by `cosign sign`.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_oci::Pinned;
use davit_signature::{Error, Evidence, ImageSignature, MAX_DOCUMENT_BYTES, MAX_SIGNATURES, PublicKey};
use openssl::{nid::Nid, rsa::Rsa};
use serde_json::{Value, json};

use crate::{
    cosign::{Cosign, OLD_FORMAT, on_curve, stranger},
    front::{self, Feature},
    registry::{COMPONENT, INDEX_TYPE, OTHER_COMPONENT, Registry, open},
};

/// Verifies as the operator does, with evidence that has been through its cache.
async fn verify(name: &str, component: &[u8], keys: &[PublicKey]) -> Result<(), Error> {
    let cached = serde_json::to_vec(&open(name).evidence(component, None).await.unwrap()).unwrap();
    serde_json::from_slice::<Evidence>(&cached).unwrap().verify(component, keys)
}

fn image(name: &str, pinned: &Pinned) -> String {
    format!("{name}@{}", pinned.manifest_digest)
}

fn tag_of(pinned: &Pinned, suffix: &str) -> String {
    pinned.manifest_digest.replace(':', "-") + suffix
}

fn copied(from: &Pinned, to: &Pinned) -> Result<(), Error> {
    Err(Error::OtherImage { signed: from.manifest_digest.clone(), actual: to.manifest_digest.clone() })
}

/// Returns the newest bundle under an image's fallback tag.
async fn newest_bundle(registry: &Registry, pinned: &Pinned) -> Value {
    let index = registry.read(&format!("manifests/{}", tag_of(pinned, ""))).await;
    let digest = index["manifests"].as_array().unwrap().last().unwrap()["digest"].as_str().unwrap();
    let manifest = registry.read(&format!("manifests/{digest}")).await;
    registry.read(&format!("blobs/{}", manifest["layers"][0]["digest"].as_str().unwrap())).await
}

/// Makes these bundles the only ones under an image's fallback tag.
async fn attach(registry: &Registry, pinned: &Pinned, bundles: &[String]) {
    let mut referrers = Vec::new();
    for bundle in bundles {
        let digest = registry.put_blob(bundle.clone().into()).await;
        let layer = json!({"mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json", "digest": digest});
        referrers.push(json!({"digest": registry.put_manifest("referrer", &json!({"layers": [layer]})).await}));
    }
    registry
        .put_manifest(
            &tag_of(pinned, ""),
            &json!({"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": referrers}),
        )
        .await;
}

#[tokio::test]
async fn a_bundle_under_the_fallback_tag_vouches_only_for_its_image() {
    let (registry, cosign) = (Registry::start().await, Cosign::generate().await);
    let (name, keys) = (registry.name(), cosign.keys());
    let (signed, other) = (registry.push("1", COMPONENT).await, registry.push("2", OTHER_COMPONENT).await);
    assert!(open(&name).evidence(COMPONENT, None).await.unwrap().is_empty());
    assert_eq!(verify(&name, COMPONENT, &keys).await, Err(Error::Unsigned));

    cosign.write("predicate.json", b"{}");
    cosign.with_key("attest", &["--predicate=predicate.json", &image(&name, &signed)]).await;
    assert_eq!(verify(&name, COMPONENT, &keys).await, Err(Error::OnlyAttested));
    // The attestation does not pass for a signature without its label either.
    attach(&registry, &signed, &[newest_bundle(&registry, &signed).await.to_string()]).await;
    assert_eq!(verify(&name, COMPONENT, &keys).await, Err(Error::OnlyAttested));
    attach(&registry, &signed, &[]).await;

    cosign.with_key("sign", &[&image(&name, &signed)]).await;
    assert_eq!(verify(&name, COMPONENT, &[stranger(), keys.clone()].concat()).await, Ok(()));
    assert_eq!(verify(&name, COMPONENT, &stranger()).await, Err(Error::WrongKey));
    assert_eq!(verify(&name, OTHER_COMPONENT, &keys).await, Err(Error::Unsigned));

    let evidence = open(&name).evidence(OTHER_COMPONENT, Some(&signed.manifest_digest)).await.unwrap();
    let mismatch =
        Error::OtherComponent { manifest: signed.manifest_digest.clone(), component: other.component_digest.clone() };
    assert_eq!(evidence.verify(OTHER_COMPONENT, &keys), Err(mismatch));

    let mut bundle = newest_bundle(&registry, &signed).await;
    let genuine = bundle.to_string();
    attach(&registry, &other, std::slice::from_ref(&genuine)).await;
    assert_eq!(verify(&name, OTHER_COMPONENT, &keys).await, copied(&signed, &other));

    let payload = &mut bundle["dsseEnvelope"]["payload"];
    let statement = String::from_utf8(BASE64_STANDARD.decode(payload.as_str().unwrap()).unwrap()).unwrap();
    *payload =
        BASE64_STANDARD.encode(statement.replace(&signed.manifest_digest[7..], &other.manifest_digest[7..])).into();
    attach(&registry, &other, &[bundle.to_string()]).await;
    assert_eq!(verify(&name, OTHER_COMPONENT, &keys).await, Err(Error::Altered));

    let oversized = genuine.clone() + &" ".repeat(MAX_DOCUMENT_BYTES);
    attach(&registry, &signed, std::slice::from_ref(&oversized)).await;
    assert_eq!(verify(&name, COMPONENT, &keys).await, Err(Error::Unreadable("it is too large")));
    attach(&registry, &signed, &["junk".into(), oversized, bundle.to_string(), genuine]).await;
    assert_eq!(verify(&name, COMPONENT, &keys).await, Ok(()), "bad signatures hid a good one");
}

#[tokio::test]
async fn a_signature_in_the_older_format_vouches_only_for_its_image() {
    let (registry, cosign) = (Registry::start().await, Cosign::generate().await);
    let (name, keys) = (registry.name(), cosign.keys());
    let (signed, other) = (registry.push("1", COMPONENT).await, registry.push("2", OTHER_COMPONENT).await);
    cosign.with_key("sign", &[OLD_FORMAT, &image(&name, &signed)]).await;
    assert_eq!(verify(&name, COMPONENT, &keys).await, Ok(()));
    assert_eq!(verify(&name, COMPONENT, &stranger()).await, Err(Error::WrongKeyOrAltered));

    let mut signature = registry.read(&format!("manifests/{}", tag_of(&signed, ".sig"))).await;
    registry.put_manifest(&tag_of(&other, ".sig"), &signature).await;
    assert_eq!(verify(&name, OTHER_COMPONENT, &keys).await, copied(&signed, &other));

    let digest = &mut signature["layers"][0]["digest"];
    let payload = registry.read(&format!("blobs/{}", digest.as_str().unwrap())).await.to_string();
    *digest = registry.put_blob(payload.replace(&signed.manifest_digest, &other.manifest_digest).into()).await.into();
    registry.put_manifest(&tag_of(&other, ".sig"), &signature).await;
    assert_eq!(verify(&name, OTHER_COMPONENT, &keys).await, Err(Error::WrongKeyOrAltered));

    signature["layers"] = vec![signature["layers"][0].clone(); MAX_SIGNATURES + 1].into();
    registry.put_manifest(&tag_of(&other, ".sig"), &signature).await;
    assert!(matches!(open(&name).evidence(OTHER_COMPONENT, None).await, Err(davit_oci::Error::TooManySignatures)));
    let cached = Evidence::of_image(b"{}", vec![ImageSignature::Attestation; MAX_SIGNATURES + 1]);
    assert!(matches!(cached.verify(COMPONENT, &keys), Err(Error::Unreadable(_))));
}

#[tokio::test]
async fn the_referrers_api_is_read_to_its_last_page_for_an_image_that_another_tool_pushed() {
    let (registry, cosign) = (Registry::start().await, Cosign::generate().await);
    let name = format!("{}/plugin", front::start(&registry, Feature::Referrers).await);
    registry.push("1", COMPONENT).await;
    let mut manifest = registry.read("manifests/1").await;
    manifest["annotations"] = json!({"org.opencontainers.image.title": "pushed by another tool"});
    let digest = registry.put_manifest("2", &manifest).await;

    cosign.write("predicate.json", b"{}");
    cosign.with_key("attest", &["--predicate=predicate.json", &format!("{name}@{digest}")]).await;
    cosign.with_key("sign", &[&format!("{name}@{digest}")]).await;
    assert_eq!(registry.read("tags/list").await["tags"], json!(["1", "2"]), "cosign used the fallback tag");
    let evidence = open(&name).evidence(COMPONENT, Some(&digest)).await.unwrap();
    assert_eq!(evidence.verify(COMPONENT, &cosign.keys()), Ok(()));
    assert_eq!(verify(&name, COMPONENT, &cosign.keys()).await, Err(Error::Unsigned));
}

#[tokio::test]
async fn a_registry_that_fails_is_not_taken_for_one_without_signatures() {
    let registry = Registry::start().await;
    let name = format!("{}/plugin", front::start(&registry, Feature::BusyReferrers).await);
    // The task also proves that the search can run on the operator's threads.
    let search = tokio::spawn(async move { open(&name).evidence(COMPONENT, None).await });
    let error = search.await.unwrap().unwrap_err().to_string();
    assert!(error.contains("429"), "{error}");
}

#[tokio::test]
async fn imported_keys_of_other_types_verify_in_each_format() {
    for key in [on_curve(Nid::SECP384R1), on_curve(Nid::SECP521R1), Rsa::generate(2048).unwrap().try_into().unwrap()] {
        let (registry, cosign) = (Registry::start().await, Cosign::import(&key).await);
        let (name, keys) = (registry.name(), cosign.keys());
        for (component, flags) in [(COMPONENT, &[][..]), (OTHER_COMPONENT, &[OLD_FORMAT])] {
            let image = image(&name, &registry.push("1", component).await);
            cosign.with_key("sign", &[flags, &[&image]].concat()).await;
            assert_eq!(verify(&name, component, &keys).await, Ok(()), "{} bits, {flags:?}", key.bits());
        }
        let evidence = Evidence::of_blob(&cosign.bundle("sign-blob", COMPONENT, &[]).await);
        assert_eq!(evidence.verify(COMPONENT, &keys), Ok(()), "{} bits", key.bits());
    }
}
