//! The options that every command shares, and the opening of a shader with them.

use std::path::{Path, PathBuf};

use super::maxwell::MaxwellArgs;
use super::{InFile, Outcome, files, warn};
use crate::front::{self, Format, Shader};
use crate::ir::Stage;
use crate::pipeline::{Options, Snapshot, Translation};
use crate::profile::Profile;
use crate::root_signature::RootSignature;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Translation")]
pub struct TranslationArgs {
    /// `vulkan`, `opengl`, or a profile file
    #[arg(long, default_value = "vulkan", value_name = "NAME|FILE")]
    profile: PathBuf,
    /// Keep this entry point alone
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The input's format, where its content and name do not say
    #[arg(long)]
    format: Option<Format>,
    /// The input's stage, where its content and name do not say
    #[arg(long)]
    stage: Option<Stage>,
    /// A root signature, in a container or bare, in place of the shader's own
    #[arg(long, value_name = "FILE")]
    root_signature: Option<PathBuf>,
    #[command(flatten)]
    maxwell: MaxwellArgs,
}

impl TranslationArgs {
    pub fn options(&self) -> Outcome<Options> {
        let path = &self.profile;
        let mut profile = match path.to_str() {
            Some("vulkan") => Profile::default(),
            Some("opengl") => Profile::opengl(),
            _ => Profile::from_toml(&files::read_text(path).in_file(path)?).in_file(path)?,
        };
        profile.stage = self.stage.or(profile.stage);
        self.maxwell.apply(&mut profile.maxwell)?;
        let read_root =
            |path| RootSignature::from_file(&files::read(path).in_file(path)?).in_file(path);
        Ok(Options {
            profile,
            root_signature: self.root_signature.as_deref().map(read_root).transpose()?,
            format: self.format,
            entry: self.entry.clone(),
            ..Options::default()
        })
    }
}

/// A decoded shader with the name to blame its faults on.
pub struct Input {
    pub path: PathBuf,
    pub shader: Box<dyn Shader>,
}

impl Input {
    /// Reads and decodes a file, or standard input for `-`, and prints its warnings.
    pub fn open(path: &Path, options: &Options) -> Outcome<Self> {
        Self::decode(path, &files::read(path).in_file(path)?, options)
    }

    pub fn decode(path: &Path, bytes: &[u8], options: &Options) -> Outcome<Self> {
        let name = (!files::is_standard(path)).then_some(path);
        let shader = front::decode(bytes, name, options).in_file(path)?;
        shader.warnings().iter().for_each(|warning| warn(path, warning));
        Ok(Self { path: path.into(), shader })
    }

    /// The state after the step of this name, or after the last one.
    pub fn snapshot(&self, options: &Options, step: Option<&str>) -> Outcome<Snapshot> {
        let mut translation = Translation::new(&*self.shader, options);
        match step {
            Some(name) => translation.run_through(name),
            None => translation.finish().map(drop),
        }
        .in_file(&self.path)?;
        Ok(translation.state)
    }
}
