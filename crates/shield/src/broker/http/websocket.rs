//! Relays a WebSocket (RFC 6455) after its upgrade.
//!
//! Security property: the client's messages pass unchanged, so they get no values. Each of the
//! server's is masked whole, and one that cannot be masked ends the connection.

use std::io;
use std::sync::Arc;

use hushgate_connect::decode::LARGEST_BODY;
use hushgate_platform::debug;
use hushgate_redact::{Labels, Masker};
use hyper::Request;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

/// The bit of a frame's first byte that marks the last frame of a message.
const FINAL: u8 = 0x80;

/// The bits of a frame's first byte that only an extension, such as compression, may set.
const EXTENSIONS: u8 = 0x70;

/// The bit of a frame's first byte that marks a close, a ping or a pong.
const CONTROL: u8 = 0x08;

/// The second byte of a frame whose length follows in 16 bits. A lower one is the length itself.
const LENGTH_IN_16_BITS: u8 = 126;

/// The second byte of a frame whose length follows in 64 bits.
const LENGTH_IN_64_BITS: u8 = 127;

/// Returns the client's side of the WebSocket that `request` asks for, if it asks for one.
pub(super) fn requested_by<B>(request: &mut Request<B>) -> Option<OnUpgrade> {
    let protocol = request.headers().get(header::UPGRADE)?;
    if !protocol.as_bytes().eq_ignore_ascii_case(b"websocket") {
        return None;
    }
    Some(hyper::upgrade::on(request))
}

/// Makes `headers` those of an upgrade with no extension, as a compressed message cannot be masked.
pub(super) fn announce(headers: &mut HeaderMap) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
}

/// Waits for both upgrades, and passes messages both ways until either side ends.
pub(super) async fn relay(client: OnUpgrade, server: OnUpgrade, masker: Arc<Masker>) {
    if let Err(error) = try_relay(client, server, &masker).await {
        debug!("a WebSocket ended with an error", cause = &error);
    }
}

async fn try_relay(client: OnUpgrade, server: OnUpgrade, masker: &Masker) -> io::Result<()> {
    let (client, server) = tokio::try_join!(client, server).map_err(io::Error::other)?;
    let (mut from_client, to_client) = tokio::io::split(TokioIo::new(client));
    let (from_server, mut to_server) = tokio::io::split(TokioIo::new(server));

    tokio::select! {
        copied = tokio::io::copy(&mut from_client, &mut to_server) => copied.and(Ok(())),
        outcome = mask_messages(BufReader::new(from_server), to_client, masker) => outcome,
    }
}

/// Sends each message of `server` to `client`, masked and in one frame.
async fn mask_messages(
    mut server: impl AsyncRead + Unpin,
    mut client: impl AsyncWrite + Unpin,
    masker: &Masker,
) -> io::Result<()> {
    let mut message = Frame::default();
    while let Some(frame) = Frame::read(&mut server, LARGEST_BODY - message.payload.len()).await? {
        if frame.first & CONTROL != 0 {
            // It may come between the frames of a message, and does not wait for that to end.
            client.write_all(&frame.masked(masker)).await?;
        } else {
            message.append(frame);
            if message.first & FINAL != 0 {
                let complete = std::mem::take(&mut message);
                client.write_all(&complete.masked(masker)).await?;
            }
        }
        client.flush().await?;
    }
    client.shutdown().await
}

/// A frame from a server, or several that were joined.
#[derive(Default)]
struct Frame {
    /// The first byte, which has the flags and the kind of message.
    first: u8,
    payload: Vec<u8>,
}

impl Frame {
    /// Reads a frame of at most `room` bytes, or returns `None` if the server has gone before it.
    async fn read(server: &mut (impl AsyncRead + Unpin), room: usize) -> io::Result<Option<Self>> {
        let Ok(first) = server.read_u8().await else {
            return Ok(None);
        };
        let length = match server.read_u8().await? {
            short @ ..LENGTH_IN_16_BITS => u64::from(short),
            LENGTH_IN_16_BITS => server.read_u16().await?.into(),
            LENGTH_IN_64_BITS => server.read_u64().await?,
            // The top bit marks a scrambled payload, which only a client may send.
            _ => return Err(cannot_be_masked()),
        };
        if first & EXTENSIONS != 0 || length > room as u64 {
            return Err(cannot_be_masked());
        }

        let mut payload = vec![0; length as usize];
        server.read_exact(&mut payload).await?;
        Ok(Some(Self { first, payload }))
    }

    /// Adds the next frame of a message. Only its first has a kind, and only its last is final.
    fn append(&mut self, mut next: Self) {
        self.first |= next.first;
        self.payload.append(&mut next.payload);
    }

    /// Returns the bytes of this frame, with its payload masked.
    fn masked(&self, masker: &Masker) -> Vec<u8> {
        encode(self.first, &masker.mask(&self.payload, &mut Labels::new()))
    }
}

/// Returns the bytes of a server's frame, with its length in the shortest form.
fn encode(first: u8, payload: &[u8]) -> Vec<u8> {
    let length = payload.len();
    if length < usize::from(LENGTH_IN_16_BITS) {
        [&[first, length as u8][..], payload].concat()
    } else if let Ok(length) = u16::try_from(length) {
        [
            &[first, LENGTH_IN_16_BITS][..],
            &length.to_be_bytes(),
            payload,
        ]
        .concat()
    } else {
        [
            &[first, LENGTH_IN_64_BITS][..],
            &(length as u64).to_be_bytes(),
            payload,
        ]
        .concat()
    }
}

fn cannot_be_masked() -> io::Error {
    io::Error::other("a message that cannot be masked")
}

#[cfg(test)]
mod tests {
    use hushgate_core::Secret;
    use hushgate_redact::{Builder, Role};

    use super::*;

    const VALUE: &[u8] = b"fakeZq81Lm42Rt07Vw55Hy37";
    const STAND_IN: &str = "HUSHFAKE0123456789AB";

    const CONTINUATION: u8 = 0x00;
    const TEXT: u8 = 0x01;
    const BINARY: u8 = 0x02;
    const CLOSE: u8 = 0x08;
    const PING: u8 = 0x09;

    /// Returns what a client gets of a server's `frames`, and the error that ends them, if any.
    async fn relayed(frames: &[Vec<u8>]) -> (Vec<u8>, Option<String>) {
        let mut masker = Builder::for_programs(vec![(Secret::new(VALUE), STAND_IN.to_owned())]);
        masker.secret("KEY", VALUE, Role::Value);

        let mut client = Vec::new();
        let outcome = mask_messages(&frames.concat()[..], &mut client, &masker.build()).await;
        (client, outcome.err().map(|error| error.to_string()))
    }

    #[test]
    fn a_length_is_written_in_its_shortest_form() {
        assert_eq!(encode(FINAL | TEXT, b"Hello"), b"\x81\x05Hello");
        for (length, head) in [
            (125, &[0x82, 125][..]),
            (126, &[0x82, 126, 0, 126]),
            (65_535, &[0x82, 126, 255, 255]),
            (65_536, &[0x82, 127, 0, 0, 0, 0, 0, 1, 0, 0]),
        ] {
            let payload = vec![b' '; length];
            assert_eq!(encode(FINAL | BINARY, &payload), [head, &payload].concat());
        }
    }

    #[tokio::test]
    async fn frames_of_every_length_pass_as_they_are() {
        let frames =
            [0, 125, 126, 65_535, 65_536].map(|length| encode(FINAL | BINARY, &vec![b' '; length]));

        assert_eq!(relayed(&frames).await, (frames.concat(), None));
    }

    #[tokio::test]
    async fn a_value_is_masked_wherever_its_message_is_split() {
        for cut in 0..=VALUE.len() {
            let (client, _) = relayed(&[
                encode(TEXT, &VALUE[..cut]),
                encode(FINAL | PING, b"ping"),
                encode(FINAL | CONTINUATION, &VALUE[cut..]),
                encode(FINAL | BINARY, b"next"),
            ])
            .await;

            let expected = [
                encode(FINAL | PING, b"ping"),
                encode(FINAL | TEXT, STAND_IN.as_bytes()),
                encode(FINAL | BINARY, b"next"),
            ];
            assert_eq!(client, expected.concat(), "cut at {cut}");
        }
    }

    #[tokio::test]
    async fn the_reason_for_closing_is_masked() {
        let code = &1008_u16.to_be_bytes()[..];

        let (client, _) = relayed(&[encode(FINAL | CLOSE, &[code, VALUE].concat())]).await;

        assert_eq!(
            client,
            encode(FINAL | CLOSE, &[code, STAND_IN.as_bytes()].concat())
        );
    }

    #[tokio::test]
    async fn what_cannot_be_masked_ends_the_connection() {
        let compressed = encode(FINAL | 0x40 | TEXT, b"x");
        let scrambled = vec![FINAL | TEXT, 0x81, 1, 2, 3, 4, b'x'];
        let endless = [&[FINAL | TEXT, LENGTH_IN_64_BITS][..], &[0xff; 8]].concat();
        let too_large_in_all = [
            encode(TEXT, &vec![0; LARGEST_BODY]),
            encode(FINAL | CONTINUATION, b"x"),
        ]
        .concat();

        for frames in [compressed, scrambled, endless, too_large_in_all] {
            let (client, error) = relayed(&[frames]).await;

            assert!(client.is_empty());
            assert_eq!(error.unwrap(), "a message that cannot be masked");
        }
    }

    #[tokio::test]
    async fn nothing_is_sent_of_a_message_that_never_ends() {
        assert_eq!(
            relayed(&[encode(TEXT, &VALUE[..20])]).await,
            (Vec::new(), None)
        );

        let (client, error) = relayed(&[encode(FINAL | TEXT, VALUE)[..20].to_vec()]).await;
        assert!(client.is_empty() && error.is_some());
    }

    #[test]
    fn only_a_websocket_is_upgraded_to_and_with_no_extension() {
        let mut other = Request::get("/").header("upgrade", "h2c").body(()).unwrap();
        assert!(requested_by(&mut other).is_none());

        let mut request = Request::get("/")
            .header("upgrade", "WebSocket")
            .header("sec-websocket-extensions", "permessage-deflate")
            .body(())
            .unwrap();
        assert!(requested_by(&mut request).is_some());

        announce(request.headers_mut());
        assert!(!request.headers().contains_key("sec-websocket-extensions"));
    }
}
