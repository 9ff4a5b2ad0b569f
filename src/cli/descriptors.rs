//! `descriptors`: the scan's table, the stage's inputs and outputs, and the root signature's part.

use std::io::{self, Write};
use std::path::PathBuf;

use super::{InFile, Input, Outcome, Status, TranslationArgs, files, print_json, table, warn};
use crate::error::error;
use crate::review::{DESCRIPTOR_COLUMNS, PORT_COLUMNS, Review};
use crate::root_signature::RootSignature;
use crate::text::plain;

#[derive(clap::Args)]
pub struct Args {
    /// The shader or root signature, or - for standard input
    #[arg(required_unless_present = "root_signature")]
    file: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    translation: TranslationArgs,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    review: &'a Review,
    root_signature: Option<String>,
    assumptions: Vec<&'a str>,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let options = args.translation.options()?;
    let mut root = options.root_signature.clone();
    let mut assumptions = Vec::new();
    let mut review = Review::default();
    let bytes = args.file.as_deref().map(|path| files::read(path).in_file(path)).transpose()?;
    match args.file.as_deref().zip(bytes.as_deref()) {
        Some((path, bytes)) if !RootSignature::recognise(bytes) => {
            let input = Input::decode(path, bytes, &options)?;
            root = root.or_else(|| {
                RootSignature::embedded(&*input.shader)
                    .inspect_err(|error| warn(path, error))
                    .ok()?
            });
            let state = input.snapshot(&options, Some("scan"))?;
            let scan = state.scan.as_ref().ok_or_else(|| error!("the scan did not run"))?;
            review = Review::new(&state.module, scan, input.shader.stage(), root.as_ref());
            assumptions = state.module.assumptions;
        }
        alone => {
            if let Some((path, bytes)) = alone {
                root = Some(RootSignature::from_file(bytes).in_file(path)?);
            }
            review.problems = root
                .iter()
                .flat_map(RootSignature::overlaps)
                .map(|overlap| overlap.to_string())
                .collect();
        }
    }
    let assumptions = assumptions.iter().map(|assumption| assumption.text.as_str()).collect();
    let report = Report {
        review: &review,
        root_signature: root.as_ref().map(ToString::to_string),
        assumptions,
    };
    if args.json { print_json(out, &report) } else { print_report(out, &report) }?;
    // An embedded signature may be one of several that a game uses, so only a given one can fail.
    let judged = options.root_signature.is_some() || review.descriptors.is_empty();
    Ok(if judged && !review.problems.is_empty() { Status::Finding } else { Status::Fine })
}

fn print_report(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let review = report.review;
    if review.descriptors.is_empty() && report.root_signature.is_none() {
        writeln!(out, "No descriptors.")?;
    }
    table::print(out, &DESCRIPTOR_COLUMNS, &review.descriptors)?;
    for (title, ports) in [("Inputs", &review.inputs), ("Outputs", &review.outputs)] {
        if !ports.is_empty() {
            writeln!(out, "\n{title}")?;
            table::print(out, &PORT_COLUMNS, ports)?;
        }
    }
    if let Some(text) = &report.root_signature {
        writeln!(out, "\nRoot signature\n{text}")?;
    }
    let assumed = report.assumptions.iter().map(|text| format!("assumed: {}", plain(text)));
    let notes: Vec<_> = assumed
        .chain(review.problems.iter().map(|problem| format!("problem: {problem}")))
        .collect();
    if notes.is_empty() { Ok(()) } else { writeln!(out, "\n{}", notes.join("\n")) }
}
