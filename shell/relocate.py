"""Installed as `sitecustomize` where the repository's copy is at another path. Runs on Python 2.7 and 3.

It redirects an environment's editable installs from the original repository to the copy, in memory only.
`roots.txt` beside it holds the two paths, separated by a NUL.
"""

import os
import sys

DIRECTORY = os.path.dirname(os.path.abspath(__file__))


def redirect_installs():
    with open(os.path.join(DIRECTORY, "roots.txt"), "rb") as file:
        original_root, copy_root = getattr(os, "fsdecode", str)(file.read()).split("\0")

    def relocate_path(path):
        real_path = os.path.realpath(path) + "/"
        if not real_path.startswith(original_root + "/") or real_path.startswith(copy_root + "/"):
            return path
        return copy_root + real_path[len(original_root) : -1]

    def relocate_values(mapping):
        for name, value in list(mapping.items()):
            mapping[name] = [relocate_path(path) for path in value] if isinstance(value, list) else relocate_path(value)

    sys.path[:] = [relocate_path(path) if os.path.isabs(path) else path for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            # The import finders of setuptools.
            relocate_values(getattr(module, "MAPPING", {}))
            relocate_values(getattr(module, "NAMESPACES", {}))
    for finder in sys.meta_path:
        # The finder of the `editables` package, which Hatch and PDM use.
        relocate_values(getattr(finder, "_redirections", {}))


def import_shadowed_module():
    """Runs the environment's own `sitecustomize`, if it has one."""
    sys.path[:] = [path for path in sys.path if path != DIRECTORY]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this_module


redirect_installs()
import_shadowed_module()
