//! Undoes `Content-Encoding`, because a compressed secret cannot be masked.
//!
//! Security property: a body in an encoding that is not known here is an error, and is never passed
//! on as it came.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::Error;

/// The most bytes that a body may have where all of it must be held in memory.
pub const LARGEST_BODY: usize = 16 << 20;

/// The value of `Accept-Encoding` that offers all that can be decoded.
pub const ACCEPTED: &str = "gzip, deflate, br, zstd";

/// The names that stand for no compression. Some servers put the character set in the header.
const NOT_COMPRESSED: [&str; 8] = [
    "",
    "identity",
    "chunked",
    "aws-chunked",
    "none",
    "binary",
    "utf-8",
    "utf8",
];

/// The most compressions that one body may have on top of each other.
const MOST_LAYERS: usize = 4;

/// The size of the buffer after each decoder.
const BUFFER: usize = 64 << 10;

/// The bits of a zlib frame's first byte that name its method.
const ZLIB_METHOD_BITS: u8 = 0x0f;

/// The number of deflate among zlib's methods.
const ZLIB_DEFLATE: u8 = 8;

/// A body that is read as it arrives.
pub type Reader = Pin<Box<dyn AsyncBufRead + Send>>;

/// One compression that can be undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Compression {
    Gzip,
    /// Gzip under its old name, which is understood but never offered.
    XGzip,
    Deflate,
    Brotli,
    Zstd,
}

impl Compression {
    const ALL: [Self; 5] = [
        Self::Gzip,
        Self::XGzip,
        Self::Deflate,
        Self::Brotli,
        Self::Zstd,
    ];

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::XGzip => "x-gzip",
            Self::Deflate => "deflate",
            Self::Brotli => "br",
            Self::Zstd => "zstd",
        }
    }

    /// Returns a decoder of `reader`, whose first byte is `first`.
    fn decoder(self, reader: Reader, first: u8) -> Pin<Box<dyn AsyncRead + Send>> {
        match self {
            Self::Gzip | Self::XGzip => {
                let mut members = GzipDecoder::new(reader);
                members.multiple_members(true);
                Box::pin(members)
            }
            Self::Deflate if first & ZLIB_METHOD_BITS == ZLIB_DEFLATE => {
                Box::pin(ZlibDecoder::new(reader))
            }
            // Some servers leave out the zlib frame.
            Self::Deflate => Box::pin(DeflateDecoder::new(reader)),
            Self::Brotli => Box::pin(BrotliDecoder::new(reader)),
            Self::Zstd => {
                let mut frames = ZstdDecoder::new(reader);
                frames.multiple_members(true);
                Box::pin(frames)
            }
        }
    }
}

/// The compressions of one body, outermost first.
#[derive(Debug, Default)]
pub struct Layers(Vec<Compression>);

impl Layers {
    /// Reads a list of encodings, which has commas and is in the order that they were applied.
    pub fn parse(encodings: &str) -> Result<Self, Error> {
        let mut layers = Vec::new();
        for name in encodings.to_ascii_lowercase().rsplit(',').map(str::trim) {
            if NOT_COMPRESSED.contains(&name) {
                continue;
            }
            match Compression::named(name) {
                Some(layer) if layers.len() < MOST_LAYERS => layers.push(layer),
                _ => return Err(undecodable()),
            }
        }
        Ok(Self(layers))
    }

    /// Tells whether the body is not compressed at all.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns a reader of what `reader` holds under these layers.
    pub async fn undo(&self, mut reader: Reader) -> io::Result<Reader> {
        for layer in &self.0 {
            let Some(&first) = reader.fill_buf().await?.first() else {
                break;
            };
            reader = Box::pin(BufReader::with_capacity(
                BUFFER,
                layer.decoder(reader, first),
            ));
        }
        Ok(reader)
    }

    /// Names the layers for a message.
    fn describe(&self) -> String {
        let names: Vec<_> = self.0.iter().map(|layer| layer.name()).collect();
        names.join(" and ")
    }
}

/// Tells whether a server may be offered the encoding `name`, as one of [`ACCEPTED`].
pub fn is_accepted(name: &str) -> bool {
    Compression::named(name).is_some_and(|known| known != Compression::XGzip)
}

/// Decodes a body that is all in memory, up to [`LARGEST_BODY`].
pub async fn decode(encodings: &str, body: Vec<u8>) -> Result<Vec<u8>, Error> {
    if body.is_empty() {
        return Ok(body);
    }

    let layers = Layers::parse(encodings)?;
    match read_past_limit(&layers, body).await {
        Ok(decoded) if decoded.len() <= LARGEST_BODY => Ok(decoded),
        Ok(_) => Err(too_large()),
        Err(error) => Err(Error::Failed(format!(
            "the response, in {}, cannot be decoded for masking: {error}",
            layers.describe()
        ))),
    }
}

/// Decodes `body`, but stops one byte after [`LARGEST_BODY`].
async fn read_past_limit(layers: &Layers, body: Vec<u8>) -> io::Result<Vec<u8>> {
    let reader = layers.undo(Box::pin(io::Cursor::new(body))).await?;
    let mut decoded = Vec::new();
    reader
        .take(LARGEST_BODY as u64 + 1)
        .read_to_end(&mut decoded)
        .await?;
    Ok(decoded)
}

/// Returns the error for a response of more than [`LARGEST_BODY`].
pub fn too_large() -> Error {
    Error::Failed("the response is larger than 16 MiB, the limit; ask for a part of it".to_owned())
}

fn undecodable() -> Error {
    Error::Failed(
        "the response cannot be decoded for masking: unknown encoding, or too many layers"
            .to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use async_compression::tokio::bufread::{
        BrotliEncoder, DeflateEncoder, GzipEncoder, ZlibEncoder, ZstdEncoder,
    };

    use super::*;

    const TEXT: &[u8] = b"a reply, a reply, a reply";

    async fn all_of(mut encoder: impl AsyncRead + Unpin) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).await.unwrap();
        bytes
    }

    async fn failure(encodings: &str, body: Vec<u8>) -> String {
        decode(encodings, body).await.unwrap_err().to_string()
    }

    #[tokio::test]
    async fn each_encoding_is_undone() {
        for (name, body) in [
            ("gzip", all_of(GzipEncoder::new(TEXT)).await),
            ("X-Gzip", all_of(GzipEncoder::new(TEXT)).await),
            ("deflate", all_of(ZlibEncoder::new(TEXT)).await),
            ("deflate", all_of(DeflateEncoder::new(TEXT)).await),
            ("br", all_of(BrotliEncoder::new(TEXT)).await),
            ("zstd", all_of(ZstdEncoder::new(TEXT)).await),
            ("UTF-8, identity,,chunked", TEXT.to_vec()),
        ] {
            assert_eq!(decode(name, body).await.unwrap(), TEXT, "{name}");
        }
    }

    #[tokio::test]
    async fn the_last_encoding_is_undone_first() {
        let inner = all_of(GzipEncoder::new(TEXT)).await;
        let outer = all_of(ZstdEncoder::new(&inner[..])).await;

        assert_eq!(decode("gzip, zstd", outer.clone()).await.unwrap(), TEXT);
        assert!(
            failure("zstd, gzip", outer)
                .await
                .contains("in gzip and zstd, cannot be decoded")
        );
    }

    #[tokio::test]
    async fn every_member_of_a_body_is_decoded() {
        let gzip = all_of(GzipEncoder::new(TEXT)).await;
        let zstd = all_of(ZstdEncoder::new(TEXT)).await;

        assert_eq!(
            decode("gzip", gzip.repeat(2)).await.unwrap(),
            TEXT.repeat(2)
        );
        assert_eq!(
            decode("zstd", zstd.repeat(2)).await.unwrap(),
            TEXT.repeat(2)
        );
    }

    #[tokio::test]
    async fn a_body_that_is_cut_short_is_an_error() {
        let mut body = all_of(GzipEncoder::new(TEXT)).await;
        body.truncate(body.len() / 2);

        assert!(failure("gzip", body).await.contains("cannot be decoded"));
    }

    #[tokio::test]
    async fn an_unknown_encoding_is_an_error_unless_there_is_no_body() {
        assert!(
            failure("compress", TEXT.to_vec())
                .await
                .contains("unknown encoding")
        );
        assert_eq!(decode("compress", Vec::new()).await.unwrap(), b"");
    }

    #[test]
    fn a_fifth_layer_is_refused() {
        assert!(Layers::parse("gzip,br,identity,gzip,br").is_ok());
        assert!(Layers::parse("gzip,br,gzip,br,gzip").is_err());
    }

    #[tokio::test]
    async fn the_limit_holds_for_the_decoded_size() {
        let mebibyte = all_of(ZstdEncoder::new(&vec![0; 1 << 20][..])).await;
        let mut body = mebibyte.repeat(LARGEST_BODY >> 20);
        assert_eq!(
            decode("zstd", body.clone()).await.unwrap().len(),
            LARGEST_BODY
        );

        body.extend(all_of(ZstdEncoder::new(&b"x"[..])).await);
        assert!(failure("zstd", body).await.contains("larger than 16 MiB"));
    }

    #[test]
    fn what_is_offered_is_what_is_accepted() {
        let accepted: Vec<_> = Compression::ALL
            .into_iter()
            .map(Compression::name)
            .filter(|name| is_accepted(name))
            .collect();

        assert_eq!(accepted.join(", "), ACCEPTED);
    }
}
