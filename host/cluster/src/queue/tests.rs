use super::*;

const SECOND: Duration = Duration::from_secs(1);

fn key(name: &str) -> Key {
    Key::new(None, name)
}

fn queue_of(entries: &[(&str, Cause)]) -> (WorkQueue, Instant) {
    let mut queue = WorkQueue::default();
    entries.iter().for_each(|(name, cause)| queue.push(key(name), *cause));
    (queue, Instant::now())
}

fn start_all(queue: &mut WorkQueue, now: Instant, limit: usize) -> String {
    std::iter::from_fn(|| queue.pop(now, limit)).map(|(key, _)| key.name.to_string()).collect()
}

#[test]
fn a_key_is_queued_once_with_its_most_urgent_cause() {
    let (mut queue, now) = queue_of(&[("a", Cause::Start), ("a", Cause::Change), ("a", Cause::Timer)]);
    assert_eq!(queue.pop(now, 9), Some((key("a"), Cause::Change)));
    assert_eq!(queue.pop(now, 9), None);
    queue.finish(&key("a"), Requeue::OnChange, now);
    assert_eq!(queue.tracked(), 0);
}

#[test]
fn a_change_during_a_call_runs_after_it_and_never_beside_it() {
    let (mut queue, now) = queue_of(&[("a", Cause::Start)]);
    queue.pop(now, 9);
    queue.push(key("a"), Cause::Change);
    assert_eq!(queue.pop(now, 9), None);
    queue.finish(&key("a"), Requeue::After(SECOND), now);
    assert_eq!(queue.pop(now, 9), Some((key("a"), Cause::Change)));
}

#[test]
fn changes_go_first_without_starving_the_resync() {
    let (mut queue, now) = queue_of(&[("x", Cause::Start), ("y", Cause::Start), ("t", Cause::Timer)]);
    (1..=9).for_each(|number| queue.push(key(&number.to_string()), Cause::Change));
    assert_eq!(start_all(&mut queue, now, 99), "1234567x89ty");
}

#[test]
fn a_resync_leaves_room_for_changes() {
    let (mut queue, now) = queue_of(&["a", "b", "c", "d"].map(|name| (name, Cause::Start)));
    assert_eq!(start_all(&mut queue, now, 4), "abc");
    queue.push(key("e"), Cause::Change);
    queue.push(key("f"), Cause::Change);
    assert_eq!(start_all(&mut queue, now, 4), "e");
}

#[test]
fn a_timer_fires_once_and_a_change_replaces_it() {
    let (mut queue, now) = queue_of(&[("a", Cause::Start), ("b", Cause::Start)]);
    start_all(&mut queue, now, 9);
    queue.finish(&key("a"), Requeue::After(SECOND), now);
    queue.finish(&key("b"), Requeue::After(SECOND), now);
    assert_eq!(queue.next_deadline(), Some(now + SECOND));
    queue.push(key("b"), Cause::Change);
    assert_eq!(start_all(&mut queue, now, 9), "b");
    queue.finish(&key("b"), Requeue::OnChange, now);
    assert_eq!(start_all(&mut queue, now + SECOND, 9), "a");
    assert_eq!(queue.next_deadline(), None);
}

#[test]
fn backoff_doubles_up_to_a_cap_and_success_resets_it() {
    let (mut queue, mut now) = queue_of(&[("a", Cause::Start)]);
    let mut call = |requeue| {
        assert_eq!(start_all(&mut queue, now, 1), "a");
        let wait = queue.finish(&key("a"), requeue, now).unwrap();
        now += wait;
        wait.as_millis()
    };
    let waits: Vec<_> = (0..40).map(|_| call(Requeue::Backoff(Duration::ZERO))).collect();
    assert_eq!((&waits[..3], waits[39]), (&[10, 20, 40][..], 120_000));
    assert_eq!(call(Requeue::After(Duration::ZERO)), 10);
    assert_eq!(call(Requeue::Backoff(SECOND)), 1000);
    assert_eq!(call(Requeue::Backoff(Duration::ZERO)), 20);
    assert_eq!(call(Requeue::After(Duration::MAX)), MAX_TIMER.as_millis());
}

#[test]
fn h10_a_penalized_key_delays_no_other_and_ignores_changes_until_the_plugin_is_replaced() {
    let (mut queue, now) = queue_of(&[("a", Cause::Start), ("b", Cause::Start)]);
    queue.pop(now, 1);
    assert_eq!(queue.finish(&key("a"), Requeue::Penalty, now), Some(SECOND));
    queue.push(key("a"), Cause::Change);
    assert_eq!(start_all(&mut queue, now, 9), "b");
    assert_eq!(start_all(&mut queue, now + SECOND, 9), "a");
    assert_eq!(queue.finish(&key("a"), Requeue::Penalty, now + SECOND), Some(2 * SECOND));
    queue.reset_backoff();
    assert_eq!(start_all(&mut queue, now + SECOND, 9), "a");
}
