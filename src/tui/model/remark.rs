//! What there is to say about a shader: its fault, warnings, findings and assumptions.

use crate::ir::Block;
use crate::tui::widgets::Mark;

#[derive(Clone, Debug)]
pub struct Remark {
    pub mark: Mark,
    /// A word or two for its kind.
    pub name: String,
    pub text: String,
    /// The row of the source that it is about.
    pub row: Option<usize>,
    /// The blocks that it involves.
    pub blocks: Vec<Block>,
}

impl Remark {
    pub fn new(mark: Mark, name: &str, text: impl ToString, row: Option<usize>) -> Self {
        Self { mark, name: name.into(), text: text.to_string(), row, blocks: Vec::new() }
    }

    /// Those about a row, from remarks that are sorted by row.
    pub fn at(remarks: &[Self], row: usize) -> &[Self] {
        let first = remarks.partition_point(|remark| remark.row < Some(row));
        &remarks[first..remarks.partition_point(|remark| remark.row <= Some(row))]
    }
}
