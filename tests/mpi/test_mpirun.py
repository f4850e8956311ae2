"""`--target mpi` under mpirun, on this machine alone: over shared memory, and once over loopback.

$DDA is a binary with the feature `mpi`. Without that or mpirun the tests skip, unless $DDA_TEST_TOOLS is `required`.
Those for `--local cuda` skip where there is no GPU.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
DDA = str(Path(os.environ.get("DDA", ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/dda")).resolve())
ENV = os.environ | {
    "DDA_CACHE_DIR": os.environ.get("DDA_CACHE_DIR", str(ROOT / "target/dda-cache")),
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]
UNAVAILABLE = 3
RANDOM = np.random.default_rng(9)

LIBRARY = """
use std::bitonic::sort as bitonic;
use std::fft::fft;
use std::odd_even_merge::sort as odd_even;
use std::scan::cumsum;
use std::sort::sort;
use std::transposition::sort as transposition;
use heat::diffuse;

compute main(keys: [i32; 300], wave: [c64; 32], plate: [f32; 40, 24])
    -> ([i32; 32], [i32; 27], [i32; 11], [i32; 100], [i32; 64], [c64; 32], [f32; 40, 24]) {
    (
        bitonic(keys[0..32]), sort(keys[40..67]), odd_even(keys[70..81]), transposition(keys[200..300]),
        cumsum(keys[100..164]), fft(wave), diffuse(plate, steps = 40),
    )
}
"""


def command(ranks, *words):
    return ["-n", str(ranks), DDA, *map(str, words), "--target", "mpi"]


def mpirun(*words, **named):
    return subprocess.run([*MPIRUN, *words], env=ENV, capture_output=True, text=True, timeout=300, check=False, **named)


def across(ranks, *words, **named):
    done = mpirun(*command(ranks, *words), **named)
    assert done.returncode == 0, done.stderr
    return done


def alone(*words):
    return subprocess.run([DDA, *map(str, words)], env=ENV, capture_output=True, text=True, check=True).stdout


def stats(done):
    return json.loads(done.stderr.splitlines()[-1])


@pytest.fixture(scope="session", autouse=True)
def _has_mpi():
    is_ready = shutil.which("mpirun") and mpirun(*command(1, "eval", "1")).stdout == "1\n"
    if not is_ready and os.environ.get("DDA_TEST_TOOLS") != "required":
        pytest.skip("this needs mpirun, and dda built with the feature `mpi`")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """The words that run it, and the result of one process."""
    folder = tmp_path_factory.mktemp("library")
    (folder / "library.dda").write_text(LIBRARY)
    shutil.copy(ROOT / "examples/heat.dda", folder)
    RANDOM.integers(-999, 999, 300, dtype="<i4").tofile(folder / "keys.bin")
    np.save(folder / "wave.npy", (RANDOM.random(32) + 1j * RANDOM.random(32)).astype(">c8"))
    np.save(folder / "plate.npy", np.asfortranarray(RANDOM.random((40, 24), dtype="f4")))
    words = ["run", *(folder / name for name in ("library.dda", "keys.bin", "wave.npy", "plate.npy"))]
    alone(*words, *(f"-o{folder}/{i}.npy" for i in range(7)))
    return words, [np.load(folder / f"{i}.npy") for i in range(7)]


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 8])
def test_the_library_agrees_with_one_process(library, ranks):
    words, expected = library
    done = across(ranks, *words, "--stats", *(f"-o{i}.npy" for i in range(7)))
    assert (stats(done)["bytes"] > 0) == (ranks > 1)
    for i, right in enumerate(expected):
        np.testing.assert_allclose(np.load(f"{i}.npy"), right, rtol=0, atol=1e-4, strict=True)


@pytest.fixture(scope="session")
def has_gpu():
    done = subprocess.run([DDA, "eval", "1", "--target", "cuda"], env=ENV, capture_output=True, check=False)
    return done.returncode != UNAVAILABLE


@pytest.fixture(params=[("sim", 3), *(("cuda", ranks) for ranks in (1, 2, 3, 4))], ids="{0[0]}-{0[1]}".format)
def on_devices(request):
    """Runs a command on some ranks that each compute on a GPU, which they may share, or in the simulator."""
    local, ranks = request.param
    if local == "cuda" and not request.getfixturevalue("has_gpu"):
        pytest.skip("there is no GPU")
    return lambda *words: across(ranks, *words, "--local", local)


def test_the_library_on_devices(on_devices, library):
    words, expected = library
    on_devices(*words, *(f"-o{i}.npy" for i in range(7)))
    for i, right in enumerate(expected):
        np.testing.assert_allclose(np.load(f"{i}.npy"), right, rtol=0, atol=1e-4, strict=True)


def test_sorts_on_devices(on_devices):
    keys = RANDOM.random(5001, dtype="f4")
    np.save("keys.npy", keys)
    on_devices("sort", "keys.npy", "-o", "sorted.npy")
    assert np.array_equal(np.load("sorted.npy"), np.sort(keys))


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_long_arrays_on_a_gpu(has_gpu, ranks):
    """Each part takes many blocks and several kernels, which would be too slow to simulate."""
    if not has_gpu:
        pytest.skip("there is no GPU")
    np.save("keys.npy", RANDOM.integers(-999, 999, 2**20, dtype="i4"))
    np.save("wave.npy", RANDOM.standard_normal(2**17, dtype="f4").view("c8"))
    for words, tolerance in [
        (["run", "std::bitonic", "keys.npy"], 0),
        (["run", "std::scan", "-e", "cumsum", "keys.npy"], 0),
        (["run", "std::fft", "-e", "fft", "wave.npy"], 1e-2),
        (["sort", "keys.npy"], 0),
    ]:
        alone(*words, "-o", "one.npy")
        across(ranks, *words, "-o", "many.npy", "--local", "cuda")
        np.testing.assert_allclose(np.load("many.npy"), np.load("one.npy"), rtol=0, atol=tolerance, strict=True)


def test_bitonic_sends_what_its_plan_says():
    keys = RANDOM.integers(-(2**31), 2**31, 2**24, dtype="i4")
    np.save("keys.npy", keys)
    ran = stats(across(4, "run", "std::bitonic", "keys.npy", "-o", "sorted.npy", "--stats"))
    plan = json.loads(alone("plan", "std::bitonic", "-D", "h=24", "--target", "mpi", "--ranks", 4, "--json"))
    assert np.array_equal(np.load("sorted.npy"), np.sort(keys))
    assert (ran["rounds"], ran["bytes"]) == (plan["rounds"], plan["bytes"])
    assert 0 < ran["rounds"] <= 5


def test_sorts_over_loopback_with_values():
    keys, values = RANDOM.integers(0, 50, 100_001).astype("f4"), np.arange(100_001)
    np.save("keys.npy", keys)
    np.save("values.npy", values)
    words = command(3, "sort", "keys.npy", "--values", "values.npy", "--descending", "-o", "k.bin", "-o", "v.npy")
    done = mpirun("--mca", "btl", "self,tcp", *words)
    assert done.returncode == 0, done.stderr
    order = np.argsort(-keys, kind="stable")
    assert np.array_equal(np.fromfile("k.bin", "f4"), keys[order]) and np.array_equal(np.load("v.npy"), order)


def test_a_list_of_methods_gives_one_result():
    assert across(2, "sort", "--method", "merge,quick", input="3 1 2\n").stdout == "1 2 3\n"


def test_text_comes_and_goes_through_rank_0():
    done = across(3, "run", "std::scan", "-e", "cumsum", input="counts\n3 1 4 1 5\n")
    assert done.stdout == "3 4 8 9 14\n" and done.stderr.count("note:") == 1


def assert_fails_once(done, status, message):
    assert (done.returncode, len(re.findall("^error", done.stderr, re.M)), done.stdout) == (status, 1, ""), done.stderr
    assert message in done.stderr


def test_an_error_on_one_rank_is_told_once_and_leaves_no_output():
    Path("p.dda").write_text("compute main<n>(xs: [i32; n]) -> [i32; n] { [7 / xs[i] for i in 0..n] }")
    Path("out.npy").write_text("as it was")
    np.save("xs.npy", np.arange(9, -1, -1, dtype="i4"))
    np.save("ones.npy", np.ones(10, dtype="i4"))
    np.save("fewer.npy", np.ones(9, dtype="i4"))

    def on(ranks, file, output="out.npy"):
        return command(ranks, "run", "p.dda", file, "-o", output)

    assert_fails_once(mpirun("-q", *on(3, "xs.npy")), 1, "division by zero")
    assert_fails_once(mpirun("-q", *on(2, "ones.npy"), ":", *on(1, "gone.npy")), 1, "on rank 2: gone.npy")
    assert_fails_once(mpirun("-q", *on(1, "ones.npy"), ":", *on(1, "fewer.npy")), 1, "not all given the same")
    assert_fails_once(mpirun("-q", *on(2, "ones.npy", "nowhere/out.npy")), 1, "nowhere/out.npy")
    assert sorted(os.listdir()) == ["fewer.npy", "ones.npy", "out.npy", "p.dda", "xs.npy"]
    assert Path("out.npy").read_text() == "as it was"


def test_a_death_ends_the_job_and_leaves_no_output():
    """Rank 0 waits to open a pipe for the second output, so the first has been made when the other rank dies."""
    Path("p.dda").write_text("compute main<n>(xs: [i32; n]) -> ([i32; n], [i32; n]) { (xs, xs) }")
    np.save("xs.npy", np.arange(10, dtype="i4"))
    os.mkfifo("pipe")
    words = command(2, "run", "p.dda", "xs.npy", "-o", "out.npy", "-o", "pipe")
    with subprocess.Popen([*MPIRUN, *words], env=ENV, stderr=subprocess.PIPE, text=True) as job:
        try:
            os.kill(once_writing(job)[1], signal.SIGKILL)
            message = job.communicate(timeout=60)[1]
        finally:
            job.terminate()
    assert job.returncode != 0 and message.count("rank 1") == 1 and "signal 9" in message
    assert sorted(os.listdir()) == ["p.dda", "pipe", "xs.npy"]


def once_writing(job):
    """The processes of the ranks, when the first has a file with no name in this folder."""
    for _ in range(1200):
        time.sleep(0.05)
        with contextlib.suppress(FileNotFoundError, IndexError):
            ranks = sorted(map(int, Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()))
            if any(os.readlink(file).startswith(f"{Path.cwd()}/#") for file in Path(f"/proc/{ranks[0]}/fd").iterdir()):
                return ranks
    raise TimeoutError("no output was begun")
