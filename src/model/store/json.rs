//! The store's JSON form. Versions are streamed in both directions, one at a time.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{self, SeqAccess, Visitor};
use serde::ser::{self, SerializeSeq, SerializeStruct};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Edit, Entity, EntityKind, IrStore, StoreWriter, Version};

/// Every version of the module's parts. docs/trace-format.md says how to rebuild their text.
#[derive(Deserialize, JsonSchema)]
struct StoredIr {
    entities: Vec<Entity>,
    /// In the order in which they were made.
    #[schemars(with = "Vec<StoredVersion>")]
    versions: ReadVersions,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct StoredVersion {
    #[serde(flatten)]
    version: Version,
    /// Null if the text was not recorded.
    edits: Option<Vec<Edit>>,
}

struct WrittenVersions<'a>(&'a IrStore);

impl Serialize for WrittenVersions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for (number, &(version, _)) in (0..).zip(&self.0.index.versions) {
            list.serialize_element(&StoredVersion {
                version,
                edits: self.0.edits(number).map_err(ser::Error::custom)?,
            })?;
        }
        list.end()
    }
}

impl Serialize for IrStore {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("StoredIr", 2)?;
        fields.serialize_field("entities", &self.index.entities)?;
        fields.serialize_field("versions", &WrittenVersions(self))?;
        fields.end()
    }
}

/// The versions, in a store whose entities are not yet known: JSON may list those second.
struct ReadVersions(IrStore);

impl<'de> Deserialize<'de> for ReadVersions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ReadVersions(IrStore::default()))
    }
}

impl<'de> Visitor<'de> for ReadVersions {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of IR versions")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        let mut writer = StoreWriter::new(None);
        let placeholder = writer.entity(Entity { kind: EntityKind::Header, name: String::new() });
        let mut owners = Vec::new();
        while let Some(StoredVersion { version, edits }) = list.next_element()? {
            owners.push(version.entity);
            writer
                .add(Version { entity: placeholder, ..version }, edits.as_deref())
                .map_err(de::Error::custom)?;
        }
        let mut store = writer.snapshot().map_err(de::Error::custom)?;
        for ((version, _), owner) in store.index.versions.iter_mut().zip(owners) {
            version.entity = owner;
        }
        Ok(Self(store))
    }
}

impl<'de> Deserialize<'de> for IrStore {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredIr { entities, versions } = StoredIr::deserialize(deserializer)?;
        let (mut index, blocks) = versions.0.into_parts();
        index.entities = entities;
        Self::from_parts(index, blocks).map_err(de::Error::custom)
    }
}

impl JsonSchema for IrStore {
    fn schema_name() -> Cow<'static, str> {
        StoredIr::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        StoredIr::json_schema(generator)
    }
}
