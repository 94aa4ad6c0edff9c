//! Undoes `Content-Encoding`, because a compressed secret cannot be masked.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::Error;

pub const LARGEST_BODY: usize = 16 << 20;
pub const ACCEPTED: &str = "gzip, deflate, br, zstd";
const MOST_LAYERS: usize = 4;
const BUFFER: usize = 64 << 10;

pub type Reader = Pin<Box<dyn AsyncBufRead + Send>>;

pub fn too_large() -> Error {
    Error::Failed("the response is larger than 16 MiB, the limit; ask for a part of it".to_owned())
}

/// Outermost first. Some servers put the character set here.
pub fn layers(encodings: &str) -> Result<Vec<String>, Error> {
    let encodings = encodings.to_ascii_lowercase();
    let is_nothing = |name: &&str| {
        [
            "",
            "identity",
            "chunked",
            "aws-chunked",
            "none",
            "binary",
            "utf-8",
            "utf8",
        ]
        .contains(name)
    };
    let layers: Vec<_> = encodings
        .rsplit(',')
        .map(str::trim)
        .filter(|name| !is_nothing(name))
        .map(str::to_owned)
        .collect();
    let is_known =
        |name: &String| name == "x-gzip" || ACCEPTED.split(", ").any(|known| known == name);
    if layers.len() > MOST_LAYERS || !layers.iter().all(is_known) {
        return Err(Error::Failed(
            "the response cannot be decoded for masking: unknown encoding, or too many layers"
                .to_owned(),
        ));
    }
    Ok(layers)
}

pub async fn decoding(layers: &[String], mut reader: Reader) -> io::Result<Reader> {
    for layer in layers {
        let first = reader.fill_buf().await?.first().copied();
        let decoder: Pin<Box<dyn AsyncRead + Send>> = match (layer.as_str(), first) {
            (_, None) => break,
            ("deflate", Some(method)) if method & 15 == 8 => Box::pin(ZlibDecoder::new(reader)),
            // Some servers leave out the zlib frame.
            ("deflate", _) => Box::pin(DeflateDecoder::new(reader)),
            ("br", _) => Box::pin(BrotliDecoder::new(reader)),
            ("zstd", _) => {
                let mut frames = ZstdDecoder::new(reader);
                frames.multiple_members(true);
                Box::pin(frames)
            }
            _ => {
                let mut members = GzipDecoder::new(reader);
                members.multiple_members(true);
                Box::pin(members)
            }
        };
        reader = Box::pin(BufReader::with_capacity(BUFFER, decoder));
    }
    Ok(reader)
}

pub async fn decode(encodings: &str, body: Vec<u8>) -> Result<Vec<u8>, Error> {
    let (layers, mut decoded) = (
        if body.is_empty() {
            Vec::new()
        } else {
            layers(encodings)?
        },
        Vec::new(),
    );
    let read = async {
        decoding(&layers, Box::pin(io::Cursor::new(body)))
            .await?
            .take(LARGEST_BODY as u64 + 1)
            .read_to_end(&mut decoded)
            .await
    };
    match read.await {
        Ok(..=LARGEST_BODY) => Ok(decoded),
        Ok(_) => Err(too_large()),
        Err(error) => Err(Error::Failed(format!(
            "the response, in {}, cannot be decoded for masking: {error}",
            layers.join(" and ")
        ))),
    }
}
