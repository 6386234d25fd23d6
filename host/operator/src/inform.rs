//! Delivers a cache's events to a plugin's informer.

use std::{sync::Arc, time::Instant};

use davit_cluster::{Feed, Key, Notice, Subscription, Watched};
use davit_contract::{Informer, Kind, Selector, Watch};
use davit_gate::next_after;
use davit_sandbox::{Fault, Outcome};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    dispatch::{report, rest},
    shared::Shared,
    version::{Role, Version},
    world::LiveWorld,
};

/// By plugin, role, informer, and what is watched.
pub type Inboxes = Shared<(String, Role, String, Kind, Option<String>, Selector), Inbox>;

/// Versions of a plugin share it, so a swap neither loses an event nor repeats one.
pub struct Inbox {
    mail: Arc<Mail>,
    _subscription: Subscription,
    _cache: Watched,
}

#[derive(Default)]
struct Mail {
    feed: Mutex<Feed>,
    stirred: Notify,
}

pub fn attach(version: &Version, informer: &Informer) -> Arc<Inbox> {
    let Watch { kind, namespace, selector, .. } =
        version.guarded.manifest().watch(&informer.kind).expect("the manifest was checked").clone();
    let key =
        (version.name().into(), version.role, informer.name.clone(), kind.clone(), namespace.clone(), selector.clone());
    version.host.inboxes.get_or_insert_with(key, || {
        let (cache, mail) =
            (version.host.cluster.watch(&Watch { namespace, selector, ..Watch::new(kind) }), Arc::<Mail>::default());
        let receiver = mail.clone();
        let subscription = cache.replay_and_subscribe(move |event| {
            receiver.feed.lock().push(event);
            receiver.stirred.notify_one();
        });
        Inbox { mail, _subscription: subscription, _cache: cache }
    })
}

/// Starts the informer's calls, until it is aborted. A call that has started runs to its end.
pub async fn deliver(version: Arc<Version>, informer: Informer, inbox: Arc<Inbox>) {
    version.may_start().await;
    let Mail { feed, stirred } = &*inbox.mail;
    feed.lock().queue.forgive();
    loop {
        let (next, deadline) = {
            let mut feed = feed.lock();
            (feed.pop(Instant::now()), feed.queue.next_deadline())
        };
        match next {
            Some((key, notice)) => {
                drop(version.host.calls.spawn(call(version.clone(), informer.clone(), inbox.clone(), key, notice)))
            }
            None => rest(stirred, deadline).await,
        }
    }
}

async fn call(version: Arc<Version>, informer: Informer, inbox: Arc<Inbox>, key: Key, notice: Notice) {
    let result = version.guarded.notify(LiveWorld::for_event(version.clone()), &informer.name, notice).await;
    let result = if matches!(result, Err(Fault::DryRun)) { Ok(Outcome::Done) } else { result };
    let retry_in = inbox.mail.feed.lock().finish(&key, next_after(&result), Instant::now());
    inbox.mail.stirred.notify_one();
    report(&version, &key.of_kind(&informer.kind), result, retry_in);
}
