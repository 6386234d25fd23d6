//! A plugin's settings: how the manifest declares them, and how they get their values.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A value that the administrator configures for a plugin. A bundled plugin's settings are also flags of the operator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    /// The setting's name: 1 to 63 lower-case letters, digits and dashes.
    pub name: String,
    /// The type of the value, which decides how its text is parsed.
    pub r#type: SettingType,
    /// One line that explains the setting to the administrator.
    pub help: String,
    /// The text to use if the administrator gives none. It may refer to earlier settings as `$(name)`, and is ignored
    /// if one of those has no value.
    pub default: Option<String>,
    /// The name of an environment variable of the operator. If it is set, its value takes the place of the default.
    pub env: Option<String>,
    /// Keeps the plugin from starting until the setting has a value.
    #[serde(default)]
    pub required: bool,
}

/// The type of a setting's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SettingType {
    /// Any text. The plugin receives a string.
    Text,
    /// `true` or `false`, in any spelling that Go accepts. The plugin receives a boolean.
    Boolean,
    /// A whole number from 0 to 4294967295. The plugin receives a number.
    Number,
    /// A duration as Go writes it, such as `1h30m`. The plugin receives a number of milliseconds.
    Duration,
    /// The path of a file. The plugin receives the file's contents as a string.
    File,
}

impl Setting {
    pub fn new(name: &str, r#type: SettingType, help: &str) -> Self {
        Self { name: name.into(), r#type, help: help.into(), default: None, env: None, required: false }
    }

    /// Sets the default.
    pub fn or(self, default: &str) -> Self {
        Self { default: Some(default.into()), ..self }
    }

    /// Names an environment variable whose value takes the place of the default.
    pub fn or_env(self, variable: &str) -> Self {
        Self { env: Some(variable.into()), ..self }
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    fn parse(&self, text: &str) -> Result<Value, String> {
        Ok(match self.r#type {
            SettingType::Text | SettingType::File => text.into(),
            SettingType::Boolean => parse_bool(text)?.into(),
            SettingType::Number => text.parse::<u32>().map_err(|_| format!("{text:?} is not a whole number"))?.into(),
            SettingType::Duration => u64::try_from(parse_duration(text)?.as_millis()).unwrap_or(u64::MAX).into(),
        })
    }
}

/// Parses a boolean in any spelling that Go's `strconv.ParseBool` accepts.
pub fn parse_bool(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(format!("{text:?} is neither true nor false")),
    }
}

/// Parses a duration as Go writes it, such as `1h30m`. A negative duration is refused.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let signed = if text == "0" { Some(jiff::SignedDuration::ZERO) } else { text.parse().ok() };
    signed
        .and_then(|signed| Duration::try_from(signed).ok())
        .ok_or_else(|| format!("{text:?} is not a duration such as 500ms, 30s or 1h30m"))
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    #[error("setting {name} is required ({help})")]
    Missing { name: String, help: String },
    #[error("setting {name}: {cause}")]
    Malformed { name: String, cause: String },
}

/// The values of a plugin's settings by name, as `runtime.settings` returns them and `manifest.check` receives them.
/// Each is a string, a boolean or a number, according to its declared type. A setting without a value is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Settings(BTreeMap<String, Value>);

impl Settings {
    /// Works out the value of each declared setting. `given` returns the administrator's text for a setting, which for
    /// a file setting is the file's contents.
    pub fn resolve(
        declared: &[Setting],
        given: impl Fn(&Setting) -> Result<Option<String>, String>,
    ) -> Result<Self, SettingError> {
        let mut settings = Self::default();
        for setting in declared {
            let name = setting.name.clone();
            let malformed = |cause| SettingError::Malformed { name: name.clone(), cause };
            let text = given(setting).map_err(malformed)?.filter(|text| !text.is_empty());
            match text.or_else(|| settings.expand(setting.default.as_ref()?).ok()) {
                Some(text) => {
                    let value = setting.parse(&text).map_err(malformed)?;
                    settings.0.insert(name, value);
                }
                None if setting.required => return Err(SettingError::Missing { name, help: setting.help.clone() }),
                None => {}
            }
        }
        Ok(settings)
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// Replaces each `$(name)` with that setting's value. The error is the first name that has no value.
    pub fn expand(&self, template: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = template;
        while let Some((before, name, after)) = rest
            .split_once("$(")
            .and_then(|(before, tail)| tail.split_once(')').map(|(name, after)| (before, name, after)))
        {
            expanded.push_str(before);
            match self.get(name).ok_or(name)? {
                Value::String(text) => expanded.push_str(text),
                other => expanded.push_str(&other.to_string()),
            }
            rest = after;
        }
        Ok(expanded + rest)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve(given: &[(&str, &str)]) -> Result<Value, String> {
        let declared = [
            Setting::new("host", SettingType::Text, "a host"),
            Setting::new("port", SettingType::Number, "a port").or("80"),
            Setting::new("url", SettingType::Text, "where to post").or("http://$(host):$(port)/").required(),
            Setting::new("wait", SettingType::Duration, "a wait"),
            Setting::new("eager", SettingType::Boolean, "a switch"),
        ];
        let given: BTreeMap<_, _> = given.iter().copied().collect();
        Settings::resolve(&declared, |setting| Ok(given.get(&*setting.name).map(|text| text.to_string())))
            .map(|settings| json!(settings))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn defaults_build_on_earlier_settings_and_values_stay_text() {
        assert_eq!(
            resolve(&[("host", "$(port)"), ("wait", "1h1.5s"), ("eager", "T")]),
            Ok(json!({"host": "$(port)", "port": 80, "url": "http://$(port):80/", "wait": 3_601_500, "eager": true}))
        );
    }

    #[test]
    fn errors_name_the_setting_and_the_cause() {
        for (given, error) in [
            (("url", ""), "setting url is required (where to post)"),
            (("port", "-1"), "setting port: \"-1\" is not a whole number"),
        ] {
            assert_eq!(resolve(&[given]), Err(error.into()));
        }
    }

    #[test]
    fn durations_are_written_as_in_go() {
        for (text, millis) in
            [("0", 0), ("0s", 0), ("50ms", 50), ("2m", 120_000), ("2m0s", 120_000), ("1.5h", 5_400_000)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["5", "-1s", "soon", ""] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
