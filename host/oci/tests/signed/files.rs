//! Signatures of the component's file, by `cosign sign-blob`.

use davit_signature::{Error, Evidence, MAX_DOCUMENT_BYTES, PublicKey};
use serde_json::Value;

use crate::{
    cosign::{Cosign, OLD_FORMAT, stranger},
    registry::{COMPONENT, OTHER_COMPONENT},
};

#[tokio::test]
async fn a_bundle_vouches_only_for_its_file_and_its_key() {
    let cosign = Cosign::generate().await;
    let keys = cosign.keys();
    assert_eq!(PublicKey::parse_all(&cosign.read("cosign.key")), Err(Error::PrivateKey));

    let bundle = cosign.bundle("sign-blob", COMPONENT, &[]).await;
    let evidence = Evidence::of_blob(&bundle);
    assert_eq!(evidence.verify(COMPONENT, &[stranger(), keys.clone()].concat()), Ok(()));
    assert_eq!(evidence.verify(COMPONENT, &stranger()), Err(Error::WrongKey));
    assert_eq!(evidence.verify(COMPONENT, &[]), Err(Error::NoKey));
    assert_eq!(evidence.verify(OTHER_COMPONENT, &keys), Err(Error::OtherFile));

    let mut edited: Value = serde_json::from_slice(&bundle).unwrap();
    edited["messageSignature"].as_object_mut().unwrap().remove("messageDigest");
    edited["verificationMaterial"]["tlogEntries"] = serde_json::json!([{"kindVersion": {"kind": "of the future"}}]);
    let edited = Evidence::of_blob(edited.to_string().as_bytes());
    assert_eq!(edited.verify(COMPONENT, &keys), Ok(()));
    assert_eq!(edited.verify(OTHER_COMPONENT, &keys), Err(Error::Altered));

    let old = Evidence::of_blob(&cosign.bundle("sign-blob", COMPONENT, &[OLD_FORMAT]).await);
    assert_eq!(old.verify(COMPONENT, &keys), Ok(()));
    assert_eq!(old.verify(OTHER_COMPONENT, &keys), Err(Error::WrongKeyOrAltered));

    cosign.write("predicate.json", b"{}");
    let attestation = cosign.bundle("attest-blob", COMPONENT, &["--predicate=predicate.json"]).await;
    assert_eq!(Evidence::of_blob(&attestation).verify(COMPONENT, &keys), Err(Error::OnlyAttested));

    let padded = [&bundle[..], &[b' '; MAX_DOCUMENT_BYTES]].concat();
    for damaged in [&b""[..], b"{}", &bundle[..100], &padded] {
        assert!(matches!(Evidence::of_blob(damaged).verify(COMPONENT, &keys), Err(Error::Unreadable(_))));
    }
}
