//! A WebSocket after its upgrade. The client's messages pass unchanged, and the server's are masked whole.

use std::io;
use std::sync::Arc;

use hushgate_connect::decode::LARGEST_BODY;
use hushgate_redact::{Labels, Masker};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

const FINAL: u8 = 0x80;
const EXTENSIONS: u8 = 0x70;
const CONTROL: u8 = 0x08;

/// With no extension, since a compressed message could not be masked.
pub fn announce(headers: &mut HeaderMap) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
}

pub async fn relay(client: OnUpgrade, server: OnUpgrade, masker: Arc<Masker>) -> io::Result<()> {
    let (client, server) = tokio::try_join!(client, server).map_err(io::Error::other)?;
    let [(mut from_client, to_client), (from_server, mut to_server)] =
        [client, server].map(|side| tokio::io::split(TokioIo::new(side)));
    tokio::select! {
        outcome = tokio::io::copy(&mut from_client, &mut to_server) => outcome.map(drop),
        outcome = mask_messages(BufReader::new(from_server), to_client, &masker) => outcome,
    }
}

async fn mask_messages(
    mut server: impl AsyncRead + Unpin,
    mut client: impl AsyncWrite + Unpin,
    masker: &Masker,
) -> io::Result<()> {
    let (mut kind, mut message) = (0, Vec::new());
    loop {
        let Ok(first) = server.read_u8().await else {
            return client.shutdown().await;
        };
        let length = match server.read_u8().await? {
            short @ ..126 => u64::from(short),
            126 => server.read_u16().await?.into(),
            127 => server.read_u64().await?,
            _ => u64::MAX,
        };
        if first & EXTENSIONS != 0 || length > (LARGEST_BODY - message.len()) as u64 {
            return Err(io::Error::other("a message that cannot be masked"));
        }
        let mut payload = vec![0; length as usize];
        server.read_exact(&mut payload).await?;
        if first & CONTROL != 0 {
            client
                .write_all(&frame(first, &masker.mask(&payload, &mut Labels::new())))
                .await?;
        } else {
            kind |= first;
            message.append(&mut payload);
            if first & FINAL != 0 {
                client
                    .write_all(&frame(
                        std::mem::take(&mut kind),
                        &masker.mask(&std::mem::take(&mut message), &mut Labels::new()),
                    ))
                    .await?;
            }
        }
        client.flush().await?;
    }
}

fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    match payload.len() {
        length @ ..126 => [&[first, length as u8][..], payload].concat(),
        length @ 126..=0xffff => {
            [&[first, 126][..], &(length as u16).to_be_bytes(), payload].concat()
        }
        length => [&[first, 127][..], &(length as u64).to_be_bytes(), payload].concat(),
    }
}
