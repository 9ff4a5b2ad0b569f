//! Drawing: a file for each part of the screen. Only the rows in view are formatted.

mod cfg;
mod detail;
mod edges;
pub mod header;
pub mod lanes;
mod listing;
mod table;
pub mod verdict;

use super::Inspector;
use crate::tui::command::{Command, Way};
use crate::tui::graph::Zoom;
use crate::tui::model::{Pane, Remark, Tab};
use crate::tui::theme;
use crate::tui::widgets::{Canvas, Mark};

pub fn draw(inspector: &Inspector, canvas: &mut Canvas) {
    let areas = &inspector.areas;
    header::draw_title(inspector, &mut canvas.within(areas.title));
    header::draw_steps(inspector, &mut canvas.within(areas.steps));
    verdict::draw(inspector, &mut canvas.within(areas.verdict));
    for pane in Pane::ALL.into_iter().filter(|&pane| !areas.panes[pane as usize].is_empty()) {
        let framed = &mut canvas.within(areas.panes[pane as usize]);
        draw_border(inspector, pane, framed);
        let inside = &mut framed.within(areas.inside(pane));
        match pane {
            _ if let Some(why) = why_empty(inspector, pane) => {
                let lines = crate::tui::widgets::wrap(&why, (inside.width() - 4).max(1) as usize);
                (0..).zip(lines).for_each(|(y, line)| _ = inside.text(2, y, line, theme::QUIET));
            }
            Pane::Source | Pane::Output => listing::draw(inspector, pane, inside),
            Pane::Cfg => cfg::draw(inspector, inside),
            Pane::Table => table::draw(inspector, inside),
        }
    }
    lanes::draw(inspector, &mut canvas.within(areas.lanes));
    detail::draw(inspector, &mut canvas.within(areas.detail));
}

fn why_empty(inspector: &Inspector, pane: Pane) -> Option<String> {
    let model = &inspector.model;
    let busy = inspector.translating.is_running() || inspector.laying_out.is_running();
    let failure =
        model.translated.as_ref().and_then(|it| Some((it.last_step(), it.failure.as_ref()?)));
    Some(match pane {
        _ if inspector.count(pane) > 0 || pane == Pane::Source => return None,
        Pane::Table if model.table().is_some() => match inspector.table.tab {
            _ if !inspector.table.filter.is_empty() => "No row passes the filter.".into(),
            Tab::Descriptors => "This shader has no descriptors.".into(),
            Tab::Interface => "This shader has no stage inputs or outputs.".into(),
        },
        _ if busy => "…".into(),
        _ if let Some((step, error)) = failure => {
            format!("The step {} failed: {error}", model.document.steps().nth(step)?.name)
        }
        _ if model.graph.is_some() => {
            format!(
                "There is no IR yet. Press {} for the next step.",
                Command::Step(Way::Forth).key()
            )
        }
        _ => format!("Cancelled. Press {} to start again.", Command::Reload.key()),
    })
}

fn draw_border(inspector: &Inspector, pane: Pane, canvas: &mut Canvas) {
    let name = format!("{} {}", pane as usize + 1, inspector.model.name(pane));
    let line = listing::source_line(inspector, pane);
    let (cursor, count) = (inspector.scrolls[pane as usize].cursor + 1, inspector.count(pane));
    let place = match inspector.related.rows(pane).len() {
        _ if count == 0 || line.is_some() => String::new(),
        linked @ 2.. => format!("{linked} linked · {cursor}/{count}"),
        _ => format!("{cursor}/{count}"),
    };
    let state = state(inspector, pane).unwrap_or_default();
    canvas.pane(&name, &state, &place, pane == inspector.focus);
    let canvas = &mut canvas.within(canvas.area().inner(ratatui::layout::Margin::new(1, 0)));
    canvas.text(0, canvas.height() - 1, &line.unwrap_or_default(), theme::ACCENT);
}

/// What a pane's title says after its name.
fn state(inspector: &Inspector, pane: Pane) -> Option<String> {
    let model = &inspector.model;
    let own = match pane {
        Pane::Source => inspector.replay.map(|_| "replaying".into()),
        Pane::Cfg => model.graph.as_ref().and_then(|graph| {
            let zoom = match graph.zoom {
                Zoom::Headers => "headers",
                Zoom::Blocks => "blocks",
                Zoom::Listing => "listing",
            };
            let step = model.document.steps().nth(graph.view.step)?.name;
            Some(match model.rival {
                _ if graph.view.is_theirs => {
                    format!("theirs · {zoom} · {}: ours", Command::TheirGraph.key())
                }
                Some(_) => {
                    format!("ours after {step} · {zoom} · {}: theirs", Command::TheirGraph.key())
                }
                None => format!("after {step} · {zoom}"),
            })
        }),
        Pane::Output if let Some(rival) = model.their_output() => {
            let (name, sign) = (&rival.document.name, Mark::Inferred.sign().0);
            Some(format!("{name} · {sign} link inferred"))
        }
        Pane::Output if model.rival.is_some() => {
            Some(format!("ours · {}: theirs", Command::TheirOutput.key()))
        }
        Pane::Output => inspector.is_before("emit").then(|| "as it will be after emit".into()),
        Pane::Table => Some(table::state(inspector)),
    };
    let slice = inspector.slice.as_ref().map(|(way, rows)| {
        let way = if *way == Way::Back { "backward" } else { "forward" };
        format!("{way} slice of {}", rows.rows(pane).len())
    });
    own.into_iter().chain(slice).reduce(|own, slice| format!("{own} · {slice}"))
}

impl Inspector {
    /// Whether the step that is shown comes before the one of this name.
    fn is_before(&self, name: &str) -> bool {
        self.model.document.step_index(name).is_some_and(|step| self.step < step)
    }

    /// Whether a replay has yet to reach this source row.
    fn is_ahead(&self, source: Option<usize>) -> bool {
        self.replay.is_some_and(|last| source > Some(last))
    }

    /// The weightiest remark on a source row.
    fn remark_mark(&self, source: Option<usize>) -> Option<Mark> {
        Remark::at(self.model.remarks(), source?).iter().map(|remark| remark.mark).max()
    }

    /// What is searched for in a pane.
    fn pattern(&self, pane: Pane) -> &str {
        if pane == self.focus { &self.search } else { "" }
    }
}
