//! The GPUs that PTX can be made for.

/// The architectures that LLVM knows, each with the oldest PTX version that suits it.
const KNOWN: [(u32, u32); 14] = [
    (50, 70),
    (52, 70),
    (53, 70),
    (60, 70),
    (61, 70),
    (62, 70),
    (70, 70),
    (72, 70),
    (75, 70),
    (80, 70),
    (86, 71),
    (87, 74),
    (89, 78),
    (90, 80),
];

#[derive(Clone, Copy)]
pub struct Gpu {
    pub sm: u32,
    pub ptx: u32,
}

impl Gpu {
    /// The latest known architecture whose code runs on `arch`, a name such as `sm_90`.
    pub fn named(arch: &str) -> Result<Gpu, String> {
        let number = capability(arch)?;
        let (sm, ptx) = KNOWN.into_iter().rfind(|&(sm, _)| sm <= number).unwrap_or(KNOWN[0]);
        Ok(Gpu { sm, ptx })
    }
}

/// The number in a name such as `sm_90`.
pub fn capability(arch: &str) -> Result<u32, String> {
    let number = arch.strip_prefix("sm_").and_then(|rest| rest.trim_end_matches(['a', 'f']).parse().ok());
    number
        .filter(|&number| number >= KNOWN[0].0)
        .ok_or_else(|| format!("`{arch}` is not a GPU architecture from sm_50 on, such as sm_90"))
}
