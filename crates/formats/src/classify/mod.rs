//! Secret or setting?

mod environment_record;
mod name_like;
pub(crate) mod plain;
mod shown_names;
pub(crate) mod structured;

use hushgate_core::name::{self, Hint};
use hushgate_core::{Secret, text};
use hushgate_redact::{Role, stand_in, token_label};

pub use self::environment_record::is_environment_record;
pub use self::name_like::is_name_like;
pub use self::plain::{
    is_always_setting, is_plain as is_plain_setting, is_reference, is_round, is_weak,
};
pub use self::shown_names::names_in;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Secret,
    /// A secret too common to hide everywhere: it is masked after its key and as a URL's password.
    Weak,
    Setting,
}

/// What to assume of a value that shows no sign either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultClass {
    /// In the environment and in other programs' config files.
    Setting,
    /// In an env file.
    Secret,
    /// In a field that only ever holds a credential.
    Credential,
    /// The config says `secret = true`.
    Declared,
}

/// What to mask on one key's account.
#[derive(Clone, Default)]
pub struct SecretParts {
    pub secret: Vec<(Secret, Role)>,
    pub weak: Vec<Secret>,
    /// A person has said that the value is to be masked everywhere, however common it is.
    is_declared: bool,
}

impl SecretParts {
    pub fn of(key: &str, value: &[u8], default_class: DefaultClass) -> Self {
        let mut pieces = Self {
            is_declared: default_class == DefaultClass::Declared,
            ..Self::default()
        };
        if environment_record::holds_values(key, value) {
            pieces.add(value, Role::Value);
        } else {
            pieces.judge(key, value, default_class, Role::Value, 0);
        }
        pieces
    }

    /// Judges `value` together with the other `readings` that loaders have of it.
    pub fn of_readings(
        key: &str,
        value: &[u8],
        readings: &[Vec<u8>],
        default_class: DefaultClass,
    ) -> Self {
        let others = readings
            .iter()
            .map(Vec::as_slice)
            .filter(|reading| *reading != value);
        let mut all: Vec<&[u8]> = [value].into_iter().chain(others).collect();
        // Where a reading is JSON, its secret fields tell all. One that an escape broke would count whole.
        let mut broken = Vec::new();
        if all.len() > 1 && all.iter().any(|reading| is_json_object(reading)) {
            (all, broken) = all.into_iter().partition(|reading| is_json_object(reading));
        }
        let mut pieces = Self::of(key, all[0], default_class);
        for reading in &all[1..] {
            pieces.add_reading(key, reading, default_class);
        }
        if pieces.class() == Class::Secret {
            for reading in broken.into_iter().filter(|reading| reading.ends_with(b"}")) {
                pieces.add(reading, Role::Container);
            }
        }
        pieces
    }

    /// Makes each secret part that `is_name` weak.
    pub fn weaken(&mut self, mut is_name: impl FnMut(&[u8]) -> bool) {
        if !self.is_declared {
            let names = self
                .secret
                .extract_if(.., |(value, _)| is_name(value.expose()));
            self.weak.extend(names.map(|(value, _)| value));
        }
    }

    pub fn class(&self) -> Class {
        match (self.secret.is_empty(), self.weak.is_empty()) {
            (false, _) => Class::Secret,
            (true, false) => Class::Weak,
            (true, true) => Class::Setting,
        }
    }

    /// Adds what another loader would make of the value, if that is long enough to be worth hiding.
    pub fn add_reading(&mut self, key: &str, reading: &[u8], default_class: DefaultClass) {
        let is_known = self
            .secret
            .iter()
            .any(|(known, _)| known.expose() == reading);
        if reading.len() >= 8 && !is_known && text::surprises(reading, 0..reading.len()) > 0 {
            let weak = self.weak.len();
            self.judge(key, reading, default_class, Role::Part, 0);
            self.weak.truncate(weak);
        }
    }

    pub fn judge(
        &mut self,
        key: &str,
        value: &[u8],
        default_class: DefaultClass,
        role: Role,
        depth: usize,
    ) {
        let value = value.trim_ascii();
        if default_class == DefaultClass::Declared && value.len() >= 4 {
            self.add(value, role);
        }
        if value.is_empty()
            || (depth < 3 && structured::take_apart(self, key, value, default_class, role, depth))
        {
            return;
        }
        if is_secret(key, value, default_class) {
            self.add_credential(key, value, role);
            // A list of keys, `user/password`, or a value with something left behind its closing quote.
            let parts = value
                .split(|byte| b",:;/@ \"'".contains(byte))
                .filter(|part| value.len() <= 200 && is_short_password(part));
            parts.for_each(|part| self.add(part, Role::Part));
        }
    }

    pub fn add_credential(&mut self, key: &str, value: &[u8], role: Role) {
        if !plain::is_weak(key, value) || stand_in::is_in(value) {
            self.add(value, role);
        } else if !value.is_empty() {
            self.weak.push(Secret::new(value));
        }
    }

    pub fn add(&mut self, value: &[u8], role: Role) {
        if stand_in::is_in(value) {
            let is_token = |word: &&[u8]| word.len() >= 12 && text::is_random(word, 55);
            stand_in::others(value)
                .filter(is_token)
                .for_each(|word| self.add(word, Role::Part));
        } else if !self
            .secret
            .iter()
            .rev()
            .take(16)
            .any(|(known, _)| known.expose() == value)
        {
            self.secret.push((Secret::new(value), role));
        }
    }
}

fn is_json_object(value: &[u8]) -> bool {
    value.starts_with(b"{") && serde_json::from_slice::<serde::de::IgnoredAny>(value).is_ok()
}

fn is_secret(key: &str, value: &[u8], default_class: DefaultClass) -> bool {
    let hint = name::hint(key.as_bytes());
    match (default_class, hint) {
        (DefaultClass::Declared, _) => true,
        (DefaultClass::Credential, _) => !plain::is_reference(value),
        _ if token_label(value).is_some()
            || value.starts_with(b"-----BEGIN") && has_private_key(value) =>
        {
            true
        }
        (_, Hint::Setting) if is_misnamed(key, value, default_class) => true,
        (DefaultClass::Setting, Hint::Setting | Hint::Neutral) => false,
        _ if plain::is_always_setting(value) || value.starts_with(b"-----BEGIN") => false,
        (_, Hint::Password) => true,
        (_, Hint::Token) => !(value.len() <= 6 && plain::is_round(value)),
        (DefaultClass::Secret, Hint::Neutral) => {
            let is_name = crate::classify::is_name_like(value) && shown_names::names_something(key);
            !is_name && !plain::is_plain(value)
        }
        // A setting's name does not excuse a value that only a generator makes.
        (DefaultClass::Secret, Hint::Setting) => {
            let is_generated = |piece: &[u8]| {
                let is_number = piece.iter().all(u8::is_ascii_digit);
                let is_long = piece.len() >= if is_number { 14 } else { 12 };
                let is_random = piece.is_ascii() && text::is_random(piece, 50);
                is_random
                    && (is_long || is_short_password(piece))
                    && !crate::classify::is_name_like(piece)
            };
            !plain::is_address(value)
                && value
                    .split(|byte| b" ,-./:".contains(byte))
                    .any(is_generated)
        }
    }
}

/// `PASSWORD_DB` ends like a setting's name, but its value is no setting.
fn is_misnamed(key: &str, value: &[u8], default_class: DefaultClass) -> bool {
    let is_telling = match name::mention(key.as_bytes()) {
        Hint::Password => !key.ends_with("PWD"),
        Hint::Token => default_class == DefaultClass::Secret && text::is_random(value, 40),
        Hint::Setting | Hint::Neutral => false,
    };
    is_telling
        && value.len() >= 8
        && !plain::is_always_setting(value)
        && !plain::is_plain(value)
        && !plain::is_name(value)
}

/// Too short to be found as a fragment of a longer value.
pub fn is_short_password(piece: &[u8]) -> bool {
    let kinds = [
        u8::is_ascii_digit,
        u8::is_ascii_lowercase,
        u8::is_ascii_uppercase,
    ];
    (8..12).contains(&piece.len())
        && kinds.iter().all(|is_kind| piece.iter().any(is_kind))
        && text::is_random(piece, 50)
}

pub fn has_private_key(text: &[u8]) -> bool {
    memchr::memmem::find(text, b"PRIVATE KEY").is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_class(class: Class, default_class: DefaultClass, assignments: &str) {
        let misjudged = |line: &&str| {
            let (key, value) = line.split_once('=').unwrap();
            SecretParts::of(key, value.as_bytes(), default_class).class() != class
        };
        assert_eq!(
            assignments
                .split('|')
                .map(str::trim)
                .filter(misjudged)
                .collect::<Vec<_>>(),
            [""; 0]
        );
    }

    #[test]
    fn settings_stay_visible() {
        assert_class(
            Class::Setting,
            DefaultClass::Secret,
            "NODE_ENV=test | PORT=3000 | DEBUG=true | K=development | K=us-east-1 | K=gpt-4o-mini | K=v1.2.3 | K=30s |
             K=127.0.0.1:6379 | K=db.internal | K=ops@example.test | K=https://example.test/api/v1 | K=en_US.UTF-8 |
             K=redis://localhost:6379/0 | K=./data/app.db | K=/var/run/app | K=a,b,c | K=Hello world | K=10485760 |
             MAX_TOKENS=4096 | TOKEN_TTL=3600 | APP_NAME=Zyxwv Qrst | USE_AUTH=false | API_KEY= | API_KEY=${OTHER} |
             GOOGLE_APPLICATION_CREDENTIALS=./service.json | DB_HOST=ep-x7k2mq9zr4t1w8.eu.example.tech | K=Europe/Berlin |
             K=*/5 * * * * | K=[\"a\",\"b\"] | K={\"retries\":3} | K=sqlite:///data/app.db | K=0.25 | K=utf8 | K=app:* |
             DATABASE_URL=postgres://app:${DB_PASSWORD}@db/x | MODEL=claude-sonnet-4-5-20250929 | K=München |
             DB_NAME=redfinch_test | PGUSER=redfinch | APP_NAME=Босоми |
             BUNDLER=vite | PROXY=traefik | DB_CHARSET=utf8mb4 | K=512Mi | K=aarch64 | K=#ff6600 | K=2024-01-01T00:00:00Z |
             RUST_LOG=info,sqlx=warn | K=Welcome to our app! | JWT_EXPIRE=15min | JWT_ALGORITHMS=RS256 | PWD=/tmp/Zq81Lm42 |
             API_KEY_HEADER=X-API-Key | PASSWORD_HASHER=argon2id | WEBHOOK_URL=http://localhost:3000/api/webhooks/stripe",
        );
    }

    #[test]
    fn what_is_not_plainly_a_setting_is_a_secret() {
        assert_class(
            Class::Secret,
            DefaultClass::Secret,
            "K=fakeZq81 | K=fake Zq81x | K=fake Zq81 | K=fakeOld1 | K=fakeLine1 | K=48291736 | PIN=4829 | K=x7k-2mq-9zr-4tw |
             DB_PASSWORD=hunter2 | DB_PASSWORD=correcthorse | DB_PASSWORD=$ecret | K=postgres://app:fakeZq81@db/x |
             HOOK=https://h.example.test/fakePath55Q | K=https://example.test/?token=fakeZq81 | K={\"p\":\"fake#Zq81\"} |
             K=Server=db;Password=fakeZq81 | CLIENT_ID=Zq81Lm42Rt07Vw55 | API_KEY=/Zq81Lm42/Rt07Vw55 | K=$2b$10$fakeZq81 |
             SECRET=test-secret-1234567890 | K=orbit velvet canyon marble tiger | K=fake#Zq81 | K=fake'Zq81 | K=fake\\Zq81 |
             PASSWORD_DB=Kq81zLm4x | DB_PASS_STAGE=Summer2024! | BASIC_AUTH_USER=admin:Kq81zLm4 | K=qzvkxj |
             DB_PASSWORD=wAlRus | K=postgres://qzv-kxj-wpm:qzv-kxj-wpm@db/x | PASSWORD_Zq81Lm42=Zq81Lm42 |
             REDIS_ARGS=--requirepass Kq81zLm4 | K=https://example.test/s/fakeZq81Lm42Rt07Vw55.json",
        );
    }

    #[test]
    fn everyday_words_are_weak() {
        assert_class(
            Class::Weak,
            DefaultClass::Secret,
            "DB_PASSWORD=postgres | DB_PASSWORD=root | SECRET=changeme | API_KEY=your-api-key-here | PIN=1234 | PASS=abc |
             JWT_SECRET=my_secret | K=postgres://app:postgres@db/x | DB_PASSWORD=123456 | DB_PASSWORD=marmalade | DB_PASSWORD=Sunflower |
             K=mysql://app:walrus@db/x | K=postgres://shopfront:shopfront@db/x",
        );
    }

    #[test]
    fn the_environment_needs_a_name_or_a_shape() {
        assert_class(
            Class::Secret,
            DefaultClass::Setting,
            "TRACKER_API_TOKEN=fakeZq81 | HTTPS_PROXY=http://u:fakeZq81@h",
        );
        assert_class(
            Class::Setting,
            DefaultClass::Setting,
            "K=fakeZq81Lm42Rt07 | SSH_AUTH_SOCK=/tmp/ssh-Zq81Lm42/agent.1",
        );
    }
}
