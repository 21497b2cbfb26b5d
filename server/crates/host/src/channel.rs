//! Messages between a process and one that it has started. Each is JSON after its length, and may bring an open file.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, getsockname, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const ROOM_FOR_A_FILE: usize = rustix::cmsg_space!(ScmRights(1));

pub struct Channel(UnixStream);

impl Channel {
    /// A new process gets its end as its standard input.
    pub fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(ours, theirs)| (Self(ours), Self(theirs)))
    }

    pub fn is_inherited() -> bool {
        getsockname(io::stdin()).is_ok()
    }

    /// Takes the channel from the standard input, so that no further process inherits it.
    pub fn inherited() -> io::Result<Self> {
        let channel = io::stdin().as_fd().try_clone_to_owned()?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        Ok(Self(channel.into()))
    }

    /// The file counts as open from now until it is received, or until the other end is closed.
    pub fn send(&self, message: &impl Serialize, file: Option<BorrowedFd>) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let length = u32::try_from(body.len()).map_err(io::Error::other)?;
        let whole = [&length.to_le_bytes()[..], &body].concat();
        let mut room = [MaybeUninit::uninit(); ROOM_FOR_A_FILE];
        let mut files = SendAncillaryBuffer::new(&mut room);
        if file.is_some() {
            files.push(SendAncillaryMessage::ScmRights(file.as_slice()));
        }
        let send = || sendmsg(&self.0, &[IoSlice::new(&whole)], &mut files, SendFlags::empty());
        let sent = retry_on_intr(send)?;
        (&self.0).write_all(&whole[sent..])
    }

    /// Gives `None` once the other end is closed.
    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<Option<(T, Option<OwnedFd>)>> {
        let (mut length, mut room) = ([0; 4], [MaybeUninit::uninit(); ROOM_FOR_A_FILE]);
        let mut files = RecvAncillaryBuffer::new(&mut room);
        let receive =
            || recvmsg(&self.0, &mut [IoSliceMut::new(&mut length)], &mut files, RecvFlags::empty());
        let received = retry_on_intr(receive)?.bytes;
        if received == 0 {
            return Ok(None);
        }
        let file = files.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut files) => files.next(),
            _ => None,
        });
        file.iter().try_for_each(|file| fcntl_setfd(file, FdFlags::CLOEXEC))?;
        (&self.0).read_exact(&mut length[received..])?;
        let mut body = vec![0; u32::from_le_bytes(length) as usize];
        (&self.0).read_exact(&mut body)?;
        Ok(Some((serde_json::from_slice(&body)?, file)))
    }

    /// The other end learns that nothing more will come, and can still answer.
    pub fn finish(&self) {
        self.0.shutdown(Shutdown::Write).ok();
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl From<Channel> for Stdio {
    fn from(channel: Channel) -> Self {
        OwnedFd::from(channel.0).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_larger_than_the_sockets_buffer_arrives_whole_with_its_own_file() {
        let ((ours, theirs), large) = (Channel::pair().unwrap(), "x".repeat(2 << 20));
        let (mut reader, writer) = io::pipe().unwrap();
        let sent = large.clone();
        std::thread::spawn(move || {
            ours.send(&"first", None).unwrap();
            ours.send(&sent, Some(writer.as_fd())).unwrap();
        });
        let (first, none) = theirs.receive::<String>().unwrap().unwrap();
        assert!(first == "first" && none.is_none());
        let (second, file) = theirs.receive::<String>().unwrap().unwrap();
        assert!(second == large);
        File::from(file.unwrap()).write_all(b"through").unwrap();
        assert!(theirs.receive::<String>().unwrap().is_none());
        let mut text = [0; 7];
        reader.read_exact(&mut text).unwrap();
        assert_eq!(&text, b"through");
    }
}
