//! LTO's phases side by side: pre-link runs, link tasks and objects, and each plugin's part in them.

mod words;

use itertools::Itertools;
use serde::Serialize;

use crate::analysis::diagnose::presence::{Presence, is_loaded_in};
use crate::model::object::Object;
use crate::model::pipeline::{NodeId, NodeKind};
use crate::model::recipe::{Driver, LtoMode};
use crate::model::trace::{Linkage, Outcome, Phase, Run, Status, Totals, Trace};

/// One kind of LTO for one target.
#[derive(Serialize)]
pub struct Flow {
    pub target: String,
    pub lto: LtoMode,
    pub pre_link: Vec<RunSummary>,
    /// One for each driver. They all start from the same pre-link runs.
    pub links: Vec<Link>,
}

#[derive(Serialize)]
pub struct Link {
    pub driver: Driver,
    pub loads_plugins: bool,
    /// Why it has no tasks.
    pub reason: Option<String>,
    pub tasks: Vec<RunSummary>,
    pub objects: Vec<ObjectSummary>,
}

#[derive(Serialize)]
pub struct RunSummary {
    /// An index into the trace's runs.
    pub run: usize,
    pub module: String,
    pub pipeline: String,
    /// For a link task, the pre-link runs whose modules it starts from.
    pub inputs: Vec<usize>,
    pub steps: usize,
    pub changed: usize,
    pub sites: usize,
    /// The extension points at whose sites passes were added.
    pub used_sites: Vec<String>,
    /// The same plugins in every run: all that loaded, but for idle static ones.
    pub plugins: Vec<Share>,
}

/// One plugin's part in one run.
#[derive(Serialize)]
pub struct Share {
    pub name: String,
    pub state: Reach,
    pub runs: usize,
    pub changed: usize,
    /// Its first pass, else the first site of a point at which it registered.
    pub node: Option<NodeId>,
    #[serde(skip)]
    #[cfg(feature = "gui")]
    pub is_static: bool,
}

/// How far a plugin got, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    NotLoaded,
    NoSite,
    NoPass,
    Inserted,
    Skipped,
    Ran,
}

#[derive(Serialize)]
pub struct ObjectSummary {
    /// An index into the trace's objects.
    pub object: usize,
    pub name: String,
    /// The run of the task that made it.
    pub run: Option<usize>,
    pub flags: Option<u32>,
    pub flag_names: Vec<String>,
    /// The size of its executable sections.
    pub code_bytes: Option<u64>,
    pub error: Option<String>,
}

/// Empty for a trace without LTO.
pub fn flows(trace: &Trace) -> Vec<Flow> {
    let loaded = trace.plugins.iter().filter(|plugin| plugin.loaded);
    let mut plugins: Vec<Presence> = loaded.map(|plugin| Presence::of(trace, plugin)).collect();
    plugins.retain(|presence| presence.plugin.linkage != Linkage::Static || !presence.passes.is_empty());
    let of_runs = trace.runs.iter().filter_map(|run| Some((run.target.as_str(), run.lto?)));
    let of_objects = own_objects(trace).filter_map(|(_, object)| object.target.as_deref().zip(object.lto));
    let mut flows: Vec<Flow> = Vec::new();
    for (target, lto) in of_runs.chain(of_objects).unique() {
        if !flows.iter().any(|flow| flow.lto == lto && trace.is_one_target(&flow.target, target)) {
            flows.push(Builder { trace, plugins: &plugins, target, lto }.flow());
        }
    }
    flows
}

/// Without those that other LLVMs or other traces added.
pub fn own_objects(trace: &Trace) -> impl Iterator<Item = (usize, &Object)> {
    let version = trace.llvm.as_ref().map(|llvm| &llvm.version);
    let is_own = move |object: &Object| {
        object.trace.is_none() && (object.llvm.is_none() || object.llvm.as_ref() == version)
    };
    trace.objects.iter().enumerate().filter(move |(_, object)| is_own(object))
}

impl Trace {
    /// Where no target is chosen, the modules of one link may spell their triples differently.
    fn is_one_target(&self, left: &str, right: &str) -> bool {
        self.recipe.targets.len() <= 1 || left == right
    }

    /// Whether the link task `task` starts from what the run `earlier` wrote.
    pub fn feeds(&self, earlier: &Run, task: &Run) -> bool {
        (earlier.phase, task.phase) == (Phase::PreLink, Phase::Link)
            && earlier.lto == task.lto
            && self.is_one_target(&earlier.target, &task.target)
            && match earlier.pipeline_text.trim_start_matches("fat-").starts_with("thinlto") {
                // rustc may merge modules that it has prepared for ThinLTO.
                true => {
                    earlier.module == task.module
                        || task.driver == Some(Driver::Rustc) && task.is_of_combined_module()
                }
                false => task.is_of_combined_module(),
            }
    }
}

struct Builder<'a> {
    trace: &'a Trace,
    plugins: &'a [Presence<'a>],
    target: &'a str,
    lto: LtoMode,
}

impl Builder<'_> {
    fn flow(&self) -> Flow {
        let of_objects = self.objects().filter_map(|(_, object)| object.driver);
        let drivers = of_objects.chain(self.runs().filter_map(|(_, run)| run.driver)).unique().collect_vec();
        let pre_link = self.runs().filter(|(_, run)| run.phase == Phase::PreLink);
        Flow {
            target: self.target.into(),
            lto: self.lto,
            pre_link: pre_link.map(|(index, _)| self.summary(index)).collect(),
            links: drivers.into_iter().map(|driver| self.link(driver)).collect(),
        }
    }

    fn holds(&self, target: &str, lto: Option<LtoMode>) -> bool {
        lto == Some(self.lto) && self.trace.is_one_target(self.target, target)
    }

    fn runs(&self) -> impl Iterator<Item = (usize, &Run)> {
        self.trace.runs.iter().enumerate().filter(|(_, run)| self.holds(&run.target, run.lto))
    }

    fn objects(&self) -> impl Iterator<Item = (usize, &Object)> {
        own_objects(self.trace)
            .filter(|(_, object)| self.holds(object.target.as_deref().unwrap_or_default(), object.lto))
    }

    fn link(&self, driver: Driver) -> Link {
        let is_task = |(_, run): &(usize, &Run)| run.phase == Phase::Link && run.driver == Some(driver);
        let tasks: Vec<(usize, &Run)> = self.runs().filter(is_task).collect();
        let loads_plugins = self.trace.loads_plugins(driver);
        let reason = tasks.is_empty().then(|| match self.trace.status {
            _ if !loads_plugins => format!(
                "{} loads no plugins, not even passlens's probe, so this link has no sites or steps.",
                driver.program()
            ),
            Status::Running => "The link has yet to run a pass.".into(),
            _ => "The link ran no pass.".into(),
        });
        let summarise = |(index, object): (usize, &Object)| ObjectSummary {
            object: index,
            name: object.name.clone(),
            run: tasks.iter().find(|(_, task)| has_made(task, object)).map(|(run, _)| *run),
            flags: object.header.as_ref().map(|header| header.flags),
            flag_names: object.flag_names(),
            code_bytes: object.code_bytes(),
            error: object.error.clone(),
        };
        Link {
            driver,
            loads_plugins,
            reason,
            objects: self
                .objects()
                .filter(|(_, object)| object.driver == Some(driver))
                .map(summarise)
                .collect(),
            tasks: tasks.iter().map(|(index, _)| self.summary(*index)).collect(),
        }
    }

    fn summary(&self, index: usize) -> RunSummary {
        let run = &self.trace.runs[index];
        let sites = run.pipeline.find(NodeId::ROOT, NodeKind::Site);
        let used = sites.iter().filter(|&&site| !run.pipeline.children(site).is_empty());
        let inputs = self.runs().filter(|(_, earlier)| self.trace.feeds(earlier, run));
        RunSummary {
            run: index,
            module: run.module.clone(),
            pipeline: run.pipeline_text.clone(),
            inputs: inputs.map(|(earlier, _)| earlier).collect(),
            steps: run.steps.len(),
            changed: run.steps.iter().filter(|step| step.outcome == Outcome::Changed).count(),
            used_sites: used.map(|&site| run.pipeline.node(site).name.clone()).unique().collect_vec(),
            sites: sites.len(),
            plugins: self.plugins.iter().map(|presence| Share::of(presence, index)).collect(),
        }
    }
}

fn has_made(task: &Run, object: &Object) -> bool {
    match object.provenance.as_ref().map(|provenance| &provenance.modules[..]) {
        _ if object.combined_module => task.is_of_combined_module(),
        Some([module]) => module.name == task.module,
        _ => false,
    }
}

impl Share {
    fn of(presence: &Presence, run: usize) -> Self {
        let steps = presence.steps.iter().filter(|step| step.run_index == run);
        let totals = Totals::of(steps.map(|step| &**step));
        let [pass, site] =
            [&presence.passes, &presence.sites].map(|spots| spots.iter().find(|spot| spot.run == run));
        let state = match (pass, site) {
            _ if !is_loaded_in(&presence.trace.runs[run], presence.plugin) => Reach::NotLoaded,
            _ if totals.runs() > 0 => Reach::Ran,
            _ if totals.skipped > 0 => Reach::Skipped,
            (Some(_), _) => Reach::Inserted,
            (None, Some(_)) => Reach::NoPass,
            (None, None) => Reach::NoSite,
        };
        Self {
            name: presence.plugin.name.clone(),
            state,
            runs: totals.runs(),
            changed: totals.changed,
            node: pass.or(site).map(|spot| spot.id),
            #[cfg(feature = "gui")]
            is_static: presence.plugin.linkage == Linkage::Static,
        }
    }
}
