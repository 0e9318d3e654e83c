"""The `mkb toolchain` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json
from mkb.cli.output import plain, print_json, print_table
from mkb.errors import MkbError

if TYPE_CHECKING:
    from mkb.system.kits import Kit


def toolchain(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIT]...", help="Install these, such as ndk, qemu, mnn-arm64 or onnxruntime-android."),
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", exists=True, help="An archive or a folder, in place of a download.")
    ] = None,
    json: Json = False,
) -> None:
    """Install the NDK, qemu or an engine's release, from its makers. With no KIT, list them all."""
    from mkb.compiler.ndk import NDK
    from mkb.engines.registry import ENGINES, engine_named
    from mkb.targets.sim.qemu import COUNTING_QEMU

    of_engines = (kit for name in ENGINES for kit in engine_named(name).kits)
    kits, names = {kit.name: kit for kit in (NDK, *of_engines, COUNTING_QEMU)}, names or []
    if unknown := [name for name in names if name not in kits]:
        raise MkbError("usage", f"there is no kit '{unknown[0]}'; there are {', '.join(kits)}")
    if source and len(names) != 1:
        raise MkbError("usage", f"--from is for one kit, as in `mkb toolchain ndk --from {source}`")
    for name in names:
        _install(kits[name], source)
    found = [_look_for(kit) for kit in kits.values()]
    if json:
        print_json(found)
    else:
        print_table(("kit", "path", "detail"), ([cell or "-" for cell in kit.values()] for kit in found))


def _install(kit: "Kit", source: Path | None) -> None:
    from rich.console import Console
    from rich.progress import Progress

    print(plain(f"Installing {kit.title} from {source or kit.origin}"), file=sys.stderr)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:
        bar = bars.add_task(kit.name, total=None)
        verified = kit.install(
            source, lambda step, done, total: bars.update(bar, description=step, completed=done, total=total)
        )
    checked = "Its SHA-256 is the known one" if verified else "Its version is right; no checksum is known for this copy"
    print(f"{checked}.", file=sys.stderr)


def _look_for(kit: "Kit") -> dict[str, str | None]:
    try:
        folder = kit.find()
    except MkbError as error:
        return {"name": kit.name, "path": None, "detail": error.message}
    return {"name": kit.name, "path": str(folder), "detail": kit.check(folder)}
