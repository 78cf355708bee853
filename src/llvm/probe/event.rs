//! What the probe reports. The order of variants and fields is the encoding, which the C++ follows.

use serde::Deserialize;

use super::wire;
use crate::model::object::provenance::ModuleFacts;
use crate::model::pipeline::UnitKind;
use crate::model::store::{Edit, Effect, Entity};
use crate::model::trace::log::Remark;
use crate::model::trace::notes::OptNoneCounts;

#[derive(Debug, Deserialize)]
pub enum Event {
    Registry(Registry),
    /// Classes, and the names that pipeline text gives them.
    PassNames(Vec<(String, String)>),
    Shape(Shape),
    /// The facts' name is the module's identifier.
    Begin(#[serde(with = "wire::ModuleFacts")] ModuleFacts),
    /// Introduces the next class number.
    Class {
        name: String,
        is_manager: bool,
    },
    /// Introduces the next entity number.
    Entity(#[serde(with = "wire::Entity")] Entity),
    Version {
        entity: u32,
        #[serde(with = "wire::Effect")]
        effect: Effect,
        instructions: u32,
        #[serde(deserialize_with = "wire::edits")]
        edits: Option<Vec<Edit>>,
    },
    Enter(PassEvent),
    Skip {
        pass: PassEvent,
        /// Whether the unit is an optnone function, or a loop of one.
        is_optnone: bool,
    },
    Leave {
        nanoseconds: u64,
        preserved_all: bool,
        instructions: u32,
        module_instructions: u32,
    },
    End,
    /// Names that a plugin accepts in pipeline text, each between the unit that it runs on and its class.
    Offers {
        registrant: usize,
        names: Vec<(String, String, String)>,
    },
    OptNoneCounts(#[serde(with = "wire::OptNoneCounts")] OptNoneCounts),
    /// What the verifier says of the IR that the running pass has left.
    Broken(String),
    /// The host is crashing, in this stream's thread.
    Died,
    Remark(#[serde(with = "wire::Remark")] Remark),
    /// Each names an analysis by its class number.
    Computed(u32),
    Invalidated(u32),
    /// The stream is a back end's.
    Codegen,
    /// A legacy pass manager starts. Its nodes follow those of the stream's earlier ones.
    Structure(Vec<ShapeNode>),
    /// Which pass enters next, counted through all the stream's structures.
    At(u32),
    /// The back end has written this object for the module with this identifier.
    Emitted {
        module: String,
        object: Vec<u8>,
    },
    /// An error that was reported to LLVM's diagnostic handler.
    Failed(String),
    /// LLVM's print of the module after a step, and then of its machine functions. `None` if neither it nor the store has changed.
    Audit(Option<String>),
    /// A second run may start from here.
    Checkpoint,
    /// The second run's events follow.
    Again,
    /// The second run has ended. If it is whole, it takes the place of all that followed the checkpoint.
    Repeated {
        is_whole: bool,
    },
    /// For the function whose assembly was just written.
    AssemblyLocations(Vec<(u32, Option<u32>, Option<u32>)>),
    /// What the running step has printed.
    Printed {
        bytes: Vec<u8>,
        /// Whether it stands for all that was sent since a step last started or ended.
        replaces: bool,
    },
    /// The analysis that the running pass has claimed to preserve, and has not.
    Stale(String),
    /// Of each function's code.
    Digests(Vec<(String, u64)>),
    /// The stream is a light one. The module as bitcode, if that is wanted.
    Input(Vec<u8>),
    Outcome {
        symbol: String,
        nanoseconds: u64,
        instructions_before: u32,
        instructions_after: u32,
        /// Its blocks, calls and branches at the end, a line for each.
        outline: String,
    },
    Totals {
        source_filename: String,
        steps: u32,
        nanoseconds: u64,
    },
    Mlir(super::mlir::Event),
}

#[derive(Debug, Deserialize)]
pub struct PassEvent {
    pub class: u32,
    pub unit: UnitEvent,
    pub instructions: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct UnitEvent {
    #[serde(with = "wire::UnitKind")]
    pub kind: UnitKind,
    /// Entity numbers.
    pub functions: Vec<u32>,
    pub detail: String,
}

/// Who has registered what with a `PassBuilder`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Registry {
    /// False if the module has no triple, or this LLVM lacks its target.
    pub has_target: bool,
    /// All that this LLVM has.
    pub extension_points: Vec<String>,
    pub registrants: Vec<Registrant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Role {
    Target,
    /// The tool itself. In opt, these are the `-passes-ep-*` options.
    Host,
    Plugin,
    Static,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Registrant {
    pub role: Role,
    /// Empty for a plugin that did not load.
    pub name: String,
    pub version: String,
    pub path: String,
    pub extension_points: Vec<String>,
    /// Whether it offers passes by name in pipeline text.
    pub parses_names: bool,
    /// Names and help texts.
    pub options: Vec<(String, String)>,
}

#[derive(Debug, Deserialize)]
pub struct Shape {
    pub pipeline_text: String,
    /// Whether the legacy pass manager runs it. Its nodes then come as it runs.
    pub is_legacy: bool,
    /// Why LLVM refused the text. Empty if it did not.
    pub problem: String,
    pub nodes: Vec<ShapeNode>,
}

/// A pipeline in order. `Close` ends the innermost manager, site or owner.
#[derive(Debug, Deserialize)]
pub enum ShapeNode {
    Pass {
        class: String,
        text: String,
        #[serde(with = "wire::UnitKind")]
        unit: UnitKind,
    },
    Manager {
        class: String,
        text: String,
        #[serde(with = "wire::UnitKind")]
        unit: UnitKind,
    },
    Site {
        extension_point: String,
        #[serde(with = "wire::UnitKind")]
        unit: UnitKind,
    },
    /// What follows was added by this registrant: at an extension point, or by name if that is empty.
    Owner {
        extension_point: String,
        registrant: usize,
    },
    Close,
}
