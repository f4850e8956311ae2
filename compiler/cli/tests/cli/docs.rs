//! The manual is run: each snippet of each page, and the examples in `--help`. docs/testing.md gives the rules.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::{Folder, ROOT, skipped};

/// Their sessions need code in other languages, and `tests/embed` runs them.
const EMBEDDING: [&str; 3] = ["docs/c.md", "docs/cuda.md", "docs/python.md"];

/// Their examples need an editor or take seconds, so they are only parsed.
const NOT_RUN: [&str; 3] = ["lsp", "bench", "tune"];

/// A page may be chosen by a part of its path, in `DDA_TEST_PAGE`.
fn pages() -> Vec<(String, String)> {
    let docs = WalkDir::new(format!("{ROOT}/docs")).sort_by_file_name().into_iter();
    let docs = docs.map(|entry| entry.unwrap().path().strip_prefix(ROOT).unwrap().display().to_string());
    let chosen = std::env::var("DDA_TEST_PAGE").unwrap_or_default();
    let pages: Vec<_> = (docs.chain(["README.md", "examples/README.md"].map(String::from)))
        .filter(|page| page.ends_with(".md") && page.contains(&chosen))
        .map(|page| (page.clone(), fs::read_to_string(format!("{ROOT}/{page}")).unwrap()))
        .collect();
    assert!(!pages.is_empty(), "no page has `{chosen}` in its path");
    pages
}

#[test]
fn snippets_do_as_they_show() {
    let faults: Vec<String> =
        pages().par_iter().flat_map(|(page, text)| Reader::new(page).read(text)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn links_lead_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (page, text) in pages() {
        let prose = text.split('`').step_by(2).join("");
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let here = Path::new(ROOT).join(&page);
            let path = if file.is_empty() { here } else { here.with_file_name(file) };
            let has_part =
                |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == part);
            assert!(
                path.exists() && (part.is_empty() || has_part(fs::read_to_string(path).unwrap())),
                "{page}: {link}"
            );
        }
    }
}

#[test]
fn every_command_has_examples_that_run() {
    let commands =
        Folder::new().out("dda --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z][a-z-]*\\).*/\\1/p'");
    let commands = commands.lines().filter(|command| *command != "help").collect_vec();
    assert!(commands.contains(&"run"));
    commands.into_par_iter().for_each(|command| {
        let reader = Reader::new(&format!("dda {command} --help"));
        let help = reader.folder.out(&reader.page);
        let examples = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
        let examples = examples.take_while(|line| line.starts_with("  ")).collect_vec();
        assert!(
            examples.iter().any(|line| line.contains(&format!("dda {command}"))),
            "{command} has no example"
        );
        reader.folder.out(
            "for data in keys.npy ids.npy huge.bin; do dda gen uniform -n 1024 -o $data; done
            tee program.dda > sorter.dda < tests/programs/bitonic.dda",
        );
        let suffix = if NOT_RUN.contains(&command) { " --help" } else { "" };
        for example in examples {
            if let Some((false, printed)) = reader.run(&format!("{example}{suffix}")) {
                panic!("{example}\n{printed}");
            }
        }
    });
}

#[test]
fn the_library_reference_is_fresh_and_whole() {
    let reference = Folder::new().out("dda doc std");
    let page = fs::read_to_string(format!("{ROOT}/docs/library.md")).unwrap();
    assert!(page.ends_with(&format!("-->\n\n{reference}\n")), "docs/library.md is stale: run `make library`");
    let bare =
        reference.lines().filter(|row| row.ends_with("|  |") || row.contains("` | Its ")).collect_vec();
    assert!(bare.is_empty(), "these need a `///` comment: {bare:#?}");
}

/// Someone who types a page in, from top to bottom.
struct Reader {
    page: String,
    folder: Folder,
    /// The name and the text of the last program.
    program: (String, String),
}

impl Reader {
    fn new(page: &str) -> Reader {
        let folder = Folder::new();
        folder.out("rm shapes.dda; ln -s \"$ROOT\"/{docs,examples,stdlib-ddas,tests} .");
        Reader { page: page.into(), folder, program: Default::default() }
    }

    /// What did not go as the page says.
    fn read(mut self, text: &str) -> Vec<String> {
        let (mut faults, mut lines) = (Vec::new(), text.lines().zip(1..));
        while let Some((fence, number)) = lines.find(|(line, _)| line.trim_start().starts_with("```")) {
            let (indent, info) = fence.split_once("```").unwrap();
            let body = lines.by_ref().map(|(line, _)| line.strip_prefix(indent).unwrap_or(line));
            let body = body.take_while(|line| *line != "```").join("\n") + "\n";
            let found = match info.split(' ').collect_vec()[..] {
                [""] => vec!["the block names no language".into()],
                ["console"] if !EMBEDDING.contains(&self.page.as_str()) => self.console(&body),
                ["sh"] => self.usage(&body),
                ["dda", ref marks @ ..] => self.program(&body, marks).into_iter().collect(),
                _ => Vec::new(),
            };
            faults.extend(found.iter().map(|fault| format!("{}:{number}: {fault}", self.page)));
        }
        faults
    }

    fn program(&mut self, body: &str, marks: &[&str]) -> Option<String> {
        let named = body
            .lines()
            .next()?
            .strip_prefix("// ")
            .filter(|name| name.ends_with(".dda") && !name.contains(' '));
        self.program = match marks.contains(&"continued") {
            true => (self.program.0.clone(), format!("{}\n{body}", self.program.1)),
            false => (named.unwrap_or("snippet.dda").into(), body.into()),
        };
        let (name, text) = &self.program;
        fs::write(self.folder.path(name), text).unwrap();
        let (passed, printed) =
            self.run(&match marks.iter().find_map(|mark| mark.strip_prefix("error=")) {
                Some(code) => format!("dda check {name} >log 2>&1; cat log; grep -qF 'error[{code}]' log"),
                None => format!("dda fmt --check {name} && dda test {name} --target cpu"),
            })?;
        (!passed).then_some(printed)
    }

    fn console(&self, body: &str) -> Vec<String> {
        let body = format!("\n{}", body.replace("\\\n", " "));
        let faults = body.split("\n$ ").skip(1).filter_map(|entry| {
            let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
            let (passed, printed) = self.run(command)?;
            let is_as_shown = matches(shown, &printed) && (passed || shown.chars().any(char::is_alphabetic));
            (!is_as_shown).then(|| format!("$ {command}\n{printed}"))
        });
        faults.collect()
    }

    /// Commands that take too long to run must at least have their flags right.
    fn usage(&self, body: &str) -> Vec<String> {
        let body = body.replace("\\\n", " ");
        let commands = body.lines().filter(|line| line.starts_with("dda "));
        let runs = commands.filter_map(|line| self.run(&format!("{} --help", line.split(" #").next()?)));
        runs.filter_map(|(passed, printed)| (!passed).then_some(printed)).collect()
    }

    /// Whether a command passed, and all that it printed. Only one that cannot do without a GPU sees any.
    fn run(&self, command: &str) -> Option<(bool, String)> {
        let shell = |gpus: &str| {
            self.folder.shell(&format!("{gpus}; export HOME=$PWD XDG_CACHE_HOME=$PWD/.cache; {command}"))
        };
        let as_given = std::env::var("CUDA_VISIBLE_DEVICES")
            .map_or("unset CUDA_VISIBLE_DEVICES".into(), |gpus| format!("CUDA_VISIBLE_DEVICES='{gpus}'"));
        let mut tries = [":", &as_given].into_iter().map(shell);
        let Some(output) = tries.find(|output| output.status.code() != Some(3)) else {
            skipped(&format!("`{}` of {}", command.trim(), self.page), "its target cannot run here");
            return None;
        };
        Some((
            output.status.success(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
        ))
    }
}

/// `...` stands for any text.
fn matches(shown: &str, printed: &str) -> bool {
    let tidy = |text: &str| text.trim_end().lines().map(|line| format!("\n{}", line.trim_end())).join("");
    let (shown, printed) = (tidy(shown).replace("\n...", "..."), tidy(printed));
    match shown.split("...").collect_vec()[..] {
        [first, ref middle @ .., last] => (printed.strip_prefix(first))
            .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some_and(|rest| rest.ends_with(last)),
        _ => shown == printed,
    }
}
