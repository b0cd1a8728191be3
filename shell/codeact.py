"""The interpreter behind `--config codeact`. It must run on Python 3.5, with nothing but the standard library.

argv[1] is a directory. For each line on its `requests` FIFO, the interpreter runs `cell.py`, redirects stdout and
stderr to the `out` FIFO, and writes the exit code to the `done` FIFO.
"""

import ast
import json
import linecache
import os
import signal
import subprocess
import sys
import traceback
import types


class ToolError(Exception):
    """A tool failed or refused. The message is its output."""


def create_tool_function(name, parameters, body):
    """Returns a function that runs the tool's stub. `body` is passed on stdin, which has no size limit."""

    def call(*args, **kwargs):
        if len(args) > len(parameters):
            raise TypeError("{}() takes only {}".format(name, ", ".join(parameters) or "no arguments"))
        arguments = dict(zip(parameters, args), **kwargs)
        argv, stdin_options = [name], {"stdin": subprocess.DEVNULL}
        for key, value in arguments.items():
            if key not in parameters:
                raise TypeError("{}() has no argument {}".format(name, key))
            if value is None or value is False:
                continue
            text = json.dumps(value) if isinstance(value, (list, tuple, dict)) else str(value)
            if key == body:
                stdin_options = {"input": text.encode()}
            else:
                argv += ["--" + key] if value is True else ["--" + key, text]
        result = subprocess.run([arg.encode() for arg in argv], stdout=subprocess.PIPE, env=ENVIRONMENT, **stdin_options)
        output = result.stdout.decode(errors="replace")
        if result.returncode:
            raise ToolError(output)
        return output

    return call


def run_cell(source, name, namespace):
    """Prints the value of a last expression, as a notebook does. Returns an exit code."""
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        tree = compile(source, name, "exec", ast.PyCF_ONLY_AST)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec"), namespace)
        value = eval(compile(ast.Expression(last.value), name, "eval"), namespace) if last else None
        if value is not None:
            print(value.rstrip("\n") if isinstance(value, str) else repr(value))
        return 0
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return 0
        report = traceback.format_exception(type(error), error, error.__traceback__)
        sys.__stderr__.write("".join(part for part in report if 'File "{}"'.format(DRIVER_PATH) not in part))
        return 1
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def redirect_output(path):
    descriptor = os.open(path, os.O_WRONLY)
    for target in (1, 2):
        os.dup2(descriptor, target)
    os.close(descriptor)


def serve(directory):
    def get_path(name):
        return os.path.join(directory, name)

    with open(get_path("tools.json"), encoding="utf-8") as file:
        tools = {tool["name"]: create_tool_function(**tool) for tool in json.load(file)}
    # Pickling and unittest look for a cell's definitions in this module.
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.tools, module.ToolError = types.SimpleNamespace(**tools), ToolError
    sys.argv, sys.path[0] = [""], ""

    for number, _ in enumerate(os.fdopen(os.open(get_path("requests"), os.O_RDWR)), 1):
        with open(get_path("cell.py"), encoding="utf-8") as cell, open(get_path("done"), "w") as done:
            redirect_output(get_path("out"))
            code = run_cell(cell.read(), "<cell {}>".format(number), vars(module))
            redirect_output(os.devnull)
            done.write("{}\n".format(code))


DRIVER_PATH, ENVIRONMENT = __file__, dict(os.environ)
serve(sys.argv[1])
