//! Tests that an edit changes only the bytes that it must.

use super::*;
use crate::testing::{Project, VALUE};

fn strict(text: &str) -> JsonFile {
    JsonFile::of_text(text.to_owned()).unwrap()
}

fn with_comments(text: &str) -> JsonFile {
    JsonFile::open_as(&Project::new().write("a.json", text), true).unwrap()
}

#[test]
fn a_new_field_takes_the_layout_of_the_file() {
    for (before, after) in [
        ("", "{\n  \"b\": [\n    2\n  ]\n}\n"),
        ("{\"a\":1}", "{\"a\":1, \"b\": [2]}"),
        (
            "{\r\n\t\"a\": 1\r\n}",
            "{\r\n\t\"a\": 1,\r\n\t\"b\": [\r\n\t\t2\r\n\t]\r\n}",
        ),
    ] {
        let mut file = strict(before);
        file.push("/b", json!(2)).unwrap();
        assert_eq!(file.text(), after);
    }
}

#[test]
fn a_removal_undoes_an_addition() {
    for before in [
        "{}\n",
        "{\"a\":1.50,\"é\":\"\\u00e9\"}",
        "{\r\n    \"a\" : [ 1 ]\r\n}\r\n",
        "// top\n{\n  \"a\": 1 // why\n}\n",
        "{\n  \"a\": 1,\n}\n",
        "{\n  // nothing yet\n}\n",
    ] {
        let mut file = with_comments(before);

        file.set("/new/inner", json!({"on": true})).unwrap();
        assert_eq!(file.get("/new/inner/on"), Some(&json!(true)));
        file.remove("/new").unwrap();

        assert_eq!(file.text(), before);
    }
}

#[test]
fn any_element_can_be_removed_or_replaced() {
    for (pointer, removed, replaced) in [
        ("/a/0", "[2, 3]", "[0, 2, 3]"),
        ("/a/1", "[1, 3]", "[1, 0, 3]"),
        ("/a/2", "[1, 2]", "[1, 2, 0]"),
        ("/a/3", "[1, 2, 3]", "[1, 2, 3]"),
    ] {
        let mut shorter = strict(r#"{"a": [1, 2, 3]}"#);
        let mut changed = shorter.clone();

        shorter.remove(pointer).unwrap();
        changed.replace(pointer, &json!(0)).unwrap();

        assert_eq!(shorter.text(), format!(r#"{{"a": {removed}}}"#));
        assert_eq!(changed.text(), format!(r#"{{"a": {replaced}}}"#));
    }
}

#[test]
fn a_comment_beside_a_removed_field_stays() {
    for (pointer, after) in [
        ("/a", "{ /* why */ \"b\": 2}"),
        ("/b", "{\"a\": 1 /* why */ }"),
    ] {
        let mut file = with_comments("{\"a\": 1, /* why */ \"b\": 2}");
        file.remove(pointer).unwrap();
        assert_eq!(file.text(), after);
    }
}

#[test]
fn a_value_that_is_already_so_keeps_its_spelling() {
    let before = r#"{"a": [ "\u0078" ]}"#;
    let mut file = strict(before);

    file.set("/a", json!(["x"])).unwrap();
    file.replace("/a/0", &json!("x")).unwrap();

    assert_eq!(file.text(), before);
}

#[test]
fn the_last_of_two_fields_is_edited_and_a_pointer_may_have_escapes() {
    let mut file = strict(r#"{"/~": {"a": 1}, "/~": {"a": 2, "a": 3}}"#);

    file.set("/~1~0/a", json!(4)).unwrap();

    assert_eq!(file.text(), r#"{"/~": {"a": 1}, "/~": {"a": 2, "a": 4}}"#);
}

#[test]
fn a_value_of_another_type_is_not_overwritten_to_make_room() {
    let mut file = strict(r#"{"a": 1}"#);

    let unset = file.set("/a/b/c", json!(2)).unwrap_err();
    let unpushed = file.push("/a", json!(2)).unwrap_err();

    assert!(unset.to_string().contains("/a is not an object"));
    assert!(unpushed.to_string().contains("/a is not a list"));
    assert_eq!(file.text(), r#"{"a": 1}"#);
}

#[test]
fn what_is_no_strict_object_is_refused_and_not_quoted() {
    for (text, reason) in [
        (format!("[\"{VALUE}\"]"), "not a JSON object"),
        (format!("{{\n// {VALUE}\n}}"), "line 2, column 1: not valid"),
    ] {
        let error = JsonFile::of_text(text).err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
        assert!(!error.contains(VALUE));
    }
}

#[test]
fn a_file_with_only_a_comment_is_not_blank() {
    assert!(with_comments(" { } ").is_blank());
    assert!(!with_comments("{} // mine").is_blank());
}

#[test]
fn a_file_is_saved_in_its_own_encoding() {
    fn utf_16(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }
    let project = Project::new();
    let path = project.write("a.json", "");
    std::fs::write(&path, utf_16("\u{feff}{\"a\": 1}")).unwrap();
    let mut file = JsonFile::open(&path).unwrap();
    let mut plan = Plan::default();

    file.set("/a", json!(2)).unwrap();
    file.save(&mut plan, Vec::new());
    plan.apply().unwrap();

    assert_eq!(std::fs::read(path).unwrap(), utf_16("\u{feff}{\"a\": 2}"));
}
