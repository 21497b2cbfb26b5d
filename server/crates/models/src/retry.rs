//! Asks until there is a whole reply, or until asking again cannot help.

use std::mem::discriminant;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use sidekeep_domain::{Endpoint, Reply, Secret};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::SystemError;

use crate::failure::Failure;
use crate::key_command::Keys;
use crate::transport::Clients;
use crate::{Progress, Request, exchange, limits};

/// Jitter lengthens each wait by up to its own length.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(Duration::from_secs(15))
    .with_jitter();

/// The way to every provider. Clones share their connections.
#[derive(Clone, Default)]
pub struct Models {
    pub(crate) clients: Arc<Clients>,
    pub(crate) keys: Arc<Keys>,
}

impl Models {
    /// The keys that commands have printed, for whoever must hide them.
    pub fn command_keys(&self) -> Vec<Secret> {
        self.keys.all()
    }

    /// Dropping the future closes the connection, which tells the provider to stop.
    pub async fn complete(
        &self,
        endpoint: &Endpoint,
        request: &Request,
        mut on_progress: impl FnMut(Progress) + Send,
    ) -> Result<Reply, SystemError> {
        let mut backoff = BACKOFF.with_max_times(endpoint.provider.max_retries as usize).build();
        let (mut retried, mut is_renewed) = (Vec::new(), false);
        loop {
            let unlocked = self.keys.unlock(endpoint).await;
            let endpoint = &*unlocked.map_err(|failure| give_up(&failure, endpoint, 1))?;
            let failure = match exchange::attempt(&self.clients, endpoint, request, &mut on_progress).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            // A command's key may only have expired.
            if failure.code() == ErrorCode::ModelAuth && self.keys.forget(endpoint) && !is_renewed {
                is_renewed = true;
                on_progress(Progress::Retrying {
                    message: format!("{}. Getting a new key", failure.describe(endpoint)),
                });
                continue;
            }
            let alike = retried.iter().filter(|&&kind| kind == discriminant(&failure)).count();
            let wait = backoff
                .next()
                .map(|wait| failure.retry_after().unwrap_or(wait))
                .filter(|&wait| wait <= limits::RETRY_AFTER && alike < failure.retries() as usize);
            let Some(wait) = wait else { return Err(give_up(&failure, endpoint, retried.len() + 1)) };
            retried.push(discriminant(&failure));

            let (what, number) = (failure.describe(endpoint), retried.len());
            let message = format!("{what}. Retry {number} in {:.1}s", wait.as_secs_f64());
            tracing::warn!("{message}");
            on_progress(Progress::Retrying { message });
            tokio::time::sleep(wait).await;
        }
    }
}

pub(crate) fn give_up(failure: &Failure, endpoint: &Endpoint, attempts: usize) -> SystemError {
    let mut sentences = vec![failure.describe(endpoint)];
    if attempts > 1 {
        sentences.push(format!("Gave up after {attempts} attempts"));
    }
    if let Some(wait) = failure.retry_after().filter(|&wait| wait > limits::RETRY_AFTER) {
        sentences.push(format!("It asks for a wait of {} minutes", wait.as_secs().div_ceil(60)));
    }
    sentences.push(failure.advice(endpoint));
    let message = sentences.join(". ");
    tracing::warn!("{message}");
    SystemError { error_code: failure.code(), message }
}
