//! A web server on loopback that notes every connection and request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Web {
    pub port: u16,
    /// One for each connection, empty if no request came.
    requests: Arc<Mutex<Vec<String>>>,
}

pub fn response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    [
        format!(
            "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n",
            body.len()
        )
        .as_bytes(),
        body,
    ]
    .concat()
}

pub fn redirect(status: u16, location: &str) -> Vec<u8> {
    response(status, &format!("location: {location}\r\n"), "")
}

impl Web {
    pub fn start(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> Self {
        Self::serve("127.0.0.1", None, answer)
    }

    /// Answers with the request.
    pub fn echo() -> Self {
        Self::start(|request| response(200, "", request))
    }

    /// The same, at another address of the loopback device.
    pub fn echo_at(address: &str) -> Self {
        Self::serve(address, None, |request| response(200, "", request))
    }

    /// Also returns its certificate, which is for `name`.
    pub fn echo_with_tls(name: &str) -> (Self, String) {
        let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let key = PrivateKeyDer::try_from(issued.signing_key.serialize_der()).unwrap();
        #[expect(deprecated, reason = "the provider that hushgate uses")]
        let builder =
            ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![issued.cert.der().clone()], key);
        (
            Self::serve("127.0.0.1", Some(Arc::new(config.unwrap())), |request| {
                response(200, "", request)
            }),
            issued.cert.pem(),
        )
    }

    fn serve(
        address: &str,
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(&str) -> Vec<u8> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind((address, 0)).unwrap();
        let web = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
        };
        let requests = web.requests.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                requests.lock().unwrap().push(String::new());
                let note = |request: &str| {
                    request.clone_into(requests.lock().unwrap().last_mut().unwrap());
                    answer(request)
                };
                let _ = match &tls {
                    Some(config) => exchange(
                        StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket),
                        note,
                    ),
                    None => exchange(socket, note),
                };
            }
        });
        web
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// Keeps the connection open until the client closes it.
fn exchange(socket: impl Read + Write, answer: impl Fn(&str) -> Vec<u8>) -> io::Result<u64> {
    let (mut socket, mut request) = (BufReader::new(socket), String::new());
    while socket.read_line(&mut request)? > 2 {}
    let length = request
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    socket
        .by_ref()
        .take(length.unwrap_or(0))
        .read_to_string(&mut request)?;
    socket.get_mut().write_all(&answer(&request))?;
    io::copy(&mut socket, &mut io::sink())
}
