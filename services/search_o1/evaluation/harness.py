"""Runs inside the sandbox, with the standard library alone. It sees a test's input, never its expected output."""

import ast
import json
import os
import resource
import site
import sys
from pathlib import Path
from typing import Any

# LiveCodeBench's programs may use these without importing them. Later ones win, so `pow` and `open` are the built-ins.
MODULES = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools operator io sys json"
)
PRELUDE = "".join(f"from {name} import *\n" for name in [*MODULES.split(), "builtins", "typing"]) + (
    f"import {MODULES.replace(' ', ', ')}"
)


def entry_point(tree: ast.Module, arguments: int) -> str:
    """For a problem that names no function: the public one that takes these arguments and that no other calls."""
    solution = next((node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == "Solution"), None)
    functions = [node for node in (solution or tree).body if isinstance(node, ast.FunctionDef)]

    def rank(function: ast.FunctionDef) -> tuple[bool, bool, bool]:
        takes = sum(argument.arg not in ("self", "cls") for argument in function.args.args)
        callers = (other for other in functions if other is not function and other.args.args)
        names = {getattr(node, "attr", getattr(node, "id", "")) for other in callers for node in ast.walk(other)}
        fits = takes - len(function.args.defaults) <= arguments <= takes
        return not fits, function.name.startswith("_"), function.name in names

    return min(functions, key=rank).name if functions else sys.exit("The program defines no function to call.")


def main(seconds: str, memory: str, output: str, function: str | None = None) -> None:
    limits = {"CPU": seconds, "AS": memory, "FSIZE": output, "NOFILE": "64", "CORE": "0"}
    for name, limit in limits.items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (int(limit), int(limit)))
    site.setquit()
    sys.setrecursionlimit(10**6)
    sys.set_int_max_str_digits(0)
    tree = ast.parse(Path("/program.py").read_text())
    module = sys.modules["program"] = type(sys)("program")
    names: dict[str, Any] = vars(module)
    exec(PRELUDE, names)
    if function is None:
        names["__name__"] = "__main__"
        exec(compile(tree, "program.py", "exec"), names)
        return
    arguments = [json.loads(line) for line in sys.stdin if line.strip()]
    with os.fdopen(os.dup(1), "w") as result:
        os.dup2(2, 1)  # what the program prints is not its result
        exec(compile(tree, "program.py", "exec"), names)
        owner = names["Solution"]() if "Solution" in names else module
        value = getattr(owner, function or entry_point(tree, len(arguments)))(*arguments)
        json.dump(value, result, default=lambda array: array.tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
