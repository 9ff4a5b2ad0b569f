//! Writes the shown module where vkd3d-proton picks it up in place of its own translation.

use super::Inspector;
use super::commands::say;
use crate::cli::files;
use crate::error::{Result, bail, ensure, error};
use crate::front::{Format, spirv};
use crate::ir::Stage;
use crate::tui::app::Effect;
use crate::tui::command::Command;
use crate::tui::model::{Document, Emitted};

/// 64-bit FNV-1, which multiplies first. The crates have only FNV-1a.
fn fnv1(bytes: &[u8]) -> u64 {
    let add = |hash: u64, &byte| hash.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, add)
}

/// `H.spv`, or `H.lib.EXPORT.spv` for a library.
fn override_name(source: &Document) -> Result<String> {
    ensure!(
        matches!(source.shader.format(), Format::Dxbc | Format::Dxil)
            && source.bytes.starts_with(b"DXBC"),
        "vkd3d-proton overrides only shaders in a DXBC or DXIL container"
    );
    let hash = fnv1(&source.bytes);
    if !source.shader.model().starts_with(Stage::Library.name()) {
        return Ok(format!("{hash:016x}.spv"));
    }
    let Some(export) = &source.options.entry else {
        bail!("an override is of one export; choose it with {}", Command::Functions.key());
    };
    // It may come from the shader, which has no say in where a file goes.
    let is_plain = export.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    ensure!(is_plain, "the export {export:?} cannot be part of a file's name");
    Ok(format!("{hash:016x}.lib.{export}.spv"))
}

impl Inspector {
    pub(super) fn shown_module(&self) -> Result<&Emitted> {
        let output = self.model.output().filter(|it| it.listing.format() == Format::Spirv);
        output.ok_or_else(|| error!("the output pane has no SPIR-V"))
    }

    pub(super) fn write_override(&mut self) -> Result<()> {
        let (bytes, source) = (self.shown_module()?.bytes.clone(), self.model.document.clone());
        let (folder, theirs) = (self.launch.override_folder.clone(), self.rivalry.path());
        let written = self.written.clone();
        self.writing.start(&self.tasks, "writing", move |_| {
            let write = || {
                let name = override_name(&source)?;
                let (path, module) = (folder.join(&name), spirv::assembled(&bytes)?);
                ensure!(spirv::Binary::has_magic(&module), "the shown file is not a bare module");
                // The translator's own dump has the same name, and stands beside the source.
                let dump = source.path.as_ref().map(|source| source.with_file_name(&name));
                let dump = dump.filter(|_| written.as_ref() != Some(&path));
                let inputs = [&source.path, &theirs, &dump];
                let inputs: Vec<_> = inputs.into_iter().filter_map(Option::as_deref).collect();
                let advice = "VKD3D_SHADER_OVERRIDE names the folder";
                files::write(&path, &module, &inputs)
                    .map_err(|fault| error!("{name}: {fault}; {advice}"))?;
                Ok(path)
            };
            Some(write())
        });
        Ok(())
    }

    pub(super) fn update_writing(&mut self) -> Option<Effect> {
        match self.writing.take()? {
            Ok(path) => say(format!("wrote {}", self.written.insert(path).display())),
            Err(error) => say(error.to_string()),
        }
    }
}
