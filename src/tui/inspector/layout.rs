//! Where each pane goes on a screen of some size.

use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use super::Inspector;
use crate::tui::model::Pane;

/// From this size on, all four panes are shown.
const ALL_PANES: (u16, u16) = (140, 24);
/// From this width on, two panes stand side by side.
const SIDE_BY_SIDE: u16 = 110;
/// Below this height there is room for one pane.
const TWO_PANES: u16 = 18;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Areas {
    pub title: Rect,
    pub steps: Rect,
    pub verdict: Rect,
    /// With their borders. A pane that is hidden has an empty one.
    pub panes: [Rect; 4],
    pub lanes: Rect,
    pub detail: Rect,
    /// The inner width that the graph has, or would have if it were shown.
    pub graph_width: u16,
}

impl Areas {
    pub fn inside(&self, pane: Pane) -> Rect {
        self.panes[pane as usize].inner(Margin::new(1, 1))
    }

    /// The rows of content that a pane has room for.
    pub fn page(&self, pane: Pane) -> usize {
        usize::from(self.inside(pane).height.saturating_sub((pane == Pane::Table).into()))
    }

    pub fn pane_at(&self, at: Position) -> Option<Pane> {
        Pane::ALL.into_iter().find(|&pane| self.panes[pane as usize].contains(at))
    }

    pub fn hides_panes(&self) -> bool {
        self.panes.iter().any(|area| area.is_empty())
    }
}

impl Inspector {
    pub(super) fn arrange(&self, area: Rect) -> Areas {
        use Constraint::{Fill, Length};
        let (steps, detail) = match area.height {
            0..8 => (0, 1),
            8..40 => (1, 2),
            40.. => (1, 3),
        };
        let lanes = super::panes::lanes::height(self, area);
        let verdict = super::panes::verdict::height(self, area);
        let rows =
            [Length(1), Length(steps), Length(verdict), Fill(1), Length(lanes), Length(detail)];
        let [title, steps, verdict, body, lanes, detail] = Layout::vertical(rows).areas(area);
        let mut areas = Areas { title, steps, verdict, lanes, detail, ..Areas::default() };
        let table_rows = self.table.most_rows.clamp(1, usize::from(body.height / 4).max(1)) as u16;
        let over_table = Layout::vertical([Fill(1), Length(table_rows + 3)]);
        let mut graph = body;
        if self.maximised || area.height < TWO_PANES {
            areas.panes[self.focus as usize] = body;
        } else if area.width >= ALL_PANES.0 && area.height >= ALL_PANES.1 {
            let [code, table] = over_table.areas(body);
            let [source, cfg, output] =
                Layout::horizontal([Fill(30), Fill(38), Fill(32)]).areas(code);
            (areas.panes, graph) = ([source, cfg, output, table], cfg);
        } else {
            let halves = match area.width {
                SIDE_BY_SIDE.. => Layout::horizontal([Fill(4), Fill(5)]),
                _ => Layout::vertical([Fill(4), Fill(5)]),
            };
            graph = halves.areas::<2>(body)[1];
            let [source, partner] =
                if self.partner == Pane::Table { over_table } else { halves }.areas(body);
            areas.panes[Pane::Source as usize] = source;
            areas.panes[self.partner as usize] = partner;
        }
        areas.graph_width = graph.width.saturating_sub(2);
        areas
    }
}
