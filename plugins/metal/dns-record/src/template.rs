//! Renders the template into an object. A BMC's text stays text, whatever YAML would make of it. No I/O.

use std::collections::BTreeMap;

use davit_sdk::{LocalRef, Resource};
use gotmpl::{MissingKey, Template};
use metal_api::Bmc;
use serde::Deserialize;
use serde_json::{Value, json};

/// What Go prints for a value that is absent.
const ABSENT: [&str; 2] = ["<nil>", "<no value>"];

/// The parts of the object that must be text, even where they look like numbers.
#[derive(Deserialize)]
struct Texts {
    metadata: MetadataTexts,
}

#[derive(Deserialize)]
struct MetadataTexts {
    name: String,
    labels: Option<BTreeMap<String, Option<String>>>,
}

/// The error completes a sentence that starts with "the template".
pub fn render(template: &str, bmc: &Bmc, namespace: &str) -> Result<Value, String> {
    let (mut data, mut hidden) = (data(bmc, namespace), Vec::new());
    // Text that could end a YAML scalar is put in only after parsing.
    edit_texts(&mut data, &mut |text| {
        if !is_plain(text) {
            let token = token(hidden.len());
            hidden.push(std::mem::replace(text, token));
        }
    });
    let parsed = Template::new("record").missing_key(MissingKey::Error).parse(template);
    let yaml = parsed
        .and_then(|it| it.execute_to_string(&gotmpl::to_value(&data)?))
        .map_err(|cause| format!("fails: {cause}"))?;
    if let Some(line) = yaml.lines().find(|line| ABSENT.iter().any(|absent| line.contains(absent))) {
        return Err(format!("prints a value that this BMC lacks, in {:?}", line.trim()));
    }
    let malformed = |cause: serde_saphyr::Error| format!("does not give an object in YAML: {cause}");
    let mut object: Value = serde_saphyr::from_str(&yaml).map_err(malformed)?;
    let Texts { metadata } = serde_saphyr::from_str(&yaml).map_err(malformed)?;
    if !object["metadata"].is_object() {
        return Err("must give metadata.name".into());
    }
    object["metadata"]["name"] = metadata.name.into();
    object["metadata"]["labels"] = Value::Object(
        metadata.labels.into_iter().flatten().map(|(key, value)| (key, value.unwrap_or_default().into())).collect(),
    );
    edit_texts(&mut object, &mut |text| {
        *text = hidden
            .iter()
            .enumerate()
            .fold(std::mem::take(text), |text, (number, value)| text.replace(&token(number), value));
    });
    Ok(object)
}

/// The BMC under the names that its fields have in metal-operator's Go types.
fn data(bmc: &Bmc, namespace: &str) -> Value {
    let (spec, status) = (&bmc.spec, &bmc.status);
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    let reference = |reference: Option<&LocalRef>| reference.map(|it| json!({"Name": it.name}));
    json!({
        "Name": bmc.name(),
        "Namespace": namespace,
        "Labels": bmc.metadata.labels,
        "Hostname": spec.hostname,
        "BMCUUID": text(&spec.bmc_uuid),
        "EndpointRef": reference(spec.endpoint_ref.as_ref()),
        "Endpoint": spec.access.as_ref().map(|it| json!({"IP": text(&it.ip), "MACAddress": text(&it.mac_address)})),
        "BMCSecretRef": reference(Some(&spec.bmc_secret_ref)),
        "BMCSettingRef": reference(spec.bmc_settings_ref.as_ref()),
        "Protocol": {"Name": spec.protocol.name, "Port": spec.protocol.port, "Scheme": text(&spec.protocol.scheme)},
        "ConsoleProtocol": spec.console_protocol.as_ref().map(|it| json!({"Name": it.name, "Port": it.port})),
        "IP": text(&status.ip),
        "MACAddress": text(&status.mac_address),
        "Manufacturer": text(&status.manufacturer),
        "Model": text(&status.model),
        "SKU": text(&status.sku),
        "SerialNumber": text(&status.serial_number),
        "FirmwareVersion": text(&status.firmware_version),
        "State": text(&status.state),
        "PowerState": text(&status.power_state),
        "LastResetTime": status.last_reset_time,
        "EventsSubscriptionLink": text(&status.events_subscription_link),
        "MetricsReportSubscriptionLink": text(&status.metrics_report_subscription_link),
    })
}

fn is_plain(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !word.ends_with(':')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c))
    };
    text.is_empty() || text.split(' ').all(is_word)
}

fn token(number: usize) -> String {
    format!("davit0value{number}x")
}

fn edit_texts(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| edit_texts(field, edit)),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_texts(item, edit)),
        Value::String(text) => edit(text),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEMPLATE: &str = "metadata:\n  name: {{ .Name }}\n  labels:\n    {{- range $key, $value := .Labels }}\n    {{ $key }}: {{ $value }}\n    {{- end }}\nmodel: {{ .Model }}\n";

    fn bmc(labels: Value, model: &str) -> Bmc {
        let mut bmc = Bmc::default();
        (bmc.metadata.name, bmc.status.model) = ("007".into(), Some(model.into()));
        bmc.metadata.labels = serde_json::from_value(labels).unwrap();
        bmc
    }

    #[test]
    fn labels_and_a_bmcs_own_text_stay_text() {
        let (labels, model) = (json!({"rack": "1.10", "spare": "true", "empty": ""}), "a\nkind: Secret # <nil>");
        let object = render(TEMPLATE, &bmc(labels.clone(), model), "ns").unwrap();
        assert_eq!(object, json!({"metadata": {"name": "007", "labels": labels}, "model": model}));
    }

    #[test]
    fn a_template_as_an_editor_saves_it_reads_like_a_clean_one() {
        let saved = format!("\u{feff}{}", TEMPLATE.replace('\n', "\r\n"));
        assert_eq!(
            render(&saved, &bmc(json!({"a": "b"}), "R 1"), "ns"),
            render(TEMPLATE, &bmc(json!({"a": "b"}), "R 1"), "ns")
        );
    }

    #[test]
    fn a_missing_hostname_can_be_tested_and_cannot_be_printed() {
        let with = |line: &str| render(&format!("{TEMPLATE}{line}"), &bmc(json!({}), "m"), "ns");
        assert_eq!(with("host: {{ or .Hostname .Model }}").unwrap()["host"], "m");
        assert!(with("host: {{ .Hostname }}").unwrap_err().contains("lacks"));
        assert!(with("host: {{ .Hostnme }}").unwrap_err().contains("Hostnme"));
    }
}
