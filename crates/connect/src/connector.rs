//! Names, sockets and TLS. Proxy variables are ignored: a proxy would resolve the name again, unchecked.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::client::TlsStream;

use crate::Error;
use crate::address::VettedAddr;

/// How long an address gets before the next is tried.
const PATIENCE: Duration = Duration::from_secs(3);

pub type Body = BoxBody<Bytes, io::Error>;

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into())
        .map_err(|never| match never {})
        .boxed()
}

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

#[allow(async_fn_in_trait, reason = "only hushgate implements it")]
pub trait Network {
    async fn resolve(&self, name: &str, port: u16) -> io::Result<Vec<SocketAddr>>;
    async fn dial(&self, address: VettedAddr) -> io::Result<Box<dyn Socket>>;
}

pub struct System;

impl Network for System {
    async fn resolve(&self, name: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        Ok(tokio::net::lookup_host((name, port)).await?.collect())
    }

    async fn dial(&self, address: VettedAddr) -> io::Result<Box<dyn Socket>> {
        let socket = tokio::net::TcpStream::connect(address.get()).await?;
        socket.set_nodelay(true)?;
        Ok(Box::new(socket))
    }
}

/// With `tls_name`, the server must prove that it has that name.
pub async fn connect(
    network: &impl Network,
    addresses: &[VettedAddr],
    tls_name: Option<&str>,
) -> Result<Box<dyn Socket>, Error> {
    let (last, others) = addresses
        .split_last()
        .ok_or(Error::Blocked("the name has no address".to_owned()))?;
    let dial = async {
        for address in others {
            if let Ok(Ok(socket)) = tokio::time::timeout(PATIENCE, network.dial(*address)).await {
                return Ok(socket);
            }
        }
        network.dial(*last).await
    };
    let socket = dial.await.map_err(Error::failed)?;
    let Some(name) = tls_name else {
        return Ok(socket);
    };
    Ok(Box::new(
        secure(socket, name, Arc::new(tls_config()?)).await?,
    ))
}

/// One request on a connection of its own.
pub async fn send_once(
    socket: impl Socket + 'static,
    request: Request<Body>,
) -> Result<Response<Incoming>, Error> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket))
        .await
        .map_err(Error::failed)?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await.map_err(Error::failed)
}

/// Runs `work` on this thread, and drops what it has left running.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .enable_time()
        .build()?;
    let outcome = runtime.block_on(work);
    // A name lookup cannot be interrupted, and must not be waited for.
    runtime.shutdown_background();
    Ok(outcome)
}

pub fn provider() -> Arc<CryptoProvider> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but adds nothing to the hook's start-up"
    )]
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn tls_config() -> Result<ClientConfig, Error> {
    let versions =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(versions
        .map_err(Error::failed)?
        .with_root_certificates(roots())
        .with_no_client_auth())
}

pub async fn secure(
    socket: Box<dyn Socket>,
    name: &str,
    config: Arc<ClientConfig>,
) -> Result<TlsStream<Box<dyn Socket>>, Error> {
    let name =
        ServerName::try_from(name.trim_matches(['[', ']']).to_owned()).map_err(Error::failed)?;
    tokio_rustls::TlsConnector::from(config)
        .connect(name, socket)
        .await
        .map_err(Error::failed)
}

pub fn system_bundle() -> Option<&'static Path> {
    let usual = [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
    ];
    usual
        .into_iter()
        .map(Path::new)
        .find(|bundle| bundle.exists())
}

fn roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    // The library takes these variables in place of the system's roots.
    if ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .iter()
        .any(|variable| std::env::var_os(variable).is_some())
    {
        roots.add_parsable_certificates(
            rustls_native_certs::load_certs_from_paths(system_bundle(), None).certs,
        );
    }
    roots
}
