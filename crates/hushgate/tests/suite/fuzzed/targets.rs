//! What each fuzz target does with an input, and what must hold. `fuzz/` includes this file.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use hushgate_agents::claude;
use hushgate_formats::usage::CredentialFile;
use hushgate_formats::{Format, dotenv};
use hushgate_inventory::{Context, Injection, Inventory, example, mycnf, sealed};
use hushgate_redact::{Builder, Labels, Masker, Role, Stream};
use hushgate_shield::stand_ins::{Exemptions, StandIns};
use hushgate_store::text;
use serde_json::json;

const SECRET: &str = "fakeZq81Lm42Rt07Vw55";

/// `folder` is the target's own, and serves as the home and the project.
pub fn run(target: &str, folder: &Path, input: &[u8]) {
    assert!(
        Path::new("/etc/hushgate-isolated").exists(),
        "run this through scripts/fuzz"
    );
    let context = Context {
        directory: folder.to_owned(),
        environment: [("HOME".into(), folder.into())].into(),
        policy_file: folder.join("policy"),
    };
    match target {
        "env_file" => env_file(context, input),
        "option_file" => option_file(context, input),
        "settings" => settings(input),
        "editor" => editor(input),
        "masker" => masker(input),
        "hook" => hook(context, None, input),
        "guard" => hook(
            context,
            Some("PreToolUse"),
            json!({"tool_name": "Bash", "tool_input": {"command": String::from_utf8_lossy(input)}})
                .to_string()
                .as_bytes(),
        ),
        _ => panic!("there is no target {target}"),
    }
}

/// Sealing can be undone, and an agent's edit of another line keeps each value.
fn env_file(context: Context, input: &[u8]) {
    assert!(
        dotenv::parse(input)
            .windows(2)
            .all(|pair| pair[0].span.end <= pair[1].span.start)
    );
    let path = context.directory.join(".env");
    std::fs::write(&path, input).unwrap();
    let Ok(inventory) = Inventory::load(context.clone(), Injection::None) else {
        return;
    };
    let _ = (
        inventory.masker().find(input),
        example::Example::plan(&inventory),
    );
    let mut disguise = StandIns::new(inventory, Exemptions::default()).unwrap();
    if let Ok((new, entries)) = disguise.seal(&path, input) {
        let decode = hushgate_inventory::files::decode_source;
        assert!(
            hushgate_redact::stand_in::is_in(input)
                || sealed::open(&entries, &context, &path, &decode(&new)) == decode(input)
        );
    }
    let Ok(view) = disguise.view(&path, input) else {
        return;
    };
    let _ = std::fs::remove_dir_all(disguise.folder());
    if input.is_ascii()
        && !input.contains(&0)
        && let Ok(saved) = disguise.restore(&path, input, &[b"PORT=1\n", &view[..]].concat())
    {
        assert_eq!(
            saved.escape_ascii().to_string(),
            [b"PORT=1\n", input].concat().escape_ascii().to_string()
        );
    }
}

fn option_file(context: Context, input: &[u8]) {
    for name in [".my.cnf", ".npmrc", ".netrc", ".pgpass", ".git-credentials"] {
        std::fs::write(context.directory.join(name), input).unwrap();
    }
    let _ = mycnf::Options::load(&context).map(|options| {
        options
            .settings
            .iter()
            .map(|setting| setting.shown())
            .collect::<String>()
    });
    let _ = Inventory::load(context, Injection::None)
        .map(|inventory| inventory.masker().find(input).len());
}

/// Every reader of settings gives spans that lie in the text, in order, under distinct names.
pub fn settings(input: &[u8]) {
    const FILES: [&str; 13] = [
        ".mcp.json",
        "database.yml",
        "secrets.toml",
        "rclone.conf",
        "key.properties",
        "terraform.tfvars",
        "NuGet.Config",
        "wp-config.php",
        "settings.py",
        "secrets.sh",
        "credentials.js",
        "secrets/db_password",
        "listed",
    ];
    for name in FILES {
        let path = Path::new(name);
        let format = Format::of_named(path);
        if format.sets_variables(input) {
            continue;
        }
        let about = format!("{name}: {}", input.escape_ascii());
        let parsed = format.parse(path, input);
        let line_count = input.split(|byte| b"\r\n".contains(byte)).count();
        assert!(
            parsed.broken_line.is_none_or(|line| line <= line_count),
            "{about}"
        );

        let file = CredentialFile::in_format(format, path, input);
        let mut names = HashSet::new();
        let mut end = 0;
        for field in &parsed.fields {
            let bounds = [field.span.start, field.span.end, input.len()];
            assert!(bounds.is_sorted(), "{about}");
            let usage = file.usage_at(&field.span);
            assert!(usage.web.iter().all(|host| !host.is_wildcard()), "{about}");
            // The line reader of a listed INI file gives each way to read a line.
            if format != Format::Unknown {
                assert!(end <= field.span.start, "{about}");
                assert!(
                    field.is_commented_out || names.insert(&field.name),
                    "{about}"
                );
            }
            end = field.span.end;
        }
    }
}

fn editor(input: &[u8]) {
    let Ok(contents) = text::parse(&None, &String::from_utf8_lossy(input)) else {
        return;
    };
    assert_eq!(
        text::parse(&None, &text::render(&None, &contents))
            .unwrap()
            .differences(&contents)
            .count(),
        0
    );
}

/// The value never shows, wherever it is put and wherever the stream is split.
fn masker(input: &[u8]) {
    static MASKER: LazyLock<Arc<Masker>> = LazyLock::new(|| {
        let mut builder = Builder::default();
        builder
            .secret("K", SECRET.as_bytes(), Role::Value)
            .secret("P", "é\"p%41 $".as_bytes(), Role::Value)
            .weak("DB_PASSWORD", b"postgres");
        Arc::new(builder.build())
    });
    let [place, split, rest @ ..] = input else {
        return;
    };
    let (before, after) = rest.split_at(usize::from(*place).min(rest.len()));
    let whole = [before, SECRET.as_bytes(), after].concat();
    let (mut stream, mut streamed) = (Stream::new(MASKER.clone()), Vec::new());
    whole
        .chunks(usize::from(*split) + 1)
        .for_each(|piece| stream.push(piece, &mut streamed));
    stream.finish(&mut streamed);
    for masked in [&MASKER.mask(&whole, &mut Labels::new())[..], &streamed] {
        assert!(!String::from_utf8_lossy(masked).contains(&SECRET[4..16]));
    }
}

fn hook(context: Context, event: Option<&str>, payload: &[u8]) {
    let path = context.directory.join(".env");
    if !path.exists() {
        std::fs::write(
            path,
            format!("OPENAI_API_KEY={SECRET}\nDB_PASSWORD=postgres\n"),
        )
        .unwrap();
    }
    let reply = claude::answer(context, event, payload).unwrap_or_default();
    let shown = [
        &reply["hookSpecificOutput"]["updatedToolOutput"],
        &reply["hookSpecificOutput"]["permissionDecisionReason"],
        &reply["reason"],
    ];
    assert!(
        shown
            .iter()
            .all(|shown| !shown.to_string().contains(SECRET))
            && !reply.to_string().contains("internal error"),
        "{reply}"
    );
}
