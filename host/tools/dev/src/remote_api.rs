//! Puts a real API server behind the testkit's [`Api`].

mod definitions;
mod server;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use anyhow::Result;
use davit_apiserver::{Api, Remote};
use davit_contract::{Error, ErrorKind, ListOptions, ObjectRef, Page, Query, Write};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use server::Server;

/// A private control plane, which runs until this value and every [`Api`] made from it are dropped.
///
/// Writes go through the operator's client, so the field manager of all but applies is `davit`, even for a test.
///
/// Its methods block. They work inside a runtime too, since the requests are sent from a thread of their own.
pub struct RemoteApi {
    worker: Arc<Worker>,
    kubeconfig: PathBuf,
}

type Job = Box<dyn FnOnce(&Runtime, &mut Server) + Send>;

struct Worker {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

/// One [`Api`]'s access to the server, which ends when the next is made.
struct Session {
    worker: Arc<Worker>,
    number: u64,
}

impl RemoteApi {
    pub fn start() -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let (report, started) = mpsc::channel();
        let thread = thread::Builder::new().name("remote-api".into()).spawn(move || {
            let start = || -> Result<_> {
                let runtime = Builder::new_current_thread().enable_all().build()?;
                Ok((runtime.block_on(Server::start())?, runtime))
            };
            match start() {
                Ok((mut server, runtime)) => {
                    report.send(Ok(server.plane.kubeconfig())).ok();
                    queue.into_iter().for_each(|job| job(&runtime, &mut server));
                }
                Err(error) => drop(report.send(Err(error))),
            }
        })?;
        let worker = Arc::new(Worker { jobs: Some(jobs), thread: Some(thread) });
        Ok(Self { worker, kubeconfig: started.recv()?? })
    }

    /// Undoes the writes of every earlier [`Api`], which stops working, and returns a new one.
    ///
    /// Definitions stay installed so that defining them again is quick, but their kinds count as not served until then.
    pub fn fresh(&self) -> Result<Api> {
        let number = self.worker.run(async |server| server.reset().await)?;
        Ok(Api::backed_by(Box::new(Session { worker: self.worker.clone(), number })))
    }

    /// The path of a kubeconfig with a cluster administrator's rights. [`Self::fresh`] does not undo its writes.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }
}

impl Worker {
    fn run<T: Send + 'static>(&self, job: impl AsyncFnOnce(&mut Server) -> T + Send + 'static) -> T {
        let (reply, result) = mpsc::channel();
        let job: Job = Box::new(move |runtime, server| drop(reply.send(runtime.block_on(job(server)))));
        self.jobs.as_ref().and_then(|jobs| jobs.send(job).ok());
        result.recv().expect("the thread that talks to the API server has panicked")
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The thread ends the control plane once its queue is closed.
        self.jobs = None;
        self.thread.take().map(JoinHandle::join);
    }
}

impl Session {
    fn run<T: Send + 'static>(
        &self,
        job: impl AsyncFnOnce(&mut Server) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let number = self.number;
        self.worker.run(async move |server| {
            if server.session != number {
                return Err(ErrorKind::Unreachable.because("a later Api has taken over the API server"));
            }
            job(server).await
        })
    }
}

impl Remote for Session {
    fn define(&self, definition: &Value) -> Result<(), Error> {
        let definition = definition.clone();
        self.run(async move |server| server.define(definition).await)
    }

    fn write(&self, write: &Write) -> Result<Option<Value>, Error> {
        let write = write.clone();
        self.run(async move |server| server.write(write).await)
    }

    fn preview(&self, write: &Write) -> Result<Value, Error> {
        let write = write.clone();
        self.run(async move |server| server::parse(&server.serving(&write.target.kind)?.preview(&write).await?))
    }

    fn get(&self, target: &ObjectRef) -> Result<Option<Value>, Error> {
        let target = target.clone();
        self.run(async move |server| server.get(&target).await)
    }

    fn list_page(&self, query: &Query, options: &ListOptions) -> Result<Page, Error> {
        let (query, options) = (query.clone(), options.clone());
        self.run(async move |server| server.serving(&query.kind)?.list_page(&query, &options).await)
    }

    fn erase(&self, target: &ObjectRef) -> Result<(), Error> {
        let target = target.clone();
        self.run(async move |server| server.erase(&target).await)
    }
}
