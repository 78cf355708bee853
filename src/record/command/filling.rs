//! Makes the steps of a light trace by replay, and checks them against the outcome that it has kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::again::recorded_command;
use super::mirror::{Files, Mirror, Move};
use super::plan::{is_rustc, without_launcher};
use super::{Retake, Words};
use crate::analysis::diagnose::recording;
use crate::base::job::Cancelled;
use crate::base::place::{destination, resolve};
use crate::base::text::list_some;
use crate::ir::demangle::{before_promotion, brief_name};
use crate::llvm::trust::{self, Recorded};
use crate::model::code::Code;
use crate::model::finding::Place;
use crate::model::recipe::{BuildCommand, Recipe};
use crate::model::trace::build_step::FileVersion;
use crate::model::trace::{Phase, Run, Status, Trace};
use crate::record::folder::versions::change_of;

/// What a replay starts from, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    SourceWithLocations,
    /// The command as it was.
    Source,
    KeptModule,
}

impl Retake<'_> {
    /// Another checkout is sought around the folders `near`. An error says why the trace has to stay light.
    pub fn fill(self, light: &Trace, near: &[PathBuf]) -> Result<Trace> {
        ensure!(
            light.runs.iter().all(|run| recorded_command(light, run, self.agrees).is_ok()),
            "it was not recorded here lately, and its command can run any code with your rights. \
             If you trust whoever made it, run `passlens fill --trust` on it"
        );
        let moved = moved_checkout(light, near);
        let has_modules = light.runs.iter().all(|run| run.input.is_some());
        let (first, second) =
            (Start::SourceWithLocations, if has_modules { Start::KeptModule } else { Start::Source });
        let located = self.replay(light, first, moved.as_ref());
        ensure!(!self.job.is_cancelled(), Cancelled);
        let (cause, unequal) = match located {
            Ok((new, [_, after])) if after.is_empty() => return self.merged(light, new),
            Ok((new, [before, after])) => {
                let (names, at) = if before.is_empty() { (&after, "end") } else { (&before, "start") };
                (
                    format!("a replay has other code at the {at} of {}", titles(names)),
                    Some((new, before, after)),
                )
            }
            Err(error) => (format!("{error:#}"), None),
        };
        let (mut new, [_, after]) = self.replay(light, second, moved.as_ref()).or_else(|error| {
            ensure!(!self.job.is_cancelled(), Cancelled);
            bail!("{}", if unequal.is_some() || has_modules { format!("{error:#}") } else { cause.clone() })
        })?;
        let versions = [light, &new].map(|it| it.llvm.as_ref().map_or("", |llvm| &llvm.version));
        ensure!(
            after.is_empty(),
            "a replay does not end as the recorded compile did, in {}. {}",
            titles(&after),
            match versions {
                [then, now] if then != now => format!("That had LLVM {then}, and this is {now}"),
                _ => "A file that it reads may have changed: record the build again".into(),
            }
        );
        // The same input comes to the recorded end, so it is the locations that change what LLVM does.
        if let Some((mut located, _, after)) =
            unequal.filter(|(_, before, _)| before.is_empty() || !has_modules && light.links.is_empty())
        {
            located.findings.push(recording::changed_by_locations(&titles(&after)));
            return self.merged(light, located);
        }
        new.findings.push(recording::replayed_without_source(&cause));
        new.sources.clone_from(&light.sources);
        self.merged(light, new)
    }

    /// With the functions whose code is not as recorded, before the first pass and after the last.
    fn replay(
        self,
        light: &Trace,
        start: Start,
        moved: Option<&Move>,
    ) -> Result<(Trace, [BTreeSet<String>; 2])> {
        let files = self.stand_ins(light, start, moved)?;
        let recipe = Recipe {
            locations: start == Start::SourceWithLocations,
            wants_digests: true,
            ..Recipe::default()
        };
        let new = self.record_each(light, |recorded| {
            let program = &without_launcher(&recorded.command()).arguments[0];
            let is_there = which::which_in(program, std::env::var_os("PATH"), &recorded.directory).is_ok();
            let version = light.llvm.as_ref().map_or("", |it| &it.version);
            ensure!(is_there, "it needs {program} of LLVM {version}, which this machine lacks");
            if files.is_empty() && moved.is_none() {
                return self.record_command(light, recorded, &recipe);
            }
            let mirror = Mirror::with_move(&files, moved, &recorded.directory)?;
            let mut new = self.record_command(light, &in_mirror(recorded, &mirror, start)?, &recipe)?;
            let root = mirror.root().display().to_string();
            for run in &mut new.runs {
                run.module = run.module.replace(&root, "");
                run.notes
                    .own_folders
                    .iter_mut()
                    .chain(&mut run.notes.system_folders)
                    .for_each(|it| *it = it.replace(&root, ""));
            }
            (new.commands[0].arguments, new.directory) =
                (recorded.arguments.clone(), recorded.directory.clone());
            new.environment.clone_from(&recorded.environment);
            Ok(new)
        })?;
        let differing = [differing(light, &new, 0)?, differing(light, &new, 1)?];
        Ok((new, differing))
    }

    /// What the replay reads in the place of the files on disk.
    fn stand_ins(self, light: &Trace, start: Start, moved: Option<&Move>) -> Result<Files> {
        let mut files = Files::new();
        for run in &light.runs {
            let (recorded, sources) = recorded_command(light, run, self.agrees)?;
            if let Some(module) = run.input.filter(|_| start == Start::KeptModule) {
                let name = run.module.split(", for ").next().unwrap_or_default();
                files.insert(
                    destination(&recorded.directory.join(name)),
                    light.modules[module].contents.read()?,
                );
                continue;
            }
            for source in sources {
                let (path, kept) =
                    (destination(&recorded.directory.join(&source.path)), source.contents.read()?);
                let place = moved.map_or(path.clone(), |it| it.apply(&path));
                if std::fs::read(place).ok().is_none_or(|now| now != kept) {
                    files.insert(path, kept);
                }
            }
        }
        Ok(files)
    }

    /// What the real command did stays: its objects, its link and its messages.
    fn merged(self, light: &Trace, mut new: Trace) -> Result<Trace> {
        // rustc makes a module for its allocator, which only the back end sees.
        let optimised: BTreeSet<String> =
            new.runs.iter().filter(|it| it.is_optimiser()).map(|it| it.module.clone()).collect();
        if new.findings.iter().all(|it| it.place.is_none()) {
            new.runs.retain(|run| optimised.contains(&run.module));
        }
        new.findings.retain(|it| !matches!(it.place, Some(Place::Object(_))));
        let is_new = |code: &Code| new.findings.iter().all(|it| it.code != *code);
        let kept = light
            .findings
            .iter()
            .filter(|it| is_new(&it.code) && matches!(it.place, None | Some(Place::Object(_))));
        let findings = kept.chain(&new.findings).cloned().collect();
        let mut samples = light.samples.clone();
        for function in samples.iter_mut().flat_map(|it| &mut it.functions) {
            let is_same = |run: &Run| {
                light
                    .runs
                    .get(function.run)
                    .is_some_and(|old| (old.phase, &old.module) == (run.phase, &run.module))
            };
            function.run = new.runs.iter().position(is_same).unwrap_or_default();
            let mut symbols =
                new.runs.get(function.run).into_iter().flat_map(|run| run.ir.function_symbols());
            let same = symbols.find(|it| before_promotion(it) == before_promotion(&function.symbol));
            function.symbol = same.unwrap_or(&function.symbol).into();
        }
        let is_one = light.commands.len() == 1 && new.commands.len() == 1;
        let recipe = Recipe {
            light: false,
            codegen: true,
            locations: new.recipe.locations,
            all_ir: true,
            ..light.recipe.clone()
        };
        let mut whole = Trace {
            recipe,
            status: light.status,
            commands: if is_one { light.commands.clone() } else { new.commands },
            objects: light.objects.clone(),
            links: light.links.clone(),
            findings,
            samples,
            ..new
        };
        // A crash is told from the replay's steps and messages.
        if whole.runs.iter().any(Run::has_crashed) {
            whole.findings.retain(|it| it.code != Code::CommandFailed);
        }
        whole.validate().context("the replay does not fit the trace")?;
        trust::remember(&whole);
        Ok(whole)
    }
}

fn titles(symbols: &BTreeSet<String>) -> String {
    list_some(&symbols.iter().map(|it| format!("`{}`", brief_name(it))).unique().collect_vec(), 3)
}

/// The command with its paths turned into the mirror. Debug info and `__FILE__` still get the recorded ones.
fn in_mirror(recorded: &Recorded, mirror: &Mirror, start: Start) -> Result<Recorded> {
    let (directory, command) = (mirror.directory(&recorded.directory), without_launcher(&recorded.command()));
    let BuildCommand { arguments, .. } = &command;
    let turned = arguments[1..].iter().map(|word| mirror.argument(word)).collect_vec();
    let (words, root) = (Words::expand(&turned, &directory)?, mirror.root().display());
    let (leading, words) = match start {
        Start::KeptModule => (vec!["-w".into(), "-x".into(), "ir".into()], words.without("x")),
        _ if is_rustc(Path::new(&arguments[0])) => {
            (Vec::new(), Words([words.0, vec![format!("--remap-path-prefix={root}/=/")]].concat()))
        }
        _ if arguments[0].contains("clang") => (vec![format!("-ffile-prefix-map={root}/=/")], words),
        _ => (Vec::new(), words),
    };
    let mut turned = Recorded::default();
    turned.arguments = [&arguments[..1], &leading, &words.0].concat();
    turned.environment =
        recorded.environment.iter().map(|(name, value)| (name.clone(), mirror.argument(value))).collect();
    turned.directory = directory;
    Ok(turned)
}

/// Where the trace's files are, if they are gone from their place and some folder near by has the same.
fn moved_checkout(light: &Trace, near: &[PathBuf]) -> Option<Move> {
    let source = light.sources.first().map(|it| resolve(&light.directory, &it.path));
    let named = light.build_step.iter().flat_map(|step| step.files.iter().chain(&step.objects)).next();
    let path = source.or(named.map(|it| it.path.clone())).filter(|path| !path.exists())?;
    let candidates = near
        .iter()
        .flat_map(|folder| folder.ancestors())
        .unique()
        .cartesian_product(path.ancestors().skip(1));
    let moves = candidates.map(|(to, from)| Move { from: from.into(), to: to.into() });
    let is_same = |it: &Move| {
        named
            .is_some_and(|old| change_of(&FileVersion { path: it.apply(&old.path), ..old.clone() }).is_none())
    };
    // The folders above may have moved along, and have headers.
    let mut found = moves.filter(|it| it.apply(&path).is_file()).min_by_key(|it| !is_same(it))?;
    while let Some((from, to)) = found.from.parent().zip(found.to.parent())
        && found.from.file_name() == found.to.file_name()
        && from.parent().is_some()
    {
        found = Move { from: from.into(), to: to.into() };
    }
    Some(found).filter(|it| it.from.parent().is_some())
}

/// `side` is 0 for the code before the first pass, and 1 for that after the last.
fn differing(light: &Trace, new: &Trace, side: usize) -> Result<BTreeSet<String>> {
    let key = |phase: Phase, symbol: &str, digest: u32| (phase, before_promotion(symbol).to_owned(), digest);
    let (mut recorded, mut phases) = (BTreeSet::new(), BTreeSet::new());
    for (run, outcome) in light.runs.iter().filter_map(|run| Some((run, run.light.as_ref()?))) {
        let functions = outcome.functions()?;
        recorded
            .extend(functions.iter().filter_map(|it| Some(key(run.phase, &it.symbol, it.digests[side]?))));
        phases.insert(run.phase);
    }
    let runs = new.runs.iter().filter(|run| phases.contains(&run.phase));
    let digests = runs.flat_map(|run| {
        run.notes.digests.get(side).into_iter().flatten().map(|(symbol, it)| key(run.phase, symbol, *it))
    });
    let replayed: BTreeSet<_> = digests.collect();
    // A run that crashed has told no outcome.
    let is_whole = light.status == Status::Complete;
    let added = replayed.difference(&recorded).filter(|_| is_whole);
    Ok(recorded.difference(&replayed).chain(added).map(|(_, symbol, _)| symbol.clone()).collect())
}
