//! The message from the shield to its own process inside the sandbox.
//!
//! It is a row of parts, each after its length. The first is JSON, with the command, the paths
//! of the files, and those among them that are executable outside. The content of each file
//! follows.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What is done inside the sandbox, where a link that an earlier run left can lead nowhere else.
#[derive(Deserialize, Serialize)]
pub struct Start {
    /// The command's working directory.
    pub directory: PathBuf,
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The files to write first, each as its path and its content.
    #[serde(skip)]
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// The port on which the broker is reached, if the sandbox has a network of its own.
    pub confined_port: Option<u16>,
}

impl Start {
    /// Writes this message to `channel`.
    pub(super) fn send(&self, mut channel: impl Write) -> io::Result<()> {
        let paths: Vec<&PathBuf> = self.files.iter().map(|(path, _)| path).collect();
        let mut executable = paths.clone();
        executable.retain(|path| super::home::is_executable(path));
        write_part(
            &mut channel,
            &serde_json::to_vec(&(self, paths, executable))?,
        )?;

        for (_, content) in &self.files {
            write_part(&mut channel, content)?;
        }
        Ok(())
    }

    /// Reads one message from `channel`, with the paths of its files that are executable.
    pub(super) fn receive(mut channel: impl Read) -> io::Result<(Self, Vec<PathBuf>)> {
        let head = read_part(&mut channel)?;
        let (mut start, paths, executable): (Self, Vec<PathBuf>, _) =
            serde_json::from_slice(&head)?;

        for path in paths {
            start.files.push((path, read_part(&mut channel)?));
        }
        Ok((start, executable))
    }
}

fn write_part(channel: &mut impl Write, part: &[u8]) -> io::Result<()> {
    channel.write_all(&(part.len() as u64).to_le_bytes())?;
    channel.write_all(part)
}

fn read_part(channel: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; size_of::<u64>()];
    channel.read_exact(&mut length)?;

    let mut part = Vec::new();
    channel
        .take(u64::from_le_bytes(length))
        .read_to_end(&mut part)?;
    Ok(part)
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    #[test]
    fn a_message_arrives_with_its_files_and_with_arguments_that_are_not_utf8() {
        let sent = Start {
            directory: "/p/app".into(),
            command: vec!["cat".into(), OsString::from_vec(vec![0xff])],
            files: vec![("/a".into(), vec![0, 0xfe]), ("/b".into(), Vec::new())],
            confined_port: Some(4000),
        };
        let mut wire = Vec::new();
        sent.send(&mut wire).unwrap();

        let (received, _) = Start::receive(&wire[..]).unwrap();

        assert_eq!(received.directory, sent.directory);
        assert_eq!(received.command, sent.command);
        assert_eq!(received.files, sent.files);
        assert_eq!(received.confined_port, sent.confined_port);
    }

    #[test]
    fn a_closed_channel_is_an_error() {
        let error = Start::receive(io::empty()).err().unwrap();

        assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
    }
}
