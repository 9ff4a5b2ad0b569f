//! The debugger's part of the screen: the grid of lanes, and the values beside the code.

use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;

use crate::exec::Event;
use crate::ir::{Op, Value};
use crate::tui::command::{Command, Way};
use crate::tui::inspector::Inspector;
use crate::tui::model::{Moment, Pane, Subject};
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Mark, Row};

/// The least widths of a cell that has a lane's number, and its value, beside its sign.
const WITH_NUMBER: u16 = 15;
const WITH_VALUE: u16 = 7;

/// The columns and rows of the grid, and the width of a cell.
fn grid(inside: Rect, lanes: u16) -> (u16, u16) {
    let per_row = lanes.div_ceil(inside.height.max(1)).next_power_of_two();
    (per_row, (inside.width.saturating_sub(1) / per_row).clamp(1, 48))
}

/// The lines that the grid would like, with its border.
pub fn height(inspector: &Inspector, screen: Rect) -> u16 {
    let wave =
        inspector.debugger.as_ref().map(|it| it.recording.as_ref().and_then(|it| it.trace.wave()));
    let Some(lanes) = wave.map(|wave| wave.map_or(1, |wave| wave.lanes as u16)) else { return 0 };
    let rows = lanes.div_ceil((screen.width / (WITH_NUMBER + 8)).max(1));
    if screen.height < 12 {
        0
    } else if rows <= screen.height / 10 {
        rows + 2
    } else {
        3
    }
}

/// The lane of the run whose cell is at a place.
pub fn lane_at(inspector: &Inspector, at: Position) -> Option<u32> {
    let inside =
        Some(inspector.areas.lanes.inner(Margin::new(1, 1))).filter(|it| it.contains(at))?;
    let wave = inspector.moment()?.recording.trace.wave()?;
    let (per_row, width) = grid(inside, wave.lanes as u16);
    let column = Some((at.x - inside.x).saturating_sub(1) / width).filter(|&it| it < per_row)?;
    let lane = u32::from((at.y - inside.y) * per_row + column);
    (lane < wave.lanes).then_some(wave.first_lane + lane)
}

fn state(event: &Event, lane: usize) -> (&'static str, Style) {
    match lane {
        _ if event.finished.contains(lane) => ("·", theme::QUIET),
        _ if !event.active.contains(lane) => ("○", theme::QUIET),
        _ if event.helpers.contains(lane) => ("h", theme::CHANGED),
        _ => ("●", theme::VALUE),
    }
}

pub fn draw(inspector: &Inspector, canvas: &mut Canvas) {
    let Some(debugger) = &inspector.debugger else { return };
    let inside = canvas.border(theme::QUIET);
    let canvas = &mut canvas.within(canvas.area().inner(Margin::new(1, 0)));
    let x = canvas.text(0, 0, &format!(" Lane {} ", debugger.lane), theme::STRONG);
    let recording = debugger.recording.as_ref();
    let trouble = recording.and_then(|it| match &it.stop {
        Some(stop) => Some(format!(" the run stopped: {stop} ")),
        None if it.trace.is_truncated() => Some(" only the start of the run is kept ".into()),
        None => None,
    });
    let Some(now) = debugger.moment() else {
        let idle = if debugger.running.is_running() { " …" } else { " Nothing ran." };
        canvas.text(0, 1, trouble.as_deref().unwrap_or(idle), theme::WARNING);
        return;
    };
    let events = now.recording.trace.events();
    let x = canvas.text(
        x,
        0,
        &format!(" event {} of {} ", now.position + 1, events.len()),
        theme::QUIET,
    );
    let legend = " ● active  ○ waiting  h helper  · finished ";
    canvas.text(
        x,
        0,
        trouble.as_deref().unwrap_or(legend),
        if trouble.is_some() { theme::WARNING } else { theme::QUIET },
    );
    let keys = [
        Command::Advance(Way::Forth),
        Command::Advance(Way::Back),
        Command::Lane(Way::Back),
        Command::Lane(Way::Forth),
    ];
    let [forth, back, lower, higher] = keys.map(Command::key);
    let hints = format!(
        " {forth} step · {back} back · {lower} {higher} lane · {} to cursor · {} NaN · {} undefined · {} ends ",
        Command::RunToCursor.key(),
        Command::NextNan.key(),
        Command::NextUndefined.key(),
        Command::Run.key()
    );
    canvas.text(0, canvas.height() - 1, &hints, theme::QUIET);
    draw_grid(inspector, now, &mut canvas.within(inside));
}

/// Each lane's state, and its value of the selection.
fn draw_grid(inspector: &Inspector, now: Moment, canvas: &mut Canvas) {
    let Some(wave) = now.recording.trace.wave() else { return };
    let (per_row, width) = grid(canvas.area(), wave.lanes as u16);
    let (pane, row) = (inspector.selected.pane(), inspector.model.row(inspector.selected));
    for lane in 0..wave.lanes as u16 {
        let (x, y) = (1 + i64::from(lane % per_row * width), i64::from(lane / per_row));
        let there = Moment { lane: lane.into(), ..now };
        let (sign, style) = state(&now.recording.trace.events()[now.position], there.lane);
        let chosen = (there.lane == now.lane).then_some(theme::CURSOR);
        let x = canvas.text(x, y, sign, chosen.unwrap_or(style));
        if width >= WITH_VALUE {
            let number = wave.first_lane + u32::from(lane);
            let number = if width < WITH_NUMBER { " ".into() } else { format!("{number:<3} ") };
            let start = canvas.text(x, y, &number, chosen.unwrap_or(theme::QUIET));
            let value = row.and_then(|row| there.show(&there.results(&inspector.model, pane, row)));
            let (text, style) = value.map(styled).unwrap_or_default();
            canvas.clipped(start..x + i64::from(width) - 2, start, y, &text, |_| style);
        }
    }
}

fn styled((text, undefined): (String, bool)) -> (String, Style) {
    (text, if undefined { theme::ERROR } else { theme::VALUE })
}

impl Inspector {
    /// Puts a row's values beside it, and marks it if the wave has just run it.
    pub(super) fn add_values(&self, pane: Pane, index: usize, row: &mut Row) {
        let Some(now) = self.moment() else { return };
        let values = now.results(&self.model, pane, index);
        let edge = match values[..] {
            [value] if pane == Pane::Cfg => self.phi_edge(now, value, index),
            _ => None,
        };
        let shown = now.show(&values).map(styled);
        row.aside =
            shown.map(|(text, style)| (format!("{}= {text}", edge.unwrap_or_default()), style));
        let running = Subject::Ir(now.value().into());
        let is_running = match pane {
            Pane::Source => self.model.sources(running).first() == Some(&index),
            Pane::Cfg => self.model.row(running) == Some(index),
            _ => values == [now.value()],
        };
        row.mark = row.mark.max(is_running.then_some(Mark::Running));
    }

    /// The edge whose input a phi took.
    fn phi_edge(&self, now: Moment, value: Value, line: usize) -> Option<String> {
        let block = self.model.graph.as_ref()?.node_of(line).block?;
        let from = self.debugger.as_ref()?.came_from.get(&block)?;
        (now.recording.view.module[value].op == Op::Phi).then(|| format!("from {from} "))
    }

    /// The selection's values in full, and where an undefined one comes from.
    pub(super) fn value_facts(&self) -> Option<Vec<(String, Style)>> {
        let now = self.moment()?;
        let values = now.results(&self.model, self.selected.pane(), self.model.row(self.selected)?);
        let (text, style) = styled(now.show(&values)?);
        let mut facts = vec![(format!("lane {}: {text}", self.debugger.as_ref()?.lane), style)];
        let mut cells = values.iter().filter_map(|&value| now.cells(value)).flatten();
        if let Some((cause, value)) = cells.find_map(|cell| cell.mark.source()) {
            let place = self
                .model
                .sources(Subject::Ir(value.into()))
                .first()
                .map(|&row| self.model.label(Pane::Source, row));
            let place = place.map_or(String::new(), |place| format!(" at {place}"));
            facts.push((format!("undefined since {value}{place}: {}", cause.text()), theme::ERROR));
        }
        Some(facts)
    }
}
