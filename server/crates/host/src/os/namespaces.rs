//! Namespaces that several processes share, with no process of their own to keep them.
//!
//! A namespace lives while any process has it open. Each such process says so with a locked file in a folder,
//! whose name tells a newcomer where to find the descriptor. So a namespace outlives a crash of the service for as
//! long as a runner has it, and nothing is left to tidy up when the last one goes.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::BackEnds;
use crate::{create_private, random_id};

/// The bit of `CAP_SYS_ADMIN` in a set of capabilities.
const ADMINISTRATION: u64 = 1 << 21;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    User,
    Mount,
    Network,
}

#[derive(Clone)]
pub struct Namespace(Arc<Held>);

struct Held {
    /// The kernel gives a namespace's number out again, so this tells it from an earlier one.
    id: String,
    registration: PathBuf,
    _lock: File,
    file: File,
    /// A namespace can be entered only from its owner, which must therefore stay to be found too.
    owner: Option<Namespace>,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Mount => "mnt",
            Self::Network => "net",
        }
    }
}

impl Namespace {
    /// The user namespace that owns all others of the workspace with this `store`. Root needs none, and in one
    /// could not write the files of other users.
    pub fn of_user(store: &Path) -> io::Result<Option<Self>> {
        if rustix::process::geteuid().is_root() && can_administer() {
            return Ok(None);
        }
        Self::share(&store.join("namespaces/user"), Kind::User, None).map(Some)
    }

    /// Joins the namespace that a living process has registered in `folder`, or else makes it, inside `owner`.
    pub fn share(folder: &Path, kind: Kind, owner: Option<&Self>) -> io::Result<Self> {
        if BackEnds::current() == BackEnds::Portable {
            return Err(io::Error::new(ErrorKind::Unsupported, "only Linux has namespaces"));
        }
        create_private(folder)?;
        let turn = File::open(folder)?;
        turn.lock()?;
        let (file, id) = match find(folder, kind)? {
            Some(found) => found,
            None => (make(kind, owner)?, random_id(12)),
        };
        let registration = folder.join(format!("{}-{}-{id}", std::process::id(), file.as_raw_fd()));
        let lock = File::create(&registration)?;
        lock.lock()?;
        Ok(Self(Arc::new(Held { id, registration, _lock: lock, file, owner: owner.cloned() })))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Whether another process can still find it. It cannot once the folder has been moved or deleted.
    pub fn is_registered(&self) -> bool {
        self.0.registration.exists()
    }

    /// Makes `command` start in it. Call this for the owner first, and only once for each namespace.
    #[allow(unsafe_code, reason = "only a process with one thread can enter a namespace")]
    pub fn enter_before_exec(&self, command: &mut Command) {
        let held = self.0.clone();
        // SAFETY: the closure makes one system call, and does not allocate.
        unsafe { command.pre_exec(move || system::enter(held.file.as_fd())) };
    }

    /// Does `errand` in this namespace and its owner. It must do nothing but make system calls.
    pub(super) fn visit<T>(&self, errand: &dyn Fn() -> io::Result<T>) -> io::Result<T> {
        let namespaces: Vec<_> = self.0.owner.iter().chain([self]).map(AsFd::as_fd).collect();
        super::visit::visit(&namespaces, errand)
    }

    /// A shell that starts in this namespace and its owner, and ends when its input does.
    pub(super) fn shell_inside(&self) -> Command {
        let mut shell = idle_shell();
        self.0.owner.iter().chain([self]).for_each(|namespace| namespace.enter_before_exec(&mut shell));
        shell
    }
}

impl AsFd for Namespace {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.file.as_fd()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        fs::remove_file(&self.registration).ok();
    }
}

/// Starts an idle `shell`, and opens `name` in its folder in `/proc`.
pub(super) fn open_through(mut shell: Command, name: &str) -> io::Result<File> {
    let mut shell = shell.spawn()?;
    let opened = File::open(format!("/proc/{}/{name}", shell.id()));
    // This closes its input first.
    shell.wait()?;
    opened
}

fn idle_shell() -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().current_dir("/").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

fn can_administer() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let effective = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    effective
        .and_then(|set| u64::from_str_radix(set.trim(), 16).ok())
        .is_some_and(|set| set & ADMINISTRATION != 0)
}

/// Gives the namespace with its id, and removes what killed processes have left.
fn find(folder: &Path, kind: Kind) -> io::Result<Option<(File, String)>> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let registration = match File::open(entry.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            opened => opened?,
        };
        if registration.try_lock().is_ok() {
            fs::remove_file(entry.path()).ok();
            continue;
        }
        let name = entry.file_name().to_string_lossy().into_owned();
        let [process, descriptor, id] = name.split('-').collect::<Vec<_>>()[..] else { continue };
        let link = format!("/proc/{process}/fd/{descriptor}");
        let is_of_the_kind = |target: PathBuf| target.to_string_lossy().starts_with(kind.name());
        let target = match fs::read_link(&link) {
            // A second namespace beside a living one would split what is meant to be shared.
            Err(error)
                if error.kind() == ErrorKind::PermissionDenied
                    && entry.path().exists()
                    && registration.try_lock().is_err() =>
            {
                return Err(error);
            }
            target => target,
        };
        // A holder removes its registration before it closes the descriptor, so one that is still there was right.
        if target.is_ok_and(is_of_the_kind)
            && let Ok(file) = File::open(&link)
            && entry.path().exists()
        {
            return Ok(Some((file, id.to_owned())));
        }
    }
    Ok(None)
}

#[allow(unsafe_code, reason = "only a process with one thread can make a user namespace")]
fn make(kind: Kind, owner: Option<&Namespace>) -> io::Result<File> {
    let mut shell = owner.map_or_else(idle_shell, Namespace::shell_inside);
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let maps = [format!("{user} {user} 1"), format!("{group} {group} 1")];
    // SAFETY: the closure only makes system calls, and does not allocate.
    unsafe { shell.pre_exec(move || system::leave(kind, &maps)) };
    open_through(shell, &format!("ns/{}", kind.name()))
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the features of rustix that offer these calls are not needed elsewhere")]
mod system {
    use std::ffi::CStr;
    use std::os::fd::{AsRawFd, BorrowedFd};
    use std::{io, ptr};

    use rustix::fs::{Mode, OFlags};

    use super::Kind;

    pub fn enter(namespace: BorrowedFd) -> io::Result<()> {
        // SAFETY: the call takes no pointer.
        check(unsafe { libc::setns(namespace.as_raw_fd(), 0) })
    }

    /// Moves this process to a new namespace. `maps` keep its user and its group what they were.
    pub fn leave(kind: Kind, [users, groups]: &[String; 2]) -> io::Result<()> {
        // SAFETY: the call takes no pointer.
        let unshare = |flag| check(unsafe { libc::unshare(flag) });
        match kind {
            Kind::User => {
                unshare(libc::CLONE_NEWUSER)?;
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", users)?;
                write(c"/proc/self/gid_map", groups)
            }
            Kind::Mount => {
                unshare(libc::CLONE_NEWNS)?;
                // The machine's later mounts still come in, and none goes out.
                let (flags, none) = (libc::MS_REC | libc::MS_SLAVE, ptr::null::<libc::c_char>());
                // SAFETY: the path is a literal, and the call ignores the other pointers with these flags.
                check(unsafe { libc::mount(none, c"/".as_ptr(), none, flags, ptr::null()) })
            }
            Kind::Network => unshare(libc::CLONE_NEWNET),
        }
    }

    fn write(path: &CStr, text: &str) -> io::Result<()> {
        let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
        Ok(rustix::io::write(file, text.as_bytes()).map(drop)?)
    }

    fn check(result: libc::c_int) -> io::Result<()> {
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io::{self, ErrorKind};

    pub fn enter(_: std::os::fd::BorrowedFd) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn leave(_: super::Kind, _: &[String; 2]) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
