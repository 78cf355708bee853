//! Runs the command of a recorded run again, with other flags or files, up to one function. It leaves no file behind.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::archives::LinkedBitcode;
use super::mirror::{Files, Mirror};
use super::plan::{Plan, insert_option, without_launcher};
use super::probing::uses_shared_llvm;
use super::rehearsal::OUTPUT;
use super::words::{self, Words};
use crate::base::job::Job;
use crate::base::place::destination;
use crate::base::scratch::Scratch;
use crate::ir::demangle::before_promotion;
use crate::llvm::probe::TRIALS;
use crate::llvm::toolchain::build;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trial::{Host, Target};
use crate::llvm::trust::{self, Consent, Recorded};
use crate::model::blob::Blob;
use crate::model::recipe::{BuildCommand, Recipe};
use crate::model::trace::source::Source;
use crate::model::trace::work::Way;
use crate::model::trace::{Phase, Run, Trace};

/// What is to be different from the recording.
#[derive(Clone, Default)]
pub struct Variant {
    /// As the compiler's driver takes them.
    pub flags: Vec<String>,
    /// Each is a run of words to leave out.
    pub dropped: Vec<Vec<String>>,
    /// By their paths in the trace.
    pub files: Vec<(String, Vec<u8>)>,
    /// Whether IR has taken the place of clang's source.
    pub is_ir: bool,
    /// Whether that IR is to go to the back end as it is.
    pub is_optimised: bool,
    /// Where to wait for a debugger: the index of a step of the run, and the class of its pass.
    pub step: Option<(usize, String)>,
}

pub struct Again {
    last: Repeatable,
    /// The compiles whose bitcode a link reads, each with whether it has the function.
    feeding: Vec<(Repeatable, bool)>,
    linked: LinkedBitcode,
    /// The recorded text of the files that have changed since.
    restored: Files,
    /// The recorded files that a variant may change, by their paths in the trace.
    pub editable: BTreeMap<String, Blob>,
    function: String,
    is_link: bool,
    has_llvm_linked_in: bool,
    library: PathBuf,
}

struct Repeatable {
    recorded: Recorded,
    wants_locations: bool,
    has_front_end: bool,
}

pub struct Replay {
    pub host: Host,
    mirror: Mirror,
    _outputs: Scratch,
}

impl Replay {
    /// The real path of a file that the compiler names.
    pub fn real_path(&self, path: PathBuf) -> PathBuf {
        path.strip_prefix(self.mirror.root()).map_or(path.clone(), |rest| Path::new("/").join(rest))
    }
}

impl Again {
    /// `compiles` are a folder's other traces that have the function. An error says why nothing can be tried.
    pub fn new(
        trace: &Trace,
        run: usize,
        function: &str,
        compiles: &[&Trace],
        agrees: bool,
        job: &Job,
    ) -> Result<Self> {
        let run = trace.runs.get(run).context("the trace has no such run")?;
        let (mut restored, mut feeding, is_link) = (Files::new(), Vec::new(), run.phase == Phase::Link);
        let mut editable = BTreeMap::new();
        // A link that was recorded again has the locations of all its compiles.
        let has_located_link = is_link && trace.recipe.locations && trace.recipe.all_ir;
        let mut repeatable = |trace: &Trace, run: &Run| -> Result<Repeatable> {
            let (recorded, sources) = recorded_command(trace, run, agrees)?;
            for source in sources {
                let (path, contents) =
                    (destination(&recorded.directory.join(&source.path)), source.contents.read()?);
                let has_same_size =
                    path.metadata().is_ok_and(|file| file.is_file() && file.len() == contents.len() as u64);
                if !has_same_size || std::fs::read(&path).ok().as_ref() != Some(&contents) {
                    restored.insert(path, contents);
                }
                editable.insert(source.path.clone(), source.contents.clone());
            }
            let work = run.command.and_then(|index| trace.commands[index].work).unwrap_or_default();
            let is_flang = recorded.arguments.get(1).is_some_and(|word| word == "-fc1");
            Ok(Repeatable {
                recorded,
                wants_locations: trace.recipe.locations || has_located_link,
                has_front_end: work.front_end || is_flang,
            })
        };
        let last = repeatable(trace, run)?;
        for other in
            [trace].into_iter().chain(compiles.iter().copied()).filter(|_| is_link && !last.has_front_end)
        {
            for compile in other
                .runs
                .iter()
                .filter(|it| it.phase == Phase::PreLink && it.target == run.target && it.lto.is_some())
            {
                let has_function = compile.ir.function_symbols().any(|it| it == before_promotion(function));
                feeding.extend(repeatable(other, compile).ok().map(|command| (command, has_function)));
            }
        }
        let way = run.command.and_then(|index| trace.commands[index].work?.way);
        ensure!(way != Some(Way::Dumps), "its LLVM takes no plugin");
        let toolchain = trust::toolchain(trace)?;
        let has_llvm_linked_in = way == Some(Way::Flag)
            || way.is_none() && !uses_shared_llvm(Path::new(&last.recorded.arguments[0]));
        let library = build::library(&TRIALS, &toolchain, job)?;
        Ok(Self {
            linked: LinkedBitcode::of(trace, &last.recorded.directory)?,
            last,
            feeding,
            restored,
            editable,
            function: function.into(),
            is_link,
            has_llvm_linked_in,
            library,
        })
    }

    /// Whether flags and edits of the source can be tested.
    pub fn has_front_end(&self) -> bool {
        self.last.has_front_end
            || self.feeding.iter().any(|(command, has_function)| command.has_front_end && *has_function)
    }

    pub fn changed_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.restored.keys()
    }

    pub fn directory(&self) -> &Path {
        let compile = self.feeding.iter().find(|(_, has_function)| *has_function).map(|(command, _)| command);
        &compile.unwrap_or(&self.last).recorded.directory
    }

    /// It lasts only as long as the calling thread.
    pub fn start(&self, variant: &Variant, job: &Job) -> Result<Replay> {
        let mut files = self.restored.clone();
        files.extend(
            variant
                .files
                .iter()
                .map(|(path, text)| (destination(&self.directory().join(path)), text.clone())),
        );
        let (unchanged, is_changed) = (
            Variant::default(),
            !(variant.flags.is_empty() && variant.files.is_empty() && variant.dropped.is_empty()),
        );
        for (command, has_function) in &self.feeding {
            let plan = plan_of(&command.recorded.arguments, &command.recorded.directory, job)?;
            let Some(output) = plan.compiles.first().and_then(|it| it.words.output()) else { continue };
            let output = command.recorded.directory.join(output);
            if *has_function && (is_changed || command.wants_locations && !plan.has_locations())
                || !output.exists()
            {
                let (mirror, outputs) = (Mirror::new(&files, &command.recorded.directory)?, Scratch::new()?);
                let (_, compile) = command.rehearsal(
                    if *has_function { variant } else { &unchanged },
                    &mirror,
                    &outputs,
                    job,
                )?;
                compile.run_guarded(Duration::MAX, job)?.into_output()?;
                self.linked.replace(
                    &mut files,
                    destination(&output),
                    std::fs::read(outputs.file(OUTPUT))?,
                    job,
                )?;
            }
        }
        let (mirror, outputs) = (Mirror::new(&files, &self.last.recorded.directory)?, Scratch::new()?);
        let own = if self.last.has_front_end { variant } else { &unchanged };
        let (plan, mut command) = self.last.rehearsal(own, &mirror, &outputs, job)?;
        let host = plan.link.as_ref().filter(|_| self.is_link).or(plan.compiles.first());
        if let Some(host) = host.filter(|_| self.has_llvm_linked_in) {
            command =
                plan.handing(command, host, format!("{}{}", host.tool.plugin_option, self.library.display()));
        }
        let target = Target {
            function: &self.function,
            is_in_link: self.is_link,
            is_changed,
            is_optimised: variant.is_optimised,
            added_plugins: &self.last.recorded.added_plugins,
            step: variant.step.as_ref().map(|(index, class)| (*index, class.as_str())),
        };
        Ok(Replay { host: Host::start(command, &self.library, &target, job)?, mirror, _outputs: outputs })
    }
}

/// The command that makes a run, and those of the trace's files that may stand in for the ones on disk.
pub(super) fn recorded_command<'a>(
    trace: &'a Trace,
    run: &Run,
    agrees: bool,
) -> Result<(Recorded, Vec<&'a Source>)> {
    let (mut recorded, sources) = Consent::allow_command(trace, run, agrees)?;
    // passlens's own commands give the probe its settings in this way.
    if recorded.arguments.first().is_some_and(|word| word == "env") {
        let settings = recorded.arguments[1..].iter().map_while(|word| word.split_once('='));
        let settings = settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect_vec();
        recorded.arguments.drain(..=settings.len());
        recorded.environment.extend(settings);
    }
    ensure!(!recorded.arguments.is_empty(), "its command is empty");
    // Such a command compiles each of its files by itself, and has no one output to send elsewhere.
    if recorded.arguments.iter().any(|word| word == "-c") {
        let others =
            trace.runs.iter().filter(|it| it.command == run.command && it.module != run.module).collect_vec();
        recorded.arguments.retain(|word| others.iter().all(|it| it.module != *word));
    }
    Ok((recorded, sources))
}

pub(super) fn plan_of(arguments: &[String], directory: &Path, job: &Job) -> Result<Plan> {
    let command =
        without_launcher(&BuildCommand { directory: directory.into(), arguments: arguments.into() });
    let plan =
        Plan::of(&command, job)?.map_or_else(|| Plan::of_other_compiler(&command), |plan| Ok(Some(plan)))?;
    plan.with_context(|| format!("passlens cannot run {} again without changing its files", arguments[0]))
}

impl Repeatable {
    fn rehearsal(
        &self,
        variant: &Variant,
        mirror: &Mirror,
        outputs: &Scratch,
        job: &Job,
    ) -> Result<(Plan, Invocation)> {
        let Recorded { directory, arguments, environment, .. } = &self.recorded;
        let command =
            without_launcher(&BuildCommand { directory: directory.clone(), arguments: arguments.clone() });
        let (program, rest) = command.arguments.split_first().context("the command is empty")?;
        let mut words = Words::expand(rest, directory)?.0;
        for dropped in variant.dropped.iter().filter(|dropped| !dropped.is_empty()) {
            while let Some(at) = words.windows(dropped.len()).position(|it| it == dropped) {
                words.drain(at..at + dropped.len());
            }
        }
        let mut changed = Invocation::new(program)
            .args(["-w", "-x", "ir"].into_iter().filter(|_| variant.is_ir))
            .args(words.iter().map(|word| mirror.argument(word)));
        let is_proper = words.first().is_some_and(|word| word == "-cc1" || word == "-fc1");
        let flags = if is_proper && variant.dropped.is_empty() {
            as_driver_passes(program, &variant.flags, job)?
        } else {
            variant.flags.clone()
        };
        insert_option(&mut changed, flags);
        let plan = plan_of(&changed.arguments, &mirror.directory(directory), job)?;
        plan.check_repeatable()?;
        let recipe = Recipe { locations: self.wants_locations, ..Recipe::default() };
        let mut rehearsal = plan.with_locations(plan.rehearsal(outputs.path())?, &recipe);
        rehearsal.environment.clone_from(environment);
        Ok((plan, rehearsal))
    }
}

/// The words that the driver's flags add to the command of its compiler proper.
fn as_driver_passes(program: &str, flags: &[String], job: &Job) -> Result<Vec<String>> {
    let job_with = |flags: &[String]| -> Result<Vec<String>> {
        let language = if program.contains("flang") { "f95" } else { "c" };
        let asking = Invocation::new(program).args(["-###", "-c", "-x", language, "/dev/null"]).args(flags);
        let finished = asking.run(Duration::MAX, job)?;
        ensure!(finished.ending.is_success(), "{}", finished.failure());
        Ok(words::lines(&finished.whole_messages()?)
            .into_iter()
            .rfind(|line| !line.is_empty())
            .unwrap_or_default())
    };
    if flags.is_empty() {
        return Ok(Vec::new());
    }
    let (plain, changed) = (job_with(&[])?, job_with(flags)?);
    let is_new = |word: &String| !plain.contains(word);
    // An option stays with a new value.
    let pairs = changed
        .iter()
        .tuple_windows()
        .filter(|(word, next)| is_new(word) || is_new(next) && !next.starts_with('-'));
    Ok(pairs.map(|(word, _)| word.clone()).collect())
}
