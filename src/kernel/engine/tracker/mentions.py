"""What a piece of code may use and bind, read from its syntax and bytecode without running it."""

from __future__ import annotations

import ast
import dis
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import CodeType

# Through these, code can get at any global variable without naming it.
WAYS_TO_ALL_NAMES = {"globals", "user_ns", "f_globals", "f_locals", "__globals__", "__main__"}
# What these do is seen by other means: they run code or programs, or change a watched setting.
PLAIN_MAGICS = {
    *("time", "timeit", "prun", "capture", "pwd", "cd", "env", "set_env", "matplotlib", "ls"),
    *("cat", "bash", "sh", "script", "sx", "system", "writefile", "html", "markdown", "latex"),
}
MAGICS_OF_ALL_NAMES = {"who", "whos", "who_ls", "run", "reset", "xdel", "pinfo", "pinfo2"}
LONGEST_HINT = 2000


@dataclass
class Mentions:
    # The global variables whose earlier values it may use.
    uses: set[str] = field(default_factory=set)
    # Those that it may bind or delete, and those that it does if it runs to its end.
    may_bind: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    used_by_functions: set[str] = field(default_factory=set)
    # Every identifier, attributes included.
    words: set[str] = field(default_factory=set)
    assigned_attributes: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    star_imports: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    # The magics whose effects are not known.
    magics: set[str] = field(default_factory=set)
    uses_everything: bool = False
    lists_names: bool = False

    def add(self, other: Mentions) -> None:
        for name, value in vars(other).items():
            if value:
                vars(self)[name] |= value

    def add_string(self, text: str) -> None:
        """A string may be a path, or name variables as "y ~ f(x)" and "x > @limit" do."""
        if len(text) <= LONGEST_HINT:
            self.strings.add(text)
            self.uses.update(re.findall(r"[^\W\d]\w*" if "~" in text else r"@(\w+)", text))


def of_source(source: str | bytes) -> Mentions:
    """Code that does not compile mentions nothing, since none of it runs."""
    try:
        tree = ast.parse(source)
        code = compile(tree, "<step>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return Mentions()
    found = Mentions()
    found.add(of_code(code))
    early_uses: set[str] = set()
    found.binds = follow(tree.body, set(), early_uses)
    loaded_names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    found.uses -= (loaded_names & found.may_bind) - early_uses - names_in_strings(found.strings)
    # pandas rewrites the `@name` of a query before it parses it.
    found.uses = {name.removeprefix("__pd_eval_local_") for name in found.uses}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            note_call(node, found)
        elif isinstance(node, ast.ImportFrom):
            found.imports.update(f"{node.module}.{alias.name}" for alias in node.names)
            if node.names[0].name == "*":
                found.star_imports.add(node.module or "")
    return found


def names_in_strings(strings: Iterable[str]) -> set[str]:
    found = Mentions()
    for text in strings:
        found.add_string(text)
    return found.uses


def note_call(call: ast.Call, found: Mentions) -> None:
    if isinstance(call.func, ast.Name) and not call.args:
        found.uses_everything |= call.func.id in ("vars", "locals")
        found.lists_names |= call.func.id == "dir"
    elif isinstance(call.func, ast.Attribute) and call.func.attr.endswith("_magic") and call.args:
        magic = str(getattr(call.args[0], "value", "magic"))
        found.uses_everything |= magic not in PLAIN_MAGICS
        found.magics |= {magic} - PLAIN_MAGICS - MAGICS_OF_ALL_NAMES


@functools.lru_cache(maxsize=4096)
def of_code(code: CodeType) -> Mentions:
    """Includes the functions and classes that it defines. The result is shared: do not change it."""
    found = Mentions(words=set(code.co_names))
    owner = None
    for instruction in dis.get_instructions(code):
        operation, name = instruction.opname, instruction.argval
        if operation in ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS"):
            found.uses.add(name)
        elif operation in ("STORE_GLOBAL", "DELETE_GLOBAL") or (
            operation in ("STORE_NAME", "DELETE_NAME") and code.co_name == "<module>"
        ):
            found.may_bind.add(name)
        elif operation in ("STORE_ATTR", "DELETE_ATTR") and owner != "self":
            found.assigned_attributes.add(name)
        elif operation == "IMPORT_NAME":
            found.imports.add(name)
        owner = name
    constants = list(code.co_consts)
    for constant in constants:
        if isinstance(constant, CodeType):
            found.add(of_code(constant))
            found.used_by_functions |= of_code(constant).uses
        elif isinstance(constant, str):
            found.add_string(constant)
        elif isinstance(constant, (tuple, frozenset)):
            constants.extend(constant)
    if found.words & WAYS_TO_ALL_NAMES or {"sys", "modules"} <= found.words:
        found.uses_everything = True
    return found


def follow(statements: list[ast.stmt], bound: set[str], early_uses: set[str]) -> set[str]:
    """Returns the names that are certainly bound afterwards, and collects those used before that.

    So `fig, ax = subplots(); ax.plot()` does not depend on an earlier chunk's `ax`.
    """
    bound = set(bound)

    def use(node: ast.AST) -> None:
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load):
                early_uses.update({part.id} - bound)
            elif isinstance(part, ast.AugAssign) and isinstance(part.target, ast.Name):
                early_uses.update({part.target.id} - bound)

    for statement in statements:
        if isinstance(statement, ast.If):
            use(statement.test)
            in_body = follow(statement.body, bound, early_uses)
            bound = in_body & follow(statement.orelse, bound, early_uses)
        elif isinstance(statement, (ast.For, ast.AsyncFor, ast.While)):
            is_while = isinstance(statement, ast.While)
            head = [getattr(statement, it) for it in (["test"] if is_while else ["iter", "target"])]
            for node in head:
                use(node)
            follow(statement.body, bound | targets(head[1:]), early_uses)
            follow(statement.orelse, bound, early_uses)
        elif isinstance(statement, (ast.With, ast.AsyncWith)):
            for item in statement.items:
                use(item)
                bound |= targets([item.optional_vars])
            # The context manager may swallow an error, so the body binds nothing for certain.
            follow(statement.body, bound, early_uses)
        elif isinstance(statement, ast.Try):
            follow(statement.body + statement.orelse, bound, early_uses)
            follow(statement.finalbody, bound, early_uses)
            for handler in statement.handlers:
                use(handler.type or ast.Pass())
                follow(handler.body, bound | {handler.name or ""}, early_uses)
        else:
            use(statement)
            bound |= bound_by(statement)
    return bound


def bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.Assign):
        return targets(statement.targets)
    if isinstance(statement, ast.AnnAssign) and statement.value:
        return targets([statement.target])
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return {statement.name}
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names} - {"*"}
    return set()


def targets(nodes: Iterable[ast.AST | None]) -> set[str]:
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, (ast.Tuple, ast.List)):
            names |= targets(node.elts)
        elif isinstance(node, ast.Starred):
            names |= targets([node.value])
    return names
