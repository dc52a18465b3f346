"""How the tuner starts its worker processes.

A worker is this interpreter with only the compiled module loaded. Importing the package would load
NumPy, which takes longer than all the rest and starts threads.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

from wavelaunch import _native

# Its arguments are this package's folder, a CUDA toolkit to fall back on, and the command's own.
_BOOTSTRAP = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
folder, toolkit, *words = sys.argv[1:]
if toolkit and not ("CUDA_HOME" in os.environ or os.path.isdir("/usr/local/cuda")):
    os.environ.setdefault("CUDA_PATH", toolkit)
sys.path.append(folder)
import _native
_native.set_program(sys.executable, sys.orig_argv[1 : -len(words)])
sys.exit(not _native.run_command(["wavelaunch", *words]))
"""


def _toolkit_from_pip() -> str:
    """The folder in which pip has put NVRTC for this interpreter, if it has."""
    nvidia = find_spec("nvidia")
    roots = (nvidia and nvidia.submodule_search_locations) or []
    folders = (Path(root, name) for name in ("cu13", "cuda_nvrtc") for root in roots)
    return next((str(folder) for folder in folders if folder.is_dir()), "")


def register() -> None:
    folder = str(Path(_native.__file__).parent)
    _native.set_program(sys.executable, ["-I", "-S", "-c", _BOOTSTRAP, folder, _toolkit_from_pip()])
