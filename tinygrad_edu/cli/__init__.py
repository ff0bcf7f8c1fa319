"""The `tinygrad-edu` command.

Each command is a module of this package with `add_arguments(parser)` and `run(args)`. `run` may
return an exit status, and raises one of `USER_ERRORS` for what the user can mend.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from ..extras import MissingExtra

# Only the command that is asked for is imported, so none needs another's libraries.
COMMANDS = {
    "demo": "list the lessons, or run one",
    "bench": "time training steps and operations",
    "train": "train a model on a table, and report how well it does",
    "predict": "write a trained model's predictions for a table",
}
USER_ERRORS = (MissingExtra, OSError, ValueError, FloatingPointError, MemoryError)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="tinygrad-edu", description="Learn how neural networks train."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    chosen = next((word for word in argv if not word.startswith("-")), None)
    try:
        for name, summary in COMMANDS.items():
            options = commands.add_parser(name, help=summary, description=summary)
            if name == chosen:
                command = importlib.import_module(f".{name}", __name__)
                command.add_arguments(options)
        args = parser.parse_args(argv)
        if chosen is None:
            parser.print_help()
            return 0
        status = command.run(args)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except USER_ERRORS as error:
        print("tinygrad-edu:", *str(error).splitlines(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("tinygrad-edu: interrupted", file=sys.stderr)
        return 130
