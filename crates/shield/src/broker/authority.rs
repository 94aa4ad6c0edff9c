//! A certificate authority for one run. Its key never leaves this process's memory.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use hushgate_connect::{Error, connector};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pub certificate: String,
}

fn params(name: &str, alternative_names: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let (mut params, now) = (
        CertificateParams::new(alternative_names)?,
        rcgen::date_time_ymd(1970, 1, 1) + UNIX_EPOCH.elapsed().unwrap_or_default(),
    );
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (now - DAY, now + 90 * DAY);
    Ok(params)
}

impl Authority {
    pub fn new() -> Result<Self, rcgen::Error> {
        let (mut params, key) = (params("hushgate broker", Vec::new())?, KeyPair::generate()?);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        // Strict verifiers, such as Python's since 3.13, insist on this and on the key identifier below.
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Self {
            certificate: params.self_signed(&key)?.pem(),
            issuer: Issuer::new(params, key),
        })
    }

    pub fn server_for(&self, host: &str) -> Result<Arc<ServerConfig>, Error> {
        let issue = || {
            let (mut params, key) = (
                params("hushgate", vec![host.trim_matches(['[', ']']).to_owned()])?,
                KeyPair::generate()?,
            );
            params.use_authority_key_identifier_extension = true;
            params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
            params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
            Ok::<_, rcgen::Error>((
                params.signed_by(&key, &self.issuer)?,
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            ))
        };
        let (certificate, key) = issue().map_err(Error::failed)?;
        let versions = ServerConfig::builder_with_provider(connector::provider())
            .with_safe_default_protocol_versions()
            .map_err(Error::failed)?;
        let mut config = versions
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key)
            .map_err(Error::failed)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config))
    }
}
