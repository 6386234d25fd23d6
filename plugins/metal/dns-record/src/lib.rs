//! Renders a Go template for each BMC, and applies the object that results. The BMC owns that object.

mod template;

use std::time::Duration;

use davit_sdk::{
    Cause, Condition, Controller, ErrorKind, Flag, Kind, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource,
    Result, Setting, SettingType, Stored, Verb, Watch, cache, cluster, event, feature, runtime,
};
use metal_api::{Bmc, names, operation, record::Record};
use serde::{Deserialize, Serialize};
use serde_json::json;

const TEMPLATE: &str = "dns-record-template-path";
const APPLIED: &str = "DNSRecordApplied";
/// The object's kind is not watched, so it is applied again this often.
const RESYNC: Duration = Duration::from_secs(1800);

pub struct DnsRecord;

davit_sdk::export!(DnsRecord);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    #[serde(rename = "dns-record-template-path")]
    template: String,
    manager_namespace: String,
}

/// On a BMC: the object that was last applied for it, which is deleted when the template names another.
#[derive(Serialize, Deserialize)]
struct Applied {
    object: ObjectRef,
    /// The UID of the BMC, which tells the record from one that was copied with another BMC's annotations.
    owner: Option<String>,
}

impl Record for Applied {
    const ANNOTATION: &str = "davit.dev/dns-record";
}

impl Plugin for DnsRecord {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let fields = ["/spec", "/status", "/metadata/labels", operation::FIELD];
        Manifest {
            settings: vec![
                Setting::new(
                    TEMPLATE,
                    SettingType::File,
                    "A Go template of an object to keep for each BMC, such as a DNS record",
                )
                .required(),
                Setting::new("manager-namespace", SettingType::Text, "Where the operator keeps its own objects")
                    .or("default"),
            ],
            flags: vec![Flag::enabling(TEMPLATE)],
            objects: vec![
                ObjectRule::new(Bmc::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
                // The template decides the kind, so the operator's RBAC is the limit.
                ObjectRule::new(Kind::new("*", "*"), [Verb::Create, Verb::Patch, Verb::Delete]),
                event::permission(),
            ],
            watches: vec![Watch::new(Bmc::KIND)],
            controllers: vec![Controller::on_fields(Bmc::KIND, fields)],
            requires: vec![feature::SERVER_SIDE_APPLY.into()],
            ..davit_sdk::manifest!()
        }
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        let is_active =
            |bmc: &Stored<Bmc>| bmc.status.ip.is_some() && !bmc.metadata.is_deleting() && !names::is_ignored(&**bmc);
        let Some(mut bmc) = cache::get::<Bmc>(None, &key.name)?.filter(is_active) else { return Ok(Next::Done) };
        let (result, before) = (apply(&mut bmc, &runtime::settings()?), bmc.status.conditions.clone());
        let condition = match &result {
            Ok(object) => Condition::new(APPLIED, true, "Applied", &format!("{object} is applied"), runtime::now()),
            Err(error) if error.kind == ErrorKind::Conflict => return Err(error.clone()),
            Err(error) => Condition::new(APPLIED, false, &error.reason, &error.message, runtime::now()),
        };
        bmc.update(|bmc| bmc.status.conditions.set(condition))?;
        if let Some(error) = result.as_ref().err().filter(|_| before != bmc.status.conditions) {
            event::warn(&*bmc, "DNSRecordFailed", &error.message);
        }
        result.map(|_| Next::After(RESYNC))
    }
}

fn apply(bmc: &mut Stored<Bmc>, settings: &Settings) -> Result<ObjectRef> {
    let invalid = |cause: String| {
        ErrorKind::Invalid.because(format!("the DNS record template {cause}")).with_reason("InvalidTemplate")
    };
    let mut object = template::render(&settings.template, bmc, &settings.manager_namespace).map_err(invalid)?;
    let target =
        ObjectRef::of(&object).ok_or_else(|| invalid("must give apiVersion, kind and metadata.name".into()))?;
    let target = ObjectRef { namespace: target.namespace.or(Some(settings.manager_namespace.clone())), ..target };
    object["metadata"]["namespace"] = json!(target.namespace);
    object["metadata"]["ownerReferences"] = json!([bmc.as_owner()]);
    cluster::apply_to(&target, &object, names::FIELD_MANAGER)?;
    // Whoever can annotate a BMC could name any object, so only one of the template's own kind and namespace counts.
    let is_renamed = |former: &ObjectRef| {
        former.kind.same_as(&target.kind) && former.namespace == target.namespace && former.name != target.name
    };
    if let Some(former) =
        Applied::of(&**bmc).filter(|former| former.owner == bmc.metadata.uid && is_renamed(&former.object))
    {
        cluster::delete(&former.object)?;
    }
    bmc.update(|bmc| Applied { object: target.clone(), owner: bmc.metadata.uid.clone() }.store(&mut bmc.metadata))?;
    Ok(target)
}
