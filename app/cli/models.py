"""`coterie models`: list, download, import and remove models."""

import argparse
import dataclasses
import json

from coterie.app.cli.progress import reporter
from coterie.app.cli.terminal import printable, warn
from coterie.app.parts.library import open_library
from coterie.app.paths import Paths
from coterie.runtime.models.library import ModelEntry, ModelLibrary
from coterie.storage.models.catalog import PURPOSES, embedders
from coterie.storage.models.progress import format_bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_list, json=False)
    actions = parser.add_subparsers(metavar="ACTION")
    listing = actions.add_parser("list", help="list the catalog and the models on this machine")
    listing.add_argument("--json", action="store_true", help="print a JSON array")

    pull = actions.add_parser("pull", help="download a model, or repair a damaged one")
    pull.add_argument(
        "name",
        metavar="NAME",
        help="a catalog name, or a GGUF on Hugging Face: "
        "owner/repo, owner/repo:QUANT, owner/repo/file.gguf or its address",
    )
    pull.set_defaults(action=_pull)

    prepare = actions.add_parser("prepare", help="fetch all that Coterie needs to work offline")
    prepare.set_defaults(action=_prepare)

    add = actions.add_parser("import", help="use a GGUF where it lies, or convert safetensors")
    add.add_argument(
        "source",
        metavar="SOURCE",
        help="a GGUF file; or Llama-architecture safetensors, as a folder or owner/repo",
    )
    add.set_defaults(action=_import)

    remove = actions.add_parser("remove", help="delete a model that Coterie downloaded or made")
    remove.add_argument("name", metavar="NAME")
    remove.set_defaults(action=_remove)


def run(args: argparse.Namespace) -> int:
    args.action(open_library(Paths.from_environment().models), args)
    return 0


def _list(library: ModelLibrary, args: argparse.Namespace) -> None:
    entries = library.entries()
    if args.json:
        print(json.dumps([*map(dataclasses.asdict, entries)], default=str, indent=2))
        return
    rows = [("NAME", "SIZE", "LICENCE", "STATUS", "NOTES"), *map(_row, entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(printable("  ".join(map(str.ljust, row, widths, strict=False)).rstrip()))


def _row(entry: ModelEntry) -> tuple[str, str, str, str, str]:
    in_catalog = entry.origin == "catalog"
    if entry.installed:
        status = "installed"
    else:
        status = f"{format_bytes(entry.download_bytes)} download" if in_catalog else "unusable"
    notes = {
        "recommended": entry.recommended,
        "too large for this machine's memory": not entry.fits,
        f"for {PURPOSES.get(entry.kind)}": entry.kind in PURPOSES,
        entry.origin if entry.installed else entry.description: not in_catalog,
    }
    shown = "; ".join(note for note, applies in notes.items() if applies)
    return entry.name, format_bytes(entry.size_bytes), entry.licence or "unknown", status, shown


def _pull(library: ModelLibrary, args: argparse.Namespace) -> None:
    _announce(entry := library.pull(args.name, reporter()))
    if entry.kind == "embedder" and entry.name != embedders()[0].name:
        warn(f'To use it, choose it in Settings, or put embedder = "{entry.name}" in config.toml.')


def _prepare(_library: ModelLibrary, _args: argparse.Namespace) -> None:
    from coterie.app.wiring import Coterie  # Slow to import, and only this action needs it.
    from coterie.storage.models.hub import HubRefusedError

    app = Coterie.for_command_line()
    for entry in app.library.prepare(app.needed_models(), reporter()):
        _announce(entry)
    try:
        for entry in app.library.prepare(app.settings.voice.downloads, reporter())[1:]:
            _announce(entry)
    except HubRefusedError as error:  # As behind a mirror that has no speech models.
        warn(f"Voice is not ready: {error}")
    print("Coterie is ready for offline use.")


def _import(library: ModelLibrary, args: argparse.Namespace) -> None:
    _announce(library.add(args.source, reporter()))


def _remove(library: ModelLibrary, args: argparse.Namespace) -> None:
    library.remove(args.name)
    print(printable(f"Removed {args.name} from {library.folder}"))


def _announce(entry: ModelEntry) -> None:
    if not entry.fits:
        warn(f"{entry.name} may be too large for this machine's memory.")
    print(printable(f"{entry.name} is ready: {entry.path}"))
