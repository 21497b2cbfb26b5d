//! Runs a command a request at a time, so that its handler reads like ordinary code and yet does no I/O.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use serde_json::{Map, Value};
use sidekeep_protocol::methods::{self, CommandResult, Kind, Method, RunCommand};
use sidekeep_protocol::{ErrorCode, Refusal, Timestamp, rpc};

use crate::dispatch::dispatch;
use crate::invocation::{Invocation, Outcome};

/// Makes requests of the protocol. The command line shares the functions that need only this.
pub trait Caller {
    fn call<M: Method>(&mut self, params: &M) -> impl Future<Output = Result<M::Result, Refusal>>;
}

/// A command that has begun.
pub struct Run {
    handler: Pin<Box<dyn Future<Output = Outcome>>>,
    exchange: Rc<RefCell<Exchange>>,
}

pub enum Step {
    /// The command goes on when it has the answer to this request.
    Request {
        method: &'static str,
        params: Map<String, Value>,
    },
    Done(Result<Box<CommandResult>, Refusal>),
}

#[derive(Default)]
struct Exchange {
    request: Option<(&'static str, Map<String, Value>)>,
    answer: Option<rpc::Answer>,
}

impl Run {
    /// With a `request_id`, a second run of the command changes nothing.
    pub fn start(command: RunCommand, request_id: Option<String>, now: Timestamp) -> (Self, Step) {
        let exchange = Rc::<RefCell<Exchange>>::default();
        let service = Service { exchange: exchange.clone(), request_id, changes: Vec::new() };
        let invocation = Invocation::new(service, &command, now);
        let mut run = Self { handler: Box::pin(dispatch(invocation, command)), exchange };
        let step = run.poll();
        (run, step)
    }

    /// Takes the answer to the last step's request.
    pub fn resume(&mut self, answer: rpc::Answer) -> Step {
        self.exchange.borrow_mut().answer = Some(answer);
        self.poll()
    }

    fn poll(&mut self) -> Step {
        if let Poll::Ready(outcome) = self.handler.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return Step::Done(outcome.map(Box::new));
        }
        let request = self.exchange.borrow_mut().request.take();
        let (method, params) = request.expect("a handler waits for nothing but its own request");
        Step::Request { method, params }
    }
}

/// The handler's end of a [`Run`].
pub struct Service {
    exchange: Rc<RefCell<Exchange>>,
    request_id: Option<String>,
    /// The methods of the changes that have been asked for so far.
    changes: Vec<&'static str>,
}

impl Service {
    pub fn has_changed_something(&self) -> bool {
        !self.changes.is_empty()
    }

    /// The service keeps a receipt for each method and session. Counting within the method gives a step the
    /// same id in a second run, even if that run leaves out another step.
    fn name_change(&mut self, method: &'static str, params: &mut Map<String, Value>) {
        let earlier = self.changes.iter().filter(|change| **change == method).count();
        self.changes.push(method);
        if let Some(id) = &self.request_id {
            params.insert("requestId".into(), format!("/{earlier}/{id}").into());
        }
    }
}

impl Caller for Service {
    async fn call<M: Method>(&mut self, params: &M) -> Result<M::Result, Refusal> {
        let mut params = rpc::params_object(serde_json::to_value(params).unwrap_or_default())?;
        if methods::kind(M::NAME, &params) == Some(Kind::Changes) {
            self.name_change(M::NAME, &mut params);
        }
        self.exchange.borrow_mut().request = Some((M::NAME, params));
        let answer = poll_fn(|_| self.exchange.borrow_mut().answer.take().map_or(Poll::Pending, Poll::Ready));
        serde_json::from_str(answer.await?.get()).map_err(|error| {
            let advice = "the service may be of another release: run `sidekeep server stop`";
            let message = format!("cannot read the answer to {} ({error}); {advice}", M::NAME);
            Refusal::new(ErrorCode::ServiceUnavailable, message)
        })
    }
}
