//! The certificate authority of one run, which lets the broker answer for a host.
//!
//! Security property: its key never leaves this process's memory.

use std::time::{Duration, UNIX_EPOCH};

use hushgate_connect::{Destination, Error, tls};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The number of days for which a certificate is valid.
const DAYS_VALID: u32 = 90;

/// A certificate authority that only the programs of one run trust.
pub(super) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
}

impl Authority {
    /// Makes an authority with a new key.
    pub fn new() -> Result<Self, rcgen::Error> {
        let mut params = params("hushgate broker", Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        // Strict verifiers, such as Python's since 3.13, insist on the usages.
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];

        let key = KeyPair::generate()?;
        let certificate = params.self_signed(&key)?.pem();
        Ok(Self {
            issuer: Issuer::new(params, key),
            certificate,
        })
    }

    /// Returns the authority's own certificate, as PEM.
    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    /// Returns the TLS settings of a server, with a new certificate for the host of `destination`.
    pub fn server_for(&self, destination: &Destination) -> Result<ServerConfig, Error> {
        let key = KeyPair::generate().map_err(Error::failed)?;
        let certificate = self
            .issue(destination.bare_host(), &key)
            .map_err(Error::failed)?;
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());

        ServerConfig::builder_with_provider(tls::provider())
            .with_safe_default_protocol_versions()
            .map_err(Error::failed)?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key)
            .map_err(Error::failed)
    }

    /// Certifies that `key` belongs to the server `host`, which is a name or an address.
    fn issue(&self, host: &str, key: &KeyPair) -> Result<rcgen::Certificate, rcgen::Error> {
        let mut params = params("hushgate", vec![host.to_owned()])?;
        // Strict verifiers insist on this too.
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.signed_by(key, &self.issuer)
    }
}

/// Describes a certificate that is valid from yesterday, which allows for a clock that is behind.
fn params(common_name: &str, hosts: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let now = rcgen::date_time_ymd(1970, 1, 1) + UNIX_EPOCH.elapsed().unwrap_or_default();

    let mut params = CertificateParams::new(hosts)?;
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    params.not_before = now - DAY;
    params.not_after = now + DAYS_VALID * DAY;
    Ok(params)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio_rustls::TlsAcceptor;

    use super::*;
    use crate::broker::testing::{destination, tls_client};

    /// Tells whether a client that trusts `trusted` and wants `name` accepts the server of `url`.
    async fn is_accepted(issuer: &Authority, url: &str, trusted: &Authority, name: &str) -> bool {
        let (client, server) = tokio::io::duplex(16 << 10);
        let config = issuer.server_for(&destination(url)).unwrap();
        tokio::spawn(TlsAcceptor::from(Arc::new(config)).accept(server));

        tls_client(client, trusted.certificate().as_bytes(), name)
            .await
            .is_ok()
    }

    #[tokio::test]
    async fn a_certificate_is_valid_for_its_name_or_address() {
        let authority = Authority::new().unwrap();

        for (url, name) in [
            ("https://API.test.:8443", "api.test"),
            ("https://127.0.0.1", "127.0.0.1"),
            ("https://[::1]", "::1"),
        ] {
            assert!(
                is_accepted(&authority, url, &authority, name).await,
                "{url}"
            );
        }
    }

    #[tokio::test]
    async fn a_certificate_is_valid_for_no_other_host() {
        let authority = Authority::new().unwrap();

        for name in ["other.test", "eu.api.test"] {
            assert!(!is_accepted(&authority, "https://api.test", &authority, name).await);
        }
    }

    #[tokio::test]
    async fn one_run_does_not_trust_another() {
        let first = Authority::new().unwrap();
        let second = Authority::new().unwrap();

        assert!(!is_accepted(&first, "https://api.test", &second, "api.test").await);
    }

    #[test]
    fn what_is_published_has_no_key() {
        let authority = Authority::new().unwrap();

        assert!(
            authority
                .certificate()
                .starts_with("-----BEGIN CERTIFICATE-----")
        );
        assert_eq!(authority.certificate().matches("-----BEGIN").count(), 1);
    }
}
