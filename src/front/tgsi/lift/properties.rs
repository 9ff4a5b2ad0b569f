//! Properties as execution modes.

use rspirv::spirv::ExecutionMode;

use super::Lifter;
use crate::error::{Result, error};
use crate::front::tgsi::names::{BLOCK_SIZE, MODES, Property};
use crate::front::tgsi::syntax::Setting;
use crate::ir::Stage;
use crate::profile::Api;

impl Lifter<'_> {
    pub(super) fn properties(&mut self) -> Result<()> {
        use Property::*;
        match self.program.stage {
            Stage::Compute => self.workgroup(),
            Stage::Hull => self.count(VerticesOut, ExecutionMode::OutputVertices, 1..=32)?,
            Stage::Domain => {
                self.choice(PrimitiveMode, true)?;
                [Spacing, Clockwise, PointMode]
                    .into_iter()
                    .try_for_each(|property| self.choice(property, false))?;
            }
            Stage::Geometry => {
                self.choice(InputPrimitive, true)?;
                self.choice(OutputPrimitive, true)?;
                self.count(MaxOutputVertices, ExecutionMode::OutputVertices, 0..=u32::MAX)?;
                let invocations = self.setting(Invocations).value.max(1);
                self.interface.mode(&self.b, ExecutionMode::Invocations, &[invocations]);
            }
            Stage::Pixel => self.fragment()?,
            _ => {}
        }
        for property in [WindowSpacePosition, AdvancedBlend, LayerViewportRelative] {
            if self.setting(property).value != 0 {
                self.b.assume(format!(
                    "the pipeline does what {property} asks, since a shader cannot"
                ));
            }
        }
        Ok(())
    }

    /// A property, which is 0 if it is not set. What is made next comes from its row.
    fn setting(&mut self, property: Property) -> Setting {
        let unset = Setting { property, value: 0, origin: self.program.origin };
        let setting = self.program.setting(property).unwrap_or(unset);
        self.b.origin = setting.origin;
        setting
    }

    fn choice(&mut self, property: Property, required: bool) -> Result<()> {
        let Setting { value, origin, .. } = self.setting(property);
        if required && origin == self.program.origin {
            return Err(error!("this stage needs PROPERTY {property}").in_row(origin));
        }
        match MODES.iter().find(|row| (row.1, row.2) == (property, value)) {
            Some(row) => self.interface.mode(&self.b, row.3, &[]),
            None if !required && value <= 1 => {}
            None => return Err(error!("{property} cannot have this value").in_row(origin)),
        }
        Ok(())
    }

    fn count(
        &mut self,
        property: Property,
        mode: ExecutionMode,
        range: std::ops::RangeInclusive<u32>,
    ) -> Result<()> {
        let Setting { value, origin, .. } = self.setting(property);
        if !range.contains(&value) {
            return Err(error!("PROPERTY {property} must be {} to {}", range.start(), range.end())
                .in_row(origin));
        }
        self.interface.mode(&self.b, mode, &[value.max(1)]);
        Ok(())
    }

    fn fragment(&mut self) -> Result<()> {
        for property in [Property::DepthLayout, Property::EarlyTests, Property::PostDepthCoverage] {
            self.choice(property, false)?;
        }
        if self.setting(Property::CoordOrigin).value != 0 && self.profile.api == Api::OpenGl {
            self.interface.mode(&self.b, ExecutionMode::OriginLowerLeft, &[]);
        }
        if self.setting(Property::Color0WritesAll).value != 0 {
            self.b
                .assume("there is one colour attachment for FS_COLOR0_WRITES_ALL_CBUFS".to_owned());
        }
        Ok(())
    }

    pub(super) fn block_size(&self) -> [u32; 3] {
        let size = BLOCK_SIZE.map(|property| self.program.property(property));
        if size == [0; 3] { self.profile.tgsi.workgroup_size } else { size }
            .map(|length| length.max(1))
    }

    fn workgroup(&mut self) {
        let size = self.block_size();
        if self.setting(Property::BlockWidth).value == 0 {
            self.b.assume(format!("the workgroup size is {size:?} (tgsi.workgroup_size)"));
        }
        self.interface.mode(&self.b, ExecutionMode::LocalSize, &size);
    }
}
