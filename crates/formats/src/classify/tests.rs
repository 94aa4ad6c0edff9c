//! Checks the class that whole assignments get.

use super::{Class, DefaultClass, SecretParts};

fn assert_class(class: Class, default_class: DefaultClass, assignments: &[&str]) {
    for assignment in assignments {
        let (key, value) = assignment.split_once('=').unwrap();
        let parts = SecretParts::of(key, value.as_bytes(), default_class);
        assert_eq!(parts.class(), class, "{assignment}");
    }
}

#[test]
fn settings_stay_visible() {
    assert_class(
        Class::Setting,
        DefaultClass::Secret,
        &[
            "NODE_ENV=test",
            "PORT=3000",
            "DEBUG=true",
            "K=development",
            "K=us-east-1",
            "K=gpt-4o-mini",
            "K=v1.2.3",
            "K=30s",
            "K=127.0.0.1:6379",
            "K=db.internal",
            "K=ops@example.test",
            "K=https://example.test/api/v1",
            "K=en_US.UTF-8",
            "K=redis://localhost:6379/0",
            "K=./data/app.db",
            "K=/var/run/app",
            "K=a,b,c",
            "K=Hello world",
            "K=10485760",
            "MAX_TOKENS=4096",
            "TOKEN_TTL=3600",
            "APP_NAME=Zyxwv Qrst",
            "USE_AUTH=false",
            "API_KEY=",
            "API_KEY=${OTHER}",
            "GOOGLE_APPLICATION_CREDENTIALS=./service.json",
            "DB_HOST=ep-x7k2mq9zr4t1w8.eu.example.tech",
            "K=Europe/Berlin",
            "K=*/5 * * * *",
            "K=[\"a\",\"b\"]",
            "K={\"retries\":3}",
            "K=sqlite:///data/app.db",
            "K=0.25",
            "K=utf8",
            "K=app:*",
            "DATABASE_URL=postgres://app:${DB_PASSWORD}@db/x",
            "MODEL=claude-sonnet-4-5-20250929",
            "K=München",
            "DB_NAME=redfinch_test",
            "PGUSER=redfinch",
            "APP_NAME=Босоми",
            "BUNDLER=vite",
            "FLASK_APP=shop",
            "FLASK_APP=shop:create_app",
            "DJANGO_SETTINGS_MODULE=shop.settings",
            "PROXY=traefik",
            "DB_CHARSET=utf8mb4",
            "K=512Mi",
            "K=aarch64",
            "K=#ff6600",
            "K=2024-01-01T00:00:00Z",
            "RUST_LOG=info,sqlx=warn",
            "K=Welcome to our app!",
            "JWT_EXPIRE=15min",
            "JWT_ALGORITHMS=RS256",
            "PWD=/tmp/Zq81Lm42",
            "API_KEY_HEADER=X-API-Key",
            "PASSWORD_HASHER=argon2id",
            "WEBHOOK_URL=http://localhost:3000/api/webhooks/stripe",
        ],
    );
}

#[test]
fn what_is_not_plainly_a_setting_is_a_secret() {
    assert_class(
        Class::Secret,
        DefaultClass::Secret,
        &[
            "K=fakeZq81",
            "K=fake Zq81x",
            "K=fake Zq81",
            "K=fakeOld1",
            "K=fakeLine1",
            "K=48291736",
            "PIN=4829",
            "K=x7k-2mq-9zr-4tw",
            "DB_PASSWORD=hunter2",
            "DB_PASSWORD=correcthorse",
            "DB_PASSWORD=$ecret",
            "K=postgres://app:fakeZq81@db/x",
            "HOOK=https://h.example.test/fakePath55Q",
            "K=https://example.test/?token=fakeZq81",
            "K={\"p\":\"fake#Zq81\"}",
            "K=Server=db;Password=fakeZq81",
            "SESSION_ID=Zq81Lm42Rt07Vw55",
            "API_KEY=/Zq81Lm42/Rt07Vw55",
            "K=$2b$10$fakeZq81",
            "SECRET=test-secret-1234567890",
            "K=orbit velvet canyon marble tiger",
            "K=fake#Zq81",
            "K=fake'Zq81",
            "K=fake\\Zq81",
            "PASSWORD_DB=Kq81zLm4x",
            "DB_PASS_STAGE=Summer2024!",
            "BASIC_AUTH_USER=admin:Kq81zLm4",
            "K=qzvkxj",
            "GMAIL_APP=qzvk xjwp mtgb hrnd",
            "DB_PASSWORD=wAlRus",
            "K=postgres://qzv-kxj-wpm:qzv-kxj-wpm@db/x",
            "PASSWORD_Zq81Lm42=Zq81Lm42",
            "REDIS_ARGS=--requirepass Kq81zLm4",
            "K=https://example.test/s/fakeZq81Lm42Rt07Vw55.json",
        ],
    );
}

#[test]
fn everyday_words_are_weak() {
    assert_class(
        Class::Weak,
        DefaultClass::Secret,
        &[
            "DB_PASSWORD=postgres",
            "DB_PASSWORD=root",
            "SECRET=changeme",
            "API_KEY=your-api-key-here",
            "PIN=1234",
            "PASS=abc",
            "JWT_SECRET=my_secret",
            "K=postgres://app:postgres@db/x",
            "DB_PASSWORD=123456",
            "DB_PASSWORD=marmalade",
            "DB_PASSWORD=Sunflower",
            "K=mysql://app:walrus@db/x",
            "K=postgres://shopfront:shopfront@db/x",
        ],
    );
}

#[test]
fn the_environment_needs_a_name_or_a_shape() {
    assert_class(
        Class::Secret,
        DefaultClass::Setting,
        &[
            "TRACKER_API_TOKEN=fakeZq81",
            "OP_SESSION_acme=fakeZq81Lm42Rt07",
            "BW_SESSION=fakeZq81Lm42Rt07",
            "HTTPS_PROXY=http://u:fakeZq81@h",
        ],
    );
    assert_class(
        Class::Setting,
        DefaultClass::Setting,
        &[
            "K=fakeZq81Lm42Rt07",
            "SSH_AUTH_SOCK=/tmp/ssh-Zq81Lm42/agent.1",
        ],
    );
}
