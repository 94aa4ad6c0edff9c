use super::super::test_project::{TestProject, value};
use super::*;

/// A project with one source, and the agent's view of that.
struct Editing {
    project: TestProject,
    stand_ins: StandIns,
    name: &'static str,
    seen: String,
}

impl Editing {
    fn of(name: &'static str, text: &str) -> Self {
        let project = TestProject::new();
        project.write(name, text);
        let mut stand_ins = project.shield();
        let seen = project.view(&mut stand_ins, name);
        assert_ne!(seen, text);
        Self {
            project,
            stand_ins,
            name,
            seen,
        }
    }

    /// Saves the agent's `text`, and returns what is then on the disk.
    fn save(&mut self, text: &str) -> Result<String, String> {
        self.project.save(&mut self.stand_ins, self.name, text)?;
        Ok(self.project.read(self.name))
    }

    /// Saves the view with `from` replaced by `to`.
    fn replace(&mut self, from: &str, to: &str) -> Result<String, String> {
        assert!(self.seen.contains(from));
        self.save(&self.seen.replace(from, to))
    }

    fn stand_in(&self) -> String {
        self.stand_ins.state.stand_in_for(value(1).as_bytes())
    }
}

fn api_key() -> String {
    format!("API_KEY={}\n", value(1))
}

fn moved(key: &str) -> Result<String, String> {
    Err(format!(
        "the stand-in of {key} was moved, or the text or the host beside it changed"
    ))
}

#[test]
fn an_edit_around_a_stand_in_keeps_its_value() {
    let mut editing = Editing::of(".env", &api_key());

    let saved = editing.save(&format!("PORT=80\n{}# end\n", editing.seen));

    assert_eq!(saved, Ok(format!("PORT=80\n{}# end\n", api_key())));
}

#[test]
fn a_copy_of_a_stand_in_under_another_key_stays_a_stand_in() {
    let mut editing = Editing::of(".env", &api_key());
    let copy = format!("PUBLIC={}\n", editing.stand_in());

    let saved = editing.save(&format!("{}{copy}", editing.seen));

    assert_eq!(saved, Ok(format!("{}{copy}", api_key())));
}

#[test]
fn a_stand_in_gets_no_value_in_another_file() {
    let mut editing = Editing::of(".env", &api_key());

    editing
        .project
        .save(&mut editing.stand_ins, "b.env", &editing.seen)
        .unwrap();

    assert_eq!(editing.project.read("b.env"), editing.seen);
}

#[test]
fn a_stand_in_may_not_move_to_another_key_or_into_a_url() {
    let mut editing = Editing::of(".env", &api_key());

    assert_eq!(editing.replace("API_KEY", "PUBLIC"), moved("API_KEY"));
    assert_eq!(
        editing.replace("API_KEY=", "API_KEY=https://a.test/"),
        moved("API_KEY")
    );
    assert_eq!(editing.project.read(".env"), api_key());
}

#[test]
fn the_host_of_a_password_may_not_change() {
    let url = format!(
        "DATABASE_URL=postgres://app:{}@db.example.test/app\n",
        value(1)
    );
    let mut editing = Editing::of(".env", &url);
    assert_eq!(
        editing.replace("db.example.test", "other.test"),
        moved("DATABASE_URL")
    );
    assert_eq!(
        editing.replace("db.example.test", "localhost"),
        moved("DATABASE_URL")
    );

    let apart = format!("DB_HOST=db.example.test\nDB_PASSWORD={}\n", value(1));
    let mut editing = Editing::of(".env", &apart);
    assert_eq!(
        editing.replace("db.example.test", "other.test"),
        moved("DB_PASSWORD")
    );
}

#[test]
fn a_password_stays_hidden_when_the_host_beside_it_becomes_loopback() {
    let mut editing = Editing::of(".env", "DB_HOST=db.example.test\nDB_PASSWORD=postgres\n");

    editing.replace("db.example.test", "localhost").unwrap();

    let view = editing.project.view(&mut editing.project.shield(), ".env");
    assert!(!view.contains("postgres"));
}

#[test]
fn quotes_may_change_only_around_a_value_that_reads_the_same_in_any() {
    let mut editing = Editing::of(".env", &format!("API_KEY='{}'\n", value(1)));
    assert_eq!(editing.replace("'", ""), Ok(api_key()));

    let mut editing = Editing::of(".env", &format!("API_KEY='{}#{}'\n", value(1), value(2)));
    assert_eq!(editing.replace("'", ""), moved("API_KEY"));
}

#[test]
fn a_new_reference_to_a_hidden_value_is_refused_and_an_old_one_may_stay() {
    let text = format!("{}HEADER=${{API_KEY}}\nPORT=80\n", api_key());
    let mut editing = Editing::of(".env", &text);

    for name in ["API_KEY", "HEADER"] {
        assert_eq!(
            editing.replace("PORT=80", &format!("PORT=${{{name}}}")),
            Err(format!(
                "PORT would get the value of {name}; a person can add that"
            ))
        );
    }
    assert!(editing.replace("PORT=80", "PORT=80\nURL=${PORT}").is_ok());
}

#[test]
fn a_credential_file_takes_only_edits_that_steer_no_login() {
    let text = format!("//registry.example.test/:_authToken={}\n", value(1));
    let mut editing = Editing::of(".npmrc", &text);
    let refusal = Err(Refusal::OnlyForPeople.to_string());

    assert_eq!(
        editing.save(&format!("proxy=http://a.test\n{}", editing.seen)),
        refusal
    );
    assert_eq!(editing.save("fund=false\n"), refusal);
    assert_eq!(editing.save(&editing.seen.clone()), Ok(text.clone()));
    assert_eq!(
        editing.save(&format!("fund=false\n{}", editing.seen)),
        Ok(format!("fund=false\n{text}"))
    );
}

#[test]
fn a_value_returns_with_its_line() {
    let mut editing = Editing::of(".env", &api_key());

    assert_eq!(editing.save(""), Ok(String::new()));
    assert_eq!(editing.save(&editing.seen.clone()), Ok(api_key()));
}

#[test]
fn a_refusal_goes_back_to_the_last_values_only_for_a_text_that_stands_for_one() {
    let editing = Editing::of(".env", &api_key());
    let path = editing.project.path(".env");

    let before = editing
        .stand_ins
        .bytes_before(&path, editing.stand_in().as_bytes());

    assert_eq!(before.unwrap().expose(), api_key().as_bytes());
    assert!(
        editing
            .stand_ins
            .bytes_before(&path, b"PORT=80\n")
            .is_none()
    );
}

#[test]
fn a_source_may_move_only_to_a_name_that_hides_as_much() {
    let text = format!("SEED={}\n", value(1));
    let Editing {
        project,
        mut stand_ins,
        ..
    } = Editing::of(".env", &text);
    let from = project.path(".env");

    assert!(stand_ins.prepare_move(&from, text.as_bytes(), &project.path("b.env")));
    assert!(!stand_ins.prepare_move(&from, text.as_bytes(), &project.path("notes.txt")));
}

#[test]
fn gits_config_gets_a_value_only_in_an_unchanged_line() {
    let text = format!(
        "[remote \"a\"]\n\turl = https://me:{}@git.example.test/a\n",
        value(1)
    );
    let Editing {
        project,
        mut stand_ins,
        seen,
        ..
    } = Editing::of(".git/config", &text);
    let path = project.path(".git/config");

    let longer = format!("{seen}[user]\n");
    let restored = stand_ins.restore_lines(&path, text.as_bytes(), longer.as_bytes());
    assert_eq!(restored.unwrap(), format!("{text}[user]\n").as_bytes());

    let redirected = seen.replace("git.example.test", "other.test");
    let restored = stand_ins.restore_lines(&path, text.as_bytes(), redirected.as_bytes());
    assert_eq!(restored.unwrap(), redirected.as_bytes());
}

#[test]
fn a_value_is_not_put_where_the_next_view_would_show_it() {
    let mut editing = Editing::of(".env", "DB_PASSWORD=postgres\n");
    let path = editing.project.path(".env");
    let text = editing.seen.replace("DB_PASSWORD", "DB_NAME");
    let restorables = editing.stand_ins.restorables_in(&path);
    let layout = editing.stand_ins.layout(&path, text.as_bytes());
    let fits = layout.fits(&restorables, Matching::AnyKey);
    assert_eq!(fits.len(), 1);

    let filled = editing.stand_ins.fill(&path, b"", text.as_bytes(), &fits);

    assert!(matches!(filled, Err(Refusal::WouldBeShown)));
}

#[test]
fn a_text_with_values_must_stay_text() {
    let mut editing = Editing::of(".env", &api_key());
    let path = editing.project.path(".env");
    let mut utf16 = vec![0xff, 0xfe];
    utf16.extend(editing.seen.encode_utf16().flat_map(u16::to_le_bytes));
    let old = api_key().into_bytes();

    let whole = editing.stand_ins.restore(&path, &old, &utf16).unwrap();
    assert_eq!(*files::decode_source(&whole), old);

    // This is half of a surrogate pair.
    utf16.extend([0x00, 0xd8]);
    assert_eq!(
        editing.stand_ins.restore(&path, &old, &utf16),
        Err("it holds values, so it must stay a text file".to_owned())
    );
}

/// Seals `api_key()` in `.env`, and starts a shield that passes `keys`.
fn sealed(keys: &[&str]) -> Editing {
    let project = TestProject::new();
    let mut stand_ins = project.shield_passing(keys);
    let (text, entries) = stand_ins
        .seal(&project.path(".env"), api_key().as_bytes())
        .unwrap();
    project.write(".env", &String::from_utf8(text).unwrap());
    stand_ins.inventory.sealed = entries;

    let seen = project.view(&mut stand_ins, ".env");
    Editing {
        project,
        stand_ins,
        name: ".env",
        seen,
    }
}

#[test]
fn a_sealed_file_stays_sealed_through_an_edit_even_if_its_value_passes() {
    for keys in [&[][..], &["API_KEY"]] {
        let mut editing = sealed(keys);
        assert_eq!(editing.seen == api_key(), !keys.is_empty());

        let saved = editing.save(&format!("{}PORT=80\n", editing.seen));

        assert_eq!(
            saved,
            Ok(format!("API_KEY={}\nPORT=80\n", editing.stand_in()))
        );
    }
}

#[test]
fn a_second_sealed_stand_in_may_not_have_other_text_beside_it() {
    let mut editing = sealed(&[]);

    let saved = editing.save(&format!(
        "{}API_KEY=x-{}\n",
        editing.seen,
        editing.stand_in()
    ));

    let refusal = "the text or the host beside the stand-in of API_KEY changed";
    assert_eq!(saved, Err(refusal.to_owned()));
}
