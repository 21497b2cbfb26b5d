//! A model that answers at once, and notes when.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use scripted_model::{Reply, Request, ScriptedModel};

use crate::Result;

pub struct Mock {
    server: ScriptedModel,
    script: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    /// The number of each request that took one, and when that was ready.
    answered: Vec<(usize, Instant)>,
}

/// A request of a turn, and its reply.
pub struct Exchange {
    pub request: Arc<Request>,
    pub answered: Instant,
}

impl Exchange {
    /// Shows that a call did its work, and did not just fail quickly.
    pub fn must_hold(&self, text: &str) -> Result<()> {
        let holds = self.request.body_text().contains(text);
        if holds { Ok(()) } else { Err(format!("the model was not sent {text:?}").into()) }
    }
}

impl Mock {
    /// A request that offers no tools, as for a title or a recap, gets `aside` and is not counted.
    pub fn start(aside: Reply) -> Self {
        let mock = Self { server: ScriptedModel::start(), script: Arc::default() };
        let script = mock.script.clone();
        mock.server.respond_with(move |request| {
            if !request.body_text().contains(r#""tools":[{"#) {
                return aside.clone();
            }
            let mut script = lock(&script);
            script.answered.push((request.number, Instant::now()));
            script.replies.pop_front().unwrap_or_else(|| Reply::error(400, "the turn should be over"))
        });
        mock
    }

    pub fn base_url(&self) -> String {
        self.server.base_url()
    }

    /// Fails unless `turn` asks for exactly these replies.
    pub fn play(&self, replies: Vec<Reply>, turn: impl FnOnce() -> Result<()>) -> Result<Vec<Exchange>> {
        let expected = replies.len();
        *lock(&self.script) = Script { replies: replies.into(), answered: Vec::new() };
        turn()?;
        let answered = std::mem::take(&mut lock(&self.script).answered);
        if answered.len() != expected {
            return Err(format!("a turn made {} requests, and not {expected}", answered.len()).into());
        }
        let exchange = |(number, answered)| Exchange { request: self.server.request(number), answered };
        Ok(answered.into_iter().map(exchange).collect())
    }
}

/// What each call took: from the reply that made it to the headers of the next request.
pub fn overheads(exchanges: &[Exchange]) -> Vec<Duration> {
    exchanges.windows(2).map(|pair| pair[1].request.began - pair[0].answered).collect()
}

fn lock(script: &Mutex<Script>) -> MutexGuard<'_, Script> {
    script.lock().unwrap_or_else(PoisonError::into_inner)
}
