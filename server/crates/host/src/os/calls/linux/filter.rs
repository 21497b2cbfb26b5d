//! The calls that can change a file, their numbers on each architecture, and the filter that stops them.
//!
//! A write needs a descriptor that was opened for writing, so stopping that `open` is enough.

use std::io;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syscall {
    Open,
    Creat,
    OpenAt,
    OpenAt2,
    Truncate,
    /// `unlink` and `rmdir`.
    Remove,
    RemoveAt,
    Rename,
    RenameAt,
    RenameAt2,
    /// `mkdir` and `mknod`.
    Make,
    MakeAt,
    Link,
    LinkAt,
    Symlink,
    SymlinkAt,
    /// `chmod`, and `setxattr`, by which an access list sets the mode.
    Mode,
    ModeOfLink,
    ModeOfDescriptor,
    ModeAt,
    /// `fchmodat2`, with its flags in the fourth argument.
    ModeAt2,
    /// `setxattrat`, with its flags in the third.
    AttributeAt,
    /// Work on a ring passes no filter. Programs fall back on ordinary calls when they cannot have one.
    IoUringSetup,
    /// It changes no file, but could reach a socket that no mount hides.
    Connect,
}

const NONE: u32 = u32::MAX;

/// The numbers are those of x86-64, i386, AArch64 and 32-bit Arm.
const NUMBERS: [(Syscall, [u32; 4]); 30] = [
    (Syscall::OpenAt, [257, 295, 56, 322]),
    (Syscall::Open, [2, 5, NONE, 5]),
    (Syscall::Creat, [85, 8, NONE, 8]),
    (Syscall::OpenAt2, [437; 4]),
    (Syscall::Truncate, [76, 92, 45, 92]),
    (Syscall::Truncate, [NONE, 193, NONE, 193]),
    (Syscall::Remove, [87, 10, NONE, 10]),
    (Syscall::Remove, [84, 40, NONE, 40]),
    (Syscall::RemoveAt, [263, 301, 35, 328]),
    (Syscall::Rename, [82, 38, NONE, 38]),
    (Syscall::RenameAt, [264, 302, 38, 329]),
    (Syscall::RenameAt2, [316, 353, 276, 382]),
    (Syscall::Make, [83, 39, NONE, 39]),
    (Syscall::Make, [133, 14, NONE, 14]),
    (Syscall::MakeAt, [258, 296, 34, 323]),
    (Syscall::MakeAt, [259, 297, 33, 324]),
    (Syscall::Link, [86, 9, NONE, 9]),
    (Syscall::LinkAt, [265, 303, 37, 330]),
    (Syscall::Symlink, [88, 83, NONE, 83]),
    (Syscall::SymlinkAt, [266, 304, 36, 331]),
    (Syscall::Mode, [90, 15, NONE, 15]),
    (Syscall::Mode, [188, 226, 5, 226]),
    (Syscall::ModeOfLink, [189, 227, 6, 227]),
    (Syscall::ModeOfDescriptor, [91, 94, 52, 94]),
    (Syscall::ModeOfDescriptor, [190, 228, 7, 228]),
    (Syscall::ModeAt, [268, 306, 53, 333]),
    (Syscall::ModeAt2, [452; 4]),
    (Syscall::AttributeAt, [463; 4]),
    (Syscall::IoUringSetup, [425; 4]),
    (Syscall::Connect, [42, 362, 203, 283]),
];

/// The `AUDIT_ARCH_` values, in the order of the columns above.
const ARCHITECTURES: [u32; 4] = [0xc000_003e, 0x4000_0003, 0xc000_00b7, 0x4000_0028];
/// A call of the x32 interface has its x86-64 number with this bit set.
const X32: u32 = 0x4000_0000;
/// An `open` with none of these flags changes nothing.
pub const CHANGING_FLAGS: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// Offsets in `seccomp_data`. That of an argument is of its lower half.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;

pub fn syscall(architecture: u32, number: i32) -> Option<Syscall> {
    let column = ARCHITECTURES.iter().position(|known| *known == architecture)?;
    let number = number.cast_unsigned() & !X32;
    NUMBERS.iter().find(|(_, numbers)| numbers[column] == number).map(|(syscall, _)| *syscall)
}

pub fn program() -> io::Result<Vec<sock_filter>> {
    if !cfg!(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_endian = "little")) {
        return Err(io::Error::new(io::ErrorKind::Unsupported, "recording needs x86-64 or AArch64"));
    }
    let mut program = vec![load(ARCHITECTURE)];
    for (column, architecture) in ARCHITECTURES.into_iter().enumerate() {
        let mut calls = vec![load(NUMBER), statement(BPF_ALU | BPF_AND | BPF_K, !X32)];
        for (syscall, numbers) in NUMBERS.iter().filter(|(_, numbers)| numbers[column] != NONE) {
            calls.extend(only_if(BPF_JEQ, numbers[column], action(*syscall)));
        }
        calls.push(give(libc::SECCOMP_RET_ALLOW));
        program.extend(only_if(BPF_JEQ, architecture, calls));
    }
    program.push(not_implemented());
    Ok(program)
}

fn action(syscall: Syscall) -> Vec<sock_filter> {
    let notify = vec![give(libc::SECCOMP_RET_USER_NOTIF)];
    let flags = match syscall {
        Syscall::Open => 1,
        Syscall::OpenAt => 2,
        Syscall::IoUringSetup => return vec![not_implemented()],
        _ => return notify,
    };
    let changes = only_if(BPF_JSET, CHANGING_FLAGS.cast_unsigned(), notify);
    [vec![load(ARGUMENTS + 8 * flags)], changes, vec![give(libc::SECCOMP_RET_ALLOW)]].concat()
}

/// Skips `body` unless the loaded word passes the test.
fn only_if(test: u32, value: u32, body: Vec<sock_filter>) -> Vec<sock_filter> {
    let jf = u8::try_from(body.len()).expect("the table of calls is short enough to jump over");
    [vec![sock_filter { jf, ..statement(BPF_JMP | test | BPF_K, value) }], body].concat()
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn not_implemented() -> sock_filter {
    give(libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned())
}

fn give(verdict: u32) -> sock_filter {
    statement(BPF_RET | BPF_K, verdict)
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
