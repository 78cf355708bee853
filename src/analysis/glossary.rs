//! One sentence on each of LLVM's usual passes and extension points.

use crate::model::pipeline::{NodeId, NodeKind, OriginKind, Pipeline};

const TEXT: &str = include_str!("../../assets/glossary.txt");

pub fn sentence_on(name: &str) -> Option<&'static str> {
    TEXT.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t'))
}

impl Pipeline {
    /// A pass of a plugin or of MLIR may have the name of one of LLVM's.
    pub fn description(&self, id: NodeId) -> Option<&'static str> {
        let (node, is_mlir) = (self.node(id), self.node(NodeId::ROOT).name.contains('.'));
        let is_stock = node.kind == NodeKind::Site
            || !matches!(node.origin.kind, OriginKind::Plugin | OriginKind::Static);
        sentence_on(&node.name).filter(|_| is_stock && !is_mlir)
    }
}
