//! Compares `check_definition` with a real server's verdict.

use std::sync::LazyLock;

use davit_apiserver::{Client, DEFINITION, check_definition};
use davit_contract::Write;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{cases::apply, pair::Pair, random::overlay};

static FILE: LazyLock<Value> = LazyLock::new(|| serde_saphyr::from_str(include_str!("definitions.yaml")).unwrap());

/// The definitions of Gadget and Note.
pub fn own() -> [Value; 2] {
    [0, 1].map(|index| FILE["own"][index].clone())
}

pub fn trial() -> Value {
    let [_, mut definition] = own();
    let names = json!({"plural": "trials", "kind": "Trial"});
    overlay(&mut definition, &json!({"metadata": {"name": "trials.example.com"}, "spec": {"names": names}}));
    definition
}

#[test]
fn a03_a_definition_is_refused_exactly_if_a_real_server_refuses_it() {
    let pair = Pair::new();
    let places = [
        ("fields", "/spec/versions/0/schema/openAPIV3Schema/properties/text"),
        ("versions", "/spec/versions/0"),
        ("definitions", ""),
    ];
    let mut wrong = Vec::new();
    for (list, pointer) in places {
        for case in FILE[list].as_array().unwrap() {
            let (path, mut definition) = (case[0].as_str().unwrap(), trial());
            let place = definition.pointer_mut(pointer).unwrap();
            if list == "fields" {
                place.take();
            }
            overlay(place, &case[1]);
            let target = DEFINITION.named(definition["metadata"]["name"].as_str().unwrap());
            let write = Write { change: apply(&target, "a", definition.clone()), target };
            let real = pair.real.preview(&write, Client::Plugin, Timestamp::UNIX_EPOCH).map(drop);
            let own = check_definition(&definition);
            let names_path = own.as_ref().map_or_else(|message| message.contains(path), |()| true);
            if real.is_ok() != path.is_empty() || own.is_ok() != path.is_empty() || !names_path {
                wrong.push(format!("{case}\nin memory: {own:?}\nreal: {real:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn the_projects_own_definitions_are_accepted() {
    let all = [davit_dev::davit_crds(), davit_dev::metal_crds(), davit_dev::openshift_crds()].concat();
    all.iter().for_each(|it| assert_eq!(check_definition(it), Ok(()), "{}", it["metadata"]["name"]));
}
