import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coterie.voice.speaking.script import Script

SAID = {
    "It costs $3.50.": "It costs 3 dollars and 50 cents.",
    "Pay £1, €0.05 or 20€ now.": "Pay 1 pound, 5 cents or 20 euros now.",
    "It raised $2.5 million and $40k.": "It raised 2.5 million dollars and 40 thousand dollars.",
    "Rooms are $80-$120/night.": "Rooms are 80 dollars to 120 dollars per night.",
    "Come at 3:05 p.m. or 9am, not 14:00.": "Come at 3 oh 5 PM or 9 AM, not 14 hundred.",
    "It is due on 2027-03-01.": "It is due on March 1st, 20 27.",
    "Born on Jan 22, 1905 in Ohio.": "Born on January 22nd, 19 oh 5 in Ohio.",
    "See you on 7 May 2008.": "See you on the 7th of May 2008.",
    "World War II ended in 1945.": "World War 2 ended in 19 45.",
    "Henry VIII is not from the 1990s.": "Henry the 8th is not from the 19 nineties.",
    "The sum is 1250.": "The sum is 1250.",
    "It is -4°C with 10-20 km/h winds.": (
        "It is minus 4 degrees Celsius with 10 to 20 kilometres per hour winds."
    ),
    "Add 1/2 cup, 1 kg and 2 tbsp.": "Add 1 half cup, 1 kilogram and 2 tablespoons.",
    "So 17 * 23 = 391.": "So 17 times 23 equals 391.",
    "Ask Dr. Lee, e.g. at St. Mary.": "Ask Doctor Lee, for example at Saint Mary.",
    "Call 555-010-0199 today.": "Call 5 5 5, 0 1 0, 0 1 9 9 today.",
    "Use **bold**, _this_ and `snake_case` in v1.2.3.": "Use bold, this and snake_case in v1.2.3.",
    "Read [the guide](https://a.org/x?y=1) first.": "Read the guide first.",
    "Go to https://www.example.org/a/b?c=1.": "Go to example dot org.",
    "Well done 🎉 &amp; thanks\\!": "Well done & thanks!",
}
REPLY = """## Steps
1. Open it.
- Then *wait*.

```python
print("Never. Said.")
```

| Name | Price |
|---|---|
| Tea | $2 |

---
That is all.

Source: menu.pdf, page 2"""


def script(is_english=True):
    return Script(is_english=is_english, code_notice="Code.")


def lines_of(*fragments, script=script):
    made = script()
    return [line for fragment in fragments for line in made.feed(fragment)] + made.finish()


@pytest.mark.parametrize(("written", "said"), SAID.items())
def test_text_is_said_as_a_person_would(written, said):
    assert [line.spoken for line in lines_of(written)] == [said]


def test_layout_code_and_sources_are_not_read_out():
    spoken = [line.spoken for line in lines_of(REPLY) if line.spoken]
    assert spoken == [
        *["Steps", "1. Open it.", "Then wait.", "Code."],
        *["Name, Price", "Tea, 2 dollars", "That is all."],
    ]


def test_other_languages_keep_their_numbers_for_their_own_voice():
    [line] = lines_of("Das kostet **3,50 €**.", script=lambda: script(is_english=False))
    assert line.spoken == "Das kostet 3,50 €."


WORDS = " ".join([*SAID, REPLY]).split(" ")
texts = st.lists(st.sampled_from(WORDS), max_size=25).map(" ".join) | st.sampled_from(
    [*SAID, REPLY]
)


@settings(max_examples=200)
@given(texts | st.text(max_size=40), st.data())
def test_every_chunking_gives_the_same_speech(text, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    fragments = [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    assert lines_of(*fragments) == lines_of(text)
    assert "".join(line.source for line in lines_of(text)) == text


@settings(max_examples=200)
@given(texts)
def test_an_opening_is_always_the_start_of_its_line(text):
    made, lines, done = script(), lines_of(text), 0
    for character in text:
        done += len(made.feed(character))
        if opening := made.opening():
            assert lines[done].spoken.startswith(opening.spoken.rpartition(" ")[0])
