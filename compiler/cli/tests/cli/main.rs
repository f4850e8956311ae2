//! The `dda` command, as a user sees it.

mod build;
mod cache;
mod check;
mod completions;
mod data;
mod docs;
mod draw;
mod explain;
mod expressions;
mod fmt;
mod generate;
mod limits;
mod lsp;
mod networks;
mod pipes;
mod plan;
mod run;
mod sort;
mod timing;
mod verify;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// The top of the checkout.
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

const SHAPES: &str = "
use std::bitonic::sort;
fn add(a: f32, b: f32) -> f32 { a + b }
compute scaled<T: num, n>(xs: [T; n], by: T) -> [T; n] { [xs[i] * by for i in 0..n] }
compute halves<T: float, n>(xs: [T; n]) -> [T; n] { [xs[i] / 2 for i in 0..n] }
compute squares<T: complex, n>(xs: [T; n]) -> [T; n] { [xs[i] * xs[i] for i in 0..n] }
compute ends<T: any, n>(xs: [T; n], op: fn(T, T) -> T) -> T { op(xs[0], xs[n - 1]) }
compute flipped<r, c>(xs: [u8; r, c]) -> [u8; c, r] { [xs[i, j] for j in 0..c, i in 0..r] }
compute first<K: any, V: any, n>(pairs: [(K, V); n]) -> (V, K) { (pairs[0].1, pairs[0].0) }
compute pick<n>(xs: [i64; n], i: int) -> i64 { xs[i] }
";

/// Writes past the harness, which hides what a test prints if it passes.
fn skipped(what: &str, why: &str) {
    io::stderr().write_all(format!("skipped {what}: {why}\n").as_bytes()).unwrap();
}

/// A folder that holds `shapes.dda`, in which shell commands run with `dda` on the path.
struct Folder {
    files: TempDir,
    cache: TempDir,
}

impl Folder {
    fn new() -> Folder {
        Folder { files: TempDir::new().unwrap(), cache: TempDir::new().unwrap() }.with("shapes.dda", SHAPES)
    }

    fn with(self, name: &str, contents: &str) -> Folder {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    fn shell(&self, script: &str) -> Output {
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-c", &format!("dda() {{ \"$DDA\" \"$@\"; }}; {script}")]);
        // No GPU is visible, so that the results are the same on every machine.
        shell.env("DDA", env!("CARGO_BIN_EXE_dda")).env("CUDA_VISIBLE_DEVICES", "");
        shell.env("DDA_CACHE_DIR", self.cache.path()).env_remove("DDA_CACHE_MB");
        shell.env("ROOT", ROOT).current_dir(&self.files).output().unwrap()
    }

    /// What a command prints when it succeeds.
    #[track_caller]
    fn out(&self, script: &str) -> String {
        let output = self.shell(script);
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    }

    /// Each command with all that it prints, and its exit status unless that is 0.
    fn transcript(&self, scripts: &[&str]) -> String {
        let entry = |script: &&str| {
            let Output { status, stdout, stderr } = self.shell(script);
            let printed = String::from_utf8([stdout, stderr].concat()).unwrap();
            // Every diagnostic ends with this line, which `explain` tests.
            let lines = printed.split_inclusive('\n').filter(|line| !line.starts_with("For an example, run"));
            let printed: String = lines.collect();
            let status = if status.success() { String::new() } else { format!("[{status}]\n") };
            format!("$ {script}\n{printed}{status}")
        };
        scripts.iter().map(entry).collect::<Vec<_>>().join("\n")
    }
}
