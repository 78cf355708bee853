//! A pass at an extension point: whether it fits, its pipeline text, and the C++ that registers it there.

use itertools::Itertools;

use crate::model::pipeline::{NamedPass, Node, NodeId, NodeKind, OriginKind, Pipeline, UnitKind};
use crate::model::recipe::{Recipe, SitePasses};

/// LLVM's own parser gives these passes MemorySSA, and they abort without it.
const USE_MEMORY_SSA: [&str; 2] = ["licm", "lnicm"];

/// The first site of each extension point, in pipeline order.
pub fn points(pipeline: &Pipeline) -> Vec<NodeId> {
    let sites = pipeline.find(NodeId::ROOT, NodeKind::Site).into_iter();
    sites.unique_by(|&site| &pipeline.node(site).name).collect()
}

/// The units of the adaptors that lead from a site to a pass, outermost first.
fn adaptors(pass: &NamedPass, site: UnitKind) -> Option<&'static [UnitKind]> {
    use UnitKind::{Cgscc, Function, Loop, Module};
    match (site, pass.unit) {
        _ if site == pass.unit => Some(&[]),
        (Module, Cgscc) => Some(&[Cgscc]),
        (Module | Cgscc, Function) => Some(&[Function]),
        (Module | Cgscc, Loop) => Some(&[Function, Loop]),
        (Function, Loop) => Some(&[Loop]),
        _ => None,
    }
}

/// The text that adds `pass` at `site`, or else why it cannot go there.
pub fn text_at(pass: &NamedPass, site: &Node) -> Result<String, String> {
    let words = |unit| match unit {
        UnitKind::Module => "the whole module",
        UnitKind::Cgscc => "a group of functions that call each other",
        UnitKind::Function | UnitKind::MachineFunction => "a whole function",
        UnitKind::Loop => "a loop",
        UnitKind::Operation => "an operation",
    };
    let adaptors = adaptors(pass, site.unit).ok_or_else(|| {
        format!(
            "{} runs on {}, and this site takes {} passes.",
            pass.name,
            words(pass.unit),
            site.unit.name()
        )
    })?;
    Ok(adaptors.iter().rfold(pass.name.clone(), |text, &unit| match unit {
        UnitKind::Loop if USE_MEMORY_SSA.contains(&pass.name.as_str()) => format!("loop-mssa({text})"),
        _ => format!("{}({text})", unit.name()),
    }))
}

impl Recipe {
    /// The text for an extension point, split at the commas outside brackets.
    #[cfg(feature = "gui")]
    pub fn added_at(&self, point: &str) -> Vec<&str> {
        self.site_passes.iter().filter(|passes| passes.extension_point == point).flat_map(items).collect()
    }

    pub fn add_at(&mut self, point: &str, text: String) {
        self.site_passes.push(SitePasses { extension_point: point.into(), text });
    }

    /// Takes the pass with this name out of every site.
    pub fn remove_pass(&mut self, name: &str) {
        self.remove_added(|_, text| NamedPass::inside(text, UnitKind::Module).name == name);
    }

    /// Takes out each item of the text at sites that `is_removed`, given its point and its text.
    pub fn remove_added(&mut self, mut is_removed: impl FnMut(&str, &str) -> bool) {
        for passes in &mut self.site_passes {
            let kept = items(passes).filter(|item| !is_removed(&passes.extension_point, item)).join(",");
            passes.text = kept;
        }
        self.site_passes.retain(|passes| !passes.text.is_empty());
    }
}

fn items(passes: &SitePasses) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    passes.text.split(move |c| {
        depth += i32::from(matches!(c, '(' | '<')) - i32::from(matches!(c, ')' | '>'));
        c == ',' && depth == 0
    })
}

/// The lines for a plugin's registration function that add `text` at `site`, where `pipeline` has it already.
pub fn registration(pipeline: &Pipeline, site: NodeId, text: &str) -> String {
    let node = pipeline.node(site);
    let pass = NamedPass::inside(text, node.unit);
    let inside = pipeline.find(site, NodeKind::Pass).into_iter().map(|id| pipeline.node(id));
    let own = inside.filter(|it| it.origin.kind == OriginKind::Plugin && it.unit == pass.unit).collect_vec();
    // A plugin need not tell LLVM which class a name stands for.
    let named = own.iter().find(|it| it.name == pass.name);
    let only = own.first().filter(|first| own.iter().all(|it| it.name == first.class));
    let class = named.or(only.filter(|_| pipeline.find(site, NodeKind::Pass).len() == own.len()));
    let class = class.filter(|_| !text.contains(','));
    let (capture, statement) = match class.zip(adaptors(&pass, node.unit)) {
        Some((own, adaptors)) => {
            let class = own.class.replace("(anonymous namespace)::", "").replace("{anonymous}::", "");
            let outer = std::iter::once(&node.unit).chain(adaptors);
            let wrapped = outer.zip(adaptors).collect_vec().into_iter().rfold(format!("{class}()"), adapt);
            ("", format!("Passes.addPass({wrapped});"))
        }
        // Many of LLVM's own classes need arguments, which its parser knows.
        None => ("&Builder", format!("cantFail(Builder.parsePassPipeline(Passes, {text:?}));")),
    };
    let point: String = node.name.split('-').map(capitalised).collect();
    let manager = capitalised(node.unit.name());
    format!(
        "Builder.register{point}EPCallback(\n  [{capture}]({manager}PassManager &Passes, auto...) {{\n    {statement}\n  }});"
    )
}

fn adapt(pass: String, (&outer, &inner): (&UnitKind, &UnitKind)) -> String {
    let order = if inner == UnitKind::Cgscc { "PostOrder" } else { "" };
    format!("create{}To{order}{}PassAdaptor({pass})", capitalised(outer.name()), capitalised(inner.name()))
}

/// As LLVM's C++ names spell a word.
fn capitalised(word: &str) -> String {
    let capitals = if word == "cgscc" { word.len() } else { word.ceil_char_boundary(1) };
    word[..capitals].to_uppercase() + &word[capitals..]
}
