//! How the probe encodes what becomes a part of the model. The C++ follows the order of the fields and
//! variants here, so the model's own order is free.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::model::object::provenance;
use crate::model::trace::{log, notes};
use crate::model::{pipeline, store};

#[derive(Deserialize)]
#[serde(remote = "pipeline::UnitKind")]
pub enum UnitKind {
    Module,
    Cgscc,
    Function,
    Loop,
    MachineFunction,
}

#[derive(Deserialize)]
#[serde(remote = "store::Entity")]
pub struct Entity {
    #[serde(with = "EntityKind")]
    kind: store::EntityKind,
    name: String,
}

#[derive(Deserialize)]
#[serde(remote = "store::EntityKind")]
enum EntityKind {
    Function,
    Global,
    Header,
    Types,
    Comdats,
    Attributes,
    NamedMetadata,
    Metadata,
    Order,
    MachineFunction,
    Assembly,
}

#[derive(Deserialize)]
#[serde(remote = "store::Effect")]
pub enum Effect {
    Changed,
    Deleted,
    Bookkeeping,
}

#[derive(Deserialize)]
#[serde(remote = "store::Edit")]
enum Edit {
    Keep { start: u32, count: u32 },
    Add(String),
}

pub fn edits<'de, D: Deserializer<'de>>(wire: D) -> Result<Option<Vec<store::Edit>>, D::Error> {
    #[derive(Deserialize)]
    struct Listed(#[serde(with = "Edit")] store::Edit);
    let edits = Option::<Vec<Listed>>::deserialize(wire)?;
    Ok(edits.map(|edits| edits.into_iter().map(|listed| listed.0).collect()))
}

#[derive(Deserialize)]
#[serde(remote = "log::Remark")]
pub struct Remark {
    #[serde(with = "RemarkKind")]
    kind: log::RemarkKind,
    pass: String,
    name: String,
    function: String,
    location: String,
    message: String,
    location_node: Option<u32>,
    ambiguous: bool,
    block: String,
    #[serde(deserialize_with = "arguments")]
    arguments: Vec<log::Argument>,
    hotness: Option<u64>,
    #[serde(skip)]
    step_inferred: bool,
}

fn arguments<'de, D: Deserializer<'de>>(wire: D) -> Result<Vec<log::Argument>, D::Error> {
    let all = Vec::<(String, String, String)>::deserialize(wire)?.into_iter();
    Ok(all.map(|(key, value, location)| log::Argument { key, value, location }).collect())
}

#[derive(Deserialize)]
#[serde(remote = "log::RemarkKind")]
enum RemarkKind {
    Passed,
    Missed,
    Analysis,
}

#[derive(Deserialize)]
#[serde(remote = "notes::OptNoneCounts")]
pub struct OptNoneCounts {
    functions: u32,
    optnone: u32,
    noinline: u32,
}

#[derive(Deserialize)]
#[serde(remote = "provenance::ModuleFacts")]
pub struct ModuleFacts {
    name: String,
    triple: String,
    data_layout: String,
    flags: BTreeMap<String, String>,
    #[serde(deserialize_with = "function_targets")]
    functions: Vec<provenance::FunctionTarget>,
}

fn function_targets<'de, D: Deserializer<'de>>(wire: D) -> Result<Vec<provenance::FunctionTarget>, D::Error> {
    let targets = Vec::deserialize(wire)?.into_iter();
    Ok(targets
        .map(|(function, cpu, features)| provenance::FunctionTarget { function, cpu, features })
        .collect())
}
