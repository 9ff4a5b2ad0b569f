//! What there is to say about a shader: its fault, warnings, findings and assumptions.

use super::Document;
use super::document::label;
use super::translated::turn;
use crate::front::Listing;
use crate::ir::{Block, Origin};
use crate::triage::check::{self, Finding};
use crate::tui::task::Progress;
use crate::tui::widgets::Mark;

#[derive(Clone, Debug)]
pub struct Remark {
    pub mark: Mark,
    /// A word or two for its kind.
    pub name: &'static str,
    pub text: String,
    /// Why it matters, and what else takes part.
    pub more: Vec<String>,
    /// The row of the source that it is about.
    pub row: Option<usize>,
    /// The blocks that it involves.
    pub blocks: Vec<Block>,
}

impl Remark {
    pub fn new(mark: Mark, name: &'static str, text: impl ToString, row: Option<usize>) -> Self {
        Self { mark, name, text: text.to_string(), more: Vec::new(), row, blocks: Vec::new() }
    }

    /// What `check` finds. A shader that does not translate far enough has no findings.
    pub fn findings(document: &Document, progress: &Progress) -> Option<Vec<Self>> {
        let (_turn, shader) = (turn(), &*document.shader);
        progress.proceed()?;
        let options = crate::Options { verify: false, ..document.options.clone() };
        let findings = check::check(shader, &options).unwrap_or_default();
        Some(Self::of_findings(shader, findings))
    }

    /// What spirv-val says, if it is installed and the file is for it to judge.
    pub fn verdict(document: &Document) -> Vec<Self> {
        let (shader, api) = (&*document.shader, document.options.profile.api);
        let finding = check::validate(shader, &document.bytes, api).ok().flatten();
        Self::of_findings(shader, Vec::from_iter(finding))
    }

    fn of_findings(shader: &dyn Listing, findings: Vec<Finding>) -> Vec<Self> {
        let row = |origin: Origin| origin.row().filter(|&row| row < shader.rows());
        let remark = |finding: Finding| {
            let related = finding.related.iter();
            let related = related
                .filter_map(|&(at, role)| Some(format!("{}: {role}", label(shader, row(at)?))));
            Self {
                more: related.chain([finding.hazard.why().into()]).collect(),
                blocks: finding.blocks,
                ..Self::new(
                    Mark::Warning,
                    finding.hazard.name(),
                    finding.message,
                    row(finding.origin),
                )
            }
        };
        findings.into_iter().map(remark).collect()
    }

    /// Those about a row, from remarks that are sorted by row.
    pub fn at(remarks: &[Self], row: usize) -> &[Self] {
        let first = remarks.partition_point(|remark| remark.row < Some(row));
        &remarks[first..remarks.partition_point(|remark| remark.row <= Some(row))]
    }
}
