//! The CPUs that code can be made for.

use inkwell::targets::TargetMachine;
use itertools::Itertools;

/// The levels of x86-64, each with the features that it adds to the one before.
const X86_LEVELS: [(&str, &[&str]); 4] = [
    ("x86-64", &["sse2"]),
    ("x86-64-v2", &["cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2"]),
    ("x86-64-v3", &["avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"]),
    ("x86-64-v4", &["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]),
];

const ARM_CORES: [&str; 7] =
    ["cortex-a72", "cortex-a76", "neoverse-n1", "neoverse-n2", "neoverse-v1", "neoverse-v2", "apple-m1"];

/// An instruction set, with the system that it runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cpu {
    pub(crate) triple: String,
    pub(crate) model: String,
    /// As LLVM lists them: `+avx2,-sse4a`.
    pub(crate) features: String,
}

impl Cpu {
    /// The machine that this runs on.
    pub fn host() -> Cpu {
        let mut cpu = Cpu {
            triple: TargetMachine::get_default_triple().as_str().to_string_lossy().into(),
            model: TargetMachine::get_host_cpu_name().to_string(),
            features: TargetMachine::get_host_cpu_features().to_string(),
        };
        // LLVM would otherwise spell some shuffles on AMD's cores as two.
        if cpu.has("avx512bw") {
            cpu.features += ",+fast-variable-crosslane-shuffle";
        }
        cpu
    }

    /// `host`, a level of x86-64 such as `x86-64-v3`, `aarch64`, an AArch64 triple, or an Arm core.
    pub fn named(name: &str) -> Result<Cpu, String> {
        let host = Cpu::host();
        let triple = |arch| {
            if host.arch() == arch { host.triple.clone() } else { format!("{arch}-unknown-linux-gnu") }
        };
        let arm = |triple, model: &str| Ok(Cpu { triple, model: model.into(), features: "+neon".into() });
        if let Some(level) = X86_LEVELS.iter().position(|&(level, _)| level == name) {
            let features = X86_LEVELS[..=level].iter().flat_map(|&(_, features)| features);
            let features = features.map(|feature| format!("+{feature}")).join(",");
            return Ok(Cpu { triple: triple("x86_64"), model: name.into(), features });
        }
        match name {
            "host" => Ok(host),
            "aarch64" => arm(triple("aarch64"), "generic"),
            _ if ARM_CORES.contains(&name) => arm(triple("aarch64"), name),
            _ if is_arm_triple(name) => arm(name.into(), "generic"),
            _ => Err(format!(
                "`{name}` is not a known CPU; the choices are host, {}, aarch64, {}, or a triple such as \
                 aarch64-unknown-linux-gnu",
                X86_LEVELS.map(|(level, _)| level).join(", "),
                ARM_CORES.join(", ")
            )),
        }
    }

    /// The model as LLVM knows it, or the architecture if there is no particular one.
    pub fn name(&self) -> &str {
        if self.model == "generic" { self.arch() } else { &self.model }
    }

    /// The size of the widest vectors that hold integers of every size.
    pub fn vector_bytes(&self) -> usize {
        [("avx512bw", 64), ("avx2", 32)]
            .into_iter()
            .find(|(feature, _)| self.has(feature))
            .map_or(16, |(_, bytes)| bytes)
    }

    pub fn vector_registers(&self) -> usize {
        if self.is_x86() && !self.has("avx512bw") { 16 } else { 32 }
    }

    /// Intel's cores have one unit for the `min` and `max` of 64 bytes. AMD's, which alone have SSE4a, have four.
    pub fn has_slow_max(&self) -> bool {
        self.has("avx512bw") && !self.has("sse4a")
    }

    /// Whether this machine can run the code.
    pub fn runs_here(&self) -> bool {
        let host = Cpu::host();
        let enough = if self.is_x86() {
            self.enabled().all(|feature| host.has(feature))
        } else {
            self.model == "generic" || self.model == host.model
        };
        self.triple == host.triple && enough
    }

    /// Whether an instruction rounds floats down. Without one, LLVM would call the C library.
    pub(crate) fn has_floor(&self) -> bool {
        !self.is_x86() || self.has("sse4.1")
    }

    /// Whether an instruction loads or stores only some elements of a vector, where each has so many bytes.
    pub(crate) fn has_masked_moves(&self, bytes: usize) -> bool {
        self.has(if bytes < 4 { "avx512bw" } else { "avx" })
    }

    fn arch(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    fn is_x86(&self) -> bool {
        self.arch() == "x86_64"
    }

    fn has(&self, feature: &str) -> bool {
        self.enabled().contains(&feature)
    }

    fn enabled(&self) -> impl Iterator<Item = &str> {
        self.features.split(',').filter_map(|feature| feature.strip_prefix('+'))
    }
}

fn is_arm_triple(name: &str) -> bool {
    [
        "unknown-linux-gnu",
        "unknown-linux-musl",
        "linux-gnu",
        "linux-android",
        "apple-darwin",
        "pc-windows-msvc",
    ]
    .contains(&name.strip_prefix("aarch64-").unwrap_or_default())
}
