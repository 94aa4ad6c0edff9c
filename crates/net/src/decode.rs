//! Undoes `Content-Encoding`, because a compressed secret cannot be masked.

use std::io::{self, Read};

use crate::Error;

pub const LARGEST_BODY: usize = 16 << 20;
pub const ACCEPTED: &str = "gzip, deflate, br, zstd";
const MOST_LAYERS: usize = 4;

pub fn too_large() -> Error {
    Error::Failed("the response is larger than 16 MiB, the limit; ask for a part of it".to_owned())
}

pub fn decode(encodings: &str, mut body: Vec<u8>) -> Result<Vec<u8>, Error> {
    let encodings = encodings.to_ascii_lowercase();
    let layers = encodings.rsplit(',').map(str::trim).filter(|encoding| !["", "identity"].contains(encoding));
    for (number, encoding) in layers.enumerate() {
        let mut decoded = Vec::new();
        let mut drain = |reader: &mut dyn Read| {
            reader.take((LARGEST_BODY + 1).saturating_sub(decoded.len()) as u64).read_to_end(&mut decoded)
        };
        let outcome = match (encoding, &body[..]) {
            (_, []) => break,
            _ if number == MOST_LAYERS => Err(io::Error::other("too many layers")),
            ("gzip" | "x-gzip", body) => drain(&mut flate2::read::MultiGzDecoder::new(body)),
            ("deflate", body @ [method, ..]) if method & 15 == 8 => drain(&mut flate2::read::ZlibDecoder::new(body)),
            // Some servers leave out the zlib frame.
            ("deflate", body) => drain(&mut flate2::read::DeflateDecoder::new(body)),
            ("br", body) => drain(&mut brotli_decompressor::Decompressor::new(body, 4096)),
            ("zstd", body) => zstd_frames(body, drain),
            // Some servers put the character set here. Text is not compressed.
            (_, mut text) if str::from_utf8(text).is_ok() => drain(&mut text),
            _ => Err(io::Error::other("unknown encoding")),
        };
        outcome.map_err(|error| {
            Error::Failed(format!("the response, in {encoding}, cannot be decoded for masking: {error}"))
        })?;
        if decoded.len() > LARGEST_BODY {
            return Err(too_large());
        }
        body = decoded;
    }
    Ok(body)
}

fn zstd_frames(mut body: &[u8], mut drain: impl FnMut(&mut dyn Read) -> io::Result<usize>) -> io::Result<usize> {
    let mut length = 0;
    while !body.is_empty() && length <= LARGEST_BODY {
        length += drain(&mut ruzstd::decoding::StreamingDecoder::new(&mut body).map_err(io::Error::other)?)?;
    }
    Ok(length)
}
