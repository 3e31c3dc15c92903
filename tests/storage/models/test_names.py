from pathlib import PurePosixPath
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.errors import CoterieError
from coterie.storage.models.names import HubReference, name_of_file, tidy_name

FILES = [
    "README.md",
    "mmproj-F16.gguf",
    "M-BF16.gguf",
    "M-F16.gguf",
    "M-IQ4_XS.gguf",
    "M-Q4_K_M.gguf",
    "M-UD-Q4_K_M.gguf",
    "Q8_0/M-Q8_0-00002-of-00002.gguf",
    "Q8_0/M-Q8_0-00001-of-00002.gguf",
]


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("o/r", "M-Q4_K_M.gguf"),
        (" hf.co/o/r:f16\n", "M-F16.gguf"),
        ("o/r:UD-Q4_K_M", "M-UD-Q4_K_M.gguf"),
        ("o/r:Q8_0", "Q8_0/M-Q8_0-00001-of-00002.gguf"),
        ("o/r/Q8_0/M-Q8_0-00002-of-00002.gguf", "Q8_0/M-Q8_0-00001-of-00002.gguf"),
        ("o/r/m-iq4_xs.GGUF", "M-IQ4_XS.gguf"),
        ("https://huggingface.co/o/r/tree/main", "M-Q4_K_M.gguf"),
        ("https://huggingface.co/o/r/blob/main/M%2DF16.gguf", "M-F16.gguf"),
        ("https://huggingface.co/o/r/resolve/v2/M-BF16.gguf?download=true", "M-BF16.gguf"),
        ("https://huggingface.co/o/r?show_file_info=M-F16.gguf", "M-F16.gguf"),
    ],
)
def test_each_way_of_naming_a_file_finds_it(text, file):
    reference = HubReference.parse(text)
    assert (reference.repository, reference.choose(FILES)) == ("o/r", file)


@pytest.mark.parametrize(
    "text", ["name", "models/m.gguf", "/a/b/m.gguf", "./a/b", "~/a", "https://example.org/o/r"]
)
def test_paths_and_other_sites_are_not_references(text):
    assert HubReference.parse(text) is None


def test_a_missing_quantisation_lists_what_there_is():
    with pytest.raises(CoterieError, match=r"no Q4_K\. .*M-IQ4_XS\.gguf"):
        HubReference.parse("o/r:Q4_K").choose(FILES)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("a/Big Model-Q4_0-00001-of-00003.GGUF", "big-model-q4_0"),
        ("org/Jan-v3/model.gguf", "jan-v3"),
        ("org/Tiny/ggml-model-Q8_0.gguf", "tiny-q8_0"),
        ("a/हिन्दी Модель.gguf", "हिन्दी-модель"),
    ],
)
def test_files_get_names_that_tell_them_apart(path, name):
    assert name_of_file(PurePosixPath(path)) == name


@given(st.text() | st.sampled_from(["Straße.ΐ", "ǰ", "J̌", "../x"]))
def test_a_tidy_name_is_one_folder_name_and_stays_as_it_is(text):
    name = tidy_name(text)
    assert tidy_name(name) == name == PurePosixPath(name).name
    assert not name.startswith(".")


NAME = st.from_regex(r"[a-z][a-z0-9_-]{0,8}", fullmatch=True)


@given(NAME, NAME, NAME, st.text(min_size=1))
def test_a_pages_address_gives_back_its_parts(owner, repository, revision, stem):
    address = f"https://huggingface.co/{owner}/{repository}/blob/{revision}/{quote(stem)}.gguf"
    expected = HubReference(f"{owner}/{repository}", f"{stem}.gguf", revision=revision)
    assert HubReference.parse(f"{address}?download=true") == expected
