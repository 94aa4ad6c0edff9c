//! Secures a connection with TLS, and finds the roots that its server is verified against.
//!
//! Security property: no setting turns verification off.

use std::path::Path;
use std::sync::Arc;

use hushgate_platform::debug;
use hushgate_platform::log::{Cause, Name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use rustls_native_certs::CertificateResult;
use tokio_rustls::TlsConnector;

use crate::network::Socket;
use crate::{Destination, Error};

/// The name of HTTP/2 in a handshake.
pub const HTTP2: &[u8] = b"h2";

/// The name of HTTP/1.1 in a handshake.
pub const HTTP1: &[u8] = b"http/1.1";

/// The files in which the usual systems keep their roots.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// The variables whose roots `rustls_native_certs` takes in place of the system's.
const ROOT_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

/// A connection to a server that has proved its name.
pub type Verified = tokio_rustls::client::TlsStream<Box<dyn Socket>>;

/// Returns the cryptography that all of hushgate's TLS uses.
pub fn provider() -> Arc<CryptoProvider> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but adds nothing to the hook's start-up"
    )]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Makes a client's settings. This is slow, because it loads the roots from disk.
pub fn client_config() -> Result<ClientConfig, Error> {
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(Error::failed)?
        .with_root_certificates(roots())
        .with_no_client_auth();
    Ok(config)
}

/// Starts TLS on `socket`. The server must prove that it is the host of `destination`.
pub async fn handshake(
    socket: Box<dyn Socket>,
    destination: &Destination,
    config: Arc<ClientConfig>,
) -> Result<Verified, Error> {
    let name = ServerName::try_from(destination.bare_host().to_owned()).map_err(Error::failed)?;
    match TlsConnector::from(config).connect(name, socket).await {
        Ok(verified) => Ok(verified),
        Err(error) => {
            debug!(
                "the TLS handshake with a server failed",
                host = Name(destination.host()),
                cause = &error
            );
            Err(Error::failed(error))
        }
    }
}

/// Returns the file that holds the system's roots, if it is in a usual place.
pub fn system_bundle() -> Option<&'static Path> {
    SYSTEM_BUNDLES
        .into_iter()
        .map(Path::new)
        .find(|bundle| bundle.exists())
}

/// Loads the system's roots, and those that [`ROOT_VARIABLES`] name.
fn roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    add_roots(&mut roots, rustls_native_certs::load_native_certs());

    let is_system_left_out = ROOT_VARIABLES
        .iter()
        .any(|variable| std::env::var_os(variable).is_some());
    if is_system_left_out {
        let of_system = rustls_native_certs::load_certs_from_paths(system_bundle(), None);
        add_roots(&mut roots, of_system);
    }

    debug!("loaded the trusted roots", roots = roots.len());
    roots
}

fn add_roots(roots: &mut RootCertStore, loaded: CertificateResult) {
    for error in &loaded.errors {
        // The parser's own error can quote a line of the file, which may hold a private key.
        match &error.kind {
            rustls_native_certs::ErrorKind::Io { inner, path } => {
                debug!(
                    "could not read trusted roots",
                    path = path,
                    cause = Cause(inner)
                );
            }
            _ => debug!("could not load trusted roots", step = error.context),
        }
    }
    roots.add_parsable_certificates(loaded.certs);
}
