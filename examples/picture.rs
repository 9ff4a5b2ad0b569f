//! Draws the README's pictures from the real screen: `cargo run --example picture`.
//!
//! With arguments it draws another:
//! `picture OUT.svg dark|light COLUMNS ROWS SHADER[,OTHER] [KEY]...`.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier};
use shaderscope::Options;
use shaderscope::tui::{App, Document, Inspector};

const README: [&str; 2] = [
    "assets/screen.svg dark 184 52 samples/dxbc/collatz.dxbc / i m a d Enter Esc r ) ) c",
    "assets/triage.svg dark 184 36 samples/triage/tiles.dxbc,samples/triage/tiles.spv o",
];

/// A cell's size in pixels.
const WIDE: usize = 9;
const HIGH: usize = 18;

/// A terminal's own foreground and background.
type Paper = (&'static str, &'static str);

/// A colour of xterm's cube and grey ramp, which is all that the inspector uses.
fn colour(colour: Color, default: &str) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [red, green, blue] = match colour {
        Color::Indexed(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Indexed(cube @ 16..) => {
            [(cube - 16) / 36, (cube - 16) / 6 % 6, (cube - 16) % 6].map(level)
        }
        _ => return default.into(),
    };
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn colours(cell: &Cell, paper: Paper) -> (String, String) {
    let (front, back) = (colour(cell.fg, paper.0), colour(cell.bg, paper.1));
    if cell.modifier.contains(Modifier::REVERSED) { (back, front) } else { (front, back) }
}

/// Fonts leave gaps between box-drawing characters, so those are strokes, from a cell's middle.
fn strokes(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "─" | "━" | "╌" => "m-4.5 0h9",
        "│" | "┃" | "╎" => "m0-9v18",
        "╭" | "┏" => "m0 9v-5q0-4 4.5-4",
        "╮" | "┓" => "m0 9v-5q0-4-4.5-4",
        "╰" | "┗" => "m0-9v5q0 4 4.5 4",
        "╯" | "┛" => "m0-9v5q0 4-4.5 4",
        "├" | "┣" => "h4.5m-4.5-9v18",
        "┤" | "┫" => "h-4.5m4.5-9v18",
        "┬" | "┳" | "┰" => "v9m-4.5-9h9",
        "┴" | "┻" => "v-9m-4.5 9h9",
        "┼" | "╋" => "m0-9v18m-4.5-9h9",
        _ => return None,
    })
}

/// Cells of one style, which start at a column of a line.
fn draw_run(
    svg: &mut String,
    run: &[Cell],
    column: usize,
    line: usize,
    paper: Paper,
) -> std::fmt::Result {
    let ((front, back), x, y) = (colours(&run[0], paper), column * WIDE, line * HIGH);
    if back != paper.1 {
        writeln!(svg, r#"<path fill="{back}" d="M{x} {y}h{0}v{HIGH}h-{0}z"/>"#, run.len() * WIDE)?;
    }
    let (mut path, mut text, mut places) = (String::new(), String::new(), Vec::new());
    for (x, cell) in (x..).step_by(WIDE).zip(run).filter(|(_, cell)| cell.symbol() != " ") {
        if let Some(strokes) = strokes(cell.symbol()) {
            write!(path, "M{}.5 {}{strokes}", x + WIDE / 2, y + HIGH / 2)?;
        } else {
            text += &cell.symbol().replace('&', "&amp;").replace('<', "&lt;");
            places.push(x.to_string());
        }
    }
    if !path.is_empty() {
        writeln!(svg, r#"<path fill="none" stroke="{front}" d="{path}"/>"#)?;
    }
    let attributes = [
        (Modifier::BOLD, r#" font-weight="bold""#),
        (Modifier::DIM, r#" opacity=".6""#),
        (Modifier::CROSSED_OUT, r#" text-decoration="line-through""#),
    ];
    let attributes: String =
        attributes.iter().filter(|it| run[0].modifier.contains(it.0)).map(|it| it.1).collect();
    if !text.is_empty() {
        let (places, y) = (places.join(" "), y + HIGH - 4);
        writeln!(svg, r#"<text x="{places}" y="{y}" fill="{front}"{attributes}>{text}</text>"#)?;
    }
    Ok(())
}

fn draw(screen: &Buffer, paper: Paper) -> Result<String, std::fmt::Error> {
    let columns = usize::from(screen.area.width);
    let (width, height) = (columns * WIDE + 16, usize::from(screen.area.height) * HIGH + 16);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="-8 -8 {width} {height}" font-size="15" font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace">
<rect x="-8" y="-8" width="{width}" height="{height}" rx="8" fill="{}"/>
"#,
        paper.1
    );
    for (line, cells) in screen.content.chunks(columns).enumerate() {
        let mut column = 0;
        for run in cells.chunk_by(|one, next| one.style() == next.style()) {
            draw_run(&mut svg, run, column, line, paper)?;
            column += run.len();
        }
    }
    Ok(svg + "</svg>\n")
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    if args.is_empty() {
        return README.iter().try_for_each(|args| picture(&Vec::from_iter(args.split(' '))));
    }
    picture(&Vec::from_iter(args.iter().map(String::as_str)))
}

fn picture(args: &[&str]) -> Result<(), Box<dyn Error>> {
    let &[out, paper, columns, rows, shaders, ref keys @ ..] = args else {
        return Err("usage: picture OUT.svg dark|light COLUMNS ROWS SHADER[,OTHER] [KEY]...".into());
    };
    let mut documents =
        shaders.split(',').map(|it| Document::open(Path::new(it), Options::default()));
    let (document, other) = (documents.next().ok_or("no shader")??, documents.next().transpose()?);
    let size = Size::new(columns.parse()?, rows.parse()?);
    let mut app = App::new(size, |tasks| Inspector::new(document, tasks).against(other));
    for key in keys {
        app.settle();
        app.press(key);
    }
    let paper = if paper == "light" { ("#1f2328", "#ffffff") } else { ("#d8dee9", "#14171c") };
    Ok(std::fs::write(out, draw(&app.settle(), paper)?)?)
}
