//! What must hold for any input to Davit's own parsers. `make fuzz` searches for an input that breaks it.

mod dns;
mod durations;
mod redfish;
mod selectors;
mod templates;

// The `server` plugin is no library, so its template code is compiled here, with the three settings that it reads.
#[path = "../../../plugins/metal/server/src/ignition.rs"]
mod ignition;
mod settings {
    pub struct Settings {
        pub probe_image: String,
        pub registry_url: String,
        pub ignition_template: Option<String>,
    }
}

/// Panics if a parser mishandles the input, whose first byte picks the parser.
pub fn check(input: &[u8]) {
    let Some((parser, data)) = input.split_first() else { return };
    match (parser, str::from_utf8(data)) {
        (b'n', _) => dns::check(data),
        (b'd', Ok(text)) => durations::check(text),
        (b'l', Ok(text)) => redfish::check_link(text),
        (b'o', Ok(text)) => redfish::check_origin(text),
        (b's', Ok(text)) => selectors::check(text),
        (b't', Ok(text)) => templates::check(text),
        _ => {}
    }
}

#[test]
fn the_seeds_and_past_findings_pass() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/inputs")).unwrap() {
        let path = file.unwrap().path();
        println!("{}", path.display());
        check(&std::fs::read(path).unwrap());
    }
}
