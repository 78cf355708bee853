//! The functions of a linked program or library, by the offsets in its file.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use object::{Object, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};

pub struct LinkedFunction {
    /// Several if they share the code.
    pub symbols: Vec<String>,
    pub addresses: Range<u64>,
}

#[derive(Default)]
pub struct Code {
    /// In the order of their addresses.
    pub functions: Vec<LinkedFunction>,
    /// Whether it names only the functions that it exports.
    pub is_stripped: bool,
    pub build_id: Option<Vec<u8>>,
    /// Each segment's bytes in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
}

impl Code {
    pub fn read(path: &Path) -> Result<Self> {
        ensure!(path.is_file(), "it is not on this machine");
        let cache = ReadCache::new(File::open(path)?);
        let file = object::File::parse(&cache)?;
        let (is_stripped, build_id) = (file.symbols().next().is_none(), file.build_id()?);
        // A system keeps the other symbols of its libraries apart.
        let id = build_id.unwrap_or_default().iter().map(|byte| format!("{byte:02x}")).collect_vec();
        let apart = id
            .split_first()
            .map(|(first, rest)| format!("/usr/lib/debug/.build-id/{first}/{}.debug", rest.concat()));
        let apart = apart.filter(|_| is_stripped).and_then(|path| File::open(path).ok()).map(ReadCache::new);
        let apart = apart.as_ref().and_then(|cache| object::File::parse(cache).ok());
        let all = apart.as_ref().unwrap_or(&file).symbols().chain(file.dynamic_symbols());
        let defined = all.filter(|it| it.kind() == SymbolKind::Text && it.is_definition() && it.size() > 0);
        let by_place =
            defined.filter_map(|it| Some(((it.address(), it.size()), it.name().ok()?))).into_group_map();
        let function = |((address, size), names): ((u64, u64), Vec<&str>)| LinkedFunction {
            symbols: names.into_iter().unique().map(String::from).collect(),
            addresses: address..address.saturating_add(size),
        };
        let segments = file.segments().map(|it| (it.file_range(), it.address()));
        Ok(Self {
            functions: by_place.into_iter().sorted_by_key(|(place, _)| *place).map(function).collect(),
            is_stripped,
            build_id: build_id.map(Vec::from),
            segments: segments
                .map(|((start, size), address)| (start..start.saturating_add(size), address))
                .collect(),
        })
    }

    /// The index of the function at an offset, and the offset's address.
    pub fn function_at(&self, offset: u64) -> Option<(usize, u64)> {
        let (bytes, start) = self.segments.iter().find(|(bytes, _)| bytes.contains(&offset))?;
        let address = start.checked_add(offset - bytes.start)?;
        let index = self.functions.partition_point(|it| it.addresses.start <= address).checked_sub(1)?;
        self.functions[index].addresses.contains(&address).then_some((index, address))
    }
}
