//! Tags and digests, and the messages for the usual mistakes.

use davit_oci::{Error, Repository};
use davit_signature::digest_of;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::{
    front::{self, Feature},
    registry::{COMPONENT, INDEX_TYPE, OTHER_COMPONENT, Registry, choose_tls_provider, open},
};

#[test]
fn a_port_is_not_a_version() {
    let digest = digest_of(b"");
    for reference in ["a.example/b:1", "a.example:5000/b/c:latest", "b:1", &format!("a.example:5000/b@{digest}")] {
        assert!(Repository::is_versioned(reference), "{reference}");
    }
    for reference in ["a.example/b", "a.example:5000/b", "b", "dist/b.wasm", "a.example/b:", "./b:1"] {
        assert!(!Repository::is_versioned(reference), "{reference}");
    }
}

#[tokio::test]
async fn the_manifest_of_a_component_never_changes() {
    let pinned = Registry::start().await.push("1", b"\0asm").await;
    assert_eq!(pinned.manifest_digest, "sha256:d4e88d584eb3ff0a019c681c14e2f5e71387b66c4148bb56d24f9398b1043272");
}

#[tokio::test]
async fn a_tag_and_a_manifests_digest_resolve_to_what_was_pushed() {
    let registry = Registry::start().await;
    let (name, pinned) = (registry.name(), registry.push("1", COMPONENT).await);
    registry.push("2", OTHER_COMPONENT).await;
    assert_eq!(pinned.component_digest, digest_of(COMPONENT));
    for version in [":1".into(), format!("@{}", pinned.manifest_digest), format!(":2@{}", pinned.manifest_digest)] {
        assert_eq!(open(&format!("{name}{version}")).resolve().await.unwrap(), pinned);
    }
    // The task also proves that a pull can run on the operator's threads.
    let (repository, digest) = (open(&name), pinned.component_digest.clone());
    assert_eq!(tokio::spawn(async move { repository.pull(&digest, 100).await }).await.unwrap().unwrap(), COMPONENT);
    assert!(matches!(open(&name).pull(&pinned.component_digest, 4).await, Err(Error::TooLarge(4))));
    let missing = open(&format!("{name}:3")).resolve().await.unwrap_err();
    assert_eq!(missing.to_string(), format!("the registry has no {name}:3"));
}

#[tokio::test]
async fn one_digest_in_place_of_the_other_is_named() {
    let registry = Registry::start().await;
    let (name, pinned) = (registry.name(), registry.push("1", COMPONENT).await);
    for name in [name.clone(), format!("{}/plugin", front::start(&registry, Feature::ManifestsAsBlobs).await)] {
        let error = open(&name).pull(&pinned.manifest_digest, 1 << 20).await.unwrap_err().to_string();
        assert!(error.contains("manifest") && error.ends_with(&pinned.component_digest), "{error}");
    }
    let by_component = open(&format!("{name}@{}", pinned.component_digest));
    assert!(matches!(by_component.resolve().await, Err(Error::ComponentDigest(_))));
    assert!(by_component.push(COMPONENT.into()).await.unwrap_err().to_string().ends_with("push to a tag"));

    let repository = open(&name);
    let evidence = async |digest: &str| repository.evidence(COMPONENT, Some(digest)).await;
    assert!(matches!(evidence(&pinned.component_digest).await, Err(Error::ComponentDigest(_))));
    assert!(matches!(evidence(&digest_of(b"")).await, Err(Error::NotFound(_))));
    assert!(matches!(evidence("1").await, Err(Error::Digest(_))));
    assert!(matches!(repository.pull(&digest_of(b""), 100).await, Err(Error::Registry(_))));
}

#[tokio::test]
async fn an_image_that_is_not_a_plugin_is_named() {
    let registry = Registry::start().await;
    let layer = |media_type| json!({"mediaType": media_type, "digest": digest_of(b"")});
    for (manifest, reason) in [
        (json!({"layers": [layer("application/vnd.oci.image.layer.v1.tar")]}), "is not a plugin: it has no layer"),
        (json!({"layers": [layer("application/wasm"), layer("application/wasm")]}), "more than one"),
        (json!({"mediaType": INDEX_TYPE, "manifests": []}), "an index"),
        (
            json!({"layers": [layer("application/wasm")], "padding": " ".repeat(1 << 20)}),
            "a manifest is larger than 1 MiB",
        ),
    ] {
        registry.put_manifest("1", &manifest).await;
        let error = open(&format!("{}:1", registry.name())).resolve().await.unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

async fn errors_of_each_call(repository: &Repository) -> [Error; 4] {
    [
        repository.push(COMPONENT.into()).await.unwrap_err(),
        repository.pull(&digest_of(COMPONENT), 100).await.unwrap_err(),
        repository.resolve().await.unwrap_err(),
        repository.evidence(COMPONENT, None).await.unwrap_err(),
    ]
}

#[tokio::test]
async fn tls_to_a_plain_registry_is_named() {
    let registry = Registry::start().await;
    for error in errors_of_each_call(&Repository::open(&registry.name(), false, None).unwrap()).await {
        let error = error.to_string();
        assert!(
            error.contains("--plain-http") && error.contains("plainHttp") && error.contains("without TLS"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn plain_http_to_a_registry_with_tls_is_named() {
    choose_tls_provider();
    let complaint_of_go = b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n";
    let tls_alert = b"\x15\x03\x03\x00\x02\x02\x32";
    for reply in [&complaint_of_go[..], tls_alert] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let repository = open(&format!("{}/plugin", listener.local_addr().unwrap()));
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                assert_ne!(stream.read(&mut [0; 4096]).await.unwrap(), 0);
                stream.write_all(reply).await.unwrap();
            }
        });
        for error in errors_of_each_call(&repository).await {
            assert!(matches!(error, Error::NeedsTls), "{error}");
        }
    }
}
