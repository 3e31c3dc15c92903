import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import psutil
import pytest

from coterie.runtime.models.library import ModelLibrary, ModelMissingError
from coterie.storage.errors import CoterieError
from coterie.storage.models.catalog import catalog
from coterie.storage.models.gguf_header import read_header
from tests.support.model_files import ignore, write_gguf

pytest_plugins = ["tests.support.hub"]


@pytest.fixture
def memory(monkeypatch):
    memory = SimpleNamespace(total=16e9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    return memory


@pytest.fixture
def mirror(hub, memory, tmp_path):
    """Has the embedder and the second chat model, but not the recommended one."""
    hub.repositories["Xenova/all-MiniLM-L6-v2"] = {
        "onnx/model_quantized.onnx": b"graph",
        "tokenizer.json": b"{}",
    }
    hub.publish("Qwen/Qwen3-4B-GGUF", write_gguf(tmp_path / "q" / "Qwen3-4B-Q4_K_M.gguf").parent)
    return hub


def installed(library):
    return {entry.name: entry.origin for entry in library.entries() if entry.installed}


def test_the_real_hubs_models_match_the_catalog(library, tiny_gguf, embedder_folder):
    assert {"model.onnx", "tokenizer.json"} <= {path.name for path in embedder_folder.iterdir()}
    for name in ("smollm2-135m", "all-minilm-l6-v2"):
        size = library.verify(name, ignore).size_bytes
        assert size == pytest.approx(catalog()[name].size_bytes, rel=0.01)
    assert read_header(tiny_gguf).cache_bytes(1) == catalog()["smollm2-135m"].cache_bytes_per_token


@pytest.mark.parametrize(
    ("total", "recommended", "fitting"),
    [(16e9, "granite-4.1-3b", 11), (4e9, "smollm2-360m", 8), (5e8, "smollm2-135m", 0)],
)
def test_the_recommendation_follows_memory(empty_library, memory, total, recommended, fitting):
    memory.total = total
    entries = empty_library.entries()
    assert [entry.name for entry in entries if entry.recommended] == [recommended]
    assert sum(entry.fits for entry in entries) == fitting


@pytest.mark.parametrize("name", [None, "SmolLM2-360M", "o/r:Q4_0"])
def test_what_can_be_fetched_is_missing(empty_library, hub, name):
    with pytest.raises(ModelMissingError, match="coterie models"):
        empty_library.resolve(name)
    assert not hub.requests
    assert not empty_library.folder.exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("smolm2-1.7b", "Did you mean smollm2-1.7b"),
        ("my/private/model.gguf", "There is no file"),
        ("all-MiniLM-L6-v2", "cannot chat"),
        ("", "no model called"),
        ("x" * 5000, "no model called"),
    ],
    ids=["typo", "path", "embedder", "empty", "long"],
)
def test_a_wrong_name_is_explained_and_not_fetchable(empty_library, name, message):
    with pytest.raises(CoterieError, match=message) as caught:
        empty_library.resolve(name)
    assert not isinstance(caught.value, ModelMissingError)


def test_prepare_says_what_was_refused_and_takes_the_next(empty_library, mirror):
    reports = []
    entries = empty_library.prepare([None], reports.append)
    assert [entry.name for entry in entries] == ["all-minilm-l6-v2", "qwen3-4b"]
    [notice] = [report.activity for report in reports if report.notice]
    assert "refused Granite" in notice
    assert (empty_library.embedder_folder() / "model.onnx").read_bytes() == b"graph"


def test_a_model_asked_for_by_name_is_not_swapped(empty_library, mirror):
    with pytest.raises(CoterieError, match="refused ibm-granite"):
        empty_library.prepare(["granite-4.1-3b"], ignore)


def test_a_copied_folder_is_ready_without_a_request_or_a_write(empty_library, mirror, tmp_path):
    empty_library.prepare([None], ignore)
    copy = ModelLibrary(shutil.copytree(empty_library.folder, tmp_path / "copy"))
    shutil.rmtree(empty_library.folder)
    mirror.requests.clear()

    def snapshot():
        return {path: path.stat().st_mtime_ns for path in copy.folder.rglob("*")}

    before = snapshot()
    entries = [*copy.prepare([None, "qwen3-4b"], ignore), copy.pull("qwen3-4b", ignore)]
    assert [entry.path.is_relative_to(copy.folder) for entry in entries] == [True] * 3
    assert (mirror.requests, snapshot()) == ([], before)


def test_a_lost_record_is_made_again(empty_library, mirror):
    path = empty_library.pull("qwen3-4b", ignore).path
    path.with_name("coterie.json").write_text('{"source": ')
    assert empty_library.pull("qwen3-4b", ignore).path == path


def test_remove_deletes_only_what_was_downloaded(empty_library, mirror):
    path = empty_library.pull("qwen3-4b", ignore).path
    (notes := path.with_name("notes.txt")).write_text("mine")
    empty_library.remove("Qwen3-4B")
    assert list(path.parent.iterdir()) == [notes]
    with pytest.raises(CoterieError, match="not installed"):
        empty_library.remove("qwen3-4b")


def test_a_gguf_is_used_where_it_lies_and_only_forgotten(empty_library, tmp_path):
    path = write_gguf(tmp_path / "disk" / "Моя Модель.GGUF")
    for _ in range(2):
        assert empty_library.add(str(path), ignore).path == path
    assert installed(empty_library) == {"моя-модель": "file"}
    assert empty_library.resolve(None).path == empty_library.resolve("Моя Модель").path == path
    empty_library.remove("моя-модель")
    assert path.exists()
    assert not installed(empty_library)


def test_an_added_file_that_is_gone_is_named(empty_library, tmp_path):
    path = write_gguf(tmp_path / "usb" / "m.gguf")
    empty_library.add(str(path), ignore)
    path.unlink()
    with pytest.raises(CoterieError, match=r"m\.gguf is gone"):
        empty_library.resolve("m")


def test_a_file_in_the_models_folder_is_still_found_after_a_move(empty_library, tmp_path):
    empty_library.add(str(write_gguf(empty_library.folder / "dropped.gguf")), ignore)
    moved = ModelLibrary(empty_library.folder.rename(tmp_path / "moved"))
    assert moved.resolve("dropped").path == moved.folder / "dropped.gguf"


def test_a_file_that_cannot_chat_is_not_added(empty_library, tmp_path):
    embedder = write_gguf(tmp_path / "e.gguf", architecture="bert", keys={"pooling_type": 1})
    with pytest.raises(CoterieError, match="Choose a chat model"):
        empty_library.add(str(embedder), ignore)


def test_lm_studios_and_jans_models_are_found_and_left_alone(empty_library, tmp_path):
    studio = Path.home() / ".lmstudio"
    jan = platformdirs.user_data_path("Jan", appauthor=False, roaming=True) / "data"
    write_gguf(studio / "models/pub/A-GGUF/A-Q4_0.gguf")
    write_gguf(studio / "models/pub/A-GGUF/mmproj-A-F16.gguf")
    write_gguf(studio / "models/pub/E/E.gguf", architecture="bert", keys={"pooling_type": 1})
    (studio / "models/pub/unfinished.gguf").write_bytes(b"GGUF")
    write_gguf(tmp_path / "ssd/pub/B/B.gguf", shards=2)
    settings = json.dumps({"downloadsFolder": str(tmp_path / "ssd")})
    (studio / "settings.json").write_text(settings, encoding="utf-8-sig")
    theirs = write_gguf(jan / "llamacpp/models/org/SmolLM2-135M/model.gguf")

    found = {"a-q4_0": "LM Studio", "b": "LM Studio", "smollm2-135m-2": "Jan"}
    assert installed(empty_library) == found
    assert empty_library.resolve("smollm2-135m-2").path == theirs
    with pytest.raises(CoterieError, match="leaves it alone"):
        empty_library.remove("smollm2-135m-2")
    assert theirs.exists()


def test_finding_a_model_imports_no_heavy_library(library):
    code = """import pathlib, sys
from coterie.runtime.models.library import ModelLibrary
ModelLibrary(pathlib.Path(sys.argv[1])).prepare([None], print)
print({"huggingface_hub", "httpx2", "gguf", "llama_cpp", "numpy"} & {*sys.modules})"""
    assert subprocess.check_output([sys.executable, "-P", "-c", code, library.folder]) == b"set()\n"


def test_a_path_in_the_home_of_an_unknown_user_is_named(empty_library):
    with pytest.raises(CoterieError, match="There is no file or folder"):
        empty_library.add("~no-such-user/models/a.gguf", ignore)
