//! A target as `--target` spells it: `TRIPLE[,cpu=C][,abi=A][,+feature]...`.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Target {
    /// Empty for the module's own triple, as when only `--mcpu` is given.
    pub triple: String,
    pub cpu: Option<String>,
    pub abi: Option<String>,
    /// Each with its sign: `+f`.
    pub features: Vec<String>,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(',').map(str::trim);
        let triple = parts.next().unwrap_or_default();
        let is_triple = triple.starts_with(|c: char| c.is_ascii_alphabetic())
            && triple.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        if !is_triple {
            return Err("a target starts with a triple, such as riscv32 or aarch64-linux-gnu".into());
        }
        let mut target = Self { triple: triple.into(), ..Self::default() };
        for part in parts {
            match part.split_once('=') {
                Some(("cpu", cpu)) if !cpu.is_empty() => target.cpu = Some(cpu.into()),
                Some(("abi", abi)) if !abi.is_empty() => target.abi = Some(abi.into()),
                None if part.len() > 1 && part.starts_with(['+', '-']) => target.features.push(part.into()),
                _ => return Err(format!("'{part}' is none of cpu=NAME, abi=NAME, +feature and -feature")),
            }
        }
        Ok(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.triple)?;
        if let Some(cpu) = &self.cpu {
            write!(out, ",cpu={cpu}")?;
        }
        if let Some(abi) = &self.abi {
            write!(out, ",abi={abi}")?;
        }
        self.features.iter().try_for_each(|feature| write!(out, ",{feature}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_as_it_was_spelled() {
        let text = "riscv32,cpu=sifive-e76,abi=ilp32f,+f,-c";
        assert_eq!(text.parse::<Target>().unwrap().to_string(), text);
    }

    #[test]
    fn names_the_part_that_is_wrong() {
        assert!("riscv32,ilp32f".parse::<Target>().unwrap_err().contains("'ilp32f'"));
        assert!("+f".parse::<Target>().unwrap_err().contains("starts with a triple"));
    }
}
