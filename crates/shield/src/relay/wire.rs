//! The messages between the client in the sandbox and the server outside.
//!
//! The client sends one frame with its [`Request`], and then its plain input. The server answers in
//! frames, of which the last has the exit code. A frame is a kind, a length and that many bytes.

use std::io::{self, ErrorKind, Read, Write};

use serde::{Deserialize, Serialize};

/// The most bytes that a frame may carry.
pub const LARGEST_FRAME: usize = 64 << 10;

/// The program in whose place git has called the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Role {
    Ssh,
    SshKeygen,
    Gpg,
}

impl Role {
    /// Returns the role of the program with this `name`.
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Ssh, Self::SshKeygen, Self::Gpg];
        all.into_iter().find(|role| role.program() == name)
    }

    /// Returns the program's usual name.
    pub fn program(self) -> &'static str {
        match self {
            Self::Ssh => "ssh",
            Self::SshKeygen => "ssh-keygen",
            Self::Gpg => "gpg",
        }
    }
}

/// What the sandbox asks for. All of it is hostile.
#[derive(Deserialize, Serialize)]
pub enum Request {
    /// To run ssh with these arguments, and this value of `GIT_PROTOCOL`.
    Transfer {
        arguments: Vec<String>,
        protocol: Option<String>,
    },
    /// To sign the input, as `role` would with these arguments.
    Sign {
        role: Role,
        arguments: Vec<String>,
        /// The public key, if git has written it into a file of its own.
        literal_key: Option<String>,
    },
    /// To get the public half of the OpenPGP key.
    PublicKey,
}

/// What a frame carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Request,
    Output,
    Complaint,
    Exit,
}

/// Writes a frame, whose `content` is at most [`LARGEST_FRAME`] bytes long.
pub fn send(mut channel: impl Write, kind: Kind, content: &[u8]) -> io::Result<()> {
    if content.len() > LARGEST_FRAME {
        return Err(ErrorKind::InvalidInput.into());
    }
    let length = (content.len() as u32).to_le_bytes();
    channel.write_all(&[&[kind as u8], &length[..], content].concat())
}

/// Reads a frame.
pub fn receive(mut channel: impl Read) -> io::Result<(Kind, Vec<u8>)> {
    let mut head = [0; 5];
    channel.read_exact(&mut head)?;
    let [number, length @ ..] = head;
    let length = u32::from_le_bytes(length) as usize;

    let kinds = [Kind::Request, Kind::Output, Kind::Complaint, Kind::Exit];
    let kind = kinds.into_iter().find(|&kind| kind as u8 == number);
    let Some(kind) = kind.filter(|_| length <= LARGEST_FRAME) else {
        return Err(ErrorKind::InvalidData.into());
    };
    let mut content = vec![0; length];
    channel.read_exact(&mut content)?;
    Ok((kind, content))
}

/// Hands each piece of `source` to `take` as soon as it arrives, until the source ends.
///
/// `io::copy` would splice, which can keep a pipe locked while it waits for more.
pub fn pump(
    mut source: impl Read,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut piece = vec![0; LARGEST_FRAME];
    loop {
        match source.read(&mut piece) {
            Ok(0) => return Ok(()),
            Ok(length) => take(&piece[..length])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_arrives_and_an_unknown_or_huge_one_is_refused() {
        let mut channel = Vec::new();
        send(&mut channel, Kind::Complaint, b"no").unwrap();

        let frame = receive(&channel[..]).unwrap();

        assert_eq!(frame, (Kind::Complaint, b"no".to_vec()));
        for head in [[9, 0, 0, 0, 0], [0, 255, 255, 255, 255]] {
            let error = receive(&head[..]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidData);
        }
    }
}
