//! What is particular to each language: its checks, flags and attributes.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    Rust,
    Fortran,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    /// `bounds check`.
    pub name: &'static str,
    pub fix: &'static str,
    /// Whether the user wrote it out, or it guards only an allocation.
    pub is_minor: bool,
}

impl Check {
    const fn new(name: &'static str, fix: &'static str) -> Self {
        Self { name, fix, is_minor: false }
    }

    pub const fn minor(name: &'static str) -> Self {
        Self { name, fix: "", is_minor: true }
    }
}

type Flags = &'static [&'static str];

/// Whatever is empty does not exist in the language. `{}` stands for a name.
pub struct Table {
    /// What the symbol of a function that fails a check holds. The first that fits counts.
    checks: &'static [(&'static str, Check)],
    pub no_errno: Flags,
    pub builtins: &'static [&'static str],
    pub vector_library: Flags,
    pub reassociate: Flags,
    pub finite_math: Flags,
    pub vectorize: Flags,
    pub highest_level: Flags,
    pub no_interposition: Flags,
    /// For a target feature of x86, and of any other target.
    pub feature_flags: [Flags; 2],
    pub feature_attribute: &'static str,
    /// The flags for PGO: one with a folder for the counts, and one with their merged file.
    pub make_profile: &'static str,
    pub use_profile: &'static str,
    pub always_inline: &'static str,
    pub never_inline: &'static str,
    /// A line before a loop, which overrules the cost model.
    pub force_vectors: &'static str,
    /// One that promises that no round depends on another through memory.
    pub independent_rounds: &'static str,
    /// Advice, where no flag serves.
    pub for_sums: &'static str,
    pub for_growth: &'static str,
    pub for_overlap: &'static str,
    pub for_reloads: &'static str,
    pub for_copy_to_heap: &'static str,
    pub for_copy_to_result: &'static str,
    pub for_missing_body: &'static str,
}

const UNKNOWN: Table = Table {
    checks: &[],
    no_errno: &[],
    vector_library: &[],
    reassociate: &[],
    finite_math: &[],
    vectorize: &[],
    highest_level: &[],
    no_interposition: &[],
    feature_flags: [&[], &[]],
    feature_attribute: "",
    make_profile: "",
    use_profile: "",
    always_inline: "",
    never_inline: "",
    force_vectors: "",
    independent_rounds: "",
    for_sums: "",
    for_growth: "",
    builtins: &[],
    for_overlap: "",
    for_copy_to_heap: "Allocate first, and build the value in that memory.",
    for_copy_to_result: "Let the caller pass the place for the result.",
    for_reloads: "Read the bound and the pointers into local variables before the loop.",
    for_missing_body: "",
};

const C: Table = Table {
    checks: &[
        ("__throw_out_of_range", Check::new("range check", "")),
        ("__throw_length_error", Check::minor("length check")),
        ("__throw_bad_a", Check::minor("check that throws")),
        ("__throw_", Check::new("check that throws", "")),
        ("__cxa_throw", Check::minor("check that throws")),
        ("__cxa_bad_", Check::minor("type check")),
        ("__glibcxx_assert_fail", Check::new("hardening check", "")),
        ("__replacement_assert", Check::new("hardening check", "")),
        ("__libcpp_verbose_abort", Check::new("hardening check", "")),
        ("__ubsan_handle_", Check::new("sanitizer check", "")),
        ("llvm.ubsantrap", Check::new("sanitizer trap", "")),
        ("__asan_report_", Check::new("sanitizer check", "")),
        ("__msan_warning", Check::new("sanitizer check", "")),
        ("llvm.hwasan.check", Check::new("sanitizer check", "")),
        ("llvm.trap", Check::new("check that traps", "")),
        ("__assert_fail", Check::minor("assertion")),
        ("abort", Check::minor("check that aborts")),
    ],
    no_errno: &["-fno-math-errno"],
    vector_library: &["-fveclib=libmvec"],
    reassociate: &["-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"],
    finite_math: &["-ffinite-math-only", "-fno-signed-zeros"],
    vectorize: &["-fvectorize"],
    highest_level: &["-O3"],
    no_interposition: &["-fno-semantic-interposition"],
    feature_flags: [&["-m{}"], &["-Xclang", "-target-feature", "-Xclang", "+{}"]],
    feature_attribute: "__attribute__((target(\"{}\")))",
    make_profile: "-fprofile-generate={}",
    use_profile: "-fprofile-use={}",
    always_inline: "__attribute__((always_inline))",
    never_inline: "__attribute__((noinline))",
    force_vectors: "#pragma clang loop vectorize(enable)",
    independent_rounds: "#pragma clang loop vectorize(assume_safety)",
    for_growth: "Call `resize` before the loop, and assign to the elements.",
    builtins: &["-fhosted", "-fbuiltin"],
    for_copy_to_result: "Return one variable in every `return`, and write out the result's type.",
    for_overlap: "If the arrays never overlap, declare the pointer that is written through as `__restrict`.",
    for_missing_body: "If `{}` is yours, define it in a header, or compile and link with -flto.",
    ..UNKNOWN
};

const WRAP: &str = "Say what an overflow is to do, as with `wrapping_add`.";

const RUST: Table = Table {
    checks: &[
        ("panic_bounds_check", Check::new("bounds check", "")),
        ("_index_len_fail", Check::new("range check", "")),
        ("slice_index_", Check::new("range check", "")),
        ("slice_error_fail", Check::new("range check", "")),
        ("len_mismatch_fail", Check::new("length check", "")),
        ("_by_zero", Check::new("check for a division by zero", "")),
        ("overflow_fail", Check::new("range check", "")),
        ("_overflow", Check::new("overflow check", WRAP)),
        ("overflow_panic", Check::new("overflow check", WRAP)),
        ("unwrap_failed", Check::new("check of `unwrap`", "")),
        ("expect_failed", Check::new("check of `expect`", "")),
        ("panic_already_", Check::new("borrow check", "")),
        ("_pointer_dereference", Check::new("pointer check", "")),
        ("assert_failed", Check::minor("assertion")),
        ("9panicking", Check::minor("check that panics")),
    ],
    vectorize: &["-Copt-level=3"],
    highest_level: &["-Copt-level=3"],
    feature_flags: [&["-Ctarget-feature=+{}"]; 2],
    feature_attribute: "#[target_feature(enable = \"{}\")]",
    make_profile: "-Cprofile-generate={}",
    use_profile: "-Cprofile-use={}",
    always_inline: "#[inline(always)]",
    never_inline: "#[inline(never)]",
    for_growth: "Use `extend` or `collect`, which grow it once.",
    for_sums: "Keep eight partial results in an array, fill it from `chunks_exact(8)`, and combine them after the loop. \
        That needs opt-level 3.",
    for_copy_to_heap: "Allocate first, as with `vec!` or `Box::new_uninit`, and fill the value in place.",
    for_reloads: "Take a slice before the loop, as with `let a = &mut v[..];`, and use that.",
    for_missing_body: "If `{}` is yours, mark it as `#[inline]`.",
    ..UNKNOWN
};

const FORTRAN: Table = Table {
    vector_library: C.vector_library,
    reassociate: &["-fassociative-math", "-fno-signed-zeros"],
    finite_math: &["-fno-honor-nans", "-fno-honor-infinities", "-fno-signed-zeros"],
    vectorize: &["-O2"],
    highest_level: C.highest_level,
    force_vectors: "!dir$ vector always",
    independent_rounds: "!dir$ ivdep",
    for_missing_body: "If `{}` is yours, compile and link with -flto.",
    ..UNKNOWN
};

impl Language {
    /// By DWARF's name, without its prefix.
    pub fn named(name: Option<&str>) -> Self {
        match name.unwrap_or_default() {
            "Rust" => Self::Rust,
            name if name.contains("plus_plus") || name == "HIP" => Self::Cpp,
            name if name.starts_with("Fortran") => Self::Fortran,
            name if ["C", "ObjC"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit())) => Self::C,
            _ => Self::Unknown,
        }
    }

    pub fn table(self) -> &'static Table {
        match self {
            Self::C | Self::Cpp => &C,
            Self::Rust => &RUST,
            Self::Fortran => &FORTRAN,
            Self::Unknown => &UNKNOWN,
        }
    }
}

impl Table {
    pub fn flags_for_features(&self, features: &[&str], target: &str) -> Vec<String> {
        let flags = self.feature_flags[usize::from(!is_x86(target))];
        features
            .iter()
            .flat_map(|feature| flags.iter().map(move |flag| flag.replace("{}", feature)))
            .collect()
    }
}

pub fn is_x86(target: &str) -> bool {
    ["x86_64", "i686", "i586", "i386"].iter().any(|start| target.starts_with(start))
}

/// The symbol tells whose runtime it is, since LTO mixes languages.
pub fn check_named(callee: &str) -> Option<Check> {
    let is_rust = callee.starts_with("_ZN4core") || callee.starts_with("_R") && callee.contains("_4core");
    let language = match is_rust && ["panic", "_fail"].iter().any(|part| callee.contains(part)) {
        true => Language::Rust,
        false
            if callee == "abort"
                || ["__", "_ZSt", "_ZNSt", "llvm."].iter().any(|start| callee.starts_with(start)) =>
        {
            Language::C
        }
        false => Language::Unknown,
    };
    language.table().checks.iter().find(|(part, _)| callee.contains(part)).map(|(_, check)| *check)
}
