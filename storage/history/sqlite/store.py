"""Chats in one SQLite database."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection, text
from sqlmodel import col, delete, func, select, true, update

from coterie.storage.history import records
from coterie.storage.history.decoding import CHAT, MESSAGE, decode
from coterie.storage.history.search import Query, terms
from coterie.storage.history.sqlite import tables
from coterie.storage.history.sqlite.database import Database
from coterie.storage.history.sqlite.tables import KEYS_PER_CHAT, SEARCH, ChatRow, MessageRow
from coterie.storage.history.store import SearchHit, UnknownChatError
from coterie.storage.messages import Chat, Message

# The newest matching key of each of the most recently active chats.
_BEST_MATCHES = text(f"""
    WITH found(key) AS (
        SELECT rowid FROM search WHERE search MATCH :phrases
        UNION ALL SELECT value FROM json_each(:unindexed)
    ), best(chat_key, key) AS (
        SELECT key & -{KEYS_PER_CHAT}, max(key) FROM found GROUP BY 1
    ), recent AS (
        SELECT best.key, chat.body FROM best JOIN chat ON chat.key = best.chat_key
        ORDER BY chat.updated_at DESC, chat.id LIMIT :limit
    )
    SELECT recent.body, message.body FROM recent LEFT JOIN message USING (key)
""")


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.location = path
        self._database = Database(path)

    @property
    def problems(self) -> Sequence[str]:
        return tuple(self._database.problems)

    def chats(self) -> list[Chat]:
        return sorted(self._database.read(_chats), key=records.recency)

    def chat(self, chat_id: str) -> Chat:
        return self._database.read(lambda db: _find(db, chat_id)[1])

    def messages(self, chat_id: str) -> list[Message]:
        return self._database.read(lambda db: _messages(db, _find(db, chat_id)[0]))

    def create(self, chat: Chat, messages: Sequence[Message] = ()) -> None:
        def work(db: Connection) -> None:
            if db.scalar(select(ChatRow.key).where(ChatRow.id == chat.id)):
                raise records.ChatExistsError(chat.id)
            key = (db.scalar(select(func.max(ChatRow.key))) or 0) + KEYS_PER_CHAT
            tables.insert_chat(db, key, chat, messages)

        records.check_new_chat(chat, messages)
        self._database.write(work)

    def append(self, message: Message) -> None:
        def work(db: Connection, key: int, chat: Chat) -> None:
            if _message_key(db, key, message.id):
                raise records.MessageExistsError(message.id)
            own = col(MessageRow.key).between(key, tables.last_key(key))
            latest = db.scalar(select(func.max(MessageRow.key)).where(own)) or key
            tables.insert_messages(db, key, latest + 1, [message])
            _save(db, key, records.continued(chat, message))

        self._change(message.chat_id, work)

    def update(self, message: Message) -> None:
        def work(db: Connection, chat_key: int, _: Chat) -> None:
            if not (key := _message_key(db, chat_key, message.id)):
                raise records.UnknownMessageError(message.id)
            db.execute(
                update(MessageRow).where(col(MessageRow.key) == key), tables.message_values(message)
            )
            _index(db, key, tables.searchable(message))

        self._change(message.chat_id, work)

    def set_head(self, chat_id: str, message_id: str) -> None:
        def work(db: Connection, key: int, chat: Chat) -> None:
            if not _message_key(db, key, message_id):
                raise records.UnknownMessageError(message_id)
            _save(db, key, replace(chat, head=message_id))

        self._change(chat_id, work)

    def rename(self, chat_id: str, title: str) -> None:
        def work(db: Connection, key: int, chat: Chat) -> None:
            _save(db, key, replace(chat, title=title))
            _index(db, key, terms(title))

        self._change(chat_id, work)

    def delete(self, chat_id: str) -> None:
        self._change(chat_id, lambda db, key, _: _erase(db, [key]))
        self._database.empty_log()

    def delete_unchanged(self, fingerprints: Mapping[str, str]) -> bool:
        def work(db: Connection) -> bool:
            keys = []
            for chat_id, expected in fingerprints.items():
                key, chat = _find(db, chat_id)
                if records.fingerprint(chat, _messages(db, key)) != expected:
                    return False
                keys.append(key)
            _erase(db, keys)
            return True

        deleted = self._database.write(work)
        self._database.empty_log()
        return deleted

    def search(self, query: str, limit: int = 50) -> list[SearchHit]:
        wanted = Query(query)
        if not wanted.phrases or limit < 1:
            return []
        hits = self._database.read(lambda db: _search(db, wanted, min(limit, sys.maxsize)))
        return sorted(hits, key=lambda hit: records.recency(hit.chat))

    def close(self) -> None:
        self._database.close()

    def _change(self, chat_id: str, work: Callable[[Connection, int, Chat], None]) -> None:
        self._database.write(lambda db: work(db, *_find(db, chat_id)))


def _chats(db: Connection) -> list[Chat]:
    return [decode(CHAT, body) for body in db.scalars(select(ChatRow.body)).all()]


def _find(db: Connection, chat_id: str) -> tuple[int, Chat]:
    statement = select(ChatRow.key, ChatRow.body).where(ChatRow.id == chat_id)
    if not records.is_chat_id(chat_id) or not (row := db.execute(statement).first()):
        raise UnknownChatError(chat_id)
    return row.key, decode(CHAT, row.body)


def _messages(db: Connection, chat_key: int) -> list[Message]:
    key = col(MessageRow.key)
    statement = select(MessageRow.body).where(key.between(chat_key, tables.last_key(chat_key)))
    return [decode(MESSAGE, body) for body in db.scalars(statement.order_by(key)).all()]


def _message_key(db: Connection, chat_key: int, message_id: str) -> int | None:
    return db.scalar(
        select(MessageRow.key).where(MessageRow.chat_key == chat_key, MessageRow.id == message_id)
    )


def _save(db: Connection, key: int, chat: Chat) -> None:
    db.execute(update(ChatRow).where(col(ChatRow.key) == key), tables.chat_values(chat))


def _index(db: Connection, key: int, new_terms: str) -> None:
    changed = update(SEARCH).where(SEARCH.c.rowid == key, SEARCH.c.terms != new_terms)
    db.execute(changed.values(terms=new_terms))


def _erase(db: Connection, chat_keys: Iterable[int]) -> None:
    for key in sorted(chat_keys):
        db.execute(delete(SEARCH).where(SEARCH.c.rowid.between(key, tables.last_key(key))))
        db.execute(delete(MessageRow).where(col(MessageRow.chat_key) == key))
        db.execute(delete(ChatRow).where(col(ChatRow.key) == key))
    # FTS5 only marks words as deleted. They leave the file when the index is merged.
    db.exec_driver_sql("INSERT INTO search(search) VALUES ('optimize')")


def _search(db: Connection, query: Query, limit: int) -> list[SearchHit]:
    streaming = select(MessageRow.key, MessageRow.body).where(col(MessageRow.streaming) == true())
    unindexed = [
        key
        for key, body in db.execute(streaming).all()
        if query.matches(terms(decode(MESSAGE, body).text))
    ]
    # Terms hold no quotation marks, so nothing in them is taken for FTS5 syntax.
    phrases = " ".join(f'"{phrase}"*' for phrase in query.phrases)
    values = {"phrases": phrases, "unindexed": records.encode(unindexed), "limit": limit}
    return [
        query.hit(decode(CHAT, chat), decode(MESSAGE, message) if message else None)
        for chat, message in db.execute(_BEST_MATCHES, values).all()
    ]
