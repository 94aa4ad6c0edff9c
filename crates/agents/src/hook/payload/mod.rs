//! Reads the JSON that a client sends, within limits of size, depth, memory and time.

mod input;
mod json;
mod mask;
mod outline;

use std::io::{self, ErrorKind, Read};

use hushgate_platform::failure::Failure;
use serde::de::IgnoredAny;
use serde_json::Value;

pub use self::input::Input;
pub use self::json::{Document, Json, Type};
pub use self::mask::{MaskedJson, mask, mask_parts};
pub use self::outline::Outline;

pub const LARGEST: usize = 64 << 20;
/// An endless input must end somewhere.
const LARGEST_OUTLINED: u64 = 1 << 30;
/// Checking a payload takes up to this many times its size, beside the payload itself.
const ROOM_TO_WORK: usize = 7;
/// No process that has started is short of the room for one of this size.
const LARGEST_UNMEASURED: usize = 128 << 10;

/// A payload that cannot be masked. Its outline still tells what shape the reply must have.
pub struct Rejected {
    pub failure: Failure,
    pub outline: Value,
}

impl Rejected {
    pub fn too_large(outline: Outline) -> Self {
        let failure = Failure::new(
            "it is larger than 64 MiB, the limit for one result; ask for a part of it",
        );
        Self {
            failure,
            outline: outline.finish(),
        }
    }

    pub fn out_of_memory(outline: Outline) -> Self {
        let failure = Failure::new("there is not enough memory for its size; ask for a part of it");
        Self {
            failure,
            outline: outline.finish(),
        }
    }
}

/// Reads one payload: up to the end of `input`, or to a pause that follows a whole JSON value.
pub fn read(mut input: impl Read) -> Result<Document<'static>, Rejected> {
    let mut bytes = Vec::with_capacity(16 * 1024);
    loop {
        let before = bytes.len();
        match input
            .by_ref()
            .take((LARGEST + 1 - before) as u64)
            .read_to_end(&mut bytes)
        {
            Ok(_) if bytes.len() <= LARGEST => return parse(bytes),
            Ok(_) => return Err(Rejected::too_large(outline_of_rest(bytes, input))),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                if bytes.len() > before && is_whole(&bytes) {
                    return parse(bytes);
                }
            }
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                return Err(Rejected::out_of_memory(outline_of_rest(bytes, input)));
            }
            Err(error) => {
                return Err(Rejected {
                    failure: error.into(),
                    outline: Outline::of(&bytes).finish(),
                });
            }
        }
    }
}

fn is_whole(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

/// Outlines `start` and what `input` still holds. A client whose write fails may take the hook for broken.
fn outline_of_rest(start: Vec<u8>, input: impl Read) -> Outline {
    let mut outline = Outline::of(&start);
    drop(start);
    let mut input = input.take(LARGEST_OUTLINED);
    while io::copy(&mut input, &mut outline)
        .is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    {
        if outline.is_whole() {
            break;
        }
    }
    outline
}

/// Checks that `bytes` are JSON, and that there is the memory to mask them.
pub fn parse(mut bytes: Vec<u8>) -> Result<Document<'static>, Rejected> {
    if bytes.len() > LARGEST_UNMEASURED {
        bytes.shrink_to_fit();
        if !has_room_for(bytes.len()) {
            return Err(Rejected::out_of_memory(Outline::of(&bytes)));
        }
    }
    Document::parse(bytes).map_err(|(failure, bytes)| Rejected {
        failure,
        outline: Outline::of(&bytes).finish(),
    })
}

/// Asks for the memory that the work on `size` bytes takes, and gives it back untouched. Under a limit, an allocation
/// that failed later would end the process without a reply.
pub fn has_room_for(size: usize) -> bool {
    let mut room = Vec::<u8>::new();
    let has_room = room
        .try_reserve_exact(size.saturating_mul(ROOM_TO_WORK))
        .is_ok();
    std::hint::black_box(&room);
    has_room
}
