//! `--target mpi`: joining the job, and leaving it with one message.

pub mod plan;
#[cfg(feature = "mpi")]
mod world;

use dda::ranks::{Ranks, Reduction, Sent, agree};
use dda::{Backend, Options, Result, Target};
use serde_json::Value;

use crate::memory::peak_memory;
use crate::terminal;

/// Does some work on the target of the options, whether or not that is mpi.
pub fn on_backend(options: Options, work: impl FnOnce(&Backend) -> Result<()>) -> Result<()> {
    match options.target {
        Target::Mpi => within(options, |backend, _| work(backend)),
        _ => work(&Backend::open(options)?),
    }
}

/// On a back end with ranks, it fails on all if it has on any.
pub fn agreed<T>(backend: &Backend, outcome: Result<T>) -> Result<T> {
    match backend.ranks() {
        Some(ranks) => agree(ranks, outcome),
        None => outcome,
    }
}

/// Does some work as one rank. Rank 0 speaks for all, and does so before any ends, as `mpirun` kills the
/// others once one has failed.
pub fn within(options: Options, work: impl FnOnce(&Backend, &Ranks) -> Result<()>) -> Result<()> {
    world::join(|ranks| {
        terminal::mute(ranks.rank() > 0);
        let outcome = Backend::on_ranks(ranks.clone(), options).and_then(|backend| work(&backend, &ranks));
        let outcome = agree(&ranks, outcome).inspect_err(terminal::report);
        terminal::mute(true);
        outcome
    })
}

#[cfg(not(feature = "mpi"))]
mod world {
    pub fn join(_: impl FnOnce(dda::ranks::Ranks) -> dda::Result<()>) -> dda::Result<()> {
        Err(dda::Error::Unavailable(
            "this build of dda has no MPI. To get it, install Open MPI and libclang (on Debian: libopenmpi-dev \
             openmpi-bin libclang1-19 libclang-common-19-dev), and in dda's source run \
             `cargo install --path compiler/cli --features mpi`"
                .into(),
        ))
    }
}

/// Prints a line of `--stats`, with what the job as a whole took.
pub fn tell_stats(ranks: &Ranks, mut stats: Value, sent: Sent) {
    stats["ranks"] = ranks.count().into();
    stats["rounds"] = sent.rounds.into();
    stats["bytes"] = sent.bytes.into();
    stats["host_bytes"] = ranks.reduce(Reduction::Greatest, peak_memory().unwrap_or(0) as i64).into();
    terminal::tell(stats);
}
