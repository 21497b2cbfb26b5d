//! The table of processes of macOS, from libproc and sysctl(3).
#![allow(unsafe_code, reason = "the libraries that wrap these calls need Apple's SDK, or read far more")]

use std::ffi::CString;
use std::mem::{self, MaybeUninit};
use std::ptr;

use libc::{c_char, c_int, c_void, pid_t, proc_bsdinfo};

use super::Process;

/// This many processes may start between counting and listing them.
const MARGIN: usize = 256;

pub fn ids() -> Vec<i32> {
    // SAFETY: with no buffer, the call only counts.
    let count = unsafe { libc::proc_listallpids(ptr::null_mut(), 0) };
    let mut ids: Vec<pid_t> = vec![0; usize::try_from(count).unwrap_or(0) + MARGIN];
    let bytes = c_int::try_from(size_of_val(&ids[..])).unwrap_or(0);
    // SAFETY: the buffer has that many bytes. The call gives the number of ids, not of bytes.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), bytes) };
    ids.truncate(usize::try_from(count).unwrap_or(0));
    ids.retain(|pid| *pid > 0);
    ids
}

pub(super) fn read(pid: i32) -> Option<Process> {
    let found = information(pid)?;
    Some(Process {
        pid,
        parent: found.pbi_ppid.cast_signed(),
        group: found.pbi_pgid.cast_signed(),
        // SAFETY: the call takes no pointer.
        session: unsafe { libc::getsid(pid) },
        started: found.pbi_start_tvsec * 1_000_000 + found.pbi_start_tvusec,
        is_a_zombie: found.pbi_status == libc::SZOMB,
    })
}

pub fn name(pid: i32) -> Option<String> {
    let name = information(pid)?.pbi_comm.map(i8::cast_unsigned);
    Some(String::from_utf8_lossy(name.split(|byte| *byte == 0).next()?).into_owned())
}

/// Its arguments and then the variables with which it started, each ended by a NUL. The kernel leaves out the
/// variables of a restricted program, as many of Apple's own are.
pub fn variables(pid: i32) -> Vec<u8> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    // SAFETY: the call takes no pointer.
    let mut length = usize::try_from(unsafe { libc::sysconf(libc::_SC_ARG_MAX) }).unwrap_or(0);
    let mut bytes = vec![0_u8; length];
    // SAFETY: the name has three numbers, and the buffer has `length` bytes.
    let result = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &raw mut length, ptr::null_mut(), 0)
    };
    bytes.truncate(if result == 0 { length } else { 0 });
    bytes
}

/// Whether Seatbelt lets it look up the Mach service, as it lets any process that has no sandbox.
///
/// Apple exports `sandbox_check` and publishes no header for it, so it is declared as WebKit declares it. It is found
/// by its name, so that a macOS without it fails the sandbox's proof and still runs the program.
pub fn may_look_up(pid: i32, service: &str) -> Option<bool> {
    type SandboxCheck = unsafe extern "C" fn(pid_t, *const c_char, c_int, ...) -> c_int;
    const FILTER_GLOBAL_NAME: c_int = 2;
    // SAFETY: both names end with a NUL.
    let [check, no_report] = [c"sandbox_check", c"SANDBOX_CHECK_NO_REPORT"]
        .map(|name| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) });
    if check.is_null() || no_report.is_null() {
        return None;
    }
    let service = CString::new(service).ok()?;
    // SAFETY: the first symbol is a function of that type, and the second a constant number. With this filter the
    // function takes one more argument, which is a name.
    let answer = unsafe {
        let check = mem::transmute::<*mut c_void, SandboxCheck>(check);
        check(pid, c"mach-lookup".as_ptr(), FILTER_GLOBAL_NAME | *no_report.cast::<c_int>(), service.as_ptr())
    };
    (answer >= 0).then_some(answer == 0)
}

/// A process's start is a time of day here, and the kernel never changes it.
pub fn boot() -> Option<String> {
    Some("1970".to_owned())
}

/// It gives nothing for another user's process.
fn information(pid: i32) -> Option<proc_bsdinfo> {
    const SIZE: c_int = size_of::<proc_bsdinfo>() as c_int;
    let mut found = MaybeUninit::<proc_bsdinfo>::zeroed();
    // SAFETY: the buffer has that size.
    let filled =
        unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, found.as_mut_ptr().cast(), SIZE) };
    // SAFETY: all its fields are numbers, and it began as zeros.
    (filled == SIZE).then(|| unsafe { found.assume_init() })
}
