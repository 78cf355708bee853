//! What `pipeline --json` prints.

use serde::Serialize;

use crate::model::finding::Finding;
use crate::model::pipeline::{Node, NodeId, NodeKind, Origin, Pipeline, UnitKind};
use crate::model::recipe::{Driver, LtoMode};
use crate::model::trace::{Phase, Plugin, Run, Trace};

#[derive(Serialize)]
pub struct Report<'a> {
    /// The toolchain's version.
    llvm: Option<&'a str>,
    pipelines: Vec<PipelineReport<'a>>,
    plugins: &'a [Plugin],
    findings: &'a [Finding],
}

#[derive(Serialize)]
struct PipelineReport<'a> {
    target: &'a str,
    phase: Phase,
    lto: Option<LtoMode>,
    driver: Option<Driver>,
    module: &'a str,
    /// What it was built from: `default<O2>`.
    text: &'a str,
    passes: Vec<PassReport<'a>>,
    sites: Vec<SiteReport<'a>>,
    tree: Branch<'a>,
}

#[derive(Serialize)]
struct PassReport<'a> {
    id: NodeId,
    name: &'a str,
    class: &'a str,
    origin: &'a Origin,
    parameters: &'a str,
    unit: UnitKind,
    site: Option<NodeId>,
}

#[derive(Serialize)]
struct SiteReport<'a> {
    id: NodeId,
    extension_point: &'a str,
    unit: UnitKind,
    /// Every pass inside it, however deep.
    passes: Vec<NodeId>,
}

#[derive(Serialize)]
struct Branch<'a> {
    id: NodeId,
    #[serde(flatten)]
    node: &'a Node,
    children: Vec<Branch<'a>>,
}

impl<'a> Report<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        Self {
            llvm: trace.llvm.as_ref().map(|llvm| llvm.version.as_str()),
            pipelines: trace.runs.iter().map(pipeline_report).collect(),
            plugins: &trace.plugins,
            findings: &trace.findings,
        }
    }
}

fn pipeline_report(run: &Run) -> PipelineReport<'_> {
    let pipeline = &run.pipeline;
    let pass = |id| {
        let Node { name, class, origin, parameters, unit, .. } = pipeline.node(id);
        PassReport { id, name, class, origin, parameters, unit: *unit, site: pipeline.site_of(id) }
    };
    let site = |id| {
        let Node { name, unit, .. } = pipeline.node(id);
        SiteReport { id, extension_point: name, unit: *unit, passes: pipeline.find(id, NodeKind::Pass) }
    };
    PipelineReport {
        target: &run.target,
        phase: run.phase,
        lto: run.lto,
        driver: run.driver,
        module: &run.module,
        text: &run.pipeline_text,
        passes: pipeline.find(NodeId::ROOT, NodeKind::Pass).into_iter().map(pass).collect(),
        sites: pipeline.find(NodeId::ROOT, NodeKind::Site).into_iter().map(site).collect(),
        tree: branch(pipeline, NodeId::ROOT),
    }
}

fn branch(pipeline: &Pipeline, id: NodeId) -> Branch<'_> {
    let children = pipeline.children(id).into_iter().map(|child| branch(pipeline, child)).collect();
    Branch { id, node: pipeline.node(id), children }
}
