//! Tests the editor's grammar in both directions.

use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::*;
use crate::testing::{contents, entry, guest, slot};

#[test]
fn any_value_and_scope_come_back_the_same() {
    let config = Config {
        cases: 2000,
        failure_persistence: None,
        ..Config::default()
    };
    let random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let values = "(END|END_|\n|\r|\t|[ =#'\"<:é\\[\\]\\\\a]){0,8}";
    let scopes = "[ a/~=#\\]\\[]{0,5}";

    let mut runner = TestRunner::new_with_rng(config, random);
    let outcome = runner.run(&(values, scopes), |(value, scope)| {
        let mut contents = Contents::default();
        contents.set(slot(&scope, "K"), entry(&value, &[]));
        let read_back = parse(&None, &render(&None, &contents)).unwrap();
        assert_eq!(read_back.differences(&contents).count(), 0);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn sandbars_grammar_holds() {
    let owner = guest();
    let text = "# c\r\n [a/b] \r\n K = 'v' = \r\n[]\nG=\n[a/b]\nA=#";
    let contents = parse(&owner, text).unwrap();
    assert_eq!(*render(&owner, &contents), "G=\n\n[a/b]\nA=#\nK= 'v' = \n");

    let mistakes = [
        ("A=1\nA=2", Mistake::Duplicate),
        ("\nword", Mistake::NoValue),
        ("\nA<<", Mistake::NoValue),
        ("\nA<<END\nx", Mistake::Unclosed),
        ("\nA:=unquoted", Mistake::NotJson),
        ("\nA:=\"\\u0000\"", Invalid::ZeroByte.into()),
        ("\nexport A=1", Invalid::Key.into()),
        ("\n1A=1", Invalid::Key.into()),
        ("\n1A<<END\nx\nEND", Invalid::Key.into()),
        ("\n[a/../b]", Invalid::GuestScope.into()),
        ("\n[/a]", Invalid::GuestScope.into()),
    ];
    for (text, mistake) in mistakes {
        assert_eq!(
            parse(&owner, text).err(),
            Some(LineError { line: 2, mistake })
        );
    }
}

#[test]
fn a_value_of_several_lines_may_look_like_any_other_line() {
    let contents = contents("K<<X\n# no comment\n[no/scope]\n\nA=1\n X \nB=a<<b");

    assert_eq!(
        contents.value(&slot("", "K")),
        Some("# no comment\n[no/scope]\n\nA=1")
    );
    assert_eq!(contents.value(&slot("", "B")), Some("a<<b"));
    assert_eq!(contents.iter().count(), 2);
}

#[test]
fn each_value_gets_the_plainest_form_that_keeps_it() {
    for (value, text) in [
        (" \"a\" ", "K= \"a\" \n"),
        ("a\n END", "K<<END_\na\n END\nEND_\n"),
        ("a\r\nb", "K:=\"a\\r\\nb\"\n"),
    ] {
        let mut contents = Contents::default();
        contents.set(slot("", "K"), entry(value, &[]));
        assert_eq!(*render(&None, &contents), text);
    }
}

#[test]
fn another_owners_secrets_are_not_rendered() {
    assert_eq!(*render(&guest(), &contents("K=v")), "");
}

#[test]
fn a_heading_names_its_owner() {
    let remote = Some(GuestId::new("vm", "me@host:22").unwrap());
    for named in [None, guest(), remote] {
        assert_eq!(owner(&heading(&named)), named);
    }
}
