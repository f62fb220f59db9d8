"""What the server runs inside an IPython kernel. `python.rs` lists the calls."""

import importlib
import json
import os
import signal
import symtable
import sys
from typing import Any

shell: Any = importlib.import_module("IPython").get_ipython()
PIECE_CHARS = 1 << 21


def call(text: str) -> None:
    message = json.loads(text)
    globals()[message["function"]](**message["arguments"])


def set_up(is_attached: bool, log: "str | None") -> None:
    """Prepares a kernel. `log` is the file from which the server reads the process's output."""
    refuse_to_exit(is_attached)
    if is_attached:
        return
    # The kernel was started with the debugger hidden.
    if sys.modules.get("debugpy") is None:
        sys.modules.pop("debugpy", None)
    if log:
        # ipykernel forwards child processes' output from a thread, which can miss the cell's end.
        with open(log, "ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
    split_streams()
    honour_final_semicolons()
    if os.name == "nt":
        # ipykernel's own way to interrupt does not wake a sleeping thread on Windows.
        poller: Any = importlib.import_module("ipykernel.parentpoller")
        poller.interrupt_main = lambda: signal.raise_signal(signal.SIGINT)


def refuse_to_exit(is_attached: bool) -> None:
    """Makes `exit()` and `quit()` errors in the server's code, but not in the owner's."""
    original = getattr(shell.ask_exit, "original", shell.ask_exit)

    def ask_exit() -> None:
        sender = shell.get_parent().get("header", {}).get("username")
        if sender == "rmd-editor" or not is_attached:
            raise RuntimeError("exit() would end Python, and a render with it.")
        original()

    vars(ask_exit)["original"] = original
    shell.ask_exit = ask_exit


def honour_final_semicolons() -> None:
    """IPython looks for the `;` that hides a value in its history, where our cells are not kept."""
    history = shell.history_manager.input_hist_parsed

    def note_cell(info: Any) -> None:
        history[-1:] = [shell.transform_cell(info.raw_cell)]

    shell.events.register("pre_run_cell", note_cell)


def split_streams() -> None:
    """Sends printed text in pieces, so that the server never has to hold much of it."""
    session = shell.kernel.session
    send = session.send

    def send_in_pieces(stream: Any, message: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(message, dict) or message.get("msg_type") != "stream":
            return send(stream, message, *args, **kwargs)
        content, parent = message["content"], message["parent_header"]
        for start in range(0, len(content["text"]), PIECE_CHARS):
            piece = {**content, "text": content["text"][start : start + PIECE_CHARS]}
            send(stream, session.msg("stream", piece, parent=parent), *args, **kwargs)
        return message

    session.send = send_in_pieces


def set_variables(variables: "dict[str, str]") -> None:
    os.environ.update(variables)


def size_next_figures(width: "float | None", height: "float | None", dpi: "float | None") -> None:
    """Gives the next cell's figures a size, and afterwards puts back what the cell left alone."""
    try:
        settings = importlib.import_module("matplotlib").rcParams
        inline = importlib.import_module("matplotlib_inline.config").InlineBackend.instance()
    except ImportError:
        return
    old_width, old_height = settings["figure.figsize"]
    wanted = {
        "figure.figsize": [width or old_width, height or old_height],
        "figure.dpi": dpi or settings["figure.dpi"],
    }
    before = {name: settings[name] for name in wanted}
    settings.update(wanted)
    # IPython crops a figure to its contents, which changes its size.
    printing = inline.print_figure_kwargs
    inline.print_figure_kwargs = {**printing, "bbox_inches": None}

    def put_back(_result: Any) -> None:
        shell.events.unregister("post_run_cell", put_back)
        settings.update({name: before[name] for name in wanted if settings[name] == wanted[name]})
        inline.print_figure_kwargs = printing

    shell.events.register("post_run_cell", put_back)


def check_params(code: str, names: "list[str]") -> None:
    """Refuses a name that the `parameters` chunk does not assign: it would have no effect."""
    symbols = symtable.symtable(shell.transform_cell(code), "<parameters>", "exec").get_symbols()
    declared = [symbol.get_name() for symbol in symbols if symbol.is_assigned()]
    unknown = [name for name in names if name not in declared]
    if unknown:
        raise NameError(
            f"These params are not declared in the `parameters` chunk: {', '.join(unknown)}. "
            f"It assigns {', '.join(declared) or 'nothing'}. Add them there, or leave them out."
        )


def set_params(params: "dict[str, Any]") -> None:
    """Assigns each parameter to a variable, as Quarto does."""
    shell.user_ns.update(params)
