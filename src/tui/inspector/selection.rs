//! The one selection, and the cursor and scrolling of each pane, which follow it.

use ratatui::layout::Position;

use super::Inspector;
use crate::tui::command::{Motion, Way};
use crate::tui::graph::Point;
use crate::tui::model::{Model, Pane, Subject};
use crate::tui::widgets::Light;

/// How many relatives are weighed when a pane chooses one to go to.
const CANDIDATES: usize = 64;
/// How far the selected row is looked for in a file that has changed.
const MOVED_ROWS: usize = 200;
const WHEEL_ROWS: isize = 3;
const SIDEWAYS_COLUMNS: isize = 12;

impl Inspector {
    /// The places that a pane's cursor can have.
    pub(super) fn count(&self, pane: Pane) -> usize {
        if pane == Pane::Table { self.table.shown.len() } else { self.model.rows(pane) }
    }

    /// The model's row at a place of the cursor.
    fn row_at(&self, pane: Pane, place: usize) -> Option<usize> {
        match pane {
            Pane::Table => self.table.shown.get(place).copied(),
            _ => Some(place).filter(|&place| place < self.count(pane)),
        }
    }

    pub(super) fn cursor(&self, pane: Pane) -> Option<usize> {
        self.row_at(pane, self.scrolls[pane as usize].cursor)
    }

    pub(super) fn select(&mut self, subject: Subject) {
        self.selected = subject;
        self.anchor = self.model.sources(subject).first().copied();
        self.relink(false);
    }

    /// The selection in terms of a model that is about to replace this one. A row of a listing is
    /// followed if it has moved.
    pub(super) fn kept_in(&self, model: &Model) -> Subject {
        let follow = |pane, row: usize| {
            let (old, new) = (self.model.listing(pane)?, model.listing(pane)?);
            let (text, last) =
                ((row < old.rows()).then(|| old.text(row))?, new.rows().checked_sub(1)?);
            let near = (0..MOVED_ROWS).flat_map(|by| [row.checked_sub(by), Some(row + by)]);
            let mut near = near.flatten().filter(|&it| it <= last);
            let id = old.result_id(row).filter(|_| pane == Pane::Output);
            let same_id = near.clone().find(|&it| id.is_some() && new.result_id(it) == id);
            same_id.or_else(|| near.find(|&it| new.text(it) == text)).or(Some(row.min(last)))
        };
        match self.selected {
            Subject::Table(_) if model.row(self.selected).is_some() => self.selected,
            Subject::Output(row)
                if self.model.their_output().and(model.their_output()).is_some()
                    && let Some(row) = follow(Pane::Output, row) =>
            {
                Subject::Output(row)
            }
            _ => {
                Subject::Source(self.anchor.and_then(|row| follow(Pane::Source, row)).unwrap_or(0))
            }
        }
    }

    pub(super) fn select_row(&mut self, pane: Pane, row: usize) {
        if let Some(subject) = self.model.subject(pane, row) {
            // Several lines of the graph can stand for one subject.
            self.scrolls[pane as usize].cursor = row;
            self.select(subject);
        }
    }

    /// Selects a subject in its own pane, and remembers the way back.
    pub(super) fn jump(&mut self, subject: Subject) {
        self.history.push(self.selected);
        self.visit(subject);
    }

    pub(super) fn visit(&mut self, subject: Subject) {
        if let (Subject::Table(row), Some(table)) = (subject, self.model.table())
            && let Some(row) = table.rows.get(row).filter(|_| self.table.position(row).is_none())
        {
            (self.table.tab, self.table.filter) = (row.tab, String::new());
            self.table.refresh(Some(table));
        }
        self.set_focus(subject.pane());
        self.select(subject);
    }

    pub(super) fn set_focus(&mut self, pane: Pane) {
        self.focus = pane;
        if pane != Pane::Source {
            self.partner = pane;
        }
    }

    /// Finds the selection's relatives, and takes each cursor there.
    pub(super) fn relink(&mut self, new_graph: bool) {
        let stand_in = self.anchor.filter(|_| self.model.row(self.selected).is_none());
        self.related = self.model.related(stand_in.map_or(self.selected, Subject::Source));
        for pane in Pane::ALL {
            let cursor = self.cursor(pane).filter(|_| !(new_graph && pane == Pane::Cfg));
            let selected = |row| self.model.subject(pane, row) == Some(self.selected);
            let row = cursor.filter(|&row| selected(row));
            let place = match row.or_else(|| self.first_relative(pane)) {
                Some(row) if pane == Pane::Table => self.table.position(row),
                row => row,
            };
            let last = self.count(pane).saturating_sub(1);
            let scroll = &mut self.scrolls[pane as usize];
            scroll.cursor = place.unwrap_or(scroll.cursor).min(last);
            self.revealing[pane as usize] |= place.is_some();
        }
    }

    /// Where a pane goes for the selection. A row that has none there goes to its neighbours', so
    /// that the panes stay side by side.
    fn first_relative(&self, pane: Pane) -> Option<usize> {
        let rows = self.related.rows(pane);
        match pane {
            Pane::Table => rows.iter().copied().find(|&row| self.table.position(row).is_some()),
            Pane::Source => self.anchor,
            _ if rows.is_empty() && self.selected.pane() != Pane::Table => {
                let earlier = (0..self.anchor?).rev().take(16);
                let mut last = earlier.map(|row| self.model.related(Subject::Source(row)));
                last.find_map(|related| related.rows(pane).last().copied())
            }
            // Names, decorations and what it shares with other instructions come long before
            // its own code.
            _ => rows.iter().copied().take(CANDIDATES).min_by_key(|&row| {
                let sources =
                    self.model.subject(pane, row).map(|subject| self.model.sources(subject));
                (
                    self.is_declaration(pane, row),
                    sources.unwrap_or_default().first() != self.anchor.as_ref(),
                )
            }),
        }
    }

    fn is_declaration(&self, pane: Pane, row: usize) -> bool {
        match (&self.model.graph, self.model.listing(pane)) {
            (_, Some(listing)) => listing.depth(row) == 0,
            (Some(graph), None) => graph.node_of(row).block.is_none(),
            (None, None) => false,
        }
    }

    fn is_linked(&self, pane: Pane, row: usize) -> bool {
        self.related.has(pane, row)
            || self.cursor(pane) == Some(row)
                && self.model.subject(pane, row) == Some(self.selected)
    }

    pub(super) fn light(&self, pane: Pane, row: usize) -> Light {
        let is_cursor = pane == self.focus && self.cursor(pane) == Some(row);
        match &self.slice {
            _ if self.is_linked(pane, row) => {
                if is_cursor {
                    Light::Selected
                } else {
                    Light::Linked
                }
            }
            _ if is_cursor => Light::Pointed,
            Some((_, slice)) if !slice.has(pane, row) => Light::Faded,
            _ => Light::Normal,
        }
    }

    pub(super) fn move_cursor(&mut self, motion: Motion) {
        let pane = self.focus;
        let cursor = self.scrolls[pane as usize].cursor;
        // The first step in a pane that has nothing of the selection takes up the row that is
        // pointed at.
        let is_loose = self.cursor(pane).is_some_and(|row| !self.is_linked(pane, row));
        let place = match motion {
            Motion::Line(_) if is_loose => cursor,
            _ => motion.apply(cursor, self.count(pane), self.areas.page(pane)),
        };
        if let (Motion::Page(_), scroll) = (motion, &mut self.scrolls[pane as usize]) {
            scroll.top = (scroll.top + place).saturating_sub(cursor);
        }
        if let Some(row) = self.row_at(pane, place) {
            self.select_row(pane, row);
        }
    }

    /// Takes the focused pane's cursor to another relative, and leaves the selection as it is.
    pub(super) fn next_relative(&mut self, way: Way) {
        let pane = self.focus;
        let rows = self.slice.as_ref().map_or(&self.related, |slice| &slice.1).rows(pane);
        let cursor = self.cursor(pane).unwrap_or(0);
        let row = way.beyond(rows, cursor);
        let place = row
            .and_then(|row| if pane == Pane::Table { self.table.position(row) } else { Some(row) });
        if let Some(place) = place {
            self.scrolls[pane as usize].cursor = place;
            self.revealing[pane as usize] = true;
        }
    }

    /// Selects what the focused pane's cursor is on, which a change of focus alone does not.
    pub(super) fn select_cursor(&mut self) {
        if let Some(row) = self.cursor(self.focus) {
            self.select_row(self.focus, row);
        }
    }

    pub(super) fn click(&mut self, pane: Pane, at: Position) {
        self.set_focus(pane);
        let (inside, scroll) = (self.areas.inside(pane), self.scrolls[pane as usize]);
        let first = inside.y + u16::from(pane == Pane::Table);
        let Some(down) = at.y.checked_sub(first).filter(|_| inside.contains(at)) else { return };
        let place = scroll.top + usize::from(down);
        let row = match &self.model.graph {
            Some(graph) if pane == Pane::Cfg => {
                let x = scroll.left + usize::from(at.x - inside.x);
                graph.line_at(Point { x: x as u32, y: place as u32 })
            }
            _ => self.row_at(pane, place),
        };
        if let Some(row) = row {
            self.select_row(pane, row);
            // What was clicked stays under the pointer.
            self.revealing[pane as usize] = false;
        }
    }

    pub(super) fn wheel(&mut self, pane: Pane, way: Way) {
        let scroll = &mut self.scrolls[pane as usize];
        scroll.top = scroll.top.saturating_add_signed(way.sign() * WHEEL_ROWS);
    }

    pub(super) fn scroll_sideways(&mut self, pane: Pane, way: Way) {
        let room = usize::from(self.areas.inside(pane).width);
        let most = self.content_width(pane).saturating_sub(room / 2);
        let scroll = &mut self.scrolls[pane as usize];
        scroll.left = scroll.left.saturating_add_signed(way.sign() * SIDEWAYS_COLUMNS).min(most);
    }

    /// About how far the rows in view reach to the right.
    fn content_width(&self, pane: Pane) -> usize {
        let (scroll, page) = (self.scrolls[pane as usize], self.areas.page(pane));
        let mut rows = scroll.top..scroll.top + page;
        let mut boxes = 0;
        match (pane, &self.model.graph, self.model.table()) {
            (Pane::Table, _, Some(table)) => {
                return table.columns(self.table.tab).iter().map(|it| it.width + 2).sum();
            }
            (Pane::Cfg, Some(graph), _) => {
                boxes = graph
                    .nodes
                    .iter()
                    .filter_map(|node| Some(node.at.x + node.width?))
                    .max()
                    .unwrap_or(0);
                rows = scroll.cursor.saturating_sub(page)..scroll.cursor + page;
            }
            _ => {}
        }
        let texts = rows
            .take_while(|&row| row < self.count(pane))
            .map(|row| self.model.text(pane, row).len());
        texts.max().unwrap_or(0).max(boxes as usize)
    }

    /// Scrolls the panes whose cursor has moved, now that their size is certain.
    pub(super) fn scroll_panes(&mut self) {
        for pane in Pane::ALL {
            let (page, count) = (self.areas.page(pane), self.count(pane));
            let graph = self.model.graph.as_ref().filter(|_| pane == Pane::Cfg);
            let total = graph.map_or(count, |graph| graph.height);
            let scroll = &mut self.scrolls[pane as usize];
            if page == 0 || scroll.cursor >= count {
                continue;
            }
            scroll.limit(page, total);
            if !std::mem::take(&mut self.revealing[pane as usize]) {
                continue;
            }
            let y_of = |row| graph.map_or(row, |graph| graph.y_of(row));
            let rows = if pane == Pane::Table { &[] } else { self.related.rows(pane) };
            let later = &rows[rows.partition_point(|&row| row < scroll.cursor)..];
            let first = y_of(scroll.cursor);
            let near =
                later.iter().take(page).map(|&row| y_of(row)).filter(|&y| y < first + page / 2);
            scroll.reveal(first..near.max().unwrap_or(0).max(first) + 1, page, total);
            let node = graph.map(|graph| graph.node_of(scroll.cursor));
            if let Some((x, Some(width))) = node.map(|node| (node.at.x as usize, node.width)) {
                let least =
                    (x + width as usize).saturating_sub(self.areas.inside(pane).width.into());
                scroll.left = if least == 0 { 0 } else { scroll.left.max(least).min(x) };
            }
        }
    }
}
