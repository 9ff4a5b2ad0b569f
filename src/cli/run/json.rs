//! A run's results as JSON.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::Report;
use crate::cli::print_json;
use crate::exec::{Emitted, Kind, Mark, Word};
use crate::ir::Stage;

#[derive(Serialize)]
struct Results<'a> {
    resources: Object<&'a str, Values<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outputs: Option<Object<String, Output<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    discarded: Option<&'a [u32]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    emitted: Option<&'a [Emitted]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steered: Option<Undefined>,
}

/// Keeps its entries' order.
struct Object<K, V>(Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Object<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Serialize)]
struct Values<T> {
    u32: Vec<T>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    undefined: Vec<Undefined>,
}

#[derive(Serialize)]
struct Output<'a> {
    name: &'a str,
    #[serde(flatten)]
    values: Values<Vec<Option<u32>>>,
}

#[derive(Serialize)]
struct Undefined {
    /// The indexes of the word in `u32`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    at: Vec<usize>,
    cause: &'static str,
    offset: Option<usize>,
}

fn undefined(report: &Report, mark: Mark, at: &[usize]) -> Option<Undefined> {
    let (cause, row) = report.blame(mark)?;
    Some(Undefined { at: at.to_vec(), cause, offset: row.map(|row| report.listing.offset(row)) })
}

fn rows(report: &Report, rows: &[Vec<Option<Word>>]) -> Values<Vec<Option<u32>>> {
    let mut values = Values { u32: Vec::new(), undefined: Vec::new() };
    for (row, words) in rows.iter().enumerate() {
        values.u32.push(words.iter().map(|word| word.map(|word| word.bits)).collect());
        let marked = |(component, word): (_, &Option<Word>)| {
            undefined(report, word.as_ref()?.mark, &[row, component])
        };
        values.undefined.extend(words.iter().enumerate().filter_map(marked));
    }
    values
}

pub fn print(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Report { inputs, run, program, .. } = *report;
    let has_data = |&id: &_| matches!(inputs.resources[id].kind, Kind::Buffer(_) | Kind::Image(_));
    let resources = report.resources().filter(has_data).map(|id| {
        let words = run.words(inputs, id);
        let marked =
            words.clone().enumerate().filter_map(|(at, word)| undefined(report, word.mark, &[at]));
        (
            inputs.resources.name(id),
            Values { undefined: marked.collect(), u32: words.map(|word| word.bits).collect() },
        )
    });
    let outputs = run.varyings(program).into_iter().map(|output| {
        (
            output.varying.to_string(),
            Output { name: output.name, values: rows(report, &output.rows) },
        )
    });
    let results = Results {
        resources: Object(resources.collect()),
        outputs: (program.stage != Stage::Compute).then(|| Object(outputs.collect())),
        discarded: (program.stage == Stage::Pixel).then_some(&run.discarded[..]),
        emitted: (program.stage == Stage::Geometry).then_some(&run.emitted[..]),
        steered: undefined(report, run.steered, &[]),
    };
    print_json(out, &results)
}
