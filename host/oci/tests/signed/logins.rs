//! The login of `docker login`, with shell scripts as credential helpers.

use std::{
    env,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_oci::{Error, Repository};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    front::{self, Feature, LOGIN},
    registry::{COMPONENT, Registry},
};

/// Marks the copy of this program that runs with a Docker folder of its own.
const ISOLATED: &str = "DAVIT_TEST_ISOLATED";

/// The test runs itself again in a child, because a process with threads cannot safely change its environment.
#[tokio::test]
async fn the_login_comes_from_where_docker_keeps_it() {
    if let Some(folder) = env::var_os(ISOLATED) {
        return check_logins(folder.as_ref()).await;
    }
    let folder = TempDir::new().unwrap();
    let path = format!("{}:{}", folder.path().display(), env::var("PATH").unwrap());
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", "logins::the_login_comes_from_where_docker_keeps_it"]);
    let output = child.env(ISOLATED, folder.path()).env("DOCKER_CONFIG", folder.path()).env("PATH", path).output();
    let report = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn install_helpers(folder: &Path) {
    let reply = json!({"Username": LOGIN.0, "Secret": LOGIN.1});
    for (name, script) in [
        ("good", format!(r#"[ "$1" = get ] && cat > "$DOCKER_CONFIG/asked" && echo '{reply}'"#)),
        ("empty", "echo 'credentials not found in native keychain'; exit 1".into()),
        ("failing", format!("echo '{reply}'; exit 3")),
        ("garbled", format!("echo '\"{}\"'", LOGIN.1)),
    ] {
        let file = folder.join(format!("docker-credential-{name}"));
        fs::write(&file, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(file, Permissions::from_mode(0o700)).unwrap();
    }
}

async fn push_and_read(reference: &str) -> Result<(), Error> {
    let repository = Repository::open_as_user(reference, true)?;
    assert_eq!(repository.push(COMPONENT.into()).await?, repository.resolve().await?);
    repository.evidence(COMPONENT, None).await.map(drop)
}

async fn check_logins(folder: &Path) {
    install_helpers(folder);
    let configure = |config: &Value| fs::write(folder.join("config.json"), config.to_string()).unwrap();
    let asked = || fs::read_to_string(folder.join("asked")).ok();
    let registry = Registry::start().await;
    let public = format!("{}:1", registry.name());
    push_and_read(&public).await.expect("a missing config.json is anonymous access");
    configure(&json!({"credsStore": "empty"}));
    push_and_read(&public).await.expect("a helper without a login is anonymous access");

    let pull_secret = json!({"credsStore": "good", "credHelpers": {&registry.address: "good"}}).to_string();
    Repository::open(&public, true, Some(pull_secret.as_bytes())).unwrap().resolve().await.unwrap();
    assert_eq!(asked(), None, "a pull secret ran a helper");

    for feature in [Feature::BasicLogin, Feature::TokenLogin] {
        let host = front::start(&registry, feature).await;
        let reference = format!("{host}/plugin:1");
        let stored = json!({&host: {"auth": BASE64_STANDARD.encode(format!("{}:{}", LOGIN.0, LOGIN.1))}});
        let stale = json!({&host: {"username": LOGIN.0, "password": "stale"}});
        for config in [
            json!({"credsStore": "good", "auths": stale}),
            json!({"credsStore": "failing", "credHelpers": {&host: "good"}, "auths": {&host: {}}}),
            json!({"credsStore": "failing", "credHelpers": {&host: ""}, "auths": stored}),
            json!({"credsStore": "empty", "credHelpers": {"other.example": "failing"}, "auths": stored}),
        ] {
            configure(&config);
            push_and_read(&reference).await.unwrap_or_else(|error| panic!("{config}: {error}"));
        }
        assert_eq!(asked(), Some(host));
        configure(&json!({"auths": stale}));
        push_and_read(&reference).await.unwrap_err();
    }

    for (config, message) in [
        (json!({"credsStore": "absent"}), "docker-credential-absent, which Docker's config.json names, is not on PATH"),
        (json!({"credsStore": "failing"}), "failed with exit status: 3"),
        (json!({"credsStore": "garbled"}), "did not answer with a login"),
        (json!({"auths": LOGIN.1}), "config.json: it is not a Docker config.json"),
        (json!({"auths": {&registry.address: {"auth": LOGIN.1}}}), "is damaged"),
    ] {
        configure(&config);
        let error = push_and_read(&public).await.unwrap_err();
        assert!(error.to_string().contains(message) && !format!("{error:?}").contains(LOGIN.1), "{error}");
    }

    // Opening a repository sends no request.
    configure(&json!({"credsStore": "good"}));
    Repository::open_as_user("team/plugin:1", false).unwrap();
    assert_eq!(asked().as_deref(), Some("https://index.docker.io/v1/"));
}
