"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer

from mkb.pipeline.options import Measuring, Options

Command = Callable[..., None]

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
SuiteOption = Annotated[
    str, typer.Option(help="operators, blocks or quantized: the tasks to take where none are named.")
]
TaskArgument = Annotated[str, typer.Argument(metavar="TASK", help="A catalog id, or a .yaml, .onnx or .py task file.")]


def takes(kind: type[Measuring], names: Collection[str] = (), **defaults: object) -> Callable[[Command], Command]:
    """Gives a command an option for each of `names`, by default all the fields of `kind` that have a default.

    The command gets the values as one `kind`, in its parameter `options`. The fields that count as set are `defaults`
    and the options that the user typed.
    """
    fields = {
        name: field for name, field in kind.model_fields.items() if name in names or not (names or field.is_required())
    }

    def option(name: str) -> inspect.Parameter:
        rules = [] if name in Measuring.model_fields else fields[name].metadata  # Measuring.of words its own errors.
        low, high = (next((getattr(rule, end) for rule in rules if hasattr(rule, end)), None) for end in ("ge", "le"))
        described = typer.Option(f"--{name.replace('_', '-')}", help=fields[name].description, min=low, max=high)
        values = str | None if name == "form" else fields[name].annotation  # A wrong form has its own error code.
        annotation = Annotated[values, described]  # type: ignore[valid-type]
        default = defaults.get(name, fields[name].default)
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def decorate(command: Command) -> Command:
        own = dict(inspect.signature(command).parameters)
        del own["options"]

        @functools.wraps(command)
        def with_options(context: typer.Context, **given: Any) -> None:
            typed = {name for name in fields if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"}
            required = {name for name in own if name in kind.model_fields and kind.model_fields[name].is_required()}
            chosen = {name: given[name] for name in typed | required}
            arguments = {name: value for name, value in {**given, "context": context}.items() if name in own}
            command(**arguments, options=kind.of(**defaults | chosen))

        first = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
        others = [each.replace(kind=first.kind) for each in own.values() if each.name != first.name]
        parameters = [first, *others, *map(option, fields)]
        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def takes_sandbox(command: Command) -> Command:
    """Gives a command --allow-unsandboxed, and no other field of Options."""
    return takes(Options, ["allow_unsandboxed"])(command)
