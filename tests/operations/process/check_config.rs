//! `leveret check-config`.

use std::fs;

use tempfile::TempDir;

use crate::fixtures::leveret;

/// The exit code, standard output and standard error.
fn check(text: &str) -> (i32, String, String) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("rabbitmq.conf"), text).unwrap();
    let arguments = ["check-config", "--config", "rabbitmq.conf"];
    let output =
        leveret(folder.path()).env("HOME", folder.path()).args(arguments).output().unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "it should write nothing");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

const GOOD: &str = "heartbeat = 30\n# A comment\n\ncollect_statistics_interval = 5000\n";
const MISSPELT: &str = "heartbeat = 30\n\nframe_mxa = 8192\n";

#[test]
fn a_good_file_passes_with_a_note_for_each_idle_key() {
    let (code, out, errors) = check(GOOD);

    assert_eq!((code, errors.as_str()), (0, ""));
    let [read, note, verdict] = out.lines().collect::<Vec<_>>()[..] else { panic!("{out}") };
    assert_eq!([read, verdict], ["read rabbitmq.conf", "ok"]);
    assert!(note.starts_with("note: ") && note.contains("collect_statistics_interval"), "{note}");
}

#[test]
fn a_misspelt_key_fails_with_its_line_and_a_suggestion() {
    let error = "leveret: rabbitmq.conf, line 3: unknown key frame_mxa; did you mean frame_max?\n";
    assert_eq!(check(MISSPELT), (1, String::new(), error.into()));
}

#[test]
fn a_file_saved_on_windows_gives_the_same_answer() {
    for text in [GOOD, MISSPELT] {
        assert_eq!(check(&format!("\u{feff}{}", text.replace('\n', " \r\n"))), check(text));
    }
}

#[test]
fn what_would_stop_the_start_fails_the_check() {
    for (text, culprit) in [
        ("auth_backends.1 = ldap", "auth_backends.1"),
        ("default_permissions.read = (", "default_permissions"),
        ("listeners.ssl.1 = 127.0.0.1:0\nssl_options.certfile = absent.pem", "absent.pem"),
    ] {
        let (code, _, errors) = check(text);
        assert!(code == 1 && errors.contains(culprit), "{code}: {errors}");
    }
}
