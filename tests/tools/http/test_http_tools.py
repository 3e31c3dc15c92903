import json
import logging
from contextlib import suppress
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.errors import CoterieError
from coterie.storage.messages import ToolCall
from coterie.tools.folder import FolderTools
from coterie.tools.http.curator import Layout
from coterie.tools.http.definition import parse_definition
from coterie.tools.http.request import build_request
from coterie.tools.http.source import HttpTool
from coterie.tools.seam import Caller, ToolError
from coterie.tools.secrets import Secrets, store_secret
from coterie.tools.toolbox import Toolbox
from tests.support.keyrings import memory_keyring  # noqa: F401
from tests.support.turns import write
from tests.support.web import web_server

HEAD = 'description = "Look up an order."\n'
URL = 'url = "https://a.example"\nmethod = "POST"\n'
DRAFT_3 = "http://json-schema.org/draft-03/schema#"


@pytest.fixture
def toolbox(tmp_path):
    return Toolbox([FolderTools(tmp_path)])


async def call(toolbox, name="shop", **arguments):
    async def allow(_):
        return "once"

    return await toolbox.run(ToolCall(name, arguments), Caller(ask=allow))


@given(st.text(min_size=1), st.text())
def test_arguments_stay_data(name, words):
    tool = parse_definition(HEAD + 'url = "https://shop.example/a/{name}/b?q={words}&n=1"', "shop")
    try:
        url = urlsplit(build_request(tool, {"name": name, "words": words}, Secrets()).url)
    except ToolError:
        assert "." in name or not name.strip()
        return
    assert (url.netloc, url.fragment) == ("shop.example", "")
    assert [*map(unquote, url.path.split("/"))] == ["", "a", name, "b"]
    assert parse_qs(url.query, keep_blank_values=True) == {"q": [words], "n": ["1"]}


async def test_a_post_asks_first_and_carries_what_the_host_fixed(toolbox, tmp_path):
    with web_server(lambda _: {"id": 5}) as server:
        schema = '[parameters.properties]\nitem = {type = "string"}\nuser = {type = "string"}'
        rest = f'method = "post"\nurl = "{server.url}"\nfixed = {{user = "ana"}}\n{schema}'
        write(tmp_path / "shop.toml", HEAD + rest)
        assert [*toolbox.specs()[0].parameters["properties"]] == ["item"]
        assert (await toolbox.run(ToolCall("shop", {"item": "tea"}))).refused
        assert (await call(toolbox, item="tea", user="root")).is_error
        assert (await call(toolbox, item='te"a')).text == '{"id":5}'
    assert [json.loads(seen.body) for seen in server.seen] == [{"item": 'te"a', "user": "ana"}]


@pytest.mark.parametrize("status", [200, 401])
async def test_secrets_reach_the_server_and_nothing_else(
    toolbox, tmp_path, monkeypatch, caplog, status
):
    monkeypatch.setenv("SHOP_KEY", "key/from+env=1")
    store_secret("SHOP_TOKEN", "token-from-keyring")
    caplog.set_level(logging.DEBUG)
    with web_server(lambda seen: (status, [seen.path, seen.headers], {})) as server:
        url = f'url = "{server.url}/?key=${{SHOP_KEY}}&q={{q}}"\n'
        write(tmp_path / "shop.toml", HEAD + url + 'headers = {X-Token = "${SHOP_TOKEN}"}')
        result = await call(toolbox, q="${SHOP_KEY}")
    [seen] = server.seen
    assert parse_qs(seen.path[2:]) == {"key": ["key/from+env=1"], "q": ["${SHOP_KEY}"]}
    assert seen.headers["x-token"] == "token-from-keyring"
    shown = f"{result} {toolbox.specs()} {caplog.text}"
    assert "[secret]" in result.text
    assert "from-keyring" not in shown
    assert "env%3D" not in shown


async def test_errors_and_redirects_are_explained(toolbox, tmp_path):
    with web_server(lambda _: "elsewhere") as other:
        answers = {
            "/gone": (404, "No such order", {}),
            "/away": (302, "", {"location": other.url}),
            "/near": (302, "", {"location": "/fine"}),
            "/huge": "x" * 11_000_000,
            "/fine": {"ok": True},
        }
        with web_server(lambda seen: answers[seen.path]) as server:
            write(tmp_path / "shop.toml", f'{HEAD}url = "{server.url}/{{page}}"')
            texts = [(await call(toolbox, page=page[1:])).text for page in answers]
    expected = ["404 Not Found: No such order", "not followed", "ok", "larger than 10 MB", "ok"]
    assert all(map(str.__contains__, texts, expected, strict=True)), texts
    assert other.seen == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('url = "https://{host}/a"', "cannot choose the host"),
        ('url = "https://a.example{path}"', "cannot choose the host"),
        ('url = "file:///a"', "must start with https://"),
        ('urll = "https://a.example"', "did you mean 'url'"),
        ("url = https://a.example", "TOML"),
        (URL + '"tags[]" = 1', "no key 'tags[]'"),
        (URL + f"body = '{'[' * 41}{']' * 41}'", "more than 40 levels"),
        (URL + f"body = '{'[' * 300}{']' * 300}'", "`body` is wrong"),
        (URL + """body = '{"a": "\\ud800"}'""", "`body` is wrong"),
        (URL + f'parameters = {{"$schema" = "{DRAFT_3}", required = true}}', "must be a list"),
    ],
)
def test_a_malformed_file_is_named_and_the_others_work(toolbox, tmp_path, text, said):
    write(tmp_path / "bad.toml", HEAD + text)
    good = (HEAD + 'URL = "https://a.example"\n').replace("\n", "\r\n")
    (tmp_path / "good.TOML").write_bytes(good.encode("utf-8-sig"))
    [problem] = toolbox.problems()
    assert (problem.origin, said in problem.message) == ("tools/bad.toml", True)
    assert [spec.name for spec in toolbox.specs()] == ["good"]


async def test_the_weather_example_is_off_until_turned_on(toolbox, tmp_path):
    assert toolbox.specs(["weather"]) == ()
    FolderTools(tmp_path).set_enabled("weather", True)
    sunny = [{"value": "Sunny"}]
    hours = [{"weatherDesc": sunny, "chanceofrain": str(n)} for n in (0, 5, 40, 9, 0)]
    day = {"date": "2031-05-05", "maxtempC": "21", "maxtempF": "70", "hourly": hours}
    with web_server(lambda _: {"weather": [day, day]}) as server:
        file = tmp_path / "weather.toml"
        write(file, file.read_text().replace("https://wttr.in", server.url))
        fields = (await call(toolbox, "weather", city="São Paulo")).data.records[1].fields
    assert (fields["day"], fields["high"], fields["chance of rain"]) == (
        "tomorrow",
        "21 °C (70 °F)",
        "40%",
    )


def test_a_file_pasted_from_a_web_page_can_be_turned_off(toolbox, tmp_path):
    write(tmp_path / "shop.toml", (HEAD + URL).replace(" ", "\N{NO-BREAK SPACE}"))
    FolderTools(tmp_path).set_enabled("shop", False)
    assert (toolbox.specs(), toolbox.problems()) == ((), [])


async def test_a_page_with_many_unclosed_tags_is_read_to_its_end(toolbox, tmp_path):
    page = 200, "<font>." * 300 + "Shipped", {"content-type": "text/html"}
    with web_server(lambda _: page) as server:
        write(tmp_path / "shop.toml", f'{HEAD}url = "{server.url}"')
        assert (await call(toolbox)).text.endswith("Shipped")


KEYS = st.sampled_from(
    [
        *("url", "headers", "query", "body", "fixed", "timeout", "curator", "fields", "a", "a[]"),
        *("parameters", "properties", "required", "type", "default", "$schema", ""),
    ]
)
VALUES = st.recursive(
    st.booleans() | st.integers(-9, 9) | KEYS | st.text('{}[]"$a|.*'),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_table_gives_a_tool_or_a_message(table):
    text = tomlkit.dumps({"description": "A.", "url": "https://a.example", "method": "PUT"} | table)
    with suppress(CoterieError):
        [spec] = HttpTool(parse_definition(text, "shop"), "tools/shop.toml").specs()
        assert spec.parameters["type"] == "object"


@given(st.lists(st.integers(-99, 99), min_size=1), VALUES, st.text("a0*.[]-"))
def test_a_curators_paths_pick_and_fold_and_survive_any_answer(numbers, other, path):
    layout = Layout(summary={"rain": "{days[*].mm|sum} of {days.*|count}", "last": "days.-1.mm"})
    summary = layout.shape({"days": [{"mm": n} for n in numbers]}).summary
    assert summary == {"rain": f"{sum(numbers)} of {len(numbers)}", "last": str(numbers[-1])}
    with suppress(ToolError):
        Layout(records=path, fields={"most": f"{{{path}|max}}"}).shape(other)
