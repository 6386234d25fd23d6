//! A value goes into a template as it is: it is never expanded again, and text without a placeholder stays whole.

use davit_contract::{Setting, Settings};
use serde_json::Value;

use crate::{ignition, settings};

#[path = "../../../plugins/openshift/csi-driver-set/src/placeholders.rs"]
mod placeholders;

/// Stands for a value. A template that has this character is passed over.
const MARK: &str = "\u{1}";

/// The input is a value on one line, and then a template.
pub fn check(input: &str) {
    let Some((value, template)) = input.split_once('\n').filter(|_| !input.contains(MARK)) else { return };
    for (opening, fill) in [("$(", in_manifest as fn(&str, &str) -> _), ("{{", in_ignition), ("${", in_csi_driver)] {
        let marked = fill(template, MARK);
        assert!(template.contains(opening) || marked.as_deref() == Some(template));
        assert!(value.is_empty() || fill(template, value) == marked.map(|text| text.replace(MARK, value)));
    }
}

fn in_manifest(template: &str, value: &str) -> Option<String> {
    let declared: Setting = serde_json::from_str(r#"{"name": "a", "type": "text", "help": ""}"#).unwrap();
    Settings::resolve(&[declared], |_| Ok(Some(value.into()))).unwrap().expand(template).ok()
}

fn in_ignition(template: &str, value: &str) -> Option<String> {
    let ignition_template = Some(template.into());
    let settings = settings::Settings { probe_image: "probe".into(), registry_url: "url".into(), ignition_template };
    let rendered = ignition::render(&settings, "uuid", value, value).ok();
    assert_eq!(ignition::check(&settings).is_ok(), rendered.is_some());
    rendered
}

fn in_csi_driver(template: &str, value: &str) -> Option<String> {
    let mut manifest = Value::from(template);
    placeholders::fill(&mut manifest, &|name| Ok((name == "A").then(|| value.into()))).ok()?;
    manifest.as_str().map(Into::into)
}
