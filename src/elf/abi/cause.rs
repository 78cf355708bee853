//! Why a field has its value. A flag, feature or option is named only if it asks for that very value.

use serde::Serialize;

use super::{Rule, Setting, riscv, rules};
use crate::model::object::Object;
use crate::model::object::provenance::Provenance;

/// What can choose a field's value.
pub(super) struct Controls {
    /// The value that an ABI's name asks for.
    pub abi: fn(&str) -> Option<u64>,
    /// Target features, and the value that each asks for.
    pub features: &'static [(&'static str, u64)],
    /// Whether those features also count as extensions in the `riscv-isa` module flag.
    pub isa_flag: bool,
    /// Whether the CPU decides it.
    pub cpu: bool,
}

impl Controls {
    pub const NONE: Self = Self { abi: |_| None, features: &[], isa_flag: false, cpu: false };
    pub const CPU: Self = Self { cpu: true, ..Self::NONE };

    pub const fn features(features: &'static [(&'static str, u64)]) -> Self {
        Self { features, ..Self::NONE }
    }

    pub const fn extensions(features: &'static [(&'static str, u64)]) -> Self {
        Self { isa_flag: true, ..Self::features(features) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Option,
    ModuleFlag,
    FunctionFeatures,
    TargetDefault,
    EmptyModule,
}

#[derive(Debug, Serialize)]
pub struct Cause {
    pub field: &'static str,
    pub value: String,
    pub kind: Kind,
    /// Reads after "from".
    pub text: String,
    /// Whether the field is a flag that is not set.
    #[serde(skip)]
    pub is_off: bool,
}

/// Empty for an object that the user brought: nothing tells how it was made.
pub fn causes(object: &Object) -> Vec<Cause> {
    rules(object).filter_map(|rule| rule.cause(object)).collect()
}

impl Rule {
    pub fn cause(&self, object: &Object) -> Option<Cause> {
        let (made, controls, setting) =
            (object.provenance.as_ref()?, self.controls.as_ref()?, self.read(object)?);
        let search = Search { rule: self, controls, setting: &setting, made };
        let (kind, text) = (search.abi_option().map(|text| (Kind::Option, text)))
            .or_else(|| search.abi_flag().map(|text| (Kind::ModuleFlag, text)))
            .or_else(|| search.feature_option().map(|text| (Kind::Option, text)))
            .or_else(|| search.isa_flag().map(|text| (Kind::ModuleFlag, text)))
            .or_else(|| search.function().map(|text| (Kind::FunctionFeatures, text)))
            .unwrap_or_else(|| search.default());
        Some(Cause { field: self.field, value: setting.text, kind, text, is_off: setting.is_off })
    }

    /// The target feature that asks for this value.
    pub fn feature(&self, setting: &Setting) -> Option<&'static str> {
        self.controls.as_ref()?.features.iter().find(|entry| entry.1 == setting.number).map(|entry| entry.0)
    }

    /// Whether the ABI with this name gives that value. Nothing if the name has no say in this field.
    pub fn fulfils(&self, abi: &str, setting: &Setting) -> Option<bool> {
        // The upper half holds no part of the value, only how firmly the object claims it.
        (self.controls.as_ref()?.abi)(abi).map(|asked| asked as u32 == setting.number as u32)
    }
}

struct Search<'a> {
    rule: &'a Rule,
    controls: &'a Controls,
    setting: &'a Setting,
    made: &'a Provenance,
}

impl Search<'_> {
    fn abi_option(&self) -> Option<String> {
        ["target-abi", "mabi", "float-abi", "mfloat-abi"].into_iter().find_map(|name| {
            let abi = self.made.option(name)?;
            self.rule.fulfils(abi, self.setting)?.then(|| format!("the option -{name}={abi}"))
        })
    }

    fn abi_flag(&self) -> Option<String> {
        let abi =
            self.made.flags("target-abi").find(|abi| self.rule.fulfils(abi, self.setting) == Some(true))?;
        Some(format!("the target-abi module flag, {abi}"))
    }

    /// The feature in a list with commas that asks for the value.
    fn feature_in<'a>(&self, list: &'a str) -> Option<&'a str> {
        list.split(',').find(|&feature| {
            self.controls.features.contains(&(feature, self.setting.number))
                || self.controls.cpu && feature.strip_prefix('+') == Some(&self.setting.text)
        })
    }

    fn feature_option(&self) -> Option<String> {
        let feature = self.made.options_named("mattr").find_map(|list| self.feature_in(list));
        let names = ["mcpu", "march", "mmcu"].into_iter().filter(|_| self.controls.cpu);
        let mut cpus =
            names.filter_map(|name| Some(format!("the option -{name}={}", self.made.option(name)?)));
        feature.map(|feature| format!("the option -mattr={feature}")).or_else(|| cpus.next())
    }

    fn isa_flag(&self) -> Option<String> {
        let mut extensions = self.made.flags("riscv-isa").flat_map(riscv::extensions);
        let found = extensions
            .find(|name| self.controls.isa_flag && self.feature_in(&format!("+{name}")).is_some())?;
        Some(format!("{found} in the riscv-isa module flag"))
    }

    fn function(&self) -> Option<String> {
        self.made.modules.iter().flat_map(|module| &module.functions).find_map(|function| {
            let feature = self.feature_in(&function.features)?;
            Some(format!("{feature} in the features of the function {}", function.function))
        })
    }

    /// A CPU or feature list may imply the value, so the default is said to be the one under them.
    fn default(&self) -> (Kind, String) {
        let is_subtarget = |option: &&String| {
            ["-mcpu=", "-march=", "-mattr=", "-mmcu="].iter().any(|name| option.starts_with(name))
        };
        let options: Vec<&str> = self.made.options.iter().filter(is_subtarget).map(String::as_str).collect();
        let under = if options.is_empty() { String::new() } else { format!(" with {}", options.join(" ")) };
        if self.made.modules.is_empty() {
            return (Kind::EmptyModule, format!("an empty module, which gets the target's default{under}"));
        }
        let ignored =
            self.made.flags("target-abi").find(|abi| self.rule.fulfils(abi, self.setting).is_some());
        let despite = ignored.map(|abi| format!(", despite the target-abi module flag, {abi}"));
        (Kind::TargetDefault, format!("the target's default{under}{}", despite.unwrap_or_default()))
    }
}
