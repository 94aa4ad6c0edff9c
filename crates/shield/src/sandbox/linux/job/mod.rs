//! Makes the shield and its command one job, as the person's shell sees it.
//!
//! The shell waits for the shield, which cannot be the command's parent. So the sandbox's first
//! process, in [`init`], reports what happens to the command, and passes signals on to it. No
//! signal of a job ends or stops the shield itself, which serves the command's files until it has
//! ended. The shield stops when the command has stopped.
//!
//! Security property: a report is hostile input. It can stop the job as Ctrl-Z does and choose its
//! status, and nothing else.

pub mod init;

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

use hushgate_platform::debug;
use hushgate_platform::os::job::{self, Inbox, Sender};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::view;

/// The highest number that a signal has.
const LAST_SIGNAL: u8 = 64;

/// What the shield and the sandbox's first process tell each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Message {
    /// The shield got this signal.
    Signal(u8),
    /// The command has stopped.
    Stopped,
    /// The shield asks whether that still holds. It may have been stopped and continued since.
    IsItStopped,
    /// It does hold.
    StillStopped,
    /// The command runs again. This wakes a shield that has stopped.
    Continued,
    /// This signal has ended the command.
    Killed(u8),
}

impl Message {
    /// Sends this message. If the other side has ended, the next read tells so.
    fn send(self, mut channel: &UnixStream) {
        let bytes = match self {
            Self::Signal(signal) => [b's', signal],
            Self::Stopped => [b't', 0],
            Self::IsItStopped => [b'?', 0],
            Self::StillStopped => [b'!', 0],
            Self::Continued => [b'c', 0],
            Self::Killed(signal) => [b'k', signal],
        };
        let _ = channel.write_all(&bytes);
    }

    /// Reads one message. There is none if the other side has ended, or makes no sense.
    fn receive(mut channel: &UnixStream) -> Option<Self> {
        let mut bytes = [0; 2];
        channel.read_exact(&mut bytes).ok()?;
        match bytes {
            [b's', signal @ 1..=LAST_SIGNAL] => Some(Self::Signal(signal)),
            [b't', 0] => Some(Self::Stopped),
            [b'?', 0] => Some(Self::IsItStopped),
            [b'!', 0] => Some(Self::StillStopped),
            [b'c', 0] => Some(Self::Continued),
            [b'k', signal @ 1..=LAST_SIGNAL] => Some(Self::Killed(signal)),
            _ => None,
        }
    }
}

/// Follows the command in the sandbox `child` until it has ended, and returns its status.
pub(super) fn follow(
    child: &mut Child,
    channel: UnixStream,
    inbox: &Inbox,
) -> io::Result<ExitStatus> {
    let mut killed_by = None;
    loop {
        let has_message = wait_for_news(&channel, inbox)?;
        for caught in inbox.take() {
            if caught.signal != libc::SIGCHLD && caught.sender != Sender::Terminal {
                debug!("passed a signal on to the command");
                Message::Signal(caught.signal as u8).send(&channel);
            }
        }
        if !has_message {
            continue;
        }

        match Message::receive(&channel) {
            Some(Message::Stopped) => Message::IsItStopped.send(&channel),
            Some(Message::StillStopped) => {
                debug!("stopped, because the command has");
                let _pause = view::pause_notices();
                job::suspend_until_news(&channel);
            }
            Some(Message::Killed(signal)) => killed_by = Some(ExitStatus::from_raw(signal.into())),
            Some(_) => {}
            None => break,
        }
    }

    // If the first process is still there, this ends it.
    drop(channel);
    let status = child.wait()?;
    Ok(killed_by.unwrap_or(status))
}

/// Waits for a signal or a message, and returns whether the `channel` can be read.
fn wait_for_news(channel: &UnixStream, inbox: &Inbox) -> io::Result<bool> {
    let mut sources = [
        PollFd::new(channel, PollFlags::IN),
        PollFd::new(inbox, PollFlags::IN),
    ];
    match poll(&mut sources, None) {
        Ok(_) => Ok(!sources[0].revents().is_empty()),
        Err(Errno::INTR) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_message_arrives_and_a_signal_that_does_not_exist_does_not() {
        let (ours, theirs) = UnixStream::pair().unwrap();
        for message in [
            Message::Signal(15),
            Message::Stopped,
            Message::IsItStopped,
            Message::StillStopped,
            Message::Continued,
            Message::Killed(9),
        ] {
            message.send(&theirs);
            assert_eq!(Message::receive(&ours), Some(message));
        }

        for signal in [0, 127] {
            Message::Killed(signal).send(&theirs);
            assert_eq!(Message::receive(&ours), None);
        }
    }
}
