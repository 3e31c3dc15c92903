import pytest

from coterie.storage.documents.seam import Scope
from coterie.storage.messages import Text, ToolCall
from tests.support.documents import write_pdf, write_word, write_workbook
from tests.support.turns import take, write

LEASE = ["This lease is for 4 Elm Row.", "The deposit is 1,410 pounds. Pets are not allowed."]


@pytest.fixture
async def folder(app, tmp_path):
    (folder := tmp_path / "docs").mkdir()
    write_pdf(folder / "lease.pdf", LEASE)
    await app.documents.add(folder)
    return folder


async def found(app, query):
    await app.documents.library.index_folders()
    hits = app.documents.library.search(query, Scope())
    return [hit.passage.source.path.rpartition("/")[2] for hit in hits]


async def test_each_format_is_searched_and_bad_files_are_named(app, folder, tmp_path):
    write_word(folder / "a.docx", "Boiler", "The boiler is serviced each October.")
    write_workbook(folder / "b.xlsx", Stock=[["Part", "Left"], ["Sprocket", 12]])
    write(folder / "c.md", "# Bees\nThe hive was split in May.")
    write(folder / "d.HTML", "<script>x</script><p>The ferry leaves from Oban.</p>")
    write(folder / "e.py", "def rotate_keys(): ...")
    write(folder / "f.csv", "Plant,Height\nFoxglove,120\n")
    (folder / "g.txt").write_bytes("The café shuts on Mondays.".encode("utf-16"))
    write_pdf(folder / "scan.pdf", [None])
    write(folder / "broken.docx", "not a zip")
    (folder / "link.txt").symlink_to(write(tmp_path / "outside.txt", "The safe's code is 9912."))
    queries = [
        "heating service",
        "sprocket",
        "beehive split",
        "ferry",
        "rotate keys",
        "foxglove",
        "cafe",
    ]
    assert [(await found(app, query))[0][0] for query in queries] == [*"abcdefg"]
    assert await found(app, "code of the safe") == []
    problems = app.documents.library.status().problems
    assert "scanned" in problems.pop(str(folder / "scan.pdf"))
    assert "damaged" in problems.pop(str(folder / "broken.docx"))
    assert not problems


async def test_the_index_follows_changes_and_mends_itself(app, folder):
    note = write(folder / "note.txt", "The otter was seen by the weir.")
    assert await found(app, "otter") == ["note.txt"]
    write(note, "The heron stood in the reeds.")
    assert (await found(app, "otter weir"), await found(app, "heron")) == ([], ["note.txt"])
    (app.paths.documents / "folders/index.db").write_bytes(b"junk" * 2000)
    assert await found(app, "heron") == ["note.txt"]
    await app.documents.remove(folder)
    assert await found(app, "heron") == []
    assert not any(b"reeds" in file.read_bytes() for file in app.paths.documents.rglob("*.db*"))


async def test_an_answer_is_checked_and_cites_file_and_page(app, script, folder):
    script("The deposit is 1,410 pounds. It is refunded after 30 days.")
    taken = await take(app, "What does my lease say about the deposit?")
    assert taken.text == "The deposit is 1,410 pounds.\n\nSource: lease.pdf, page 2"
    [text] = [part for part in taken.reply.parts if isinstance(part, Text)]
    assert taken.results[0].data.records[text.citations[0].record].source.page == 2
    assert "found nothing" in (await take(app, "Search my files for giraffes")).text


async def test_an_attachment_belongs_to_its_chat_alone(app, script, tmp_path):
    script("Unused.")
    sheet = write(tmp_path / "costs.csv", "Item,Cost\nTea,3.50\nJam,4.25\n")
    taken = await take(app, "Total this spreadsheet", files=[sheet])
    assert taken.text.startswith("The total Cost is 7.75, over 2 rows.")
    later = await take(app, "What is the average cost?", chat=taken.reply.chat_id)
    assert later.text.startswith("The average Cost is 3.88")
    assert "no documents" in (await take(app, "Total this spreadsheet")).text
    await app.delete_chat(taken.reply.chat_id)
    assert not [*app.paths.documents.glob("chat-*")]


async def test_a_scanned_attachment_is_named_and_not_answered_from_others(
    app, script, folder, tmp_path
):
    script("The deposit is 1,410 pounds.")
    scan = write_pdf(tmp_path / "scan.pdf", [None])
    assert "scan.pdf was not read" in (await take(app, "What is the deposit?", files=[scan])).text


async def test_on_the_real_model_a_summary_draws_on_all_forty_pages(app, tmp_path):
    topics = ["harbour dredging", "ferry timetables", "bird counts", "school meals"]
    pages = [
        f"The council reviewed {topics[n // 10]} in ward {'ABCDEFGHIJ'[n % 10]}. " * 30
        for n in range(40)
    ]
    taken = await take(app, "Summarise this PDF", files=[write_pdf(tmp_path / "report.pdf", pages)])
    assert taken.calls[0][0] == "summarise_document"
    assert {(r.source.page - 1) // 10 for r in taken.results[0].data.records} == {0, 1, 2, 3}
    assert "Source: report.pdf, pages " in taken.text
    assert all(topic in taken.text for topic in topics)


@pytest.mark.parametrize("then", ["plugged in", "asked for"])
async def test_indexing_pauses_on_battery(app, tmp_path, monkeypatch, then):
    from coterie.storage.documents import shelf
    from tests.support.engine import until

    unplugged = [True]
    monkeypatch.setattr(shelf, "on_battery", lambda: bool(unplugged))
    monkeypatch.setattr(shelf, "LOOK_EVERY_S", 0.02)
    for number in range(60):
        write(tmp_path / "notes" / f"{number}.txt", f"Crate {number} holds rope.")
    library = app.documents.library
    await app.documents.add(tmp_path / "notes")
    await until(lambda: library.step and library.step.paused)
    assert library.status().files < 20
    if then == "plugged in":
        unplugged.clear()
        await until(lambda: library.status().files == 60 and not library.count_unembedded())
    else:
        await library.index_folders()
    assert (library.status().files, library.count_unembedded()) == (60, 0)


async def test_a_follow_up_draws_on_the_last_question_only_where_it_must(app, script, folder):
    script("")
    write(folder / "costs.csv", "Shop,Amount\nBakers,12\nGarage,500\nBakers,30\n")
    await app.documents.library.index_folders()
    chat = (await take(app, "What is the total in costs.csv?")).reply.chat_id
    assert "is 42" in (await take(app, "How much of that was at Bakers?", chat=chat)).text

    async def searched(follow_up):
        chat = (await take(app, "What does my lease say about pets?")).reply.chat_id
        taken = await take(app, follow_up, chat=chat, agent="documents")
        return next(p for p in taken.reply.parts if isinstance(p, ToolCall)).arguments["query"]

    assert "lease" in await searched("And when does it end?")
    assert "pets" not in await searched("Does it set a deposit in pounds?")


async def test_documents_are_listed_with_no_model(app, script, folder):
    model = script("Unused.")
    write(folder / "broken.docx", "not a zip")
    text = (await take(app, "Which documents do you have?")).text
    assert text.startswith("You have 1 document:\n- lease.pdf") and "broken.docx was not" in text
    assert model.requests == []


async def test_a_file_is_not_taken_for_one_whose_name_it_ends_in(app, script, folder):
    script("")
    write_pdf(folder / "sublease.pdf", ["The deposit is 200 pounds."])
    write(folder / "lease.pdf", "Damaged.")
    taken = await take(app, "What is the deposit in sublease.pdf?", agent="documents")
    assert taken.results[0].data.records[0].source.path == str(folder / "sublease.pdf")
