import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coterie.tools.repo.map.imports import import_graph
from coterie.tools.repo.map.languages import LANGUAGES
from coterie.tools.repo.map.outline import Outline

PIECES = ["from ", "import ", "crate", "super", "package:", "a", "b", "::", "../", *"./{},*'\\ "]
STATEMENTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=4)


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.name)
@settings(max_examples=25)
@given(STATEMENTS)
def test_any_import_leads_to_another_file_or_to_none(language, statements):
    stems = ["a", "a/b", "src/lib", "src/a", "lib/a"]
    paths = {f"{stem}.{language.extensions.split()[0]}" for stem in stems}
    graph = import_graph(dict.fromkeys(paths, Outline([], statements, "a", ["b"])), {"a": ""})
    assert graph.keys() == paths
    assert all(used <= paths - {path} for path, used in graph.items())
