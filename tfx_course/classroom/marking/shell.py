"""IPython with no screen, where a line that works only on the student's machine is no obstacle."""

import ast
import os
from typing import Any
from unittest.mock import MagicMock

from IPython.core.interactiveshell import InteractiveShell

from tfx_course.classroom.code import defined_names


class Shell(InteractiveShell):
    missing: list[str]  # the modules that could not be imported

    def enable_gui(self, gui: Any = None) -> None: ...

    def showtraceback(self, *args: Any, **kwargs: Any) -> None: ...

    def system(self, command: str) -> None:
        """`!command` and `%pip` do nothing."""

    def ask_exit(self) -> None:
        os._exit(0)

    async def run_ast_nodes(self, nodes: list[ast.stmt], *args: Any, **options: Any) -> bool:
        """Go on with a cell after a statement has raised. Only the first error is told."""
        result, errors = options["result"], []
        for node in nodes:
            if await super().run_ast_nodes([node], *args, **options):
                errors.append(result.error_in_exec)
        result.error_in_exec = errors[0] if errors else None
        return bool(errors)

    def transform_ast(self, node: ast.Module) -> ast.Module:
        for i, line in enumerate(node.body):
            if isinstance(line, ast.Import | ast.ImportFrom) and "__future__" not in ast.dump(line):
                call = ast.parse(f"get_ipython().try_import({ast.unparse(line)!r})").body[0]
                node.body[i] = ast.increment_lineno(call, line.lineno - 1)
        return node

    def try_import(self, source: str) -> None:
        try:
            exec(source, self.user_ns)
        except ModuleNotFoundError as error:
            for name in defined_names(source):
                self.user_ns.setdefault(name, MagicMock(name=name))
            if "google.colab" not in source:
                self.missing.append(error.name or source)
