"""What the tests of drawings share: the `dda` command, a folder to work in, and the tools of other formats."""

import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DDA = Path(os.environ.get("DDA", ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/dda")).resolve()
os.environ.setdefault("DDA_CACHE_DIR", str(ROOT / "target/dda-cache"))  # The user's cache is left alone.

# Words that would end, or mean something in, a string or a comment of one format or another.
HOSTILE = r"""<b>&amp; "q" 'r' \N \input{x} $_^^M%#~ --> ]]> </script><!-- {title}"""


def tool(*names: str) -> str:
    """The first of these programs that is installed. With none the test is skipped, or under .ci/run, fails."""
    for name in names:
        if path := shutil.which(name):
            return path
    if os.environ.get("DDA_TEST_TOOLS") == "required":
        raise FileNotFoundError(f"{names[0]} is not installed")
    raise unittest.SkipTest(f"{names[0]} is not installed")


class InFolder(unittest.TestCase):
    """A test that works in a folder of its own, where `tests` and `examples` are the project's."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ["tests", "examples"]:
            (self.folder / name).symlink_to(ROOT / name)

    def attempt(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def succeed(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        done = self.attempt(*command)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stderr}\n{done.stdout[-2000:]}")
        return done

    def dda(self, arguments: str) -> str:
        return self.succeed(DDA, *shlex.split(arguments)).stdout

    def hostile_program(self) -> str:
        """The arguments for a drawing whose title, file name and comment are all hostile."""
        name = HOSTILE.replace("/", "") + ".dda"
        source = (ROOT / "examples/hadamard.dda").read_text().replace("The Walsh-Hadamard transform", HOSTILE)
        (self.folder / name).write_text(source)
        return shlex.join([name, "-D", "h=1", "--title", HOSTILE])
