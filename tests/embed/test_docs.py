"""The examples that open the pages on C and CUDA, and the build script, as they are written there."""

import re

import pytest
from tools import DDA, HERE, ROOT, code_blocks, for_the_mock, gpu, lacking, need_nvcc, run


def transcript(page):
    """Each command of a page's first session, with what it prints."""
    commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", code_blocks(page, "console")[0], re.M)
    assert commands, f"the first session of {page} has no command"
    return commands


def test_c(tmp_path):
    (tmp_path / "main.c").write_text(code_blocks("c.md", "c")[0])
    for command, printed in transcript("c.md"):
        assert run("bash", "-c", command, cwd=tmp_path) == printed


def test_cuda(tmp_path):
    need_nvcc()
    (tmp_path / "main.cu").write_text(code_blocks("cuda.md", "cuda")[0])
    for command, printed in transcript("cuda.md"):
        if printed and not gpu():
            pytest.skip("it compiles, but there is no GPU to run it on")
        assert run("bash", "-c", command, cwd=tmp_path) == printed


def test_cuda_on_the_mock(tmp_path):
    (build, _), _, (_, printed) = transcript("cuda.md")
    run("bash", "-c", build, cwd=tmp_path)
    (tmp_path / "main.cu").write_text(code_blocks("cuda.md", "cuda")[0])
    for source in tmp_path.glob("*.cu"):
        source.write_text(for_the_mock(source.read_text()))
    run("g++", "-std=c++17", "-I", HERE / "mock", "-x", "c++", "main.cu", cwd=tmp_path)
    assert run(tmp_path / "a.out") == printed


def test_the_build_script(tmp_path):
    """It is built as an example of the workspace, and run here as cargo would run it."""
    script = DDA.parent / "examples/build-script"
    if not script.exists():
        lacking("build script, which `cargo test --workspace` makes")
    told = dict(re.findall(r"^cargo::(.*?)=(.*)$", run("env", f"OUT_DIR={tmp_path}", script), re.M))
    linking = ["-L", told["rustc-link-search"], "-l", told["rustc-link-lib"]]
    run("rustc", "--edition=2024", "--test", ROOT / "examples/rust/src/lib.rs", *linking, "-o", tmp_path / "test")
    assert "1 passed" in run(tmp_path / "test")
