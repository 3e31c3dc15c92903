"""The languages that the map reads."""

from typing import NamedTuple


class Language(NamedTuple):
    name: str  # As a Markdown fence has it.
    grammar: str  # The wheel's module after `tree_sitter_`, and a function other than `language`.
    queries: str  # Files in assets/syntax.
    extensions: str
    family: str  # Whose imports are resolved alike, and may lead to one another's files.


LANGUAGES = (
    Language("python", "python", "python", "py pyi", "python"),
    Language("javascript", "javascript", "javascript", "js jsx mjs cjs", "javascript"),
    Language(
        "typescript",
        "typescript:language_typescript",
        "javascript typescript",
        "ts mts cts",
        "javascript",
    ),
    Language("tsx", "typescript:language_tsx", "javascript typescript", "tsx", "javascript"),
    Language("go", "go", "go", "go", "go"),
    Language("rust", "rust", "rust", "rs", "rust"),
    Language("java", "java", "java", "java", "jvm"),
    Language("kotlin", "kotlin", "kotlin", "kt kts", "jvm"),
    Language("scala", "scala", "scala", "scala sc", "jvm"),
    Language("c", "c", "c", "c", "c"),
    # A .h file may be either, and the C++ grammar reads both.
    Language("cpp", "cpp", "c cpp", "h cc cpp cxx hh hpp hxx", "c"),
    Language("csharp", "c_sharp", "c_sharp", "cs", "csharp"),
    Language("ruby", "ruby", "ruby", "rb rake", "ruby"),
    Language("swift", "swift", "swift", "swift", "swift"),
    Language("dart", "dart", "dart", "dart", "dart"),
    Language("lua", "lua", "lua", "lua", "lua"),
    Language("zig", "zig", "zig", "zig", "zig"),
    Language("elixir", "elixir", "elixir", "ex exs", "elixir"),
    Language("php", "php:language_php", "php", "php", "php"),
    Language("bash", "bash", "bash", "sh bash", "bash"),
)
_BY_EXTENSION = {ext: language for language in LANGUAGES for ext in language.extensions.split()}
# In these a file can use another's names without importing that file.
SHARED_NAMES = frozenset({"go", "jvm", "csharp", "ruby", "swift", "php"})


def language_of(path: str) -> Language | None:
    _, dot, extension = path.rpartition(".")
    return _BY_EXTENSION.get(extension.lower()) if dot else None
