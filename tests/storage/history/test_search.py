from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coterie.storage.errors import CoterieError
from coterie.storage.history.search import Query, terms
from coterie.storage.history.stores import open_store
from tests.support.history import KINDS, add_chat

CASES = [
    # The text, queries that find it, and queries that do not.
    ("The Education of a cat", ["EDUC", "cat the", "a", "ed", '"cat"', "cat?"], ["duc", "cat dog"]),
    ("Un café à Łódź", ["cafe", "CAFÉ", "cafe\u0301", "lodz"], ["cafes"]),
    ("Straße İstanbul ılık ΟΔΌΣ", ["STRASSE", "istanbul", "ILIK", "οδος"], []),
    ("Ёлка в Москве", ["елка", "МОСКВ"], ["осква"]),
    ("我明天去北京开会", ["北", "北京", "会", "去北京开", "开会 明天"], ["京北", "北开"]),
    ("東京でPythonのガイドを読む", ["python", "でpy", "ガイド", "ｶﾞｲﾄﾞ", "Ｐｙ"], ["カイト"]),
    ("내일 서울에서 만나요", ["서울", "에서", "만"], ["소울"]),
    ("ฉันชอบกินข้าวผัด", ["ข้าว", "ชอบ"], ["ขาว"]),
    ("मुझे हिन्दी किताब चाहिए", ["हिन्दी", "कि", "किताब"], ["कातिब", "का"]),
    ("قرأت الكِتَاب", ["كتاب", "قرأت"], ["كاتب"]),
    ("I use C++ & foo_bar.py for $5 🎉", ["c++", "foo_bar", "bar.py", "$5", "🎉"], ["c#", "🎈"]),
    ("don’t go near or not", ["don't", "NEAR OR NOT", "go*", "-go", "(go", "^go"], ["go AND"]),
    ("plain words", [], ["", " ", "*", '"', "%", "_", "terms:plain", "plain OR x", "\0"]),
]


@pytest.mark.parametrize(("text", "finding", "missing"), CASES, ids=range(len(CASES)))
def test_queries_are_plain_words_in_any_script(store, text, finding, missing):
    add_chat(store, text, title="")
    assert [query for query in finding + missing if store.search(query)] == finding
    assert not store.problems


def test_all_words_must_be_in_the_title_or_in_one_message(store):
    add_chat(store, "red", "green", title="blue")
    assert not store.search("red green")
    assert not store.search("blue red")
    [hit] = store.search("blue")
    assert (hit.message_id, hit.snippet) == (None, "blue")


def test_a_long_chat_does_not_crowd_out_the_others(store):
    old = add_chat(store, "common", updated_at=1.0)
    long = add_chat(store, *["common"] * 500, updated_at=2.0)
    assert [hit.chat for hit in store.search("common", limit=2)] == [long, old]


@pytest.mark.parametrize(
    ("filler", "word", "query"), [("Straße\n", "Café", "cafe"), ("我们", "北京", "北京")]
)
def test_the_snippet_is_one_short_line_around_the_match(store, filler, word, query):
    add_chat(store, filler * 3000 + word + filler * 3000)
    [hit] = store.search(query)
    assert word in hit.snippet[:45]
    assert hit.snippet[0] == hit.snippet[-1] == "…"
    assert "\n" not in hit.snippet
    assert len(hit.snippet) < 150


def test_the_longest_query_works_and_a_longer_one_is_refused(store):
    text = " ".join(chr(0x4E00 + number) for number in range(500))
    add_chat(store, text)
    assert store.search(text)
    with pytest.raises(CoterieError, match="1,000 characters"):
        store.search(text + " x")


def test_every_character_of_a_term_is_one_that_the_index_keeps(store):
    symbols = "".join(map(chr, range(128)))
    add_chat(store, " ".join(symbols))
    assert all(store.search(each) for each in symbols if terms(each))


TEXT = st.text(st.characters() | st.sampled_from("ab 東京+\"*'\0é"), max_size=12)


@pytest.mark.parametrize("kind", KINDS)
def test_the_stores_agree_with_the_matching_rule(kind, tmp_path):
    @settings(max_examples=150)
    @given(TEXT, TEXT, TEXT, TEXT)
    def check(before, inner, after, other):
        text = f"{before} {inner} {after}"
        chat = add_chat(store, text, title="")
        assert bool(store.search(inner)) == bool(Query(inner).phrases)
        for query in (other, inner[1:], inner[:-1]):
            expected = bool(Query(query).phrases) and Query(query).matches(terms(text))
            assert bool(store.search(query)) == expected
        store.delete(chat.id)

    with closing(open_store(kind, tmp_path)) as store:
        check()
        assert not store.problems


def test_any_limit_is_accepted(store):
    add_chat(store, "Hello")
    assert len(store.search("hello", 10**20)) == 1
