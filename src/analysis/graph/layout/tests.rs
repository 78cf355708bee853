//! Properties that hold for the layout of any pipeline, at any width.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::pipeline::{Node, OriginKind, UnitKind};

fn measure(text: &str, size: f32) -> f32 {
    text.chars().count() as f32 * size * 0.53
}

fn nodes() -> impl Strategy<Value = Node> {
    let kinds =
        prop_oneof![5 => Just(NodeKind::Pass), 1 => Just(NodeKind::Manager), 1 => Just(NodeKind::Site)];
    let names = prop_oneof![9 => "[a-z-]{0,24}", 1 => "[a-zé\n]{40,200}"];
    (kinds, names, "([a-z]{1,30};){0,4}", any::<bool>()).prop_map(|(kind, name, parameters, added)| Node {
        kind,
        name,
        parameters,
        class: String::new(),
        unit: UnitKind::Function,
        origin: if added { Origin::new(OriginKind::Plugin, "tally") } else { Origin::llvm() },
    })
}

fn cases() -> impl Strategy<Value = (Pipeline, Options)> {
    let entries = prop::collection::vec((nodes(), any::<Index>(), prop::bool::weighted(0.1)), 0..60);
    (entries, 0f32..2000.0, any::<bool>()).prop_map(|(entries, width, parameters)| {
        let mut pipeline = Pipeline::default();
        let mut options = Options { width, parameters, ..Options::default() };
        let mut boxes = vec![NodeId::ROOT];
        for (node, parent, folded) in entries {
            let is_box = node.kind != NodeKind::Pass;
            let id = pipeline.append(*parent.get(&boxes), node);
            boxes.extend(is_box.then_some(id));
            options.folded.extend(folded.then_some(id));
        }
        (pipeline, options)
    })
}

fn overlap(a: Rect, b: Rect) -> bool {
    a.left < b.right() && b.left < a.right() && a.top < b.bottom() && b.top < a.bottom()
}

fn holds(outer: Rect, inner: Rect) -> bool {
    let across = outer.left <= inner.left && inner.right() <= outer.right();
    across && outer.top <= inner.top && inner.bottom() <= outer.bottom()
}

fn between(a: Point, b: Point) -> Rect {
    Rect { left: a.x.min(b.x), top: a.y.min(b.y), width: (a.x - b.x).abs(), height: (a.y - b.y).abs() }
}

/// Each open box, with its children.
fn families<'a>(pipeline: &Pipeline, layout: &'a Layout) -> Vec<(&'a Placed, Vec<&'a Placed>)> {
    let placed = |id| layout.nodes.iter().find(|node| node.id == id).unwrap();
    let family =
        |parent: &'a Placed| (parent, pipeline.children(parent.id).into_iter().map(placed).collect());
    layout.nodes.iter().filter(|node| node.open).map(family).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn children_lie_inside_their_parent_and_apart((pipeline, options) in cases()) {
        let layout = Layout::new(&pipeline, &options, &measure);
        for (parent, children) in families(&pipeline, &layout) {
            let rects: Vec<_> = children.iter().map(|child| child.rect).chain([parent.label_rect]).collect();
            for (index, &rect) in rects.iter().enumerate() {
                prop_assert!(holds(parent.rect, rect));
                prop_assert!(!rects[..index].iter().any(|&other| overlap(rect, other)));
            }
        }
    }

    #[test]
    fn what_is_not_folded_away_is_in_reading_order((pipeline, options) in cases()) {
        let layout = Layout::new(&pipeline, &options, &measure);
        let mut expected = pipeline.subtree(NodeId::ROOT);
        expected.retain(|&id| !pipeline.ancestors(id).any(|above| options.folded.contains(&above)));
        prop_assert_eq!(layout.nodes.iter().map(|node| node.id).collect::<Vec<_>>(), expected);
        for (_, children) in families(&pipeline, &layout) {
            for pair in children.windows(2) {
                let (a, b) = (pair[0].rect, pair[1].rect);
                prop_assert!(b.top > a.bottom() || (b.left > a.right() && b.bottom() > a.top));
            }
        }
    }

    #[test]
    fn arrows_join_neighbours_and_cross_no_node((pipeline, options) in cases()) {
        let layout = Layout::new(&pipeline, &options, &measure);
        for (parent, children) in families(&pipeline, &layout) {
            prop_assert!(children[0].arrow.is_empty());
            for pair in children.windows(2) {
                let arrow = &pair[1].arrow;
                let (start, end) = (arrow[0], arrow[arrow.len() - 1]);
                prop_assert!(holds(pair[0].rect, between(start, start)));
                prop_assert!(holds(pair[1].rect, between(end, end)));
                for segment in arrow.windows(2).map(|ends| between(ends[0], ends[1])) {
                    prop_assert!(holds(parent.rect, segment) && !overlap(segment, parent.label_rect));
                    prop_assert!(!children.iter().any(|child| overlap(segment, child.rect)));
                }
            }
        }
    }

    #[test]
    fn text_fits_its_label_and_the_graph_its_width((pipeline, options) in cases()) {
        let layout = Layout::new(&pipeline, &options, &measure);
        let depth = layout.nodes.iter().map(|node| node.depth).max().unwrap();
        let least = MIN_ROOM + 2.0 * rows::MARGIN * depth as f32;
        prop_assert!(layout.bounds().width <= options.width.max(least));
        for node in &layout.nodes {
            for span in &node.label.spans {
                prop_assert!(span.at.x + measure(&span.text, span.role.font_size()) <= node.label_rect.width);
                prop_assert!(span.at.y < node.label_rect.height && !span.text.contains('\n'));
            }
        }
    }
}
