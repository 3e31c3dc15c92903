"""Resolves each language's imports to the repository's files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from coterie.tools.repo.map.languages import language_of
from coterie.tools.repo.map.outline import Outline

_QUOTED = re.compile(r"""["'`<]([^"'`<>]+)["'`>]""")
_PYTHON_FROM = re.compile(r"from ?(\.*) ?([\w.]*) ?import(.*)")
_PYTHON_NAME = re.compile(r"(?:^|[(,]|import) *(?:\\ *)?([\w.]+)")
_MOST_NAMESAKES = 3  # A name that more files define says too little about which one is meant.
_Found = Iterable[str | None]


def import_graph(
    outlines: Mapping[str, Outline], go_modules: Mapping[str, str]
) -> dict[str, set[str]]:
    """The files that each file uses. `go_modules` has each module's folder by its name."""
    families: dict[str, dict[str, Outline]] = defaultdict(dict)
    for path, outline in outlines.items():
        if language := language_of(path):
            families[language.family][path] = outline
    graph = {}
    for family, files in families.items():
        resolve = _Resolver(files, go_modules).for_family(family)
        for path, outline in files.items():
            graph[path] = {found for found in resolve(path, outline) if found and found != path}
    return graph


class _Resolver:
    def __init__(self, files: Mapping[str, Outline], go_modules: Mapping[str, str]) -> None:
        self._files, self._go_modules = files, go_modules
        self._by_stem = {_stem(path): path for path in files}
        self._python_modules: dict[str, list[str]] = {}

    def for_family(self, family: str) -> Callable[[str, Outline], _Found]:
        return {
            "python": self._python,
            "javascript": self._javascript,
            "go": self._go,
            "rust": self._rust,
            "jvm": self._packages,
            "csharp": self._packages,
            "php": self._php,
            "elixir": self._elixir,
            "ruby": self._ruby,
            "swift": self._swift,
            "lua": self._lua,
            "dart": self._dart,
        }.get(family, self._paths)

    def _python(self, path: str, outline: Outline) -> _Found:
        for statement in outline.imports:
            if not (parts := _PYTHON_FROM.match(statement)):
                yield from (self._module(n, path) for n in _PYTHON_NAME.findall(statement))
                continue
            dots, module, names = parts.groups()
            if dots:
                base = _beside(path, "../" * (len(dots) - 1) + module.replace(".", "/"))
                whole = self._exactly(base, f"{base}/__init__")
            else:
                whole = self._module(module, path)
                base = _folder(whole) if whole else ""
            for name in _PYTHON_NAME.findall(names) or [""]:
                if whole and not whole.endswith("__init__.py"):
                    yield whole
                    break
                if whole or dots:
                    yield self._exactly(f"{base}/{name}", f"{base}/{name}/__init__") or whole
                else:  # A namespace package.
                    yield self._module(f"{module}.{name}", path)

    def _module(self, name: str, importer: str) -> str | None:
        """`import json` does not mean a json.py that lies inside a package."""
        if name not in self._python_modules:
            stem = name.replace(".", "/")
            self._python_modules[name] = [
                path
                for suffix in (stem, f"{stem}/__init__")
                for path in self._ending_in(suffix)
                if f"{_stem(path).removesuffix(suffix)}__init__" not in self._by_stem
            ]
        return _nearest(self._python_modules[name], importer)

    def _javascript(self, path: str, outline: Outline) -> _Found:
        for statement in outline.imports:
            for target in _QUOTED.findall(statement)[:1]:
                stem = re.sub(r"\.[cm]?[jt]sx?$", "", target)  # TypeScript imports x.ts as x.js.
                if stem.startswith("."):
                    yield self._exactly(base := _beside(path, stem), f"{base}/index")
                elif "/" in stem:  # An alias such as @/lib/x, or a package of the workspace.
                    rest = stem.partition("/")[2] if stem[0] in "@~#$" else stem
                    yield self._near(path, rest, f"{rest}/index", f"{rest}/src/index")

    def _go(self, path: str, outline: Outline) -> _Found:
        folders = {_folder(path)}
        for target in (f"{text.strip('"`')}/" for text in outline.imports):
            for module, folder in self._go_modules.items():
                if target.startswith(f"{module}/"):
                    folders.add(_inside(folder, target[len(module) + 1 :]))
        return (file for folder in folders for file in self._named(outline, f"/{folder}"))

    def _rust(self, path: str, outline: Outline) -> _Found:
        stem = _stem(path)
        own = _folder(path) if stem.rpartition("/")[2] in ("mod", "lib", "main") else stem
        crate = f"/{path}".rpartition("/src/")[0].removeprefix("/")
        for name in (name for text in outline.imports for name in _expanded(text, "::")):
            first, *rest = name.split("::")
            if first == "crate":
                root = self._exactly(f"{crate}/src/lib", f"{crate}/src/main")
            else:
                root = self._near(path, f"{first}/src/lib", f"{first.replace('_', '-')}/src/lib")
            if root:
                yield self._longest(_folder(root), rest) or root
            else:
                steps = [{"super": "..", "self": "."}.get(part, part) for part in (first, *rest)]
                yield self._longest(own, steps)

    def _longest(self, base: str, parts: list[str]) -> str | None:
        stems = (_inside(base, "/".join(parts[:size])) for size in range(len(parts), 0, -1))
        return self._exactly(*(name for stem in stems for name in (stem, f"{stem}/mod")))

    def _packages(self, path: str, outline: Outline) -> _Found:
        """An import names a type, a member of one, or a whole package."""
        own = outline.package.replace("\\", ".")
        visible = {own, *(own[: dot.start()] for dot in re.finditer(r"\.", own))}
        for text in outline.imports:
            bare = re.sub(r"^(?:import|use(?: function| const)?) |;$", "", text).replace("\\", ".")
            for name in _expanded(bare, "."):
                visible.add(name := name.strip(".").removesuffix("._").removesuffix(".*"))
                yield from self._defining(name) or self._defining(name.rpartition(".")[0])
        for package in visible:
            yield from self._named(outline, package)

    def _php(self, path: str, outline: Outline) -> _Found:
        yield from self._packages(path, outline)
        yield from self._paths(path, outline)

    def _elixir(self, path: str, outline: Outline) -> _Found:
        names = (name for text in outline.imports for name in _expanded(text, "."))
        return (file for name in names for file in self._defining(name))

    def _ruby(self, path: str, outline: Outline) -> _Found:
        for statement in outline.imports:
            for target in (text.removesuffix(".rb") for text in _QUOTED.findall(statement)[:1]):
                if statement.startswith("require_relative"):
                    yield self._exactly(_beside(path, target))
                else:
                    yield self._near(path, f"lib/{target}") or self._exactly(_inside("", target))
        yield from self._named(outline, "")  # Rails loads a constant's file unasked.

    def _swift(self, path: str, outline: Outline) -> _Found:
        return self._named(outline, "")

    def _lua(self, path: str, outline: Outline) -> _Found:
        stems = (text.strip("\"'[]").replace(".", "/") for text in outline.imports)
        return (self._near(path, stem, f"{stem}/init") for stem in stems)

    def _dart(self, path: str, outline: Outline) -> _Found:
        for target in (text.strip("\"'") for text in outline.imports):
            if target.startswith("package:"):
                package, _, rest = _stem(target).removeprefix("package:").partition("/")
                yield self._near(path, f"{package}/lib/{rest}", f"lib/{rest}")
            else:
                yield self._exactly(_stem(_beside(path, target)))

    def _paths(self, path: str, outline: Outline) -> _Found:
        """A file's name: beside the importer, or under a folder that a variable or flag gives."""
        for text in outline.imports:
            if not (names := re.findall(r"[\w./+-]+\.\w+", text)):
                continue
            if (beside := _beside(path, names[-1].lstrip("/"))) in self._files:
                yield beside
            else:
                suffix = re.sub(r"^(?:\.*/|[A-Z_]+/)+", "", names[-1])
                same = self._ending_in(_stem(suffix))
                yield _nearest([file for file in same if file.endswith(suffix)], path)

    def _exactly(self, *stems: str) -> str | None:
        found = (self._by_stem.get(stem.lstrip("/")) for stem in stems)
        return next(filter(None, found), None)

    def _near(self, importer: str, *suffixes: str) -> str | None:
        return next(filter(None, (_nearest(self._ending_in(s), importer) for s in suffixes)), None)

    def _ending_in(self, suffix: str) -> list[str]:
        return self._by_suffix.get(suffix, [])

    def _defining(self, qualified: str) -> list[str]:
        files = self._definitions.get(qualified, [])
        return files if len(files) <= _MOST_NAMESAKES else []

    def _named(self, outline: Outline, package: str) -> Iterator[str]:
        own = {symbol.name for symbol in outline.symbols if symbol.parent < 0}
        for name in outline.names:
            if name not in own:
                yield from self._defining(f"{package}.{name}" if package else name)

    @cached_property
    def _by_suffix(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._files:
            parts = _stem(path).split("/")
            for start in range(len(parts)):
                index["/".join(parts[start:])].append(path)
        return index

    @cached_property
    def _definitions(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path, outline in self._files.items():
            package = f"/{_folder(path)}" if path.endswith(".go") else outline.package
            prefix = package and f"{package.replace('\\', '.')}."
            shared = (s for s in outline.symbols if s.parent < 0 or s.kind == "type")
            for name in {symbol.name for symbol in shared}:
                index[prefix + name].append(path)
        return index


def _expanded(text: str, separator: str) -> list[str]:
    """`a::{b, c::{d as e}}` gives a::b and a::c::d."""
    names, prefixes, word = [], [""], ""
    for piece in re.split(r"([{},])", re.sub(r" (?:as|=>) \w+", "", text) + ","):
        if piece == "{":
            prefixes.append(prefixes[-1] + word)
        elif piece in ("}", ","):
            names += [prefixes[-1] + word] if word else []
            if piece == "}" and len(prefixes) > 1:
                prefixes.pop()
        word = "" if piece in "{}," else piece.replace(" ", "")
    return [name.removeprefix(separator) for name in names]


def _nearest(paths: list[str], importer: str) -> str | None:
    if len(paths) < 2:
        return paths[0] if paths else None
    return max(paths, key=lambda path: (len(posixpath.commonpath([path, importer])), -len(path)))


def _stem(path: str) -> str:
    return path.rpartition(".")[0]


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _inside(folder: str, relative: str) -> str:
    return posixpath.normpath(f"/{folder}/{relative}").lstrip("/")


def _beside(path: str, relative: str) -> str:
    return _inside(_folder(path), relative)
