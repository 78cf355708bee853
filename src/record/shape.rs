//! Turns the probe's report of a pipeline into its graph.

use anyhow::Result;

use crate::base::limits::PIPELINE_DEPTH;
use crate::llvm::probe::event::{Registry, Role, ShapeNode};
use crate::model::pipeline::{Node, NodeId, NodeKind, Origin, OriginKind, Pipeline, UnitKind};

struct Branch {
    node: Node,
    children: Vec<Branch>,
}

pub fn pipeline(nodes: Vec<ShapeNode>, registry: &Registry) -> Result<Pipeline> {
    let mut pipeline = Pipeline::default();
    extend(&mut pipeline, nodes, registry)?;
    Ok(pipeline)
}

/// Adds the nodes at the end of the root.
pub fn extend(pipeline: &mut Pipeline, nodes: Vec<ShapeNode>, registry: &Registry) -> Result<()> {
    let branches = read(&mut nodes.into_iter(), &Origin::llvm(), registry, 1)?;
    plant(pipeline, NodeId::ROOT, branches);
    Ok(())
}

/// Reads up to the next `Close` at this level.
fn read(
    nodes: &mut dyn Iterator<Item = ShapeNode>,
    origin: &Origin,
    registry: &Registry,
    depth: usize,
) -> Result<Vec<Branch>> {
    PIPELINE_DEPTH.check(depth)?;
    let mut branches = Vec::new();
    while let Some(next) = nodes.next() {
        match next {
            ShapeNode::Close => break,
            ShapeNode::Pass { class, text, unit } => {
                branches.push(Branch {
                    node: node(NodeKind::Pass, class, &text, unit, origin),
                    children: Vec::new(),
                });
            }
            ShapeNode::Site { extension_point, unit } => branches.push(Branch {
                node: node(NodeKind::Site, String::new(), &extension_point, unit, origin),
                children: read(nodes, origin, registry, depth + 1)?,
            }),
            ShapeNode::Manager { class, text, unit } => {
                let children = read(nodes, origin, registry, depth + 1)?;
                let is_empty_site =
                    |child: &Branch| child.node.kind == NodeKind::Site && child.children.is_empty();
                // At O0 LLVM adds an adaptor only around passes, and here the markers were those.
                if !children.is_empty() && children.iter().all(is_empty_site) {
                    branches.extend(children);
                } else {
                    branches
                        .push(Branch { node: node(NodeKind::Manager, class, &text, unit, origin), children });
                }
            }
            ShapeNode::Owner { extension_point, registrant } => {
                let owner = owner(registry, registrant, &extension_point).unwrap_or_else(|| origin.clone());
                branches.extend(read(nodes, &owner, registry, depth + 1)?);
            }
        }
    }
    Ok(branches)
}

fn owner(registry: &Registry, index: usize, extension_point: &str) -> Option<Origin> {
    let registrant = registry.registrants.get(index)?;
    // The last registrant is the host once more, for what it adds itself after the plugins.
    let is_option = !extension_point.is_empty() && index + 1 < registry.registrants.len();
    match registrant.role {
        Role::Target => Some(Origin::new(OriginKind::Target, &registrant.name)),
        Role::Plugin => Some(Origin::new(OriginKind::Plugin, &registrant.name)),
        Role::Static => Some(Origin::new(OriginKind::Static, &registrant.name)),
        Role::Host => {
            is_option.then(|| Origin::new(OriginKind::Option, format!("passes-ep-{extension_point}")))
        }
    }
}

/// `text` is as LLVM prints it: `sroa<modify-cfg>`, or a class name, which may itself hold `<`.
pub fn node(kind: NodeKind, class: String, text: &str, unit: UnitKind, origin: &Origin) -> Node {
    let (name, rest) = match text.strip_prefix(&class) {
        Some(rest) if !class.is_empty() && (rest.is_empty() || rest.starts_with(['<', '('])) => {
            (class.as_str(), rest)
        }
        _ if text.is_empty() => (class.as_str(), ""),
        _ => text.split_at(text.find(['<', '(']).filter(|&at| at > 0).unwrap_or(text.len())),
    };
    let parameters = rest.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')).unwrap_or(rest);
    let (name, parameters) = (name.to_owned(), parameters.trim_end_matches(';').to_owned());
    Node { kind, name, parameters, class, unit, origin: origin.clone() }
}

fn plant(pipeline: &mut Pipeline, parent: NodeId, branches: Vec<Branch>) {
    for Branch { node, children } in branches {
        let id = pipeline.append(parent, node);
        plant(pipeline, id, children);
    }
}
