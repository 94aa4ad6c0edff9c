//! What the board looks like: the tiles or a dialog, the latest messages, and the list of keys.

use hushgate_guests::State;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Wrap};

use super::Board;
use super::dialog::Dialog;
use super::tiles::Tile;
use crate::console::secret_count;

const TILE_KEYS: &str =
    "e edit  n new  s start  x stop  Enter shell  a apply  r reset  d delete  q quit";
const FORM_KEYS: &str = "Tab next field   ←/→ choose   Enter go on   Esc cancel";
const DELETE_KEYS: &str = "y delete   any other key cancel";

const TILE_WIDTH: u16 = 26;
const TILE_HEIGHT: u16 = 5;
const MESSAGES_HEIGHT: u16 = 6;

impl Board {
    /// Draws the whole screen.
    pub(super) fn draw(&mut self, frame: &mut Frame) {
        let heights = [
            Constraint::Fill(1),
            Constraint::Length(MESSAGES_HEIGHT),
            Constraint::Length(1),
        ];
        let [body, messages, footer] = Layout::vertical(heights).areas(frame.area());

        let keys = match &self.dialog {
            Some(Dialog::Create(form) | Dialog::Reset(_, form)) => {
                let fields = Paragraph::new(form.lines()).wrap(Wrap { trim: false });
                frame.render_widget(fields.block(dialog_frame(&form.title)), body);
                FORM_KEYS
            }
            Some(Dialog::Delete(_, question)) => {
                let question = Paragraph::new(question.as_str()).wrap(Wrap { trim: true });
                frame.render_widget(question.block(dialog_frame("Delete")), body);
                DELETE_KEYS
            }
            None => {
                self.draw_tiles(frame, body);
                TILE_KEYS
            }
        };
        self.draw_messages(frame, messages);
        frame.render_widget(Line::from(keys).reversed(), footer);
    }

    /// Draws the page of tiles that has the selected one.
    fn draw_tiles(&mut self, frame: &mut Frame, area: Rect) {
        self.columns = usize::from(area.width / TILE_WIDTH).max(1);
        let rows = usize::from(area.height / TILE_HEIGHT).max(1);
        let page_size = self.columns * rows;
        let first = self.current / page_size * page_size;

        for (place, tile) in self.tiles.iter().skip(first).take(page_size).enumerate() {
            let border = if first + place == self.current {
                BorderType::Double
            } else {
                BorderType::Rounded
            };
            let x = area.x + (place % self.columns) as u16 * TILE_WIDTH;
            let y = area.y + (place / self.columns) as u16 * TILE_HEIGHT;
            let tile_area = Rect::new(x, y, TILE_WIDTH, TILE_HEIGHT).intersection(area);
            frame.render_widget(tile_widget(tile, border), tile_area);
        }
    }

    /// Draws the latest messages, and last why the selected guest cannot be reached.
    fn draw_messages(&self, frame: &mut Frame, area: Rect) {
        let mut rows = Vec::new();
        for message in &self.messages {
            rows.extend(cut_into_rows(message, area.width));
        }
        if let Some(State::Unreachable(reason)) = &self.selected().state {
            rows.extend(cut_into_rows(reason, area.width));
        }

        let first = rows.len().saturating_sub(area.height.into());
        frame.render_widget(Paragraph::new(&rows[first..]), area);
    }
}

fn dialog_frame(title: &str) -> Block<'static> {
    Block::bordered()
        .title(format!(" {title} "))
        .padding(Padding::uniform(1))
}

/// Cuts `text` into rows of `width` characters, so that they can be counted from the end.
fn cut_into_rows(text: &str, width: u16) -> Vec<Line<'static>> {
    let letters: Vec<char> = text.chars().collect();
    letters
        .chunks(width.max(1).into())
        .map(|row| Line::from(String::from_iter(row)))
        .collect()
}

fn tile_widget(tile: &Tile, border: BorderType) -> Paragraph<'static> {
    let pending = if tile.is_pending { "apply pending" } else { "" };
    let lines = vec![
        Line::from(status(tile)),
        Line::from(secret_count(tile.secrets)),
        Line::from(pending).yellow(),
    ];
    let block = Block::bordered()
        .border_type(border)
        .title(format!(" {} ", tile.label))
        .padding(Padding::horizontal(1));
    Paragraph::new(lines).block(block)
}

/// Returns the first line of a tile, which says what is being done to it or what state it is in.
fn status(tile: &Tile) -> Span<'static> {
    if let Some(job) = tile.job {
        return format!("{job}…").italic();
    }
    if tile.owner.is_none() {
        return "the host".into();
    }
    if tile.guest.is_none() {
        return "not added".dim();
    }

    match &tile.state {
        None => "checking…".dim(),
        Some(state @ State::Running) => state.name().green(),
        Some(state @ State::Stopped) => state.name().into(),
        Some(state) => state.name().red(),
    }
}
