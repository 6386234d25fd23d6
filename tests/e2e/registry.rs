//! Tests of the registry's HTTP listener, and of the probe that posts to it.

use davit_dev::Process;
use davit_tests::{Stage, eventually};
use serde_json::{Value, json};

use crate::{DAVIT, request};

#[tokio::test]
async fn s23_the_registry_keeps_what_is_posted_and_the_probe_posts_to_it() {
    let stage = Stage::new(DAVIT).await;
    let operator = stage.operator(&["--plugins=server"]);
    operator.runs("server", 1).await;
    let ask = async |method, path: &str, body: String| {
        request(method, &format!("http://{}{path}", stage.registry), body).await.unwrap()
    };
    let read = async |uuid: &str| match ask("GET", &format!("/systems/{uuid}"), String::new()).await {
        (200, body) => Ok(serde_json::from_str::<Value>(&body).unwrap()),
        (status, _) => Err(status.to_string()),
    };

    let data =
        json!({"networkInterfaces": [{"name": "eth0", "ipAddress": "10.0.0.1", "macAddress": "aa:bb:cc:dd:ee:ff"}]});
    assert_eq!(
        ask("POST", "/register", json!({"systemUUID": "one", "data": data}).to_string()).await,
        (201, String::new())
    );
    assert_eq!(
        ask("POST", "/register", " ".repeat((1 << 20) + 1)).await,
        (413, "the body is larger than 1048576 bytes\n".into())
    );
    assert_eq!(read("one").await, Ok(data));
    assert_eq!(ask("DELETE", "/delete/one", String::new()).await.0, 200);
    assert_eq!(read("one").await, Err("404".into()));

    let flags = ["probe", "-server-uuid", "two", &format!("--registry-url=http://{}", stage.registry)];
    let mut probe = Process::spawn(DAVIT, |davit| davit.args(flags)).unwrap();
    let report = eventually(async || read("two").await).await;
    assert!(
        report["networkInterfaces"][0]["macAddress"].is_string(),
        "this needs an interface with an address: {report}"
    );
    assert!(probe.terminate().await.unwrap().success());
}
