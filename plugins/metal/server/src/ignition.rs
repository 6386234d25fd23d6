//! Fills in the template of the discovery ignition.

use crate::settings::Settings;

const BUILT_IN: &str = include_str!("../../../../assets/discovery-ignition.yaml");

/// Validates the template and the settings that go into it.
pub fn check(settings: &Settings) -> Result<(), String> {
    render(settings, "", "", "").map(drop)
}

pub fn render(settings: &Settings, uuid: &str, public_key: &str, password_hash: &str) -> Result<String, String> {
    let image = safe_word("the probe image", &settings.probe_image)?;
    let url = safe_word("the registry URL", &settings.registry_url)?;
    let flags = format!("--registry-url={url} --server-uuid={}", safe_word("the system's UUID", uuid)?);
    let values =
        [(".Image", image), (".Flags", &flags), (".SSHPublicKey", public_key), (".PasswordHash", password_hash)];

    let mut pieces = settings.ignition_template.as_deref().unwrap_or(BUILT_IN).split("{{");
    let mut rendered = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (placeholder, rest) = piece.split_once("}}").ok_or("the ignition template has a {{ without its }}")?;
        let known = values.iter().find(|(name, _)| *name == placeholder.trim());
        let (_, value) = known.ok_or_else(|| {
            let names = values.map(|(name, _)| name).join(", ");
            format!("the ignition template has the placeholder {:?}, which is not one of {names}", placeholder.trim())
        })?;
        rendered.extend([*value, rest]);
    }
    Ok(rendered)
}

/// Rejects unsafe characters. The text goes into YAML and a command line that runs as root, and may come from the BMC.
fn safe_word<'a>(what: &str, text: &'a str) -> Result<&'a str, String> {
    match text.chars().find(|c| !c.is_ascii_alphanumeric() && !"-._:/@+=[]~".contains(*c)) {
        Some(character) => {
            Err(format!("{what}, {text:?}, has the character {character:?}, which is not safe in an ignition"))
        }
        None => Ok(text),
    }
}
