"""Sentences about running text."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.runtime.grounding.check.checker import Checker
from coterie.runtime.grounding.check.unbacked import is_unbacked
from coterie.runtime.grounding.evidence import Finding
from coterie.storage.messages import Data, Record, Source, ToolCall

PAGES = [
    "The landlord is Priya Raman. The tenant is Joel Okafor. The rent is £940 a month, and the "
    "deposit is £1,410. The tenancy ends on 30 June 2032.",
    "Pets are not allowed. Smoking is permitted in the garden. Give "
    "60 days of notice before leaving.",
]


def check(sentence, question="What does the lease say?"):
    records = (Record({"text": t}, Source("/a/lease.pdf", n)) for n, t in enumerate(PAGES, 1))
    finding = Finding(ToolCall("search", {"query": question}), Data(tuple(records), prose=True))
    return Checker(question, [finding], date(2031, 5, 5)).check(sentence)


@pytest.mark.parametrize(
    ("sentence", "record"),
    [
        ("The rent is £940 per month.", 0),
        ("Your deposit is 1410 pounds.", 0),
        ("The tenancy ends on June 30, 2032.", 0),
        ("Priya Raman is the landlord.", 0),
        ("According to the lease, pets are prohibited.", 1),
        ("You need to give 60 days of notice.", 1),
    ],
)
def test_a_true_sentence_passes_and_cites_its_passage(sentence, record):
    verdict = check(sentence)
    assert verdict.faults == ()
    assert {citation.record for citation in verdict.citations} == {record}


def test_a_text_that_forbids_something_is_not_silent_about_it():
    assert check("The text does not mention whether pets are allowed.").faults


@pytest.mark.parametrize(
    "sentence",
    [
        "The rent is £950.",
        "The rent is $940.",
        "The rent is £1,410.",
        "The deposit is £940.",
        "The parking fee is £940.",
        "The landlord is Joel Okafor.",
        "The landlord is Maria Silva.",
        "The tenancy ends on 30 July 2032.",
        "Pets are allowed.",
        "The text says that smoking is not permitted in the garden.",
        "Smoking is not permitted in the garden.",
        "Give 60 weeks of notice.",
        "Give 60 days of notice after leaving.",
        "The flat has a balcony and a dishwasher.",
    ],
)
def test_an_unsupported_sentence_fails(sentence):
    assert check(sentence, "What is the parking fee?").faults


def test_silence_may_be_reported_only_where_the_text_is_silent():
    assert not check("The text does not mention parking.").faults
    assert check("The text does not mention the deposit.").faults


@pytest.mark.parametrize(
    ("question", "denial"),
    [
        ("How much is the deposit?", "The text does not mention the exact amount of the deposit."),
        ("How much is the deposit?", "The text does not mention a security deposit."),
        ("When does the tenancy end?", "The text does not specify a termination date."),
        ("Who is the landlord?", "There is no information about the owner's identity."),
        ("Where is smoking permitted?", "The text does not mention a designated smoking zone."),
        ("How much notice before leaving the flat?", "The text does not mention the flat."),
        ("Are pets allowed?", "The text does not discuss pets."),
        ("Are pets allowed?", "The text does not say that pets are allowed."),
        ("Is there parking, and what is the rent?", "It does not state the precise rent."),
    ],
)
def test_what_was_asked_cannot_be_denied_where_a_passage_holds_it(question, denial):
    assert check(denial, question).faults


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        ("Does the lease allow parking?", "The lease does not mention parking."),
        ("What is the landlord's phone number?", "The text does not mention a phone number."),
        ("Is the garden shared?", "The text does not say whether the garden is shared."),
        ("What are the rent, the deposit and the tax?", "The text does not mention the tax."),
        ("Are pets allowed?", "According to the text, pets are not allowed."),
        ("Are pets allowed?", "The text says that pets are not allowed."),
    ],
)
def test_a_true_denial_stands_beside_words_that_the_passages_share(question, sentence):
    assert not check(sentence, question).faults


WORDS = "The text does not mention no rent deposit pets £940 page 1 Priya is , and . ? yes"
SENTENCES = st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join)


@given(SENTENCES | st.text(max_size=30), SENTENCES)
def test_any_sentence_gets_a_verdict_within_its_bounds(sentence, question):
    verdict = check(sentence, question)
    spans = (*verdict.citations, *verdict.faults)
    assert all(0 <= span.start <= span.end <= len(sentence) for span in spans)


@pytest.mark.parametrize(
    ("sentence", "unbacked"),
    [
        ("You're welcome!", False),
        ("Which city do you mean?", False),
        ("I can't check that today.", False),
        ("It is 18 degrees in Oslo.", True),
        ("It is sunny in Oslo right now.", True),
        ("I've turned the light on.", True),
        ("Your order has been cancelled.", True),
        ("Done!", True),
        ("I'll send it to him.", True),
    ],
)
def test_what_cannot_be_said_without_a_tool(sentence, unbacked):
    assert is_unbacked(sentence, "What is the weather in Oslo?") == unbacked


def test_only_the_end_of_a_long_paste_is_read():
    paste = "Room 41. " + "Some words. " * 150_000 + "Room 52."
    assert not is_unbacked("You wrote of room 52.", paste)
    assert is_unbacked("You wrote of room 41.", paste)
