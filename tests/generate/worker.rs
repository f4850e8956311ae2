//! Cases are judged in a child process, so that a panic, a crash or a hang is one more failure to shrink.
//!
//! A question and its answer are each a line of JSON.

use std::io::{self, BufRead, BufReader, Lines, PipeReader, Write};
use std::num::NonZeroUsize;
use std::process::{Child, Command, Stdio};

use dda_tests::generate::{Case, Dice, Failure, Passed, Tape};

type Verdict = Result<Passed, Failure>;

/// The child, with all that it prints.
#[derive(Default)]
pub struct Worker(Option<(Child, Lines<BufReader<PipeReader>>)>);

impl Worker {
    /// Under one of the case's choices, or all of them.
    pub fn judge(&mut self, tape: &Tape, choice: Option<usize>) -> io::Result<Verdict> {
        let (mut child, mut lines) = self.0.take().map_or_else(start, Ok)?;
        writeln!(child.stdin.as_mut().expect("it is piped"), "{}", serde_json::to_string(&(tape, choice))?)?;
        let mut detail = String::new();
        while let Some(line) = lines.next().transpose()? {
            if let Ok(verdict) = serde_json::from_str(&line) {
                self.0 = Some((child, lines));
                return Ok(verdict);
            }
            detail += &(line + "\n");
        }
        let place = detail.lines().find_map(|line| Some(line.split_once("panicked ")?.1));
        let kind = format!("{} {}", child.wait()?, place.unwrap_or_default());
        Ok(Err(Failure { choice: None, kind, detail }))
    }
}

fn start() -> io::Result<(Child, Lines<BufReader<PipeReader>>)> {
    let (reader, writer) = io::pipe()?;
    let mut command = Command::new(std::env::current_exe()?);
    let child = command
        .args(std::env::args_os().skip(1))
        .arg("--worker")
        .stdin(Stdio::piped())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    Ok((child, BufReader::new(reader).lines()))
}

/// The child's side. It ends with its input, or when a case has taken `limit` seconds of processor time.
pub fn serve(limit: u16, ranks: Option<NonZeroUsize>) -> io::Result<()> {
    let answer_all = move || {
        for line in io::stdin().lines() {
            let (tape, choice): (Tape, Option<usize>) = serde_json::from_str(&line?)?;
            let mut case = Case::random(&Dice::replaying(&tape));
            if let Some(choice) = choice {
                case.choices = vec![case.choices.swap_remove(choice)];
            }
            restart_timer(limit);
            let verdict = ranks.map_or_else(|| case.judge(), |ranks| case.judge_on_ranks(ranks.get()));
            println!("{}", serde_json::to_string(&verdict)?);
        }
        Ok(())
    };
    let thread = std::thread::Builder::new().stack_size(dda::STACK_BYTES).spawn(answer_all)?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// When the timer runs out, `SIGPROF` ends the process.
fn restart_timer(limit: u16) {
    let seconds = |tv_sec| libc::timeval { tv_sec, tv_usec: 0 };
    let timer = libc::itimerval { it_interval: seconds(0), it_value: seconds(limit.into()) };
    // SAFETY: the call reads `timer`, which is alive, and with a null pointer writes nothing.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) };
}
