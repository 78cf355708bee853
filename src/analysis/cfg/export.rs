//! A control-flow graph as DOT, SVG and JSON.

use serde_json::{Value, json};

use super::layout::{COLUMNS, LINE_HEIGHT, Layout, PADDING, Route, TEXT_SIZE, TITLE_HEIGHT, clipped};
use super::{Block, Edge, Graph, Line, Status};
use crate::analysis::graph::export::{dot, svg};
use crate::analysis::graph::geometry::Rect;
use crate::base::text::count;

/// The most characters of an edge's label that a picture shows.
pub const LABEL_COLUMNS: usize = 14;

/// For lines and for the paper behind them.
fn colours(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::Unchanged => ("#555f72", "#f4f5f8"),
        Status::Changed => ("#8f6200", "#fbf0d4"),
        Status::Removed => ("#c4262e", "#feeceb"),
        Status::Added => ("#187738", "#e4f8e9"),
    }
}

fn edge_colour(edge: &Edge) -> &'static str {
    if edge.is_back && edge.status == Status::Unchanged { "#1f5fd6" } else { colours(edge.status).0 }
}

impl Line<'_> {
    /// What stands before the text, and the text.
    pub fn parts(&self) -> (&'static str, std::borrow::Cow<'_, str>) {
        match *self {
            Line::Code(Status::Added, text) => ("+ ", text.into()),
            Line::Code(Status::Removed, text) => ("- ", text.into()),
            Line::Code(_, text) => ("  ", text.into()),
            Line::Gap(lines) => ("  ", format!("… {}", count(lines, "line")).into()),
        }
    }

    pub fn signed(&self) -> String {
        let (sign, text) = self.parts();
        format!("{sign}{text}")
    }
}

fn heading(block: &Block) -> String {
    match block.status {
        Status::Unchanged => block.title(None),
        status => format!("{}: {}", block.title(None), status.name()),
    }
}

pub fn json(graph: &Graph) -> Value {
    let block = |(id, block): (usize, &Block)| {
        let lines: Vec<_> =
            block.lines(None).map(|(status, text)| json!({"text": text, "status": status})).collect();
        json!({"id": id, "name": block.name(None), "status": block.status, "lines": lines})
    };
    let edge = |edge: &Edge| {
        let Edge { from, to, status, is_back, .. } = edge;
        json!({"from": from, "to": to, "label": edge.label(None), "status": status, "back": is_back})
    };
    let blocks: Vec<_> = graph.blocks.iter().enumerate().map(block).collect();
    json!({"blocks": blocks, "edges": graph.edges.iter().map(edge).collect::<Vec<_>>()})
}

pub fn dot(graph: &Graph, title: &str) -> String {
    let mut text = format!(
        "digraph cfg {{\n  graph [label=\"{}\", labelloc=t, fontname=Helvetica];\n  \
         node [shape=box, style=filled, fontname=Courier, fontsize=10];\n  \
         edge [fontname=Helvetica, fontsize=10];\n",
        dot::escape(title)
    );
    for (id, block) in graph.blocks.iter().enumerate() {
        let lines = block.lines(None).map(|(status, text)| Line::Code(status, text).signed());
        // Graphviz limits the length of a string, and joins strings at `+`.
        let lines = [heading(block)].into_iter().chain(lines);
        let label: Vec<_> = lines.map(|line| format!("\"{}\\l\"", dot::escape(&line))).collect();
        let (label, (ink, paper)) = (label.join("\n    + "), colours(block.status));
        text += &format!("  b{id} [color=\"{ink}\", fillcolor=\"{paper}\", label={label}];\n");
    }
    for edge in &graph.edges {
        let (label, colour) = (dot::escape(&edge.label(None)), edge_colour(edge));
        let style = if edge.status == Status::Removed { "dashed" } else { "solid" };
        let Edge { from, to, .. } = edge;
        text += &format!("  b{from} -> b{to} [label=\"{label}\", color=\"{colour}\", style={style}];\n");
    }
    text + "}\n"
}

pub fn svg(graph: &Graph, title: &str) -> String {
    const HEAD: f32 = 28.0;
    let layout = Layout::new(graph, None);
    let edges = || graph.edges.iter().zip(&layout.routes);
    let mut body: String = edges().map(|(edge, route)| svg_edge(edge, route)).collect();
    body.extend(graph.blocks.iter().zip(&layout.boxes).map(|(block, &rect)| svg_block(block, rect)));
    body.extend(edges().map(|(edge, route)| svg_label(edge, route)));
    let title_width = (title.chars().count() as f32 * 0.61 * TEXT_SIZE + 28.0).ceil();
    let (width, height) = (layout.bounds.width.max(title_width), layout.bounds.height + HEAD);
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"DejaVu Sans Mono, Menlo, monospace\" \
         font-size=\"{TEXT_SIZE}\" xml:space=\"preserve\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#ffffff\"/>\n\
         <text x=\"14\" y=\"20\" font-weight=\"bold\">{}</text>\n\
         <g transform=\"translate(0 {HEAD})\">\n{body}</g>\n</svg>\n",
        svg::escape(title)
    )
}

fn svg_block(block: &Block, Rect { left, top, width, height }: Rect) -> String {
    let (ink, paper) = colours(block.status);
    let line = |y: f32, colour: &str, weight: &str, text: &str| {
        let (x, text) = (left + PADDING, svg::escape(&clipped(text, COLUMNS)));
        format!("<text x=\"{x}\" y=\"{y}\" fill=\"{colour}\" font-weight=\"{weight}\">{text}</text>\n")
    };
    let mut text = format!(
        "<rect x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" rx=\"5\" fill=\"{paper}\" \
         stroke=\"{ink}\"/>\n{}",
        line(top + TITLE_HEIGHT - 6.0, ink, "bold", &heading(block))
    );
    for (index, shown) in block.excerpt(None).iter().enumerate() {
        let colour = match *shown {
            Line::Code(status, _) if status != Status::Unchanged => colours(status).0,
            _ => "#1b2130",
        };
        text += &line(
            top + TITLE_HEIGHT + (index + 1) as f32 * LINE_HEIGHT - 2.0,
            colour,
            "normal",
            &shown.signed(),
        );
    }
    text
}

fn svg_edge(edge: &Edge, route: &Route) -> String {
    let points: Vec<_> = route.points.iter().map(|point| format!("{:.1},{:.1}", point.x, point.y)).collect();
    let (tip, colour) = (points.last().cloned().unwrap_or_default(), edge_colour(edge));
    let dashes = if edge.status == Status::Removed { "5 3" } else { "none" };
    format!(
        "<polyline points=\"{}\" fill=\"none\" stroke=\"{colour}\" stroke-dasharray=\"{dashes}\"/>\n\
         <path d=\"M{tip} l-4,-8 h8 z\" fill=\"{colour}\"/>\n",
        points.join(" ")
    )
}

fn svg_label(edge: &Edge, route: &Route) -> String {
    let label = svg::escape(&clipped(&edge.label(None), LABEL_COLUMNS));
    if label.is_empty() {
        return label;
    }
    format!(
        "<text x=\"{:.1}\" y=\"{:.1}\" font-size=\"9\" text-anchor=\"middle\" fill=\"{}\" stroke=\"#ffffff\" \
         stroke-width=\"3\" paint-order=\"stroke\">{label}</text>\n",
        route.label.x,
        route.label.y + 3.0,
        edge_colour(edge)
    )
}
