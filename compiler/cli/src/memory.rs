//! The memory of this process: how much it has held, and running out of it.

use std::{fs, io};

/// Makes running out of memory an error of the data's size, and no crash.
///
/// Large arrays are asked for in a way that can fail. Any other allocation aborts when it fails, in Rust as
/// in LLVM, and the C library's `errno` then still says why.
pub fn report_exhaustion() {
    // SAFETY: the handler makes only calls that are allowed in one.
    unsafe { libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t) };
}

/// If it returns, the abort goes on.
extern "C" fn on_abort(_: libc::c_int) {
    const MESSAGE: &str = "error: not enough memory\n";
    if io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM) {
        // SAFETY: the pointer and the length are those of a constant.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
}

/// The most of the host's memory that this process has held, with the mapped pages of files.
pub fn peak_memory() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}
