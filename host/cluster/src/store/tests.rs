use std::collections::VecDeque;

use davit_contract::Kind;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::*;

fn object(name: &str, version: u64, uid: u64, colour: &str) -> Object {
    let metadata = json!({
        "name": name, "resourceVersion": version.to_string(), "uid": uid.to_string(),
        "labels": {"colour": colour}, "managedFields": [],
    });
    Object::new(json!({"metadata": metadata, "colour": colour})).unwrap()
}

fn by_colour(colour: &str) -> Query {
    Query { fields: [("/colour".into(), colour.into())].into(), ..Query::all(Kind::new("v1", "Thing")) }
}

fn names(store: &Store, query: &Query) -> String {
    let name =
        |json: Bytes| serde_json::from_slice::<Value>(&json).unwrap()["metadata"]["name"].as_str().unwrap().to_owned();
    store.find(query).into_iter().map(name).collect()
}

fn store_of(objects: &[(&str, &str)]) -> Store {
    let mut store = Store::default();
    for (version, (name, colour)) in (1..).zip(objects) {
        store.watch_applied(object(name, version, version, colour));
    }
    store.retain_index(&["/colour".into()].into());
    store
}

#[test]
fn the_offset_counts_matches_and_wraps_around() {
    let store = store_of(&[("a", "red"), ("b", "blue"), ("c", "red"), ("d", "red")]);
    assert_eq!(names(&store, &by_colour("red")), "acd");
    assert_eq!(names(&store, &Query { offset: 5, ..by_colour("red") }), "dac");
    assert_eq!(names(&store, &Query { offset: 2, limit: Some(2), ..by_colour("red") }), "da");
    assert_eq!(names(&store, &Query { offset: 2, ..by_colour("green") }), "");
    let selected = Query { selector: Selector::label("colour", "blue"), fields: [].into(), ..by_colour("") };
    assert_eq!(names(&store, &selected), "b");
}

#[test]
fn managed_fields_are_not_kept() {
    let stored = store_of(&[("a", "red")]).get(&Key::new(None, "a")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("managedFields"));
}

#[test]
fn a_relist_reports_only_differences_and_keeps_newer_writes() {
    let mut store = store_of(&[("a", "red"), ("b", "red")]);
    store.replied(object("c", 9, 9, "red"), &Selector::default());
    store.list_started(5);
    assert_eq!(store.listed(object("a", 1, 1, "red")), None);
    let events = store.list_ended(5, &[Key::new(None, "a")].into());
    assert_eq!(events, [Event { old: Some(object("b", 2, 2, "red")), new: None, is_inferred: true }]);
    assert_eq!(names(&store, &by_colour("red")), "ac");
}

#[test]
fn a_cluster_restored_from_backup_replaces_what_was_cached() {
    let mut store = store_of(&[("b", "red"), ("a", "red"), ("a", "blue")]);
    store.list_started(2);
    store.listed(object("a", 2, 2, "red"));
    store.list_ended(2, &[Key::new(None, "a")].into());
    assert_eq!(names(&store, &by_colour("red")), "a");
}

#[test]
fn a_late_reply_does_not_resurrect_a_deleted_object() {
    let mut store = store_of(&[("a", "red")]);
    store.watch_applied(object("a", 2, 1, "blue"));
    store.watch_deleted(&object("a", 3, 1, "blue"));
    assert_eq!(store.replied(object("a", 2, 1, "blue"), &Selector::default()), None);
}

#[derive(Clone, Debug)]
enum Step {
    /// A write with `None` deletes the object.
    Write {
        colour: Option<&'static str>,
        ours: bool,
    },
    DeliverEvent,
    Relist,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let colour = prop::sample::select(vec![None, Some("red"), Some("red"), Some("blue")]);
    let write = (colour, any::<bool>()).prop_map(|(colour, ours)| Step::Write { colour, ours });
    prop::collection::vec(prop_oneof![5 => write, 4 => Just(Step::DeliverEvent), 1 => Just(Step::Relist)], 0..40)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() })]

    /// Models an API server with one object, and a cache that selects it while it is red.
    #[test]
    fn the_cache_never_goes_back_shows_our_writes_and_ends_up_true(steps in steps()) {
        let key = Key::new(None, "a");
        let selector = Selector::label("colour", "red");
        let selected = |object: &Option<Object>| object.clone().filter(|object| object.json["colour"] == "red");
        let mut store = store_of(&[]);
        let (mut truth, mut version, mut newest_seen) = (None::<Object>, 0, 0);
        let mut events = VecDeque::new();
        let drain = std::iter::repeat_n(Step::DeliverEvent, steps.len());
        for step in steps.into_iter().chain(drain) {
            match step {
                Step::Write { colour, ours } => {
                    version += 1;
                    let before = truth.clone();
                    let uid = before.as_ref().map_or(version, |object| object.uid().unwrap().parse().unwrap());
                    truth = colour.map(|colour| object("a", version, uid, colour));
                    if selected(&before).is_some() || selected(&truth).is_some() {
                        events.push_back((selected(&truth), object("a", version, uid, "red")));
                    }
                    match (&truth, ours) {
                        (Some(written), true) => {
                            store.replied(written.clone(), &selector);
                            prop_assert_eq!(store.entries.get(&key).map(|entry| entry.parse(&key)), selected(&truth));
                        }
                        (None, true) => drop(store.deleted(&key, Some(&uid.to_string()))),
                        (_, false) => {}
                    }
                }
                Step::DeliverEvent => match events.pop_front() {
                    Some((Some(applied), _)) => drop(store.watch_applied(applied)),
                    Some((None, last)) => drop(store.watch_deleted(&last)),
                    None => {}
                },
                Step::Relist => {
                    events.clear();
                    store.list_started(version);
                    let listed = selected(&truth).map(|object| (store.listed(object), key.clone()).1);
                    store.list_ended(version, &listed.into_iter().collect());
                }
            }
            if let Some(entry) = store.entries.get(&key) {
                prop_assert!(entry.version >= newest_seen);
                newest_seen = entry.version;
            }
            prop_assert_eq!(store.count(&by_colour("red")), store.entries.len());
        }
        prop_assert_eq!(store.entries.get(&key).map(|entry| entry.parse(&key)), selected(&truth));
        prop_assert!(store.removed.is_empty());
    }
}

#[test]
fn an_index_with_a_star_has_an_object_under_each_item() {
    let field = "/lists/*/items/*";
    let holding = |version, lists: Value| {
        Object::new(json!({"metadata": {"name": "a", "resourceVersion": version}, "lists": lists})).unwrap()
    };
    let mut store = Store::default();
    store.retain_index(&[field.into()].into());
    let found =
        |store: &Store| ["x", "y", "z", ""].map(|item| store.lookup(&[(field.into(), item.into())].into()).count());
    store.watch_applied(holding("1", json!([{"items": ["x", "y"]}, {}, {"items": ["x"]}])));
    assert_eq!(found(&store), [1, 1, 0, 0]);
    store.watch_applied(holding("2", json!([{"items": ["z", "y"]}])));
    assert_eq!(found(&store), [0, 1, 1, 0]);
    store.watch_applied(holding("3", json!([])));
    assert_eq!(found(&store), [0, 0, 0, 1]);
}

#[test]
fn an_unreadable_version_keeps_the_last_readable_one_until_it_is_mended_or_deleted() {
    let (mut store, key) = (store_of(&[]), Key::new(None, "a"));
    store.watch_applied(object("a", 1, 1, "red"));
    assert!(store.set_aside(&key, 2, "too deep") && !store.set_aside(&key, 3, "too deep"));
    assert_eq!((store.why_unreadable(&key), store.count(&by_colour("red"))), (Some("too deep"), 1));
    store.watch_applied(object("a", 4, 1, "blue"));
    assert!(!store.set_aside(&key, 3, "late") && store.unreadable_count() == 0);
    store.set_aside(&key, 5, "too deep");
    store.watch_deleted(&object("a", 6, 1, "blue"));
    assert_eq!((store.unreadable_count(), store.get(&key)), (0, None));
}

#[test]
fn h12_a_live_404_evicts_only_the_version_that_was_cached_before_the_request() {
    let (mut store, key) = (store_of(&[]), Key::new(None, "a"));
    store.watch_applied(object("a", 3, 3, "red"));
    assert_eq!(store.not_found(&key, 1), None);
    assert!(store.not_found(&key, 3).is_some_and(|event| event.new.is_none() && event.is_inferred));
    store.watch_deleted(&object("a", 4, 3, "red"));
    store.watch_applied(object("a", 5, 5, "red"));
    assert_eq!(store.version(&key), Some(5));
}

#[test]
fn h03_a_list_takes_an_object_back_even_if_a_restored_cluster_has_overtaken_the_cache() {
    let mut store = store_of(&[]);
    store.watch_applied(object("restored", 50, 1, "red"));
    store.replied(object("ours", 70, 2, "red"), &Selector::default());
    store.list_started(60);
    store.listed(object("restored", 10, 1, "blue"));
    store.listed(object("ours", 20, 2, "blue"));
    assert_eq!(["restored", "ours"].map(|name| store.version(&Key::new(None, name))), [Some(10), Some(70)]);
}
