"""Tells the user's own code from libraries, whose insides are not looked at."""

from __future__ import annotations

import functools
import os
import sys
import sysconfig
from types import ModuleType
from typing import Any

shell: Any = sys.modules["IPython"].get_ipython()
user_names: dict[str, Any] = shell.user_ns

STANDARD_LIBRARY = os.path.join(sysconfig.get_path("stdlib"), "")
# A package that is being developed, or was put on PYTHONPATH, may not bear being imported twice.
LIBRARY_FOLDERS = tuple(
    os.path.join(folder, "")
    for folder in sys.path
    if folder and not os.path.join(os.getcwd(), "").startswith(os.path.join(folder, ""))
)


def is_installed(path: str) -> bool:
    return path.startswith(STANDARD_LIBRARY) or "site-packages" in path or "dist-packages" in path


@functools.cache
def is_local_file(path: str) -> bool:
    return path.endswith(".py") and not is_installed(path) and not path.startswith(LIBRARY_FOLDERS)


def file_of(module: object) -> str:
    """Reads past the module's own attribute hooks, which may import more."""
    if not issubclass(type(module), ModuleType):
        return ""
    path = object.__getattribute__(module, "__dict__").get("__file__")
    return path if isinstance(path, str) else ""


def is_local(module: object) -> bool:
    """Whether it is a file of the user's, which is imported afresh when its step runs again."""
    return is_local_file(file_of(module))


def is_users_scope(scope: dict[str, Any]) -> bool:
    return scope is user_names or is_local_file(str(scope.get("__file__")))


def module_name_of(thing: object) -> str:
    name = getattr(thing, "__module__", None)
    return name if isinstance(name, str) else ""


def is_users(definition: object) -> bool:
    """Whether a class or function was defined by a chunk or a local module."""
    name = module_name_of(definition)
    return name == "__main__" or is_local(sys.modules.get(name))


def package_of(module_name: str) -> str:
    return module_name.partition(".")[0]


def loaded(module_name: str, *path: str) -> Any:
    """Something in a module, or None if nobody has imported that. Nothing is imported for it."""
    found: Any = sys.modules.get(module_name)
    for name in path:
        found = getattr(found, "__dict__", {}).get(name)
    return found
