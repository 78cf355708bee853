//! The assembled pipeline: a tree of managers, passes and extension-point sites.

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::limits::PIPELINE_DEPTH;

/// A node's number within its pipeline. The root is 0; the others are in no set order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct NodeId(pub u32);

impl NodeId {
    pub const ROOT: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NodeKind {
    /// A pass manager, adaptor or wrapper: it only runs its children.
    Manager,
    Pass,
    /// A place where an extension point's callbacks are called. Its children are what they added.
    Site,
}

/// The kind of IR that a pass runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UnitKind {
    Module,
    Cgscc,
    Function,
    Loop,
    /// A function in the back end, from instruction selection on.
    MachineFunction,
    /// In MLIR, one that is neither the root nor a function.
    Operation,
}

impl UnitKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Module => "module",
            Self::Cgscc => "cgscc",
            Self::Function => "function",
            Self::Loop => "loop",
            Self::MachineFunction => "machine-function",
            Self::Operation => "operation",
        }
    }
}

/// A pass as pipeline text names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct NamedPass {
    pub name: String,
    pub unit: UnitKind,
}

impl NamedPass {
    /// The pass in `function(loop(licm))`. One without an adaptor is on the unit `around` it.
    pub fn inside(text: &str, around: UnitKind) -> Self {
        let Some((adaptor, rest)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) else {
            return Self { name: text.into(), unit: around };
        };
        match adaptor {
            "cgscc" => Self::inside(rest, UnitKind::Cgscc),
            "function" => Self::inside(rest, UnitKind::Function),
            "loop" | "loop-mssa" => Self::inside(rest, UnitKind::Loop),
            _ => Self { name: text.into(), unit: around },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OriginKind {
    Llvm,
    Target,
    Plugin,
    Static,
    Option,
    /// The compiler that is built on MLIR, such as flang.
    Host,
    /// A log does not tell.
    Unknown,
}

impl OriginKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm",
            Self::Target => "target",
            Self::Plugin => "plugin",
            Self::Static => "static",
            Self::Option => "option",
            Self::Host => "host",
            Self::Unknown => "unknown",
        }
    }

    /// Whether the pass is known not to be one of LLVM's own, and so is marked.
    pub fn is_added(self) -> bool {
        !matches!(self, Self::Llvm | Self::Unknown)
    }
}

/// Who put a pass into the pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub kind: OriginKind,
    /// `LLVM`, the target's architecture, the plugin's name, or the option: `passes-ep-peephole`.
    pub name: String,
}

impl Origin {
    pub fn new(kind: OriginKind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into() }
    }

    pub fn llvm() -> Self {
        Self::new(OriginKind::Llvm, "LLVM")
    }

    pub fn unknown() -> Self {
        Self::new(OriginKind::Unknown, "unknown")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    pub kind: NodeKind,
    /// A pass's name without parameters, a manager's (`function`, `loop-mssa`), or a site's
    /// extension point (`peephole`).
    pub name: String,
    /// What LLVM prints between `<` and `>`, with `;` between the items. May be empty.
    pub parameters: String,
    /// The C++ class. Empty for a site.
    pub class: String,
    /// What a pass runs on; for a manager or a site, what its children run on.
    pub unit: UnitKind,
    pub origin: Origin,
}

impl Node {
    /// The class of a list of MLIR's passes that the pass before it runs, as the inliner does.
    pub const RUN_BY_PASS: &str = "dynamic pipeline";

    pub fn is_run_by_pass(&self) -> bool {
        self.class == Self::RUN_BY_PASS
    }

    /// As pipeline text spells it: `sroa<modify-cfg>`.
    pub fn text(&self) -> String {
        if self.parameters.is_empty() {
            self.name.clone()
        } else {
            format!("{}<{}>", self.name, self.parameters)
        }
    }
}

/// Edges lead from a node to its children, and hold each child's position.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Vec<ListedNode>", try_from = "Vec<ListedNode>")]
pub struct Pipeline {
    graph: DiGraph<Node, usize>,
}

impl Default for Pipeline {
    /// A module manager with nothing in it.
    fn default() -> Self {
        let mut graph = DiGraph::new();
        graph.add_node(Node {
            kind: NodeKind::Manager,
            name: "module".into(),
            parameters: String::new(),
            class: String::new(),
            unit: UnitKind::Module,
            origin: Origin::llvm(),
        });
        Self { graph }
    }
}

impl Pipeline {
    /// Ids are below this number.
    pub fn node_count(&self) -> usize {
        self.graph.node_count()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.graph[NodeIndex::from(id.0)]
    }

    pub fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.graph[NodeIndex::from(id.0)]
    }

    pub fn parent(&self, id: NodeId) -> Option<NodeId> {
        let mut parents = self.graph.neighbors_directed(id.0.into(), Direction::Incoming);
        parents.next().map(|parent| NodeId(parent.index() as u32))
    }

    /// The parent, its parent and so on, up to the root.
    pub fn ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(self.parent(id), |&node| self.parent(node))
    }

    /// In the order in which they run.
    pub fn children(&self, id: NodeId) -> Vec<NodeId> {
        let mut edges: Vec<_> = self.graph.edges(id.0.into()).collect();
        edges.sort_by_key(|edge| *edge.weight());
        edges.iter().map(|edge| NodeId(edge.target().index() as u32)).collect()
    }

    /// A manager's children, with each site replaced by what it holds.
    pub fn runnable(&self, id: NodeId) -> Vec<NodeId> {
        let open =
            |child| if self.node(child).kind == NodeKind::Site { self.runnable(child) } else { vec![child] };
        self.children(id).into_iter().flat_map(open).collect()
    }

    /// For each node, whether it is at or below `top`.
    pub fn below(&self, top: NodeId) -> Vec<bool> {
        let mut is_below = vec![false; self.node_count()];
        if top.index() < is_below.len() {
            self.subtree(top).into_iter().for_each(|node| is_below[node.index()] = true);
        }
        is_below
    }

    /// `id` and everything below it, in pipeline order.
    pub fn subtree(&self, id: NodeId) -> Vec<NodeId> {
        let mut order = Vec::new();
        let mut pending = vec![id];
        while let Some(node) = pending.pop() {
            order.push(node);
            pending.extend(self.children(node).into_iter().rev());
        }
        order
    }

    /// The nodes of one kind at or below `id`, in pipeline order.
    pub fn find(&self, id: NodeId, kind: NodeKind) -> Vec<NodeId> {
        let mut nodes = self.subtree(id);
        nodes.retain(|&node| self.node(node).kind == kind);
        nodes
    }

    /// The innermost site that holds `id`.
    pub fn site_of(&self, id: NodeId) -> Option<NodeId> {
        self.ancestors(id).find(|&node| self.node(node).kind == NodeKind::Site)
    }

    pub fn append(&mut self, parent: NodeId, node: Node) -> NodeId {
        let position = self.graph.edges(parent.0.into()).count();
        self.insert(parent, position, node)
    }

    pub fn insert(&mut self, parent: NodeId, position: usize, node: Node) -> NodeId {
        let edges = self.graph.edges(parent.0.into());
        let later: Vec<_> = edges.filter(|edge| *edge.weight() >= position).map(|edge| edge.id()).collect();
        for edge in later {
            self.graph[edge] += 1;
        }
        let child = self.graph.add_node(node);
        self.graph.add_edge(parent.0.into(), child, position);
        NodeId(child.index() as u32)
    }
}

/// A node as traces store it. Its id is its position in the list.
#[derive(Serialize, Deserialize, JsonSchema)]
struct ListedNode {
    #[serde(flatten)]
    node: Node,
    children: Vec<NodeId>,
}

impl From<Pipeline> for Vec<ListedNode> {
    fn from(pipeline: Pipeline) -> Self {
        let list = |id| ListedNode { node: pipeline.node(id).clone(), children: pipeline.children(id) };
        (0..pipeline.node_count() as u32).map(NodeId).map(list).collect()
    }
}

impl TryFrom<Vec<ListedNode>> for Pipeline {
    type Error = String;

    fn try_from(list: Vec<ListedNode>) -> Result<Self, String> {
        let mut graph = DiGraph::new();
        for listed in &list {
            graph.add_node(listed.node.clone());
        }
        let mut reached = vec![false; list.len()];
        let mut pending = vec![(None, NodeId::ROOT, 0)];
        while let Some((edge, id, depth)) = pending.pop() {
            match reached.get_mut(id.index()) {
                Some(seen) if !*seen => *seen = true,
                _ => return Err(format!("pipeline node {} is missing or has two parents", id.0)),
            }
            PIPELINE_DEPTH.check(depth).map_err(|limit| limit.to_string())?;
            if let Some((parent, position)) = edge {
                graph.add_edge(parent, id.0.into(), position);
            }
            let children = list[id.index()].children.iter().enumerate();
            pending
                .extend(children.map(|(position, &child)| (Some((id.0.into(), position)), child, depth + 1)));
        }
        match reached.iter().position(|seen| !seen) {
            Some(id) => Err(format!("pipeline node {id} has no parent")),
            None => Ok(Self { graph }),
        }
    }
}
