//! Passes a descriptor from the sandbox's child to this process, over their socket.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

/// Sends a message of one byte, with `descriptor` attached if there is one.
pub fn send(channel: &UnixStream, descriptor: Option<BorrowedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));

    sendmsg(
        channel,
        &[IoSlice::new(b".")],
        &mut attached,
        SendFlags::empty(),
    )?;
    Ok(())
}

/// Waits for such a message, and returns its descriptor. It fails if the other side has ended.
pub fn receive(channel: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut buffers = [IoSliceMut::new(&mut byte)];

    let received = recvmsg(
        channel,
        &mut buffers,
        &mut attached,
        RecvFlags::CMSG_CLOEXEC,
    )?;
    if received.bytes == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }

    Ok(attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    }))
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn a_message_without_a_descriptor_is_told_from_the_other_side_ending() {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let file = tempfile::tempfile().unwrap();
        send(&theirs, Some(file.as_fd())).unwrap();
        send(&theirs, None).unwrap();
        drop(theirs);

        assert!(receive(&ours).unwrap().is_some());
        assert!(receive(&ours).unwrap().is_none());
        assert_eq!(
            receive(&ours).unwrap_err().kind(),
            io::ErrorKind::UnexpectedEof
        );
    }
}
