//! Links and origins are judged as what is sent. The `url` crate stands in for a server that resolves them.

use davit_address::{Link, Origin};
use davit_contract::Method;
use davit_policy::RedfishEffect;
use serde_json::Value;
use url::Url;

const ORIGIN: &str = "https://bmc.example:443";

pub fn check_link(text: &str) {
    let origin: Origin = ORIGIN.parse().unwrap();
    if let Some((redirected, resolved)) = Link::within(&origin, text).zip(Url::parse(ORIGIN).unwrap().join(text).ok()) {
        assert_eq!(Origin::of(&resolved).as_ref(), Some(&origin), "{redirected} leaves the origin");
    }
    let Ok(link) = text.parse::<Link>() else { return };
    assert_eq!(link.as_str().parse().as_ref(), Ok(&link));
    assert!(!link.as_str().contains(|character: char| character.is_ascii_control() || character == ' '));

    let judged = |link: &Link| RedfishEffect::new(Method::Post, &origin, link, Value::Null).path().to_owned();
    let resolved = Url::parse(&format!("{ORIGIN}{link}")).unwrap();
    assert_eq!(Origin::of(&resolved).as_ref(), Some(&origin));
    if let Ok(resolved) = resolved.path().parse() {
        assert_eq!(judged(&link), judged(&resolved));
    }
    assert!(!judged(&link).split('/').any(|segment| matches!(segment, "." | "..")), "{link} climbs");
}

pub fn check_origin(text: &str) {
    let Ok(origin) = text.parse::<Origin>() else { return };
    assert_eq!(origin.to_string().parse().as_ref(), Ok(&origin));
    assert_eq!(format!("{}://{}", origin.scheme(), origin.host_header()).parse().as_ref(), Ok(&origin));
    for spelling in origin.spellings() {
        assert_eq!(spelling.parse::<Origin>().map(|again| again.spellings()), Ok(origin.spellings()));
    }
}
