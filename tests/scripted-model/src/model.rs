//! The server: its script, and its record of what came.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::BufReader;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};

use crate::play::play;
use crate::reply::Part;
use crate::{PATIENCE, Reply, Request, chat, http};

/// Answers each request with the next scripted reply, else by the function given to
/// [`ScriptedModel::respond_with`], else with a 400 that says that the script has run out.
///
/// Dropping it fails the test if any chat request was malformed, as by a call without exactly one result.
pub struct ScriptedModel {
    address: SocketAddr,
    shared: Arc<Shared>,
}

type Responder = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;
type Interceptor = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    /// By how a conversation opens.
    own_scripts: BTreeMap<String, VecDeque<Reply>>,
    responder: Option<Responder>,
    interceptor: Option<Interceptor>,
    requests: Vec<Arc<Request>>,
    /// The requests whose client left before the reply's end.
    hung_up: BTreeSet<usize>,
    connections: BTreeMap<usize, Arc<TcpStream>>,
    stopped: bool,
}

impl ScriptedModel {
    /// Listens on a free loopback port.
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("cannot listen on loopback");
        let address = listener.local_addr().expect("a listener has an address");
        let model = Self { address, shared: Arc::default() };
        let shared = model.shared.clone();
        thread::spawn(move || shared.accept(&listener));
        model
    }

    /// The value for a provider's `base_url`.
    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Adds replies to the end of the script.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.shared.state.lock().script.extend(replies);
    }

    /// Adds to a script of its own for each conversation that [`Request::opens_with`] this text, as a
    /// subsession's does with its mission. Such a conversation takes nothing from the common script.
    pub fn script_for(&self, opening: &str, replies: impl IntoIterator<Item = Reply>) {
        self.shared.state.lock().own_scripts.entry(opening.to_owned()).or_default().extend(replies);
    }

    /// Answers whenever the script is empty.
    pub fn respond_with(&self, responder: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        self.shared.state.lock().responder = Some(Arc::new(responder));
    }

    /// Sees each request first. One that it answers takes nothing from the script. It must not block, or
    /// call this model. A blocked child's last step takes nothing either, and gets plain text unless this answers it.
    pub fn intercept(&self, interceptor: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.shared.state.lock().interceptor = Some(Arc::new(interceptor));
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.shared.state.lock().requests.clone()
    }

    /// Those of the conversations that open with this text.
    pub fn requests_for(&self, opening: &str) -> Vec<Arc<Request>> {
        self.requests().into_iter().filter(|request| request.opens_with(opening)).collect()
    }

    pub fn request_count(&self) -> usize {
        self.shared.state.lock().requests.len()
    }

    /// Waits for the request of this number, **counted from 1**.
    #[track_caller]
    pub fn request(&self, number: usize) -> Arc<Request> {
        let index = number.checked_sub(1).expect("requests are counted from 1");
        let mut state = self.shared.state.lock();
        self.shared.changed.wait_while_for(&mut state, |state| state.requests.len() < number, PATIENCE);
        assert!(index < state.requests.len(), "request {number} never came; {} did", state.requests.len());
        state.requests[index].clone()
    }

    /// Waits until the client of the request of this number leaves in the middle of its reply.
    #[track_caller]
    pub fn wait_for_hang_up(&self, number: usize) {
        let mut state = self.shared.state.lock();
        self.shared.changed.wait_while_for(&mut state, |state| !state.hung_up.contains(&number), PATIENCE);
        assert!(state.hung_up.contains(&number), "the client of request {number} never hung up");
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.stopped = true;
        for socket in state.connections.values() {
            socket.shutdown(Shutdown::Both).ok();
        }
        drop(state);
        // Wakes the listener, so that it sees `stopped`.
        TcpStream::connect(self.address).ok();
        if thread::panicking() {
            return;
        }
        for request in self.requests().iter().filter(|request| request.path.contains("/chat/completions")) {
            if let Err(fault) = chat::check_request(&request.body) {
                panic!("request {} is malformed: {fault}\n{:.4000}", request.number, request.body_text());
            }
        }
    }
}

impl State {
    fn script_of(&mut self, request: &Request) -> &mut VecDeque<Reply> {
        let own = self.own_scripts.iter_mut().rfind(|(opening, _)| request.opens_with(opening));
        own.map_or(&mut self.script, |(_, script)| script)
    }
}

impl Shared {
    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for (connection, socket) in (1..).zip(listener.incoming().flatten().map(Arc::new)) {
            let mut state = self.state.lock();
            if state.stopped {
                return;
            }
            state.connections.insert(connection, socket.clone());
            let shared = self.clone();
            thread::spawn(move || {
                shared.serve(connection, &socket);
                shared.state.lock().connections.remove(&connection);
            });
        }
    }

    fn serve(&self, connection: usize, socket: &TcpStream) {
        socket.set_nodelay(true).ok();
        let mut reader = BufReader::new(socket);
        while let Ok(request) = http::read_request(&mut reader, connection) {
            if self.is_in_the_way(&request) {
                play(&Reply::error(404, "this server has no list of models"), 0, socket).ok();
                continue;
            }
            let (number, reply) = self.record(request);
            if play(&reply, number, socket).is_err() {
                self.state.lock().hung_up.insert(number);
                self.changed.notify_all();
                return;
            }
        }
    }

    /// Sidekeep asks about a model that it does not know. That `GET` takes nothing that is meant for a model's
    /// request, and is not counted: only an interceptor, a plain HTTP answer or a bare gate can be meant for it.
    fn is_in_the_way(&self, request: &Request) -> bool {
        let state = self.state.lock();
        let is_for_it = |reply: &Reply| reply.ending.is_none() || matches!(reply.parts[..], [Part::Gate(_)]);
        let is_intercepted =
            || state.interceptor.as_ref().is_some_and(|intercept| intercept(request).is_some());
        request.method == "GET" && !state.script.front().is_some_and(is_for_it) && !is_intercepted()
    }

    fn record(&self, request: Request) -> (usize, Reply) {
        let mut state = self.state.lock();
        let request = Arc::new(Request { number: state.requests.len() + 1, ..request });
        state.requests.push(request.clone());
        let intercepted = state.interceptor.as_ref().and_then(|interceptor| interceptor(&request));
        let intercepted =
            intercepted.or_else(|| request.is_last_step().then(|| Reply::text("I am blocked.")));
        let (scripted, responder) =
            (intercepted.or_else(|| state.script_of(&request).pop_front()), state.responder.clone());
        drop(state);
        self.changed.notify_all();
        let reply = scripted.or_else(|| responder.map(|responder| responder(&request)));
        let ran_out =
            || Reply::error(400, &format!("the script has no reply for request {}", request.number));
        (request.number, reply.unwrap_or_else(ran_out))
    }
}
