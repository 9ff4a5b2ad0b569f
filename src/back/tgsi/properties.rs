//! Execution modes as properties.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode};

use super::lower::Lowering;
use crate::error::{Result, error};
use crate::front::tgsi::names::{BLOCK_SIZE, MODES, Property};
use crate::front::tgsi::syntax::Setting;
use crate::ir::{Annotation, Assumption, EntryPoint, Mode, Operand, Stage};

impl Lowering<'_> {
    /// Also notes the size of the workgroup.
    pub fn properties(&mut self, entry: &EntryPoint) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        for mode in &entry.modes {
            let found = self.property(mode).map_err(|error| error.in_row(mode.origin))?;
            settings.extend(found.map(|(property, value)| Setting {
                property,
                value,
                origin: mode.origin,
            }));
        }
        if self.stage == Stage::Compute {
            // A constant with this decoration outranks the execution mode.
            let is_size = |annotation: &&Annotation| {
                annotation.decoration == Decoration::BuiltIn
                    && annotation.operands[..] == [Operand::Literal(BuiltIn::WorkgroupSize as u32)]
            };
            if let Some(size) =
                self.module.annotations.iter().find(is_size).and_then(|found| found.target.value())
            {
                let size = self.vector(size)?;
                self.block_size = [0, 1, 2].map(|axis| size.at(axis).constant().unwrap_or(1));
            }
            let is_size = |mode: &&Mode| {
                matches!(mode.mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)
            };
            let origin = entry.modes.iter().find(is_size).map_or(entry.origin, |mode| mode.origin);
            settings.extend(
                BLOCK_SIZE.into_iter().zip(self.block_size).map(|(property, value)| Setting {
                    property,
                    value,
                    origin,
                }),
            );
        }
        let [inputs, outputs] = self.varyings.distances;
        if inputs[1] != 0 && outputs != [0; 2] && inputs[0] != outputs[0] {
            return Err(error!("TGSI has one count of clip distances for both inputs and outputs")
                .in_row(entry.origin));
        }
        let counts = [Property::ClipDistances, Property::CullDistances]
            .into_iter()
            .zip([0, 1].map(|at| inputs[at].max(outputs[at])));
        settings.extend(counts.filter(|count| count.1 != 0).map(|(property, value)| Setting {
            property,
            value,
            origin: entry.origin,
        }));
        // TGSI's default spacing is not SPIR-V's.
        if self.stage == Stage::Domain
            && settings.iter().all(|setting| setting.property != Property::Spacing)
        {
            let equal = MODES.iter().find(|row| row.3 == ExecutionMode::SpacingEqual);
            settings.extend(equal.map(|row| Setting {
                property: row.1,
                value: row.2,
                origin: entry.origin,
            }));
        }
        settings.sort_by_key(|setting| setting.property);
        Ok(settings)
    }

    fn property(&mut self, mode: &Mode) -> Result<Option<(Property, u32)>> {
        use ExecutionMode::*;
        let number = |at: usize| match mode.operands.get(at) {
            Some(&Operand::Value(constant)) => {
                self.vector(constant).map(|constant| constant.constant().unwrap_or(1))
            }
            other => Ok(other.and_then(|operand| operand.literal()).unwrap_or(1)),
        };
        let known = |stage| MODES.iter().find(|row| (row.0, row.3) == (stage, mode.mode));
        Ok(Some(match (mode.mode, self.stage) {
            _ if let Some(row) = known(self.stage) => (row.1, row.2),
            (OutputVertices, Stage::Hull) => (Property::VerticesOut, number(0)?),
            (OutputVertices, Stage::Geometry) => (Property::MaxOutputVertices, number(0)?),
            (Invocations, _) => (Property::Invocations, number(0)?),
            (OriginLowerLeft, _) => (Property::CoordOrigin, 1),
            (PixelCenterInteger, _) => (Property::PixelCenter, 1),
            (LocalSize | LocalSizeId, _) => {
                self.block_size = [number(0)?, number(1)?, number(2)?];
                return Ok(None);
            }
            // Gallium keeps the tessellator's state with the evaluation shader, and transform
            // feedback beside the shader.
            (_, Stage::Hull) if known(Stage::Domain).is_some() => return Ok(None),
            (
                OutputVertices | OriginUpperLeft | DepthReplacing | StencilRefReplacingEXT | Xfb,
                _,
            ) => return Ok(None),
            (
                DenormFlushToZero
                | DenormPreserve
                | SignedZeroInfNanPreserve
                | RoundingModeRTE
                | MaximallyReconvergesKHR,
                _,
            ) => {
                let text =
                    format!("the driver does what {:?} asks, since TGSI cannot ask it", mode.mode);
                self.resources.assumptions.push(Assumption { text, origin: mode.origin });
                return Ok(None);
            }
            (other, _) => return Err(error!("TGSI has no execution mode {other:?}")),
        }))
    }
}
