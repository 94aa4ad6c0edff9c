//! What the board looks like.

use hushgate_guests::State;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Wrap};

use super::{Board, Dialog, Tile};
use crate::console::counted;

const KEYS: &str =
    "e edit  n new  s start  x stop  Enter shell  a apply  r reset  d delete  q quit";
const FORM_KEYS: &str = "Tab next field   ←/→ choose   Enter go on   Esc cancel";
const TILE: (u16, u16) = (26, 5);
const LOG_HEIGHT: u16 = 6;

impl Board {
    pub(super) fn draw(&mut self, frame: &mut Frame) {
        let heights = [
            Constraint::Fill(1),
            Constraint::Length(LOG_HEIGHT),
            Constraint::Length(1),
        ];
        let [body, log, keys] = Layout::vertical(heights).areas(frame.area());
        let framed = |title: &str| {
            Block::bordered()
                .title(format!(" {title} "))
                .padding(Padding::uniform(1))
        };
        let hint = match &self.dialog {
            Some(Dialog::Create(form) | Dialog::Reset(_, form)) => {
                frame.render_widget(
                    Paragraph::new(form.lines())
                        .wrap(Wrap { trim: false })
                        .block(framed(&form.title)),
                    body,
                );
                FORM_KEYS
            }
            Some(Dialog::Delete(_, question)) => {
                frame.render_widget(
                    Paragraph::new(question.as_str())
                        .wrap(Wrap { trim: true })
                        .block(framed("Delete")),
                    body,
                );
                "y delete   any other key cancel"
            }
            None => {
                self.draw_tiles(frame, body);
                KEYS
            }
        };
        let reason = self.selected().state.iter().filter_map(|state| {
            if let State::Unreachable(reason) = state {
                Some(reason)
            } else {
                None
            }
        });
        let width = usize::from(log.width.max(1));
        let rows = |line: &String| {
            Vec::from_iter(
                Vec::from_iter(line.chars())
                    .chunks(width)
                    .map(String::from_iter),
            )
        };
        let lines: Vec<_> = self
            .log
            .iter()
            .chain(reason)
            .flat_map(rows)
            .map(Line::from)
            .collect();
        frame.render_widget(
            Paragraph::new(&lines[lines.len().saturating_sub(log.height.into())..]),
            log,
        );
        frame.render_widget(Line::from(hint).reversed(), keys);
    }

    fn draw_tiles(&mut self, frame: &mut Frame, area: Rect) {
        self.columns = (area.width / TILE.0).max(1).into();
        let page = self.columns * usize::from((area.height / TILE.1).max(1));
        for (place, (number, tile)) in self
            .tiles
            .iter()
            .enumerate()
            .skip(self.current / page * page)
            .take(page)
            .enumerate()
        {
            let (column, row) = ((place % self.columns) as u16, (place / self.columns) as u16);
            let border = if number == self.current {
                BorderType::Double
            } else {
                BorderType::Rounded
            };
            let block = Block::bordered()
                .border_type(border)
                .title(format!(" {} ", tile.label))
                .padding(Padding::horizontal(1));
            let spot = Rect::new(
                area.x + column * TILE.0,
                area.y + row * TILE.1,
                TILE.0,
                TILE.1,
            )
            .intersection(area);
            frame.render_widget(Paragraph::new(lines(tile)).block(block), spot);
        }
    }
}

fn lines(tile: &Tile) -> Vec<Line<'static>> {
    let state = match (tile.work, &tile.state) {
        (Some(work), _) => format!("{work}…").italic(),
        _ if tile.owner.is_none() => "the host".into(),
        _ if tile.guest.is_none() => "not added".dim(),
        (_, None) => "checking…".dim(),
        (_, Some(State::Running)) => State::Running.name().green(),
        (_, Some(State::Stopped)) => State::Stopped.name().into(),
        (_, Some(state)) => state.name().red(),
    };
    vec![
        state.into(),
        counted(tile.secrets).into(),
        Line::from(if tile.is_pending { "apply pending" } else { "" }).yellow(),
    ]
}
