"""Python imports this at startup in a worktree. It lists the files that each process has loaded.

bisect-driver reads the list, to see whether any of the project's code came from another tree.
Old commits may need Python 2, so the types are in comments.
"""

import atexit
import os
import sys

HERE = os.path.dirname(__file__)


def list_loaded_files():
    # type: () -> None
    try:
        modules = [module for name, module in list(sys.modules.items()) if name != "__main__"]
        # Asking a lazy module for an attribute would load it.
        plain = [module for module in modules if type(module) is type(sys)]
        names = [vars(module).get("__file__") for module in plain]
        with open(os.path.join(HERE, "loaded"), "a") as loaded:
            loaded.write("".join(name + "\n" for name in names if isinstance(name, str)))
    except (OSError, UnicodeError):
        pass


atexit.register(list_loaded_files)

# This module shadows any other sitecustomize module, so that one is imported now.
sys.path[:] = [entry for entry in sys.path if entry != HERE]
THIS = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = THIS
