//! A decoded file, with all that it takes to decode it again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::{Error, Place, Result, error};
use crate::front::{self, Format, Listing, Shader};
use crate::ir::Module;
use crate::pipeline::{self, Options, Step, Target, Translation};
use crate::tui::task::guarded;

pub struct Document {
    /// What the header calls it.
    pub name: String,
    /// Where it can be read again.
    pub path: Option<PathBuf>,
    pub bytes: Arc<[u8]>,
    pub options: Options,
    pub shader: Arc<dyn Shader>,
    pub decode_time: Duration,
}

impl Document {
    /// Decodes the bytes of a file. Without a `path`, its `name` helps to tell its format.
    pub fn new(
        name: &str,
        path: Option<&Path>,
        bytes: Arc<[u8]>,
        options: Options,
    ) -> Result<Self> {
        let options = Options { links: true, verify: true, ..options };
        let start = Instant::now();
        let shader = front::decode(&bytes, path.or(Some(Path::new(name))), &options)?.into();
        let (name, path) = (name.into(), path.map(Path::to_path_buf));
        Ok(Self { name, path, bytes, options, shader, decode_time: start.elapsed() })
    }

    /// Reads and decodes a file, or standard input for `-`.
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        let bytes = crate::cli::files::read(path).map_err(Error::new)?.into();
        if crate::cli::files::is_standard(path) {
            return Self::new("standard input", None, bytes, options);
        }
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        Self::new(&name, Some(path), bytes, options)
    }

    /// The file as it is now, if there is one to read again.
    pub fn reopen(self: &Arc<Self>) -> Result<Arc<Self>> {
        let Some(path) = &self.path else { return Ok(self.clone()) };
        let document = Self::open(path, self.options.clone());
        let document = document.map_err(|fault| error!("{}: {fault}", self.name))?;
        Ok(Arc::new(Self { name: self.name.clone(), ..document }))
    }

    /// The same bytes under other options, which a decoder may depend on.
    pub fn with(&self, options: Options) -> Result<Self> {
        Self::new(&self.name, self.path.as_deref(), self.bytes.clone(), options)
    }

    pub fn steps(&self) -> impl Iterator<Item = &'static Step> + Clone + use<> {
        pipeline::steps(self.shader.format(), self.options.target)
    }

    /// The IR after a step. An error names the file.
    pub fn module_at(&self, step: &str) -> Result<Module> {
        let options = Options { links: false, verify: false, ..self.options.clone() };
        let mut translation = Translation::new(&*self.shader, &options);
        guarded(|| translation.run_through(step))
            .map_err(|fault| error!("{}: {fault}", self.name))?;
        Ok(translation.state.module)
    }

    pub fn step_index(&self, name: &str) -> Option<usize> {
        self.steps().position(|step| step.name == name)
    }

    pub fn output_format(&self) -> Format {
        match self.options.target {
            Target::Spirv => Format::Spirv,
            Target::Tgsi => Format::Tgsi,
        }
    }

    /// The row that an error is about.
    pub fn row_of(&self, error: &Error) -> Option<usize> {
        let listing = &*self.shader;
        let row = error.origin().row().or_else(|| match error.place() {
            Place::Unknown => None,
            Place::Byte(offset) => row_at(listing, offset),
            Place::Bit(bit) => row_at(listing, usize::try_from(bit / 8).ok()?),
            Place::Line { line, .. } => {
                (0..listing.rows()).rev().find(|&row| line_number(listing, row) <= line)
            }
        });
        row.filter(|&row| row < listing.rows())
    }
}

/// The row that starts last at or before an offset. Rows need not be in the order of the file.
pub fn row_at(listing: &dyn Listing, offset: usize) -> Option<usize> {
    let before = (0..listing.rows()).filter(|&row| listing.offset(row) <= offset);
    before.min_by_key(|&row| offset - listing.offset(row))
}

/// The line of a row in a format that is text.
pub fn line_number(listing: &dyn Listing, row: usize) -> usize {
    listing.source_line(row).map_or(row + 1, |line| line.line as usize)
}

/// Where a row is, as the panes say it: its line, or its offset in hexadecimal.
pub fn label(listing: &dyn Listing, row: usize) -> String {
    if listing.format().is_text() {
        line_number(listing, row).to_string()
    } else {
        format!("{:x}", listing.offset(row))
    }
}
