//! What the broker's tests share: made-up keys with their stand-ins, and bodies in pieces.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::{fs, io};

use hushgate_connect::network::Socket;
use hushgate_connect::{Destination, tls};
use hushgate_core::HostRule;
use hushgate_inventory::{Context, Injection, Inventory, audit};
use hyper::body::{Body, Bytes, Frame};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tempfile::TempDir;
use tokio_rustls::TlsConnector;

use super::gate::{Admitted, Gate};
use crate::stand_ins::{Environment, Exemptions, Shared, StandIns};

/// The keys of a [`World`]. Those of AWS and OpenAI have built-in hosts, and `LOOSE_KEY` has none.
const KEYS: [&str; 9] = [
    "SHOP_KEY",
    "MAIL_KEY",
    "PADDED_KEY",
    "LINES_KEY",
    "LOOSE_KEY",
    "OPENAI_API_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];

const CONFIG: &str = r#"
[keys.SHOP_KEY]
hosts = ["shop.test"]

[keys.MAIL_KEY]
hosts = ["mail.test"]
send_in = ["path", "body"]

[keys.PADDED_KEY]
hosts = ["mail.test"]

[keys.LINES_KEY]
hosts = ["mail.test"]
"#;

/// Returns the made-up value of one of [`KEYS`].
pub fn value(key: &str) -> String {
    let noise = data_encoding::BASE32_NOPAD
        .encode(ring::digest::digest(&ring::digest::SHA256, key.as_bytes()).as_ref());
    match key {
        // Each part of a request must escape something in this one.
        "MAIL_KEY" => "Zq81/Lm42:Rt07+Vw55\"Hy37&Pd90".to_owned(),
        "PADDED_KEY" => format!("{}A==", &noise[..29]),
        "LINES_KEY" => format!("{}\n{}", &noise[..20], &noise[20..40]),
        "AWS_ACCESS_KEY_ID" => format!("AKIA{}", &noise[..16]),
        _ => noise[..40].to_owned(),
    }
}

/// A scratch home whose environment has [`KEYS`], and the stand-ins for them.
pub struct World {
    pub stand_ins: Shared,
    context: Context,
    /// The environment that an agent would get.
    environment: Environment,
    _home: TempDir,
}

impl World {
    pub fn new() -> Self {
        Self::with_variables(&[])
    }

    /// Makes a world whose user also has these `variables`.
    pub fn with_variables(variables: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut environment: Environment = KEYS
            .into_iter()
            .map(|key| (key.into(), value(key).into()))
            .collect();
        environment.insert("HOME".into(), home.path().into());

        let mut context = Context {
            directory: home.path().join("project"),
            environment: environment.clone(),
            policy_file: home.path().join("none"),
        };
        for (name, value) in variables {
            context.environment.insert(name.into(), value.into());
        }
        let config_folder = context.config_folder().unwrap();
        fs::create_dir_all(&config_folder).unwrap();
        fs::write(config_folder.join("config.toml"), CONFIG).unwrap();
        fs::create_dir(&context.directory).unwrap();

        let inventory = Inventory::load(context.clone(), Injection::None).unwrap();
        let mut stand_ins = StandIns::new(inventory, Exemptions::default()).unwrap();
        stand_ins.begin(&mut environment, &mut []).unwrap();
        Self {
            stand_ins: stand_ins.share(),
            context,
            environment,
            _home: home,
        }
    }

    /// Returns what an agent has in place of the value of `key`.
    pub fn stand_in(&self, key: &str) -> &str {
        let text = self.environment[OsStr::new(key)].to_str().unwrap();
        assert_ne!(text, value(key));
        text
    }

    pub fn gate(&self, only_hosts: Option<Vec<HostRule>>) -> Arc<Gate> {
        Gate::new(self.stand_ins.clone(), self.context.clone(), only_hosts)
    }

    /// Admits a connection to `url`, without making it.
    pub fn admitted(&self, url: &str) -> Admitted {
        self.gate(None).admit(destination(url)).unwrap()
    }

    /// Returns each entry of the audit log as `outcome [keys] destination`.
    pub fn audit_log(&self) -> Vec<String> {
        let text = fs::read_to_string(audit::path(&self.context).unwrap()).unwrap_or_default();
        let mut entries = Vec::new();
        for line in text.lines() {
            let entry: serde_json::Value = serde_json::from_str(line).unwrap();
            let summary = format!(
                "{} {} {}",
                entry["outcome"], entry["keys"], entry["destination"]
            );
            entries.push(summary.replace('"', ""));
        }
        entries
    }
}

pub fn destination(url: &str) -> Destination {
    Destination::parse(url).unwrap()
}

pub fn rules(hosts: &[&str]) -> Vec<HostRule> {
    hosts.iter().map(|host| host.parse().unwrap()).collect()
}

/// Starts TLS on `socket`, as a client that wants `name` and trusts only the PEM in `bundle`.
pub async fn tls_client<S: Socket>(
    socket: S,
    bundle: &[u8],
    name: &str,
) -> io::Result<tokio_rustls::client::TlsStream<S>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle).map(Result::unwrap));
    let config = ClientConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();

    let name = ServerName::try_from(name.to_owned()).unwrap();
    TlsConnector::from(Arc::new(config))
        .connect(name, socket)
        .await
}

/// A body of unknown length, whose frames follow each other without a pause.
pub struct Frames(pub VecDeque<io::Result<Frame<Bytes>>>);

impl Frames {
    /// Cuts `bytes` into frames of `size` bytes.
    pub fn of(bytes: impl AsRef<[u8]>, size: usize) -> Self {
        let pieces = bytes.as_ref().chunks(size).map(Bytes::copy_from_slice);
        Self(pieces.map(|piece| Ok(Frame::data(piece))).collect())
    }
}

impl Body for Frames {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut task::Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready(self.0.pop_front())
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_empty()
    }
}
