//! Sends a request with its provider's key.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use sidekeep_domain::{Endpoint, FailureKind, ModelFailure, Reply, Secret};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::SystemError;

use crate::key_command::Keys;
use crate::transport::Clients;
use crate::{Progress, Request, exchange, limits};

/// Jitter lengthens each wait by up to its own length.
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_jitter();

/// The way to every provider. Clones share their connections.
#[derive(Clone, Default)]
pub struct Models {
    pub(crate) clients: Arc<Clients>,
    pub(crate) keys: Arc<Keys>,
}

impl Models {
    /// Makes the endpoint's key one of the `command_keys`, if a command gives it. A failure is told at the next request.
    pub async fn learn_key(&self, endpoint: &Endpoint) {
        self.keys.unlock(endpoint).await.ok();
    }

    /// The keys that commands have printed, for whoever must hide them.
    pub fn command_keys(&self) -> Vec<Secret> {
        self.keys.all()
    }

    /// Makes one attempt. Dropping the future closes the connection, which tells the provider to stop.
    pub async fn complete(
        &self,
        endpoint: &Endpoint,
        request: &Request,
        mut on_progress: impl FnMut(Progress) + Send,
    ) -> Result<Reply, Box<ModelFailure>> {
        let mut is_renewed = false;
        loop {
            let unlocked = self.keys.unlock(endpoint).await;
            let endpoint = &*unlocked.map_err(|failure| failure.report(endpoint))?;
            let mut has_begun = false;
            let mut pass_on = |progress| {
                has_begun = true;
                on_progress(progress);
            };
            let failure = match exchange::attempt(&self.clients, endpoint, request, &mut pass_on).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            // A command's key may only have expired.
            let may_renew = failure.error_code == ErrorCode::ModelAuth && self.keys.forget(endpoint);
            if !may_renew || has_begun || std::mem::replace(&mut is_renewed, true) {
                tracing::warn!("{}", failure.message);
                return Err(failure);
            }
        }
    }

    /// Sends a request that belongs to no turn, and is soon of no use. It is tried a few times within seconds.
    pub async fn complete_soon(&self, endpoint: &Endpoint, request: &Request) -> Result<Reply, SystemError> {
        let retries = endpoint.provider.max_retries.unwrap_or(u32::MAX).min(limits::QUICK_RETRIES);
        let mut backoff = BACKOFF.with_max_times(retries as usize).build();
        loop {
            let failure = match self.complete(endpoint, request, drop).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let may_pass = matches!(failure.kind, FailureKind::Passing | FailureKind::Unexplained);
            let wait = backoff.next().map(|wait| failure.retry_after.unwrap_or(wait));
            match wait.filter(|wait| may_pass && *wait <= limits::QUICK_WAIT) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(failure.to_error("")),
            }
        }
    }
}
