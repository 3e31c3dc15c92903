from coterie.storage.history.tree import MessageTree
from coterie.storage.messages import Message


def test_walks_end_where_parents_form_a_loop():
    tree = MessageTree([Message("chat", "b", "user", id="a"), Message("chat", "a", "user", id="b")])
    assert len(tree.branch(tree.latest_leaf("a"))) == 2
