//! Any text gives a typed program, or errors that can be shown.

#![no_main]

use std::io;
use std::path::Path;

use dda_lang::Root;
use dda_syntax::Sources;

const ROOT: &str = "main.dda";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (text, mut sources) = (String::from_utf8_lossy(bytes), Sources::new());
    let read = |path: &Path| match path == Path::new(ROOT) {
        true => Ok(text.to_string()),
        false => Err(io::ErrorKind::NotFound.into()),
    };
    if let Err(errors) = dda_lang::load(Root::File(ROOT.into()), &[], &read, &mut sources) {
        assert!(!errors.is_empty());
        errors.iter().for_each(|error| assert!(sources.render(error, false).starts_with("error[")));
    }
});
