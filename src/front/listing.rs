//! What a decoded file offers to the pipeline and the panes, whatever its format.

use crate::error::{Error, Result};
use crate::front::Format;
use crate::ir::{Module, Stage};
use crate::profile::Profile;

/// A line of the high-level source that an instruction was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    pub file: &'a str,
    /// Counts from 1.
    pub line: u32,
    /// The line itself, if the file carries it.
    pub text: Option<&'a str>,
}

/// A file as rows of one instruction or declaration each. A row's index is the
/// [`Origin`](crate::ir::Origin) of what is lifted from it.
///
/// Rows are formatted on demand, each in time that does not depend on the file's size. The text may
/// quote the file: whoever shows it passes it through [`plain`](crate::text::plain).
pub trait Listing: Send + Sync {
    fn format(&self) -> Format;

    fn rows(&self) -> usize;

    /// Bytes from the start of the file.
    fn offset(&self, row: usize) -> usize;

    /// The row as the format's usual disassembler prints it, on one line and without indentation.
    fn text(&self, row: usize) -> String;

    /// The row's raw bits beside its decoded fields, on one line.
    fn detail(&self, row: usize) -> String;

    /// How many levels the row is indented.
    fn depth(&self, _row: usize) -> usize {
        0
    }

    /// The id that the file itself gives the row's result.
    fn result_id(&self, _row: usize) -> Option<u32> {
        None
    }

    fn source_line(&self, _row: usize) -> Option<SourceLine<'_>> {
        None
    }
}

/// A listing that can be lifted.
pub trait Shader: Listing {
    /// The profile or version in the format's own words, such as `cs_5_0` or `1.6`.
    fn model(&self) -> String;

    fn stage(&self) -> Option<Stage>;

    /// Why decoding stopped early or passed over a row. The rest is still listed, but the
    /// `decode` step fails with this.
    fn fault(&self) -> Option<&Error>;

    /// What is amiss but does not stop a translation.
    fn warnings(&self) -> Vec<Error> {
        Vec::new()
    }

    /// The payload of an embedded root signature, and its offset in the file.
    fn root_signature(&self) -> Option<(&[u8], usize)> {
        None
    }

    /// Fills an empty module. After an error the module keeps the descriptors and blocks made so
    /// far, for the panes; its last blocks may then lack a terminator.
    fn lift(&self, profile: &Profile, module: &mut Module) -> Result<()>;
}
