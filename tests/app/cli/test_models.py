import json
import sys

import pytest

from coterie.app.cli.main import main
from coterie.app.cli.progress import reporter
from coterie.runtime.models.library import Progress
from tests.support.model_files import write_gguf

pytest_plugins = ["tests.support.hub"]


@pytest.fixture
def coterie(empty_library, monkeypatch, capsys):
    monkeypatch.setenv("COTERIE_MODELS", str(empty_library.folder))
    return lambda *arguments: (main(["models", *arguments]), *capsys.readouterr())


def test_a_model_is_pulled_listed_and_removed(coterie, hub, tmp_path):
    hub.publish("o/r", write_gguf(tmp_path / "published" / "Tiny.gguf").parent)
    status, out, err = coterie("pull", "o/r")
    assert (status, out.split(":")[0]) == (0, "tiny is ready")
    assert "Downloading tiny" in err
    assert coterie("list")[1].splitlines()[-1].split()[3:] == ["mit", "installed", "pulled"]
    assert coterie("remove", "tiny")[0] == 0
    listed = json.loads(coterie("list", "--json")[1])
    assert {(model["origin"], model["installed"]) for model in listed} == {("catalog", False)}


def test_prepare_fetches_what_the_agents_name(coterie, hub, home, tmp_path, monkeypatch):
    monkeypatch.setenv("COTERIE_MODEL", str(write_gguf(tmp_path / "mine.gguf")))
    (home / "agents").mkdir(parents=True)
    (home / "agents" / "poet.md").write_text("---\ndescription: Poems\nmodel: o/r\n---\nRhyme.")
    hub.publish("o/r", write_gguf(tmp_path / "published" / "Tiny.gguf").parent)
    embedder = dict.fromkeys(["onnx/model_quantized.onnx", "tokenizer.json"], b"{}")
    hub.repositories["Xenova/all-MiniLM-L6-v2"] = embedder
    hub.repositories["Systran/faster-whisper-base"] = dict.fromkeys(
        ["model.bin", "config.json", "tokenizer.json", "vocabulary.txt"], b"{}"
    )
    status, _, err = coterie("prepare")
    assert status == 0 and "Voice is not ready" in err
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    hub.repositories["rhasspy/piper-voices"] = dict.fromkeys([voice, f"{voice}.json"], b"{}")
    status, out, _ = coterie("prepare")
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()[:-1]] == [
        "all-minilm-l6-v2",
        "mine",
        "tiny",
        "whisper-base",
        "en_us-ljspeech-medium",
    ]


@pytest.mark.parametrize("action", ["pull", "import", "remove"])
def test_a_wrong_name_fails_in_one_line(coterie, hub, action):
    status, out, err = coterie(action, "no such model")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "There is no" in err
    assert not hub.requests


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_takes_few_lines_and_keeps_notices(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    report = reporter()
    report(Progress("Refused.\x1b]0;title\x07", notice=True))
    for megabytes in range(2001):
        report(Progress("Downloading", megabytes * 10**6, 2 * 10**9))
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1 if terminal else 12)
    assert "Refused.]0;title\n" in err
    assert "Downloading: 0% of 2.0 GB" in err
