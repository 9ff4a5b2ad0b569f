//! The columns of the list after the path: what each shows, and how it sorts.

use std::cmp::Ordering;

use crate::folder::Entry;

pub struct Column {
    pub heading: &'static str,
    pub width: usize,
    pub is_number: bool,
    /// The width of the list from which there is room for it.
    pub room: i64,
    pub text: fn(&Entry) -> String,
    /// What a reviewer looks for comes first: the largest, and those with something to say.
    compare: fn(&Entry, &Entry) -> Ordering,
}

pub const COLUMNS: &[Column] = &[
    Column {
        heading: "format",
        width: 7,
        is_number: false,
        room: 40,
        text: |it| it.format.map_or("", |format| format.name()).into(),
        compare: |one, other| one.format.cmp(&other.format),
    },
    Column {
        heading: "stage",
        width: 6,
        is_number: false,
        room: 50,
        text: |it| it.stage.map_or("", |stage| stage.name()).into(),
        compare: |one, other| one.stage.map(|it| it as u8).cmp(&other.stage.map(|it| it as u8)),
    },
    Column {
        heading: "model",
        width: 7,
        is_number: false,
        room: 70,
        text: |it| it.model.clone().unwrap_or_default(),
        compare: |one, other| one.model.cmp(&other.model),
    },
    Column {
        heading: "bytes",
        width: 8,
        is_number: true,
        room: 60,
        text: |it| it.bytes.to_string(),
        compare: |one, other| other.bytes.cmp(&one.bytes),
    },
    Column {
        heading: "descr",
        width: 6,
        is_number: true,
        room: 70,
        text: |it| it.descriptors.to_string(),
        compare: |one, other| other.descriptors.cmp(&one.descriptors),
    },
    Column {
        heading: "pair",
        width: 5,
        is_number: false,
        room: 76,
        text: |it| if it.partner.is_some() { "yes" } else { "" }.into(),
        compare: |one, other| other.partner.is_some().cmp(&one.partner.is_some()),
    },
    Column {
        heading: "remarks",
        width: 26,
        is_number: false,
        room: 110,
        text: |it| it.error.clone().unwrap_or_else(|| it.findings.join(" ")),
        compare: |one, other| {
            (&other.error, other.findings.len(), &other.findings).cmp(&(
                &one.error,
                one.findings.len(),
                &one.findings,
            ))
        },
    },
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    /// An index into [`COLUMNS`]; without one, files stand in the order of their paths.
    pub column: Option<usize>,
    pub reversed: bool,
}

impl Order {
    pub fn next_column(self) -> Self {
        let next = self.column.map_or(0, |column| column + 1);
        Self { column: (next < COLUMNS.len()).then_some(next), reversed: false }
    }

    /// Rows come in the order of their paths, which settles ties.
    pub fn sort(self, rows: &mut [(usize, Option<&Entry>)]) {
        match self.column.map(|column| COLUMNS[column].compare) {
            Some(compare) => rows.sort_by(|one, other| match (one.1, other.1) {
                (Some(one), Some(other)) if self.reversed => compare(other, one),
                (Some(one), Some(other)) => compare(one, other),
                (one, other) => one.is_none().cmp(&other.is_none()),
            }),
            None if self.reversed => rows.reverse(),
            None => {}
        }
    }
}
