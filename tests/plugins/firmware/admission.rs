//! Tests of the firmware plugins' admission webhooks.

use davit_contract::Verdict;
use davit_tests::firmware::*;

use super::*;

const FORCE: &str = "metal.ironcore.dev/force-update-resource";

fn refused_field(verdict: Verdict) -> String {
    let Verdict::Invalid { field, .. } = verdict else { panic!("the verdict is {verdict:?}") };
    field
}

#[test]
fn s21_a_target_has_one_flow_of_a_kind() {
    let lab = Lab::default();
    for flow in Flow::ALL {
        let review = |old: &Value, new: &Value| lab.review(flow.plugin(), old, new);
        lab.create(flow.object("first", "a", json!({})));
        let [duplicate, distinct] = ["a", "b"].map(|bmc| flow.object("second", bmc, json!({})));
        let field = flow.pick(["spec.ServerRef", "spec.ServerRef.Name", "spec.BMCRef", "spec.BMCRef"]);
        assert_eq!(refused_field(review(&Value::Null, &duplicate)), field);
        assert_eq!(refused_field(review(&distinct, &duplicate)), field);
        assert_eq!(review(&Value::Null, &distinct), Verdict::Allow);
        // A duplicate that was created while the webhook was off can still have its finalizer removed.
        assert_eq!(
            review(&duplicate.clone().with(json!({"metadata": {"finalizers": ["x"]}})), &duplicate),
            Verdict::Allow
        );
        let aimless = flow.object("third", "a", json!({flow.target_field(): null}));
        assert_eq!(review(&Value::Null, &aimless), Verdict::Allow);
    }
}

#[test]
fn s22_f20_a_running_flow_takes_no_edit_or_deletion_but_by_force() {
    let lab = Lab::default();
    for flow in Flow::ALL {
        let review = |old: &Value, new: &Value| lab.review(flow.plugin(), old, new);
        let unreferenced = flow.object("flow", "a", json!({})).with(flow.running());
        let running = unreferenced.clone().with(json!({"spec": flow.referring_to(json!({"name": "m"}))}));
        let edit = json!({"spec": {"version": "other"}});
        let forced = |force| running.clone().with(annotation(FORCE, force));
        assert_eq!(refused_field(review(&running, &running.clone().with(edit.clone()))), "spec");
        for allowed in [
            forced("ForceUpdateInProgress").with(edit),
            unreferenced,
            running.clone().with(annotation(OPERATION, "abort")),
        ] {
            assert_eq!(review(&running, &allowed), Verdict::Allow);
        }
        for guarded in [&running, &forced("ForceUpdateInProgress")] {
            assert!(matches!(review(guarded, &Value::Null), Verdict::BadRequest { .. }));
        }
        for deletable in [forced("ForceUpdateOrDeleteInProgress"), running.clone().with(in_state(flow.end()))] {
            assert_eq!(review(&deletable, &Value::Null), Verdict::Allow);
        }
    }
}
