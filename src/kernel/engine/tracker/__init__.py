"""Python's half of `kernel/tracking.rs`: it observes steps and restores their effects.

Nothing runs while the user's code computes. Before a step, its code tells which values it can reach
(`mentions`, `survey`, `reach`). Afterwards those are compared with what they were (`changes`).
The entry is `session`.
"""

import sys
from types import ModuleType

PACKAGE = "rmd_editor_tracker"


def load(sources: "list[tuple[str, str]]") -> None:
    """Imports the modules from memory, in this order, and leaves none of them in `sys.modules`."""
    names = [PACKAGE, *(f"{PACKAGE}.{name}" for name, _ in sources)]
    sys.modules.update({name: ModuleType(name) for name in names})
    try:
        for name, source in sources:
            module = sys.modules[f"{PACKAGE}.{name}"]
            module.__package__ = PACKAGE
            exec(compile(source, f"<{module.__name__}>", "exec"), vars(module))  # noqa: S102
        module.shell.rmd_editor_session = module.Session()
    finally:
        for name in names:
            del sys.modules[name]
