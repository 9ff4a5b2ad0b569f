//! A right pairing shows as the verdict `same`, and a layout that cannot be known as a refusal.

mod dumps;
mod plain;

use std::path::Path;

use serde_json::Value;

use crate::support::{read, shaderscope};

fn data(name: &str) -> String {
    format!("tests/data/pairing/{name}")
}

fn text(path: &Path) -> &str {
    path.to_str().expect("a temporary path is text")
}

/// The report of `compare`.
#[track_caller]
fn compare(source: &str, other: &str, options: &[&str]) -> Value {
    let output =
        shaderscope([&["compare", source, other, "--json", "--tries", "8"], options].concat());
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{other}: {}", String::from_utf8_lossy(&output.stderr)))
}

/// Asserts that two files are the same, and were paired by a convention that starts with `by`.
#[track_caller]
fn assert_same(source: &str, other: &str, options: &[&str], by: &str) -> Value {
    let report = compare(source, other, options);
    assert_eq!(report["verdict"], "same", "{other}: {report}");
    assert!(
        report["pairing"]["by"].as_str().is_some_and(|it| it.starts_with(by)),
        "{other}: {report}"
    );
    report
}

#[track_caller]
fn assert_refused(source: &str, other: &str, options: &[&str], why: &str) {
    let report = compare(source, other, options);
    assert_eq!(report["verdict"], "inconclusive", "{other}: {report}");
    assert!(report.to_string().contains(why), "{other}: {report}");
}

/// A copy of a module in which `edit` has seen each instruction's opcode and operands.
fn edited(name: &str, mut edit: impl FnMut(u32, &mut [u32])) -> tempfile::NamedTempFile {
    let bytes = read(&data(name));
    let mut words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut at = 5;
    while let Some(&first) = words.get(at) {
        let end = at + (first >> 16) as usize;
        edit(first & 0xffff, &mut words[at + 1..end]);
        at = end;
    }
    module_file(&words)
}

fn module_file(words: &[u32]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
        .unwrap();
    file
}
