//! The columns of the two tables, for the command line and the inspector alike.
//!
//! Cells may quote the file, so whoever shows them passes them through [`plain`](crate::text::plain).

use super::{Port, Row};
use crate::ir::Class;

/// A heading, and how a row's cell is worded.
pub type Column<T> = (&'static str, fn(&T) -> String);

pub static DESCRIPTOR_COLUMNS: [Column<Row>; 15] = [
    ("name", |row| row.name.clone()),
    ("register", |row| match row.count {
        Some(1) => row.slot.clone(),
        Some(count) => format!("{}[{count}]", row.slot),
        None => format!("{}[]", row.slot),
    }),
    ("kind", |row| row.kind.clone()),
    ("access", access),
    ("flags", |row| {
        words([
            (row.atomic, "atomic"),
            (row.counter, "counter"),
            (row.comparison, "comparison"),
            (row.rasterizer_ordered, "ordered"),
        ])
    }),
    ("root", |row| match (row.root, &row.root_problem) {
        (Some(place), _) => place.to_string(),
        (None, Some(_)) => "NOT BOUND".to_owned(),
        (None, None) => String::new(),
    }),
    ("binding", binding),
    ("Vulkan type", |row| <&str>::from(row.vulkan_type).replace('_', " ")),
    ("format", |row| {
        let stride = row.stride.map(|stride| format!("stride {stride}"));
        row.format.clone().or(stride).or(row.texel.map(str::to_owned)).unwrap_or_default()
    }),
    ("uses", |row| row.uses.len().to_string()),
    ("index", |row| {
        let indexing =
            row.indexing.map(|indexing| format!("{indexing:?}").to_lowercase()).unwrap_or_default();
        if row.non_uniform { format!("{indexing}, marked") } else { indexing }
    }),
    ("paired with", |row| row.paired_with.join(" ")),
    ("decorations", |row| row.decorations.join(" ")),
    ("features", |row| row.features.join(" ")),
    ("bytes read", bytes_read),
];

pub static PORT_COLUMNS: [Column<Port>; 6] = [
    ("name", |port| port.name.clone()),
    ("location", |port| port.location.map(|location| location.to_string()).unwrap_or_default()),
    ("built-in", |port| port.built_in.clone().unwrap_or_default()),
    ("type", |port| port.ty.clone()),
    (
        "used",
        |port| if port.uses.is_empty() { "unused".to_owned() } else { port.components.clone() },
    ),
    ("qualifiers", |port| port.qualifiers.join(" ")),
];

fn words<const N: usize>(all: [(bool, &str); N]) -> String {
    all.iter().filter(|word| word.0).map(|word| word.1).collect::<Vec<_>>().join(" ")
}

fn access(row: &Row) -> String {
    let touched = row.read || row.written || row.counter;
    words([
        (!row.used, "unused"),
        (row.read, "read"),
        (row.written, "write"),
        (row.used && !touched, if row.class == Class::Sampler { "sample" } else { "query" }),
    ])
}

fn binding(row: &Row) -> String {
    match (row.set.zip(row.binding), row.counter_binding) {
        _ if !row.combined_bindings.is_empty() => row.combined_bindings.join(" "),
        (Some((set, binding)), Some(counter)) => format!("{set}.{binding}, counter {counter}"),
        (Some((set, binding)), None) => format!("{set}.{binding}"),
        (None, _) => "-".to_owned(),
    }
}

fn bytes_read(row: &Row) -> String {
    let range = |bytes: &super::row::Bytes| match bytes.end {
        Some(end) => format!("{}-{}", bytes.start, end.saturating_sub(1)),
        None => format!("{}-end", bytes.start),
    };
    let ranges = row.bytes_read.iter().map(range).collect::<Vec<_>>().join(" ");
    if row.members_read.is_empty() {
        ranges
    } else {
        format!("{ranges} ({})", row.members_read.join(", "))
    }
}
