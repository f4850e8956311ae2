//! Files of which each rank reads or writes its own part.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dda_abi::{Scalar, Tensor};
use dda_data::{Input, PartialInput, PartialOutputs, Place, Problem, Slice};
use dda_mpi::{Layout, Loan, Part, Pool, Ranks, Reduction};
use itertools::{Itertools, izip};

use super::agree;
use crate::{Error, Result};

/// Opens a file on every rank. Text, a pipe and standard input are read by rank 0, and sent to the others.
pub fn open(ranks: &Ranks, path: &Path, column: Option<&str>) -> Result<Input> {
    let unread = || Ok(Input::open_unread(path, column)?);
    let first = agree(ranks, if ranks.rank() == 0 { unread() } else { Ok(None) })?;
    if ranks.reduce(Reduction::Greatest, first.is_some().into()) == 1 {
        let differs = || Error::Data(format!("{}: this is not the file that rank 0 sees", path.display()));
        return agree(ranks, first.map_or_else(|| unread()?.ok_or_else(differs), Ok));
    }
    let bytes = agree(
        ranks,
        if ranks.rank() == 0 { Input::bytes(path).map_err(Error::from) } else { Ok(Vec::new()) },
    )?;
    agree(ranks, Input::of_bytes(path, ranks.broadcast(0, bytes), column).map_err(Error::from))
}

pub fn read_part(input: &PartialInput, layout: &Layout, part: usize, pool: &mut Pool) -> Result<Loan> {
    let mut bytes = pool.take(layout.part_len(part) * input.scalar.bytes())?;
    input.read(&slice(layout, part), &mut bytes)?;
    Ok(bytes)
}

fn slice(layout: &Layout, part: usize) -> Slice {
    Slice { axis: layout.axis, indices: layout.indices(part) }
}

/// An array that is spread over the ranks.
pub struct Parts {
    scalar: Scalar,
    shape: Vec<usize>,
    layout: Layout,
    /// The parts of this rank.
    own: Vec<Loan>,
}

impl Parts {
    /// An array with no element needs no layout.
    pub fn new(scalar: Scalar, shape: Vec<usize>, layout: Option<&Layout>, own: Vec<Loan>) -> Parts {
        let layout = layout.cloned().unwrap_or_else(|| Layout::whole(&shape, 0));
        Parts { scalar, shape, layout, own }
    }

    /// The whole array, on rank 0 or on `all`.
    pub fn gather(&self, ranks: &Ranks, all: bool) -> Result<Option<Tensor>> {
        let me = ranks.rank();
        let whole = (all || me == 0).then(|| Tensor::zeroed(self.scalar, self.shape.clone())).transpose();
        let (mut whole, mut own) = (ranks.agree(whole)?, self.own.iter());
        for (number, Part { rank, .. }) in self.layout.parts.iter().enumerate() {
            let own = (*rank == me).then(|| own.next()).flatten();
            let Some(whole) = whole.as_mut().filter(|_| me == 0) else {
                own.inspect(|own| ranks.swap((0, own), (0, &mut [])));
                continue;
            };
            let slice = slice(&self.layout, number);
            let runs = || slice.runs(self.scalar, &self.shape);
            let mut arrived = vec![0; if own.is_some() { 0 } else { runs().map(|(_, run)| run.len()).sum() }];
            ranks.swap((0, &[]), (*rank, &mut arrived));
            let part = own.map_or(&arrived[..], |own| own);
            runs()
                .for_each(|(start, run)| whole.bytes_mut()[start..][..run.len()].copy_from_slice(&part[run]));
        }
        whole.iter_mut().filter(|_| all).for_each(|whole| ranks.share(0, whole.bytes_mut()));
        Ok(whole)
    }
}

/// Writes arrays to their files, all or none. Text and pipes are written by rank 0 alone.
pub fn write(ranks: &Ranks, paths: &[PathBuf], arrays: &[Parts]) -> Result<()> {
    let one_machine = ranks.on_machine().1 == ranks.count();
    let forms =
        izip!(paths, arrays).map(|(path, array)| (&**path, array.scalar, &*array.shape)).collect_vec();
    let files = (ranks.rank() == 0).then(|| PartialOutputs::create(&forms, one_machine)).transpose();
    let (files, mut whole) = (agree(ranks, files.map_err(Error::from))?, Vec::new());
    for (number, (&form, array)) in izip!(&forms, arrays).enumerate() {
        let place = files.as_ref().and_then(|files| files.places[number].as_ref());
        let told =
            place.map(|Place { file, start }| [&start.to_ne_bytes(), file.as_os_str().as_bytes()].concat());
        let told = ranks.broadcast(0, told.unwrap_or_default());
        let Some((start, file)) = told.split_first_chunk() else {
            whole.push(array.gather(ranks, false)?);
            continue;
        };
        let place = Place { file: OsStr::from_bytes(file).into(), start: u64::from_ne_bytes(*start) };
        let slices = array.layout.parts_of(ranks.rank()).map(|part| slice(&array.layout, part)).collect_vec();
        let written =
            place.write(form, izip!(&slices, array.own.iter().map(|bytes| &bytes[..])), one_machine);
        whole.push(agree(ranks, written.map(|()| None).map_err(Error::from))?);
    }
    let finished = match files.map_or(Ok(()), |files| files.finish(&whole)) {
        // A reader that has gone away is no error.
        Err(dda_data::Error { problem: Problem::Io(error), .. }) if error.kind() == ErrorKind::BrokenPipe => {
            Ok(())
        }
        finished => finished.map_err(Error::from),
    };
    agree(ranks, finished)
}
