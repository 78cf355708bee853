//! Pipelines as a standalone picture, one below the other.

use super::{hex, one_line, origin_text, title};
use crate::analysis::graph::figure::{self, Ink, Paint, Shape};
use crate::analysis::graph::geometry::{Point, point};
use crate::analysis::graph::layout::{Layout, Options};
use crate::model::trace::Run;

const WIDTH: f32 = 1280.0;
const MARGIN: f32 = 16.0;
const TITLE_HEIGHT: f32 = 28.0;
const TITLE_SIZE: f32 = 14.0;

/// The viewer chooses the font, and only a monospace one has widths that can be known here.
fn measure(text: &str, size: f32) -> f32 {
    text.chars().map(|c| if c < '\u{2e80}' { 0.602 } else { 1.2 }).sum::<f32>() * size
}

pub fn svg(runs: &[Run]) -> String {
    let options = Options { width: WIDTH - 2.0 * MARGIN, ..Options::default() };
    let (mut body, mut width, mut height) = (String::new(), WIDTH, MARGIN);
    for run in runs {
        let layout = Layout::new(&run.pipeline, &options, &measure);
        height += TITLE_HEIGHT;
        body += &format!("<g transform=\"translate({MARGIN} {height})\">\n{}</g>\n", graph(run, &layout));
        width = width.max(layout.bounds().width + 2.0 * MARGIN);
        height += layout.bounds().height + MARGIN;
    }
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"DejaVu Sans Mono, Menlo, monospace\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#ffffff\"/>\n{body}</svg>\n"
    )
}

fn graph(run: &Run, layout: &Layout) -> String {
    let title = title(run);
    let mut text = element(&Shape::Text {
        at: point(0.0, -TITLE_HEIGHT / 2.0),
        text: &title,
        size: TITLE_SIZE,
        width: measure(&title, TITLE_SIZE).min(WIDTH - 2.0 * MARGIN),
        paint: Paint(Ink::Text, 1.0),
    });
    for placed in &layout.nodes {
        let node = run.pipeline.node(placed.id);
        let tooltip = escape(&format!("{} ({})", node.text(), origin_text(&node.origin)));
        let shapes = figure::arrow(placed).into_iter().chain(figure::node(node, placed, false));
        let shapes: String = shapes.map(|shape| element(&shape)).collect();
        text += &format!("<g><title>{tooltip}</title>\n{shapes}</g>\n");
    }
    text
}

fn element(shape: &Shape) -> String {
    let list = |points: &[Point]| {
        points.iter().map(|corner| format!("{:.1},{:.1}", corner.x, corner.y)).collect::<Vec<_>>().join(" ")
    };
    match *shape {
        Shape::Rect { rect, radius, fill, edge, edge_width } => format!(
            "<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"{radius}\" fill=\"{}\" stroke=\"{}\" \
             stroke-width=\"{edge_width}\"/>\n",
            rect.left + edge_width / 2.0,
            rect.top + edge_width / 2.0,
            rect.width - edge_width,
            rect.height - edge_width,
            hex(fill),
            hex(edge),
        ),
        Shape::Line { ref points, paint } => {
            format!("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\"/>\n", list(points), hex(paint))
        }
        Shape::Polygon { ref points, fill, edge } => {
            let edge = edge.map_or("none".into(), hex);
            format!("<polygon points=\"{}\" fill=\"{}\" stroke=\"{edge}\"/>\n", list(points), hex(fill))
        }
        Shape::Text { at, text, size, width, paint } => format!(
            "<text x=\"{:.1}\" y=\"{:.1}\" font-size=\"{size}\" textLength=\"{width:.1}\" fill=\"{}\">{}</text>\n",
            at.x,
            at.y + 0.34 * size,
            hex(paint),
            escape(text),
        ),
    }
}

pub fn escape(text: &str) -> String {
    // XML has no way to write these two code points.
    let text = one_line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
