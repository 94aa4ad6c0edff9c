//! The user's set-up comes along: signals, settings, package managers and conversations.

mod agent;
mod packages;
mod settings;
mod signals;

use crate::terminal::Terminal;
use crate::world::World;

/// Starts an interactive shell, which has job control.
fn shell_in_a_terminal(world: &World) -> Terminal {
    let shell = ["PS1=prompt> ", "TERM=xterm", "bash", "--norc", "-i"];
    let mut terminal = Terminal::of_program(world, "env", &shell);
    terminal.wait_for("prompt>");
    terminal
}
