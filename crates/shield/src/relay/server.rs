//! Accepts the sandbox's requests, answers each on a thread of its own, and logs it.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hushgate_core::quote::printable;
use hushgate_inventory::audit::{Event, Outcome, Tally};
use hushgate_platform::debug;

use super::wire::{self, Kind, LARGEST_FRAME, Request};
use super::{SOCKET, Terms, signing, transfer};
use crate::stand_ins::Shared;

/// How many requests are served at once.
const MOST_CLIENTS: usize = 64;

/// The pause after a connection could not be accepted, as when no descriptor is left.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// The code with which ssh ends if it fails by itself.
pub const FAILED: u8 = 255;

/// All that a request is answered with.
pub struct Service {
    pub terms: Terms,
    /// A folder that the sandbox cannot change, and of which it sees only the socket.
    pub folder: PathBuf,
    pub tally: Tally,
    pub stand_ins: Shared,
}

/// What the audit log says of one request.
pub struct Entry {
    pub tool: &'static str,
    /// What stands for the user's key, once it is used.
    pub key: Option<&'static str>,
    pub destination: Option<String>,
}

/// Why a request did not run to its end.
pub enum Stop {
    /// It is not allowed, for this reason.
    Refused(String),
    /// The client has left.
    HungUp,
    Failed(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl Service {
    /// Counts `entry` in the audit log.
    pub fn log(&self, entry: &Entry, outcome: Outcome) {
        let mut event = Event::new(entry.tool, outcome).with_keys(entry.key.map(String::from));
        event.destination = entry.destination.as_deref().map(printable);
        self.tally
            .record(&event, self.stand_ins.snapshot().masker());
    }

    /// Answers the one request of `client`.
    fn answer(&self, client: &Arc<Client>) {
        let mut entry = Entry {
            tool: "git",
            key: None,
            destination: None,
        };
        let outcome = self.carry_out(client, &mut entry);
        self.conclude(client, &entry, outcome);
    }

    fn carry_out(&self, client: &Arc<Client>, entry: &mut Entry) -> Result<u8, Stop> {
        let request = match wire::receive(&client.stream) {
            Ok((Kind::Request, json)) => serde_json::from_slice(&json).ok(),
            _ => None,
        };
        match request {
            Some(Request::Transfer {
                arguments,
                protocol,
            }) => transfer::serve(self, client, entry, &arguments, protocol.as_deref()),
            Some(Request::Sign {
                role,
                arguments,
                literal_key,
            }) => signing::sign(self, client, entry, role, &arguments, literal_key),
            Some(Request::PublicKey) => signing::export(self, client, entry),
            None => Err(Stop::Refused("that is no request of git's".to_owned())),
        }
    }

    /// Logs a request that went wrong, tells the client how it ended, and closes the connection.
    fn conclude(&self, client: &Client, entry: &Entry, outcome: Result<u8, Stop>) {
        match &outcome {
            Ok(0) => {}
            Ok(_) => self.log(entry, Outcome::Failed),
            Err(Stop::HungUp) => self.log(entry, Outcome::Cancelled),
            Err(Stop::Refused(reason)) => {
                self.log(entry, Outcome::Refused);
                client.tell(&format!("refused, because {reason}."));
            }
            Err(Stop::Failed(error)) => {
                self.log(entry, Outcome::Failed);
                client.tell(&format!("the relay for git failed: {error}"));
            }
        }
        let _ = client.send(Kind::Exit, &[outcome.unwrap_or(FAILED)]);
        client.close();
    }
}

/// One connection from the sandbox.
pub struct Client {
    pub stream: UnixStream,
    /// Keeps the frames of two threads apart.
    writing: Mutex<()>,
}

impl Client {
    /// Sends `content` in as many frames as it needs.
    pub fn send(&self, kind: Kind, content: &[u8]) -> io::Result<()> {
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        for piece in content.chunks(LARGEST_FRAME) {
            wire::send(&self.stream, kind, piece)?;
        }
        Ok(())
    }

    /// Puts a line on git's standard error, if the client is still there.
    pub fn tell(&self, message: &str) {
        let line = format!("hushgate: {}\n", printable(message));
        let _ = self.send(Kind::Complaint, line.as_bytes());
    }

    /// Ends the connection, which wakes every thread that waits on it.
    fn close(&self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

/// The thread that accepts connections. Dropping it ends every program that it has started.
pub struct Server {
    socket: PathBuf,
    is_stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    /// Serves each connection to `listener`.
    pub fn start(listener: UnixListener, service: Service) -> io::Result<Self> {
        let socket = service.folder.join(SOCKET);
        let is_stopping = Arc::new(AtomicBool::new(false));
        let flag = is_stopping.clone();
        let thread =
            thread::Builder::new().spawn(move || accept(&listener, &Arc::new(service), &flag))?;
        Ok(Self {
            socket,
            is_stopping,
            thread: Some(thread),
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        // A connection wakes the thread.
        if UnixStream::connect(&self.socket).is_ok()
            && let Some(thread) = self.thread.take()
        {
            let _ = thread.join();
        }
    }
}

fn accept(listener: &UnixListener, service: &Arc<Service>, is_stopping: &AtomicBool) {
    let mut running: Vec<(Arc<Client>, JoinHandle<()>)> = Vec::new();
    for stream in listener.incoming() {
        if is_stopping.load(Ordering::SeqCst) {
            break;
        }
        let Ok(stream) = stream else {
            thread::sleep(PAUSE_AFTER_ERROR);
            continue;
        };
        let client = Arc::new(Client {
            stream,
            writing: Mutex::new(()),
        });

        running.retain(|(_, thread)| !thread.is_finished());
        if running.len() >= MOST_CLIENTS {
            turn_away(service, &client);
            continue;
        }
        let own_service = service.clone();
        let own_client = client.clone();
        match thread::Builder::new().spawn(move || own_service.answer(&own_client)) {
            Ok(thread) => running.push((client, thread)),
            Err(error) => debug!("could not start a thread for git's relay", cause = error),
        }
    }

    for (client, thread) in running {
        client.close();
        let _ = thread.join();
    }
}

fn turn_away(service: &Service, client: &Client) {
    let entry = Entry {
        tool: "git",
        key: None,
        destination: None,
    };
    let reason = format!("{MOST_CLIENTS} requests are under way already; try again");
    service.conclude(client, &entry, Err(Stop::Refused(reason)));
}
