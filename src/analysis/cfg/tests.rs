//! Properties of the layout, on random graphs.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::layout::Layout;
use super::*;
use crate::analysis::graph::geometry::Rect;
use crate::model::store::BodyLine;

/// For each block, how many other instructions it has, and where it branches to.
type Plan = Vec<(usize, Vec<usize>)>;

fn body(plan: &Plan) -> Vec<BodyBlock> {
    let block = |(index, (length, targets)): (usize, &(usize, Vec<usize>))| {
        let targets: Vec<_> =
            targets.iter().map(|target| format!("label %b{}", target % plan.len())).collect();
        let last = format!("  indirectbr ptr %p, [{}]", targets.join(", "));
        let lines = (0..*length).map(|line| format!("  call void @f(i32 {line})")).chain([last]);
        let lines = lines.map(|text| BodyLine { lasting: text.clone(), text }).collect();
        BodyBlock { key: format!("b{index}"), name: format!("%b{index}"), lines }
    };
    plan.iter().enumerate().map(block).collect()
}

fn plans() -> impl Strategy<Value = Plan> {
    prop::collection::vec((0..30_usize, prop::collection::vec(0..100_usize, 0..4)), 1..25)
}

fn graph(before: &Plan, after: &Plan) -> Graph {
    Graph::new(&body(before), &body(after))
}

fn overlap(a: Rect, b: Rect) -> bool {
    a.left < b.right() && b.left < a.right() && a.top < b.bottom() && b.top < a.bottom()
}

fn check_geometry(graph: &Graph, layout: &Layout) {
    for (index, &rect) in layout.boxes.iter().enumerate() {
        assert!(layout.boxes[..index].iter().all(|&other| !overlap(rect, other)));
        assert!(rect.right() <= layout.bounds.width && rect.bottom() <= layout.bounds.height);
    }
    for (edge, route) in graph.edges.iter().zip(&layout.routes) {
        let (from, to) = (layout.boxes[edge.from], layout.boxes[edge.to]);
        let (start, end) = (route.points[0], *route.points.last().unwrap());
        assert!(start.y == from.bottom() && (from.left..from.right()).contains(&start.x));
        assert!(end.y == to.top && (to.left..to.right()).contains(&end.x));
        for piece in route.points.windows(2) {
            let (a, b) = (piece[0], piece[1]);
            assert!(a.x == b.x || a.y == b.y);
            let swept = Rect::sized((a.x - b.x).abs(), (a.y - b.y).abs()).moved(a.x.min(b.x), a.y.min(b.y));
            let inside =
                |rect: Rect| Rect::sized(rect.width, rect.height - 0.2).moved(rect.left, rect.top + 0.1);
            assert!(layout.boxes.iter().all(|&rect| !overlap(swept, inside(rect))), "{edge:?} crosses a box");
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn boxes_never_overlap_and_edges_go_round_them(before in plans(), after in plans()) {
        let graph = graph(&before, &after);
        check_geometry(&graph, &Layout::new(&graph, None));
    }

    #[test]
    fn an_unchanged_graph_keeps_its_places(earlier in plans(), plan in plans()) {
        let first = Layout::new(&graph(&plan, &plan), Some(&Layout::new(&graph(&earlier, &plan), None)));
        prop_assert_eq!(&Layout::new(&graph(&plan, &plan), Some(&first)), &first);
        // The order of the blocks in the text does not count.
        let mut shuffled = body(&plan);
        shuffled[1..].reverse();
        let reordered = Graph::new(&shuffled, &shuffled);
        let second = Layout::new(&reordered, Some(&first));
        let is_connected = (1..plan.len()).all(|to| reordered.edges.iter().any(|edge| edge.to == to && !edge.is_back));
        for (block, rect) in reordered.blocks.iter().zip(&second.boxes).filter(|_| is_connected) {
            prop_assert_eq!(rect.left, first.boxes[first.find(&block.key).unwrap()].left);
        }
    }

    #[test]
    fn each_side_of_the_union_is_that_sides_graph(before in plans(), after in plans()) {
        let union = graph(&before, &after);
        for (plan, side) in [(&before, Some(Side::Before)), (&after, Some(Side::After))] {
            let describe = |graph: &Graph| {
                let edges = graph.edges.iter().filter(|edge| edge.status.is_on(side));
                let edges: Vec<_> = edges.map(|edge| (edge.from, edge.to)).collect();
                let lines = graph.blocks.iter().flat_map(|block| block.lines(side));
                (edges, lines.map(|(_, text)| text.to_owned()).collect::<Vec<_>>())
            };
            prop_assert_eq!(describe(&union), describe(&graph(plan, plan)));
        }
        for block in &union.blocks {
            let excerpt = block.excerpt(None);
            let lines = excerpt.iter().map(|line| if let Line::Gap(lines) = line { *lines } else { 1 });
            prop_assert_eq!(lines.sum::<usize>(), block.lines(None).count());
            prop_assert_eq!(excerpt.len(), block.excerpt_length());
        }
    }
}

#[test]
fn a_thousand_blocks_with_long_edges() {
    let plan: Plan = (0..1000).map(|block| (block % 7, vec![block + 1, block * 37 + 11])).collect();
    let graph = graph(&plan, &plan);
    check_geometry(&graph, &Layout::new(&graph, None));
}
