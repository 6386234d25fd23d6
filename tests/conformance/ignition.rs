//! Checks the default discovery ignition with Butane and Ignition's validator, which `.ci/run` installs.

use std::fs;

use davit_tests::run;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::process::Command;

const TEMPLATE: &str = include_str!("../../assets/discovery-ignition.yaml");
const IMAGE: &str = "registry.example/davit-probe:1";
const FLAGS: &str = "--registry-url=http://[2001:db8::5]:10000 --server-uuid=38947555-7742-3448-3784-823347823834";
const PUBLIC_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI+example/key";
const PASSWORD_HASH: &str = "$2a$10$an.example/hash";

fn rendered() -> String {
    let values = [("Image", IMAGE), ("Flags", FLAGS), ("SSHPublicKey", PUBLIC_KEY), ("PasswordHash", PASSWORD_HASH)];
    let document = values.iter().fold(TEMPLATE.to_owned(), |document, (name, value)| {
        let placeholder = ["{{.", name, "}}"].concat();
        assert!(document.contains(&placeholder), "the template lacks {placeholder}");
        document.replace(&placeholder, value)
    });
    assert!(!document.contains("{{"), "the template has more than the four placeholders");
    document
}

/// Runs a tool on a file with these contents. Returns its output, or its complaint if it refuses the file.
async fn check(tool: &str, flags: &[&str], contents: &str) -> Result<String, String> {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    run(Command::new(tool).args(flags).arg(file.path())).await
}

async fn butane(document: &str) -> Result<String, String> {
    check("butane", &["--strict"], document).await
}

async fn validate(config: &str) -> Result<String, String> {
    check("ignition-validate", &[], config).await
}

#[tokio::test]
async fn the_default_ignition_is_valid_and_starts_the_probe() {
    let config = butane(&rendered()).await.unwrap();
    // The validator prints warnings without failing.
    assert_eq!(validate(&config).await.unwrap(), "");

    let config: Value = serde_json::from_str(&config).unwrap();
    let user =
        json!({"name": "metal", "groups": ["wheel"], "passwordHash": PASSWORD_HASH, "sshAuthorizedKeys": [PUBLIC_KEY]});
    assert_eq!(config["passwd"]["users"], json!([user]));
    let units = config["systemd"]["units"].as_array().unwrap();
    let probe = units.iter().find(|unit| unit["name"] == "metalprobe.service").unwrap();
    assert_eq!(probe["enabled"], true);
    assert!(probe["contents"].as_str().unwrap().contains(&format!(" {IMAGE} metalprobe ./launch.sh {FLAGS}\n")));
}

#[tokio::test]
async fn each_tool_refuses_a_broken_document() {
    let misspelled = rendered().replace("dropins:", "drop_ins:");
    let complaint = butane(&misspelled).await.unwrap_err();
    assert!(complaint.contains("key drop_ins"), "{complaint}");

    let misnamed = butane(&rendered()).await.unwrap().replace("metalprobe.service", "metalprobe.daemon");
    let complaint = validate(&misnamed).await.unwrap_err();
    assert!(complaint.contains("invalid systemd unit extension"), "{complaint}");
}
