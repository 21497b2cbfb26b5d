//! Lets a call that has started ask a person, and run on meanwhile.
//!
//! The answers are in the session's state, so asking is safe to repeat: a worker that takes a call up after a
//! restart asks the same, and finds the answer or waits for the question that is still open.

use std::sync::{Arc, OnceLock};

use sidekeep_domain::Ask;
use sidekeep_engine::{Permit, Standing};
use sidekeep_protocol::QuestionId;
use sidekeep_protocol::facts::{Access, Inquiry, QuestionAnswered, QuestionOutcome};
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Asker(Arc<Shared>);

struct Shared {
    standing: watch::Receiver<Standing>,
    /// A session has one question open at a time, so the call's questions queue for this.
    queue: Mutex<()>,
    /// Passes a question to the writer.
    raise: Box<dyn Fn(Ask) + Send + Sync>,
    stop: CancellationToken,
    blocked_on: OnceLock<Access>,
}

impl Asker {
    pub fn new(
        standing: watch::Receiver<Standing>,
        stop: CancellationToken,
        raise: impl Fn(Ask) + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Shared {
            standing,
            queue: Mutex::new(()),
            raise: Box::new(raise),
            stop,
            blocked_on: OnceLock::new(),
        }))
    }

    /// Judges an access as any other, and asks if it has to. The error is for the model.
    pub async fn permit(&self, access: Access) -> Result<(), String> {
        let known = |standing: &Standing| match standing.permit(&access) {
            Permit::Given => Some(Ok(())),
            Permit::Refused(reason) => Some(Err(reason)),
            Permit::Blocked => {
                self.block_on(access.clone());
                Some(Err("this needs an approval that only the user can give".to_owned()))
            }
            Permit::MustAsk => None,
        };
        let answer = self.wait_for(Ask::Permission(access.clone()), known).await;
        answer.unwrap_or_else(|| Err("the call was stopped before the user answered".to_owned()))
    }

    pub async fn ask(&self, inquiry: Inquiry) -> QuestionAnswered {
        let key = inquiry.key.clone();
        let known = |standing: &Standing| standing.answers.inquiries.get(&key).cloned();
        let answer = self.wait_for(Ask::Inquiry(inquiry), known).await;
        answer.unwrap_or(QuestionAnswered::without_answer(QuestionId::default(), QuestionOutcome::Withdrawn))
    }

    pub fn has_person(&self) -> bool {
        self.0.standing.borrow().has_person
    }

    /// Has a child end blocked once this call is over.
    pub fn block_on(&self, access: Access) {
        self.0.blocked_on.get_or_init(|| access);
    }

    /// Whether a person has granted a successor this very access.
    pub fn was_granted(&self, access: &Access) -> bool {
        let grant = sidekeep_permissions::grant_for(access);
        grant.is_some_and(|grant| self.0.standing.borrow().clearance.granted.contains(&grant))
    }

    /// Whether [`Asker::permit`] would allow it with no question.
    pub fn is_permitted(&self, access: &Access) -> bool {
        matches!(self.0.standing.borrow().permit(access), Permit::Given)
    }

    pub fn has_a_rule_for(&self, access: &Access) -> bool {
        self.0.standing.borrow().clearance.has_a_rule_for(access)
    }

    /// The first access that a child's call needed and could not ask for.
    pub fn blocked_on(&self) -> Option<Access> {
        self.0.blocked_on.get().cloned()
    }

    /// Gives `None` if the call is stopped first.
    async fn wait_for<T>(&self, ask: Ask, known: impl Fn(&Standing) -> Option<T>) -> Option<T> {
        let mut standing = self.0.standing.clone();
        // What needs no question must not wait behind one.
        if let Some(answer) = known(&standing.borrow()) {
            return Some(answer);
        }
        let wait = async {
            let _first_in_queue = self.0.queue.lock().await;
            loop {
                if let Some(answer) = known(&standing.borrow_and_update()) {
                    return Some(answer);
                }
                (self.0.raise)(ask.clone());
                standing.changed().await.ok()?;
            }
        };
        self.0.stop.run_until_cancelled(wait).await.flatten()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use sidekeep_engine::Clearance;

    use super::*;

    struct Bench {
        asker: Asker,
        standing: watch::Sender<Standing>,
        raised: Arc<parking_lot::Mutex<Vec<Ask>>>,
        stop: CancellationToken,
    }

    fn bench(has_person: bool) -> Bench {
        let (permissions, mode, on_approval, always, granted, approved) = Default::default();
        let clearance = Clearance { permissions, mode, on_approval, always, granted, approved };
        let (standing, receiver) =
            watch::channel(Standing { clearance, answers: Arc::default(), has_person });
        let (raised, stop) = (Arc::<parking_lot::Mutex<Vec<_>>>::default(), CancellationToken::new());
        let heard = raised.clone();
        let asker = Asker::new(receiver, stop.clone(), move |ask| heard.lock().push(ask));
        Bench { asker, standing, raised, stop }
    }

    fn access(kind: &str) -> Access {
        Access::Other { kind: kind.to_owned(), details: Default::default() }
    }

    #[test]
    fn questions_are_raised_one_at_a_time_and_each_gets_its_own_answer() {
        let Bench { asker, standing, raised, .. } = bench(true);
        let [mut first, mut second] = ["a", "b"].map(|kind| Box::pin(asker.permit(access(kind))));
        let answer = |kind, answer| {
            standing.send_modify(|standing| {
                Arc::make_mut(&mut standing.answers).permissions.push((access(kind), answer))
            });
        };
        assert_eq!([(&mut first).now_or_never(), (&mut second).now_or_never()], [None, None]);
        assert_eq!(*raised.lock(), [Ask::Permission(access("a"))]);

        answer("a", Err("no".to_owned()));
        assert_eq!([first.now_or_never(), (&mut second).now_or_never()], [Some(Err("no".to_owned())), None]);
        assert_eq!(asker.permit(access("a")).now_or_never(), Some(Err("no".to_owned())));
        answer("b", Ok(()));
        assert_eq!(second.now_or_never(), Some(Ok(())));
        assert_eq!(*raised.lock(), ["a", "b"].map(|kind| Ask::Permission(access(kind))));
    }

    #[test]
    fn a_stop_ends_the_wait() {
        let Bench { asker, stop, standing: _standing, .. } = bench(true);
        let mut asked = Box::pin(asker.ask(Inquiry::default()));
        assert_eq!((&mut asked).now_or_never(), None);
        stop.cancel();
        assert_eq!(asked.now_or_never().unwrap().outcome, QuestionOutcome::Withdrawn);
    }

    #[test]
    fn a_child_is_refused_at_once_and_is_blocked_on_the_access() {
        let Bench { asker, raised, .. } = bench(false);
        assert!(asker.permit(access("a")).now_or_never().unwrap().is_err());
        assert_eq!((asker.blocked_on(), raised.lock().len()), (Some(access("a")), 0));
    }
}
