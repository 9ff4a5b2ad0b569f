//! The manual's commands, links and profiles.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::path;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(path("docs")).unwrap().map(|entry| entry.unwrap().path());
    let read = |page: PathBuf| (page.clone(), fs::read_to_string(page).unwrap().replace('\r', ""));
    docs.chain([path("README.md")]).map(read).collect()
}

fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Whether `text` is `pattern`, in which `...` stands for anything. Runs of spaces count as one.
fn fits(pattern: &str, text: &str) -> bool {
    let squeezed =
        |text: &str| text.replace('\\', "/").split_whitespace().collect::<Vec<_>>().join(" ");
    let (pattern, text) = (squeezed(pattern), squeezed(text));
    let parts: Vec<_> = pattern.split("...").map(str::trim).collect();
    let [first, middle @ .., last] = &parts[..] else { return pattern == text };
    let rest = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    rest.and_then(|rest| middle.iter().try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

/// A copy of the folders that the manual's commands read, so that they may write beside them.
fn checkout() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for entry in ["samples", "tests/data"]
        .into_iter()
        .flat_map(|name| walkdir::WalkDir::new(path(name)))
        .flatten()
    {
        let copy = folder.path().join(entry.path().strip_prefix(path("")).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)
        } else {
            fs::copy(entry.path(), copy).map(drop)
        }
        .unwrap();
    }
    folder
}

/// Results and messages, in the order that a terminal shows them.
fn output_of(line: &str, folder: &Path) -> String {
    let words = shlex::split(line).unwrap();
    assert_eq!(words[0], "shaderscope", "the manual's console blocks run only the program");
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_shaderscope"));
    command.args(&words[1..]).current_dir(folder).env("PATH", "");
    let mut child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    drop(command);
    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    child.wait().unwrap();
    output
}

#[test]
fn commands_print_what_the_manual_shows() {
    let (folder, mut commands) = (checkout(), 0);
    for (page, text) in pages() {
        for block in blocks(&text, "console") {
            for example in format!("\n{block}").split("\n$ ").skip(1) {
                let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
                let output = output_of(line, folder.path());
                assert!(fits(shown, &output), "{}: {line} prints:\n{output}", page.display());
                commands += 1;
            }
        }
    }
    assert!(commands >= 10, "only {commands} commands were found");
}

#[test]
fn each_commands_help_starts_with_its_summary() {
    let help = |args: &[&str]| String::from_utf8(crate::support::shaderscope(args).stdout).unwrap();
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let overview = words(&help(&["--help"]));
    for command in ["translate", "dump", "descriptors", "run", "compare", "check", "diff", "scan"] {
        let summary = words(help(&[command, "--help"]).split("Usage:").next().unwrap());
        assert!(
            !summary.is_empty() && overview.contains(&format!("{command} {summary}")),
            "{summary}"
        );
    }
}

#[test]
fn profiles_in_the_manual_are_read() {
    for (page, text) in pages() {
        for block in blocks(&text, "toml") {
            assert_eq!(shaderscope::Profile::from_toml(block).err(), None, "{}", page.display());
        }
    }
}

#[test]
fn links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        heading
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (page, text) in pages() {
        let prose: String = text.split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.starts_with("https://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file =
                if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading = || {
                let text = fs::read_to_string(&file).unwrap();
                text.lines()
                    .filter_map(|line| line.trim_start_matches('#').strip_prefix(' '))
                    .any(|title| anchor(title) == heading)
            };
            assert!(
                file.exists() && (heading.is_empty() || has_heading()),
                "{}: {target}",
                page.display()
            );
        }
    }
}
