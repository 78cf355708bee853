//! Joins the traces of a build, and follows each function from its compile through the LTO link.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::{Function, Module, Order, Reading, Results};
use crate::base::text::{count, duration};
use crate::ir::demangle::before_promotion;
use crate::model::trace::Phase;

#[derive(Default)]
pub struct Build {
    pub modules: Vec<Arc<Module>>,
    pub functions: Vec<Function>,
    /// The modules whose figures are not those of a whole run.
    pub partial: Vec<Arc<Module>>,
    /// For each function that ThinLTO imported: the task, and the function's index.
    pub imports: Vec<(Arc<Module>, usize)>,
    pub not_covered: Vec<String>,
    shared_nanoseconds: u64,
}

impl Build {
    pub fn new(readings: Vec<Reading>, not_covered: Vec<String>) -> Self {
        let (mut build, mut linked) = (Self { not_covered, ..Self::default() }, Vec::new());
        for reading in readings {
            let (of_link, others): (Vec<_>, Vec<_>) =
                reading.functions.into_iter().partition(|it| it.first().module.phase == Phase::Link);
            build.functions.extend(others);
            linked.extend(of_link);
            build.partial.extend(reading.modules.iter().filter(|_| reading.is_partial).cloned());
            build.modules.extend(reading.modules);
            build.not_covered.extend(reading.not_covered);
            build.shared_nanoseconds = build.shared_nanoseconds.saturating_add(reading.shared_nanoseconds);
        }
        build.follow(linked);
        if build.has_samples() {
            build.functions.iter_mut().for_each(|function| _ = function.share.get_or_insert_default());
        }
        let unread = build
            .functions
            .iter()
            .filter(|it| it.results.is_none() && it.first().module.phase != Phase::Mlir)
            .count();
        build.not_covered.extend((unread > 0).then(|| {
            format!(
                "No IR was recorded for {}, so inlining, loops and checks are unknown there.",
                count(unread, "function")
            )
        }));
        build.not_covered = build.not_covered.drain(..).unique().collect();
        build
    }

    pub fn has_samples(&self) -> bool {
        self.functions.iter().any(|function| function.share.is_some())
    }

    /// By the profile, if there is one.
    pub fn first_order(&self) -> Order {
        if self.has_samples() { Order::Hot } else { Order::Time }
    }

    /// What a table of times and sizes leaves out besides.
    pub fn table_gaps(&self) -> Vec<String> {
        let has_back_end = self.modules.iter().any(|it| it.back_end.is_some() || it.phase == Phase::Codegen);
        let others = if has_back_end { "the front end" } else { "the front end and the back end" };
        let time = format!(
            "The compile time is that of recorded passes. It leaves out {others}, and {} in passes on whole modules.",
            duration(self.shared_nanoseconds)
        );
        let is_mlir = self.modules.iter().any(|it| it.phase == Phase::Mlir);
        let bytes = (!is_mlir && self.functions.iter().all(|function| function.bytes.is_none())).then(|| {
            "No ELF object has these functions, so bytes are unknown. Record with --codegen, or record a command.".into()
        });
        self.not_covered.iter().cloned().chain([time]).chain(bytes).collect()
    }

    fn follow(&mut self, linked: Vec<Function>) {
        let origins = Origins::new(&self.functions);
        let compiled: HashSet<&str> =
            self.modules.iter().filter(|it| it.phase == Phase::PreLink).map(|it| &*it.source).collect();
        let found = linked.iter().map(|function| origins.of(function)).collect_vec();
        // By a compiled function's index: the largest result of a link. An imported copy is always dropped.
        let mut kept: HashMap<usize, Function> = HashMap::new();
        for (copy, origin) in linked.into_iter().zip(found) {
            let Some(index) = origin else {
                self.functions.push(copy);
                continue;
            };
            let (function, task) = (&mut self.functions[index], &copy.first().module);
            let is_import = compiled.contains(&*task.source) && task.source != function.first().module.source;
            if is_import {
                function.imported_into.insert(task.name.clone());
                self.imports.push((Arc::clone(task), index));
            }
            function.nanoseconds = function.nanoseconds.saturating_add(copy.nanoseconds);
            function.share = function.share.into_iter().chain(copy.share).reduce(|a, b| a + b);
            function.inlined_into.extend(copy.inlined_into.iter().cloned());
            if !is_import
                && kept.get(&index).is_none_or(|known| known.instructions_after < copy.instructions_after)
            {
                kept.insert(index, copy);
            }
        }
        let module_of = |function: &Function| Arc::as_ptr(&function.first().module);
        let mut in_link: HashSet<_> = kept.keys().map(|&index| module_of(&self.functions[index])).collect();
        // A ThinLTO task may keep no function of its compile.
        let tasks: HashSet<&str> =
            self.modules.iter().filter(|it| it.phase == Phase::Link).map(|it| &*it.source).collect();
        let compiles =
            self.modules.iter().filter(|it| it.phase == Phase::PreLink).into_group_map_by(|it| &*it.source);
        let sole = compiles.into_values().filter_map(|alike| alike.into_iter().exactly_one().ok());
        in_link.extend(sole.filter(|it| tasks.contains(&*it.source)).map(Arc::as_ptr));
        for (index, function) in self.functions.iter_mut().enumerate() {
            match kept.remove(&index) {
                Some(copy) => function.end_as(copy),
                // The link dropped it before its first pass.
                None if in_link.contains(&module_of(function)) => {
                    function.instructions_after = 0;
                    function.results = function
                        .results
                        .take()
                        .map(|it| Results { inlined: it.inlined, ..Results::default() });
                }
                None => {}
            }
        }
        let is_unlinked =
            |it: &&Function| it.first().module.phase == Phase::PreLink && !in_link.contains(&module_of(it));
        let unlinked = self.functions.iter().filter(is_unlinked).map(module_of).unique().count();
        self.not_covered.extend((unlinked > 0).then(|| {
            format!(
                "No recorded link has the code of {}, so those figures are from before the link.",
                count(unlinked, "LTO compile")
            )
        }));
    }
}

impl Function {
    fn end_as(&mut self, linked: Self) {
        self.stages.extend(linked.stages);
        (self.instructions_after, self.bytes) = (linked.instructions_after, linked.bytes);
        (self.spills, self.frame_bytes) = (linked.spills, linked.frame_bytes);
        self.results = self.results.take().zip(linked.results).map(|(early, mut late)| {
            late.loops_vectorized += early.loops_vectorized;
            late.slp_vectorized += early.slp_vectorized;
            early
                .inlined
                .into_iter()
                .for_each(|(callee, times)| *late.inlined.entry(callee).or_default() += times);
            late
        });
    }
}

/// The functions that compiles hand to a link. Several files may have a static one of the same name.
#[derive(Default)]
struct Origins<'a> {
    by_source: HashMap<(&'a str, &'a str), usize>,
    by_size: HashMap<(&'a str, u32), usize>,
    by_symbol: HashMap<&'a str, usize>,
}

impl<'a> Origins<'a> {
    fn new(functions: &'a [Function]) -> Self {
        let mut origins = Self::default();
        for (index, function) in functions.iter().enumerate().rev() {
            let (symbol, module) = (&*function.first().symbol, &function.first().module);
            if module.phase == Phase::PreLink && function.instructions_after > 0 {
                origins.by_source.insert((symbol, &module.source), index);
                origins.by_size.insert((symbol, function.instructions_after), index);
                origins.by_symbol.insert(symbol, index);
            }
        }
        origins
    }

    fn of(&self, linked: &Function) -> Option<usize> {
        let (stage, size) = (linked.first(), linked.instructions_before);
        let symbol = before_promotion(&stage.symbol);
        // Full LTO adds a number to a static function whose name is taken.
        let unnumbered = symbol.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
        let own = self.by_source.get(&(symbol, &*stage.module.source)).filter(|_| symbol == stage.symbol);
        let found = own
            .or(self.by_size.get(&(symbol, size)))
            .or(self.by_source.get(&(symbol, &*stage.module.source)))
            .or(self.by_symbol.get(symbol))
            .or(unnumbered.and_then(|(symbol, _)| self.by_size.get(&(symbol, size))));
        found.copied().filter(|_| size > 0)
    }
}
