//! hushgate on a pseudo-terminal, with the screen as a person would see it.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use pty_process::blocking::{self, Pty};

use crate::world::{HUSHGATE, World};

pub struct Terminal {
    keyboard: Arc<Pty>,
    output: mpsc::Receiver<Vec<u8>>,
    parser: vt100::Parser,
    child: Child,
    /// Everything that was ever written to it.
    pub history: String,
}

impl Terminal {
    pub fn run(world: &World, arguments: &[&str]) -> Self {
        Self::of_program(world, HUSHGATE, arguments)
    }

    pub fn of_program(world: &World, program: &str, arguments: &[&str]) -> Self {
        let ((ours, theirs), plain) = (blocking::open().unwrap(), world.command(program));
        ours.resize(pty_process::Size::new(24, 100)).unwrap();
        let variables = plain
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)));
        let command = blocking::Command::new(plain.get_program())
            .args(plain.get_args())
            .args(arguments);
        let child = command
            .env_clear()
            .envs(variables)
            .current_dir(&world.project)
            .spawn(theirs)
            .unwrap();
        let (keyboard, (sender, output)) = (Arc::new(ours), mpsc::channel());
        let (screen, mut piece) = (keyboard.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = (&*screen).read(&mut piece) {
                let _ = sender.send(piece[..length].to_vec());
            }
        });
        Self {
            keyboard,
            output,
            parser: vt100::Parser::new(24, 100, 0),
            child,
            history: String::new(),
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        (&*self.keyboard).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn screen(&self) -> String {
        self.parser.screen().contents()
    }

    #[track_caller]
    pub fn wait_for(&mut self, wanted: &str) -> &mut Self {
        while !self.screen().contains(wanted) {
            assert!(self.read(), "{wanted:?} never showed:\n{}", self.screen());
        }
        self
    }

    /// The exit code.
    pub fn finish(&mut self) -> Option<i32> {
        while self.read() {}
        self.child
            .kill()
            .and_then(|()| self.child.wait())
            .unwrap()
            .code()
    }

    fn read(&mut self) -> bool {
        let Ok(piece) = self.output.recv_timeout(Duration::from_secs(30)) else {
            return false;
        };
        self.history += &String::from_utf8_lossy(&piece);
        self.parser.process(&piece);
        true
    }
}
