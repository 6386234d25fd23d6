//! Reading public keys. The tests of `davit-oci` check signatures, with the real cosign.

use davit_signature::{Error, PublicKey};
use openssl::{
    ec::{EcGroup, EcKey},
    nid::Nid,
    pkey::{PKey, Private},
    rsa::Rsa,
};

fn on_curve(curve: Nid) -> PKey<Private> {
    EcKey::generate(&EcGroup::from_curve_name(curve).unwrap()).unwrap().try_into().unwrap()
}

fn public_pem(key: &PKey<Private>) -> String {
    String::from_utf8(key.public_key_to_pem().unwrap()).unwrap()
}

#[test]
fn keys_survive_editors_and_yaml() {
    let [first, second] = [Nid::X9_62_PRIME256V1, Nid::SECP384R1].map(|curve| public_pem(&on_curve(curve)));
    let keys = PublicKey::parse_all(&format!("{first}{second}")).unwrap();
    assert!(keys.len() == 2 && keys[0] != keys[1]);
    let untidy = format!("\u{feff}{first}\n# The next key\n{}", second.trim_end()).replace('\n', " \r\n\t  ");
    assert_eq!(PublicKey::parse_all(&untidy).unwrap(), keys);
}

#[test]
fn one_bad_key_fails_the_list_and_is_named_by_its_place() {
    let key = on_curve(Nid::X9_62_PRIME256V1);
    let good = public_pem(&key);
    for (bad, error) in [
        (String::from_utf8(key.private_key_to_pem_pkcs8().unwrap()).unwrap(), Error::PrivateKey),
        (good[..100].into(), Error::MalformedKey(2)),
        (good.replace("PUBLIC KEY", "CERTIFICATE"), Error::MalformedKey(2)),
        (good.replace("MFkw", "AAAA"), Error::MalformedKey(2)),
        (public_pem(&on_curve(Nid::SECP256K1)), Error::UnsupportedKey(2)),
        (public_pem(&PKey::generate_ed25519().unwrap()), Error::UnsupportedKey(2)),
        (public_pem(&Rsa::generate(1024).unwrap().try_into().unwrap()), Error::UnsupportedKey(2)),
    ] {
        assert_eq!(PublicKey::parse_all(&format!("{good}{bad}")), Err(error));
    }
    assert_eq!(PublicKey::parse_all("cosign.pub"), Err(Error::NoKey));
}
