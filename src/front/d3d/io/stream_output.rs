//! Stream output. Each entry of the profile's layout is a variable of its own, which gets a copy of
//! what is stored in its element: an entry may take part of an element, and an element may be taken
//! twice.

use compact_str::format_compact;
use rspirv::spirv::{Decoration, ExecutionMode, ExecutionModel, StorageClass};

use super::{File, Io, Row, Slot, store_components};
use crate::error::{Result, bail, ensure};
use crate::front::d3d::signature::STREAMS;
use crate::ir::{Builder, Op, Value};
use crate::profile::StreamOutput;

pub(super) struct Capture {
    slot: Slot,
    row: u32,
    columns: std::ops::Range<u32>,
    variable: Value,
}

impl Io<'_> {
    pub(super) fn declare_captures(&mut self, b: &mut Builder) -> Result<()> {
        use ExecutionModel::{Geometry, TessellationEvaluation, Vertex};
        let layout = &self.profile.direct3d.stream_output;
        if self.captures.is_some()
            || !matches!(self.model(), Vertex | TessellationEvaluation | Geometry)
        {
            return Ok(());
        }
        if self.slots(File::Output).any(|slot| self.element(slot).stream != 0) {
            let stream = self.profile.direct3d.rasterized_stream;
            b.assume(format!("stream {stream} is rasterized (direct3d.rasterized_stream)"));
        }
        if self.model() == Geometry || !layout.is_empty() {
            let count = layout.len();
            b.assume(format!("{count} outputs go to stream output (direct3d.stream_output)"));
        }
        if !layout.is_empty() {
            self.interface.mode(b, ExecutionMode::Xfb, &[]);
        }
        let first: u32 = (0..STREAMS).map(|stream| self.registers(File::Output, stream)).sum();
        let captures = (first..).zip(layout).map(|(at, entry)| self.declare_capture(b, entry, at));
        self.captures = Some(captures.collect::<Result<_>>()?);
        Ok(())
    }

    fn declare_capture(
        &mut self,
        b: &mut Builder,
        entry: &StreamOutput,
        location: u32,
    ) -> Result<Capture> {
        let StreamOutput { ref semantic, index, stream, first_component, .. } = *entry;
        let found = self.slots(File::Output).find_map(|slot| {
            let element = self.element(slot);
            let row =
                index.checked_sub(element.semantic_index).filter(|&row| row < element.rows)?;
            (element.stream == stream && element.semantic.eq_ignore_ascii_case(semantic))
                .then_some((slot, row, element))
        });
        let Some((slot, row, element)) = found else {
            bail!("direct3d.stream_output names {semantic}{index}, which stream {stream} lacks");
        };
        let room = element.columns.saturating_sub(first_component);
        let count = entry.components.unwrap_or(room);
        ensure!(
            (1..=room).contains(&count),
            "direct3d.stream_output takes components that {semantic}{index} lacks"
        );
        ensure!(
            (entry.offset | entry.stride).is_multiple_of(4)
                && count * 4 <= entry.stride.saturating_sub(entry.offset),
            "direct3d.stream_output must put {semantic}{index} on whole words within its stride"
        );
        let variable = b.variable(StorageClass::Output, element.ty.vector(count as usize), None);
        b.name(variable, format_compact!("{semantic}{index}_captured"));
        b.decorate(variable, Decoration::Location, &[location]);
        b.decorate(variable, Decoration::XfbBuffer, &[entry.buffer]);
        b.decorate(variable, Decoration::XfbStride, &[entry.stride]);
        b.decorate(variable, Decoration::Offset, &[entry.offset]);
        if stream != 0 {
            b.decorate(variable, Decoration::Stream, &[stream]);
        }
        self.interface.declare_always(variable);
        Ok(Capture { slot, row, columns: first_component..first_component + count, variable })
    }

    /// Copies a store to the entries that take it.
    pub(super) fn capture(
        &mut self,
        b: &mut Builder,
        slot: Slot,
        row: Row,
        column: u32,
        values: &[Value],
    ) -> Result<()> {
        if self.profile.direct3d.stream_output.is_empty() {
            return Ok(());
        }
        self.declare_captures(b)?;
        for capture in self.captures.iter().flatten().filter(|capture| capture.slot == slot) {
            let start = capture.columns.start.max(column);
            let end = capture.columns.end.min(column + values.len() as u32);
            if start >= end {
                continue;
            }
            let taken = &values[(start - column) as usize..(end - column) as usize];
            let first = start - capture.columns.start;
            let copy = |b: &mut Builder| store_components(b, capture.variable, first, taken);
            let index = row.index.unwrap_or_else(|| b.u32(0));
            match b.constant_bits(index) {
                Some(index) if index == u64::from(capture.row) => copy(b)?,
                Some(_) => {}
                None => {
                    let wanted = b.u32(capture.row);
                    let is_taken = b.test(Op::IEqual, index, wanted);
                    b.when(is_taken, copy)?;
                }
            }
        }
        Ok(())
    }
}
