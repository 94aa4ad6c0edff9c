//! Reads the JSON that a client sends, within limits of size, depth, memory and time.
//!
//! A payload that is within them becomes a [`JsonDocument`]. Any other is [`Rejected`], with an
//! [`Outline`] of its shape, from which a hook can still make a reply that the client accepts.

mod document;
pub mod field;
mod input;
mod json;
mod mask;
mod measure;
mod outline;

use std::io::{self, ErrorKind, Read};

use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use serde_json::Value;

pub use self::document::{JsonDocument, is_json};
pub use self::input::PatientInput;
pub use self::json::{Json, Type};
pub use self::mask::{MaskedJson, mask, mask_fetched, mask_parts};
pub use self::outline::Outline;

/// The size of the largest payload that is checked.
pub const LARGEST: usize = 64 << 20;

/// How much more is read of a larger one, for its outline. An endless input must end somewhere.
const LARGEST_OUTLINED: u64 = 1 << 30;

/// The room that most payloads fit in.
const USUAL_SIZE: usize = 16 << 10;

/// Checking a payload takes up to this many times its size, beside the payload itself.
const ROOM_TO_WORK: usize = 7;

/// No process that has started is short of the room to check a payload of this size.
const LARGEST_UNMEASURED: usize = 128 << 10;

/// A payload that cannot be checked.
pub struct Rejected {
    pub failure: Failure,
    /// Its shape and its first parts, which tell what shape the reply must have.
    pub outline: Value,
}

/// The reason that a payload cannot be held in memory.
#[derive(Clone, Copy)]
pub enum Oversize {
    /// It is larger than [`LARGEST`].
    OverLimit,
    /// The process may not have the memory that it takes.
    OutOfMemory,
}

impl Rejected {
    /// Rejects a payload for its size.
    pub fn oversized(oversize: Oversize, outline: Outline) -> Self {
        let reason = match oversize {
            Oversize::OverLimit => {
                "it is larger than 64 MiB, the limit for one result; ask for a part of it"
            }
            Oversize::OutOfMemory => {
                "there is not enough memory for its size; ask for a part of it"
            }
        };
        Self {
            failure: Failure::new(reason),
            outline: outline.finish(),
        }
    }
}

/// Reads one payload: up to the end of `input`, or to a pause that follows a whole JSON value.
pub fn read(mut input: impl Read) -> Result<JsonDocument<'static>, Rejected> {
    let mut bytes = Vec::with_capacity(USUAL_SIZE);
    let oversize = loop {
        let length_before = bytes.len();
        // One byte more than the limit shows that the payload is over it.
        let room = LARGEST + 1 - length_before;
        match input.by_ref().take(room as u64).read_to_end(&mut bytes) {
            Ok(_) if bytes.len() <= LARGEST => return parse(bytes),
            Ok(_) => break Oversize::OverLimit,
            Err(error) if error.kind() == ErrorKind::OutOfMemory => break Oversize::OutOfMemory,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                if bytes.len() > length_before && is_whole(&bytes) {
                    return parse(bytes);
                }
            }
            Err(error) => {
                return Err(Rejected {
                    failure: error.into(),
                    outline: Outline::of(&bytes).finish(),
                });
            }
        }
    };
    Err(Rejected::oversized(oversize, outline_to_end(bytes, input)))
}

/// Checks that `bytes` are JSON, and that there is the memory to mask them.
pub fn parse(mut bytes: Vec<u8>) -> Result<JsonDocument<'static>, Rejected> {
    if bytes.len() > LARGEST_UNMEASURED {
        bytes.shrink_to_fit();
        if !has_room_for(bytes.len()) {
            let outline = Outline::of(&bytes);
            return Err(Rejected::oversized(Oversize::OutOfMemory, outline));
        }
    }

    JsonDocument::parse(bytes).map_err(|invalid| Rejected {
        failure: invalid.failure,
        outline: Outline::of(&invalid.bytes).finish(),
    })
}

fn is_whole(bytes: &[u8]) -> bool {
    let mark = document::BYTE_ORDER_MARK.as_bytes();
    is_json(bytes.strip_prefix(mark).unwrap_or(bytes))
}

/// Outlines `start` and what `input` still holds.
///
/// The rest is read also because a client whose write fails may take the hook for broken.
fn outline_to_end(start: Vec<u8>, input: impl Read) -> Outline {
    let mut outline = Outline::of(&start);
    drop(start);

    let mut input = input.take(LARGEST_OUTLINED);
    while let Err(error) = io::copy(&mut input, &mut outline) {
        if error.kind() != ErrorKind::WouldBlock {
            debug!("stopped reading an oversized payload", cause = &error);
            break;
        }
        if outline.is_whole() {
            break;
        }
    }
    outline
}

/// Asks for the memory that the work on `size` bytes takes, and gives it back untouched.
///
/// Under a limit, an allocation that failed later would end the process without a reply.
fn has_room_for(size: usize) -> bool {
    let mut room = Vec::<u8>::new();
    let reserved = room.try_reserve_exact(size.saturating_mul(ROOM_TO_WORK));
    std::hint::black_box(&room);
    reserved.is_ok()
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use serde_json::json;

    use super::*;

    /// A client that pauses after each part, and at last runs out of time without closing.
    struct SlowClient {
        parts: VecDeque<&'static [u8]>,
        is_pausing: bool,
    }

    impl SlowClient {
        fn sending(parts: &[&'static str]) -> Self {
            Self {
                parts: parts.iter().map(|part| part.as_bytes()).collect(),
                is_pausing: false,
            }
        }
    }

    impl Read for SlowClient {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            if std::mem::take(&mut self.is_pausing) {
                return Err(ErrorKind::WouldBlock.into());
            }
            self.is_pausing = true;
            self.parts
                .pop_front()
                .ok_or(ErrorKind::TimedOut)?
                .read(buffer)
        }
    }

    #[test]
    fn a_pause_ends_a_payload_only_after_a_whole_value() {
        let client = SlowClient::sending(&["\u{feff}{\"a\":", "1}", "never read"]);

        assert_eq!(read(client).ok().unwrap().root().text(), "{\"a\":1}");
    }

    #[test]
    fn a_payload_that_is_never_finished_is_rejected_with_what_came() {
        let rejected = read(SlowClient::sending(&["{\"a\":1,"])).err().unwrap();

        assert_eq!(rejected.outline, json!({"a": 1}));
    }

    #[test]
    fn the_outline_of_an_oversized_payload_has_what_follows_the_limit() {
        let filler = io::repeat(b'x').take(LARGEST as u64);
        let input = b"{\"a\":\"".chain(filler).chain(&b"\",\"b\":2}"[..]);

        let rejected = read(input).err().unwrap();

        assert!(rejected.failure.to_string().contains("64 MiB"));
        assert_eq!(rejected.outline, json!({"a": "…", "b": 2}));
    }

    #[test]
    fn there_is_no_room_for_an_absurd_size() {
        assert!(has_room_for(LARGEST_UNMEASURED));
        assert!(!has_room_for(usize::MAX));
    }
}
