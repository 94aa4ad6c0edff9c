//! A made-up project with a realistic `.env`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

pub const HUSHGATE: &str = env!("CARGO_BIN_EXE_hushgate");

const SETTINGS: &str = "NODE_ENV=development\nPORT=3000\nHOST=0.0.0.0\nDEBUG=true\nLOG_LEVEL=info\nAPP_NAME=shop\n\
    APP_URL=http://localhost:3000\nAWS_REGION=us-east-1\nDB_HOST=localhost\nDB_PORT=5432\nDB_USER=postgres\n\
    DB_NAME=app_development\nDB_PASSWORD=postgres\nDATABASE_URL=postgres://postgres:postgres@localhost:5432/app\n\
    REDIS_URL=redis://localhost:6379/0\nMAIL_FROM=shop@example.com\nFEATURE_SEARCH=1\nMAX_TOKENS=4096\nTZ=UTC\n";

/// The prefix and the random length of each kind of secret.
const KINDS: [(&str, usize); 7] = [
    ("", 32),
    ("sk_test_", 24),
    ("ghp_", 36),
    ("", 16),
    ("sk-proj-", 64),
    ("", 40),
    ("", 10),
];

pub fn random(seed: usize, length: usize) -> String {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let mut hasher = DefaultHasher::new();
    let letter = || {
        seed.hash(&mut hasher);
        char::from(LETTERS[hasher.finish() as usize % LETTERS.len()])
    };
    std::iter::repeat_with(letter).take(length).collect()
}

pub struct Project {
    folder: tempfile::TempDir,
    pub secrets: Vec<String>,
}

impl Project {
    pub fn new(count: usize) -> Self {
        let secret = |(seed, &(prefix, length)): (usize, &(&str, usize))| {
            prefix.to_owned() + &random(seed, length)
        };
        let project = Self {
            folder: tempfile::tempdir().unwrap(),
            secrets: KINDS
                .iter()
                .cycle()
                .take(count)
                .enumerate()
                .map(secret)
                .collect(),
        };
        let lines = project
            .secrets
            .iter()
            .enumerate()
            .map(|(number, secret)| format!("SERVICE_{number}_API_KEY={secret}\n"));
        std::fs::create_dir_all(project.path(".git")).unwrap();
        project.write(".env", SETTINGS.to_owned() + &lines.collect::<String>());
        project
    }

    /// A project with 50 secrets in `.env`, one in a deep file, and 100,000 files in 5,000 folders.
    pub fn large() -> Self {
        let mut project = Self::new(50);
        project.add_files(100_000);

        let deep = random(9000, 24);
        let text = format!("production:\n  password: {deep}\n");
        project.write("packages/77/src/33/database.yml", text);
        project.secrets.push(deep);
        project
    }

    /// Writes small files below `packages`, 20 to a folder. A tenth of them are settings.
    pub fn add_files(&self, count: usize) {
        for number in 0..count {
            let folder = format!("packages/{}/src/{}", number / 1000, number / 20 % 50);
            let file = number % 20;
            if file == 0 {
                std::fs::create_dir_all(self.path(&folder)).unwrap();
            }
            let extension = if file < 2 { "json" } else { "ts" };
            let text = format!("{{\"name\": \"part {file}\"}}\n");
            self.write(&format!("{folder}/{file}.{extension}"), text);
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.outside("project").join(name)
    }

    pub fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: String) -> PathBuf {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env("XDG_DATA_HOME", self.outside("data"))
            .env("XDG_STATE_HOME", self.outside("state"));
        command
    }
}
