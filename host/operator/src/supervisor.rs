//! The life of one plugin name: follow the wish for it, and keep something running meanwhile.

use std::{future::pending, sync::Arc, time::Duration};

use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    RunError,
    candidate::Candidate,
    host::Host,
    roster::Standing,
    running::Running,
    setback::Setback,
    shadow,
    version::Role,
    wish::{Origin, Wish},
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const MAX_RETRY: Duration = Duration::from_secs(5);

enum Interruption {
    /// A newer wish overtakes one that is still compiling or waiting.
    Superseded,
    Fatal(Setback),
}

pub struct Supervisor {
    host: Arc<Host>,
    name: String,
    /// If its bundled plugin can never run, the operator ends.
    is_essential: bool,
    /// It has not acted on a Plugin object yet.
    is_fresh: bool,
    wishes: watch::Receiver<Wish>,
    active: Option<Running>,
    shadow: Option<Running>,
}

impl Supervisor {
    pub fn new(host: Arc<Host>, name: String, is_essential: bool, wishes: watch::Receiver<Wish>) -> Self {
        Self { host, name, is_essential, is_fresh: true, wishes, active: None, shadow: None }
    }

    pub async fn run(mut self, stop: CancellationToken) -> Result<(), RunError> {
        let follow = async {
            loop {
                let wish = self.wishes.borrow_and_update().clone();
                let fulfilled = self.fulfil(&wish).await;
                let rest = async {
                    fulfilled?;
                    unless_superseded(&mut self.wishes, pending::<()>()).await
                };
                if let Err(Interruption::Fatal(cause)) = rest.await {
                    return RunError::Bundled(self.name.clone(), cause.to_string());
                }
            }
        };
        let failure = stop.run_until_cancelled(follow).await;
        for running in self.active.iter_mut().chain(&mut self.shadow) {
            running.halt().await;
        }
        failure.map_or(Ok(()), Err)
    }

    /// Returns once there is nothing more to try.
    async fn fulfil(&mut self, wish: &Wish) -> Result<(), Interruption> {
        let (choices, shadow) = if wish.spec.suspend { (Vec::new(), None) } else { (wish.choices(), wish.shadow()) };
        let role = if choices.is_empty() { Role::DryRun } else { Role::Shadow };
        self.shadow.take_if(|it| (Some(&it.version.choice), it.version.role) != (shadow.as_ref(), role));
        self.host.roster.set_shadow(&self.name, self.shadow.as_ref().map(|running| &running.version));
        let idle = match (&shadow, choices.is_empty()) {
            _ if wish.spec.suspend => Standing::Suspended,
            (None, true) => Standing::Removed,
            _ => Standing::AsWished,
        };
        let mut candidates: Vec<_> = choices.into_iter().map(|choice| Candidate::new(choice, Role::Active)).collect();
        let mut shadow = shadow.map(|choice| Candidate::new(choice, role));
        // After a restart, what ran before must not wait for a pull or a compile that may never end.
        if let (true, [_, stand_in]) = (self.is_fresh, &mut candidates[..])
            && matches!(stand_in.choice.origin, Origin::Object(..))
            && wish.tolerates(&stand_in.choice)
        {
            self.seek_active(wish, std::slice::from_mut(stand_in)).await?;
        }
        self.is_fresh &= wish.generation.is_none();
        let (mut wait, mut logged) = (FIRST_RETRY, Vec::new());
        loop {
            let mut setbacks = self.seek_active(wish, &mut candidates).await?;
            if let Some(candidate) = shadow.as_mut().filter(|_| self.shadow.is_none()) {
                match unless_superseded(&mut self.wishes, candidate.advance(&self.host, &self.name)).await? {
                    Ok(running) => self.shadow = Some(shadow::attach(running)),
                    Err(setback) => setbacks.insert(0, (candidate.choice.origin.clone(), setback)),
                }
            }
            let standing = setbacks.first().map_or(idle.clone(), |(_, setback)| Standing::Hindered(setback.clone()));
            self.host.roster.set_standing(&self.name, standing, wish);
            setbacks.iter().filter(|it| !logged.contains(*it)).for_each(|(origin, setback)| self.log(origin, setback));
            logged.clone_from(&setbacks);
            if setbacks.iter().all(|(_, setback)| setback.is_final()) {
                return Ok(());
            }
            unless_superseded(&mut self.wishes, sleep(wait)).await?;
            wait = MAX_RETRY.min(2 * wait);
        }
    }

    /// Runs the first candidate, or else something in its place. Returns what hindered those it tried.
    async fn seek_active(
        &mut self,
        wish: &Wish,
        candidates: &mut [Candidate],
    ) -> Result<Vec<(Origin, Setback)>, Interruption> {
        let mut setbacks = Vec::new();
        for (position, candidate) in candidates.iter_mut().enumerate() {
            let running = self.active.as_ref().map(|running| &running.version.choice);
            if position > 0 && !wish.tolerates(&candidate.choice) {
                continue;
            }
            if running == Some(&candidate.choice) {
                return Ok(setbacks);
            }
            let setback = match unless_superseded(&mut self.wishes, candidate.advance(&self.host, &self.name)).await? {
                Ok(next) => {
                    self.switch(Some(next)).await;
                    return Ok(setbacks);
                }
                Err(setback) => setback,
            };
            let origin = candidate.choice.origin.clone();
            let is_plain_bundled = matches!(origin, Origin::Bundled(_)) && !candidate.choice.is_tuned();
            if self.is_essential && is_plain_bundled && setback.is_final() {
                return Err(Interruption::Fatal(setback));
            }
            // A file that only waits will start soon, and was put there so that the bundled one would not.
            let is_worth_waiting_for = matches!(origin, Origin::File(_)) && !setback.is_final();
            setbacks.push((origin, setback));
            if running.is_some_and(|running| wish.tolerates(running)) {
                return Ok(setbacks);
            }
            if is_worth_waiting_for {
                break;
            }
        }
        self.switch(None).await;
        Ok(setbacks)
    }

    async fn switch(&mut self, mut next: Option<Running>) {
        if let Some(previous) = &mut self.active {
            previous.halt().await;
        }
        self.host.roster.set_active(&self.name, next.as_ref().map(|running| &running.version));
        if let Some(running) = &mut next {
            running.start();
            let (guarded, source) = (&running.version.guarded, &running.version.choice.origin);
            let (version, digest) = (&guarded.manifest().version, guarded.plugin().digest());
            tracing::info!(plugin = self.name, version, %digest, %source, "plugin running");
        } else if let Some(previous) = &self.active {
            previous.withdraw();
            self.host.operands.lock().forget(&self.name);
            self.host.supervision.policies.forget_holds_of(&self.name);
            tracing::info!(plugin = self.name, "plugin removed");
        }
        // Only now, so that what both versions use is never let go.
        self.active = next;
    }

    fn log(&self, source: &Origin, setback: &Setback) {
        let plugin = &self.name;
        match setback {
            Setback::Refused(cause) => tracing::error!(plugin, %source, cause, "plugin refused"),
            Setback::Held(_) => tracing::warn!(plugin, %source, reason = %setback, "plugin held"),
            _ => tracing::warn!(plugin, %source, reason = %setback, "plugin waiting"),
        }
    }
}

async fn unless_superseded<T>(
    wishes: &mut watch::Receiver<Wish>,
    work: impl Future<Output = T>,
) -> Result<T, Interruption> {
    tokio::select! {
        biased;
        Ok(()) = wishes.changed() => Err(Interruption::Superseded),
        done = work => Ok(done),
    }
}
