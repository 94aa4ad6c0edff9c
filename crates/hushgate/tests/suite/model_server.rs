//! The HTTP side of a scripted model, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::Value;

/// The status, the content type and the body.
pub type Response = (u16, &'static str, String);

/// `answer` gets each request's head and body. Returns the base URL.
pub fn serve(answer: impl Fn(&str, &str) -> Response + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || exchange(connection, &*answer));
        }
    });
    url
}

fn exchange(mut connection: TcpStream, answer: &dyn Fn(&str, &str) -> Response) -> io::Result<()> {
    let (mut reader, mut head, mut body) =
        (BufReader::new(&connection), String::new(), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head
        .to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let (status, kind, reply) = answer(&head, &body);
    let length = reply.len();
    write!(
        connection,
        "HTTP/1.1 {status} OK\r\nconnection: close\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n\r\n{reply}"
    )
}

pub fn path(head: &str) -> &str {
    head.split([' ', '?']).nth(1).unwrap_or_default()
}

pub fn events(events: &[Value]) -> Response {
    let written = |event: &Value| {
        let name = event["type"]
            .as_str()
            .map(|name| format!("event: {name}\n"));
        format!("{}data: {event}\n\n", name.unwrap_or_default())
    };
    (
        200,
        "text/event-stream",
        events.iter().map(written).collect(),
    )
}

/// A search for a secret in a compressed or chunked request would prove nothing.
pub fn assert_searchable(requests: &[(String, String)]) {
    let heads: String = requests
        .iter()
        .map(|(head, _)| head.to_lowercase())
        .collect();
    assert!(
        !heads.contains("\ncontent-encoding") && !heads.contains("\ntransfer-encoding"),
        "{heads}"
    );
}
