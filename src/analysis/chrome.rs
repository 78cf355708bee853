//! Traces in Chrome's Trace Event Format. A run starts at its real time, and its steps are laid end to end from there.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::ir::demangle::short_name;
use crate::model::pipeline::{NodeId, NodeKind, Pipeline, UnitKind};
use crate::model::trace::{StepRef, Trace};

pub struct Writer<'a> {
    out: &'a mut dyn Write,
    /// The earliest start of all the traces.
    origin: u64,
    processes: u32,
}

/// When the trace's first run began, in microseconds since 1970.
pub fn start_of(trace: &Trace) -> Option<u64> {
    trace.runs.iter().filter_map(|run| run.notes.started).min()
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut dyn Write, origin: Option<u64>) -> Result<Self> {
        out.write_all(b"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n")?;
        Ok(Self { out, origin: origin.unwrap_or(0), processes: 0 })
    }

    /// Each trace is a process, and each of its runs a thread.
    pub fn add(&mut self, trace: &Trace, name: &str) -> Result<()> {
        self.out.write_all(if self.processes > 0 { b",\n" } else { b"" })?;
        self.processes += 1;
        let process =
            json!({"ph": "M", "pid": self.processes, "name": "process_name", "args": {"name": name}});
        serde_json::to_writer(&mut *self.out, &process)?;
        for (index, run) in trace.runs.iter().enumerate() {
            let nanoseconds = run.notes.started.unwrap_or(0).saturating_sub(self.origin).saturating_mul(1000);
            let mut track = Track {
                out: self.out,
                process: self.processes,
                number: index + 1,
                nanoseconds,
                open: Vec::new(),
            };
            track.event("M", Some("thread_name"), None, Some(json!({"name": run.title()})))?;
            let managers = managers_around(&run.pipeline);
            for step in trace.steps_of(index) {
                track.enter(&managers[step.node.index()], step)?;
                track.step(step)?;
            }
            track.close_down_to(0)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.out.write_all(b"\n]}\n")?)
    }
}

/// For each node, the managers at or above it, outermost first.
fn managers_around(pipeline: &Pipeline) -> Vec<Vec<NodeId>> {
    let around = |id| {
        let path = std::iter::once(id).chain(pipeline.ancestors(id));
        let mut managers: Vec<_> = path.filter(|&id| pipeline.node(id).kind == NodeKind::Manager).collect();
        managers.reverse();
        managers
    };
    (0..pipeline.node_count() as u32).map(NodeId).map(around).collect()
}

/// The functions that a manager is working on, if this step tells.
fn subject<'a>(manager: NodeId, step: StepRef<'a>) -> Option<&'a [String]> {
    use UnitKind::{Cgscc, Function, Loop, MachineFunction};
    let kinds = (step.run.pipeline.node(manager).unit, step.unit().kind);
    matches!(kinds, (Cgscc, Cgscc) | (Function | Loop, Function | Loop | MachineFunction))
        .then(|| &step.unit().functions[..])
}

#[derive(Serialize)]
struct Event<'a> {
    ph: &'a str,
    pid: u32,
    tid: usize,
    /// In microseconds.
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cat: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Value>,
}

/// One run's events. They begin and end slices, since rounded durations could make neighbours overlap.
struct Track<'a, 'b> {
    out: &'b mut dyn Write,
    process: u32,
    number: usize,
    nanoseconds: u64,
    /// The managers whose slices have begun, each with its subject.
    open: Vec<(NodeId, Option<&'a [String]>)>,
}

impl<'a> Track<'a, '_> {
    fn event(&mut self, ph: &str, name: Option<&str>, cat: Option<&str>, args: Option<Value>) -> Result<()> {
        let event = Event {
            ph,
            pid: self.process,
            tid: self.number,
            ts: self.nanoseconds as f64 / 1e3,
            name,
            cat,
            args,
        };
        self.out.write_all(b",\n")?;
        Ok(self.out.write_all(&serde_json::to_vec(&event)?)?)
    }

    fn enter(&mut self, managers: &[NodeId], step: StepRef<'a>) -> Result<()> {
        let goes_on = |&(&(open, given), &manager): &(&(NodeId, Option<&[String]>), &NodeId)| {
            open == manager && subject(manager, step).is_none_or(|now| Some(now) == given)
        };
        let kept = self.open.iter().zip(managers).take_while(goes_on).count();
        self.close_down_to(kept)?;
        for &manager in &managers[kept..] {
            let (node, subject) = (step.run.pipeline.node(manager), subject(manager, step));
            let names = |symbols: &[String]| {
                symbols.iter().map(|symbol| short_name(symbol)).collect::<Vec<_>>().join(", ")
            };
            let args = subject.map(|symbols| json!({"unit": names(symbols)}));
            self.event("B", Some(&node.name), Some("manager"), args)?;
            self.open.push((manager, subject));
        }
        Ok(())
    }

    fn step(&mut self, step: StepRef) -> Result<()> {
        let args = json!({
            "step": step.number,
            "unit": step.unit_name(),
            "outcome": step.outcome,
            "origin": step.origin().name,
            "origin_kind": step.origin().kind,
            "instructions_before": step.instructions_before,
            "instructions_after": step.instructions_after,
        });
        self.event("B", Some(&step.pass().name), Some("pass"), Some(args))?;
        self.nanoseconds = self.nanoseconds.saturating_add(step.nanoseconds);
        self.event("E", None, None, None)
    }

    fn close_down_to(&mut self, depth: usize) -> Result<()> {
        self.open.split_off(depth).iter().try_for_each(|_| self.event("E", None, None, None))
    }
}
