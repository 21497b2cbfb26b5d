//! A project's service and its files, seen from outside.

use std::fs;

use sidekeep_host::{Folders, ServiceLock, Store};

use super::process::try_signal;
use super::{Project, Signal, inspect, is_alive, signal, wait_for, wait_until};

impl Project {
    /// The workspace's folder of state, with `.journal()`, `.log()` and `.spool()`. It must exist.
    #[track_caller]
    pub fn store(&self) -> Store {
        self.find_store().expect("the workspace has no store yet")
    }

    /// Empty if there is none.
    pub fn log(&self) -> String {
        let read = |store: &Store| fs::read(store.log()).unwrap_or_default();
        String::from_utf8_lossy(&self.stores().iter().flat_map(read).collect::<Vec<_>>()).into_owned()
    }

    /// Who holds the service's lock. Asking starts nothing.
    pub fn service_pid(&self) -> Option<u32> {
        ServiceLock::holder(&self.find_store()?).unwrap()
    }

    #[track_caller]
    pub fn wait_for_service(&self) -> u32 {
        wait_for("a service to start", || self.service_pid())
    }

    /// `kill -9`. Returns the service's process id once it is gone.
    #[track_caller]
    pub fn kill_service(&self) -> u32 {
        let pid = self.service_pid().expect("no service is running");
        signal(pid, Signal::KILL);
        wait_until("the killed service to end", || !is_alive(pid) && self.service_pid() != Some(pid));
        pid
    }

    /// `sidekeep server stop`.
    #[track_caller]
    pub fn stop_service(&self) {
        self.run(&["server", "stop"]).success();
        assert_eq!(self.service_pid(), None, "a service runs after `server stop`");
    }

    fn folders(&self) -> Folders {
        Folders { config_file: self.config_file(), state: self.home.join("state") }
    }

    fn find_store(&self) -> Option<Store> {
        Store::find(&self.folders(), &self.workspace).ok()?
    }

    fn stores(&self) -> Vec<Store> {
        Store::all(&self.folders()).unwrap_or_default()
    }

    /// Goes round again because a front may start a new service just before it is killed itself.
    pub(super) fn end_processes(&self) {
        for _ in 0..100 {
            let services = self.stores().into_iter().filter_map(|store| ServiceLock::holder(&store).ok()?);
            let pids: Vec<_> = self.processes().into_iter().chain(services).collect();
            if pids.is_empty() {
                return;
            }
            for pid in pids {
                try_signal(pid, Signal::KILL);
            }
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    }

    /// Services, runners and commands are detached on purpose, so no process tree leads to them. They are
    /// known by this test's own scratch folder: they work in it, or they are Sidekeep and were given it.
    pub fn processes(&self) -> Vec<u32> {
        inspect::at_work_in(self.scratch())
    }
}
