"""Send to first token, routing included, beside an LLM classifier and agents on llama-server."""

import json
import subprocess
import time
from collections import defaultdict
from statistics import median

from coterie.app.wiring import Coterie
from coterie.runtime.agents.definition import AgentDefinition
from tests.bench import setup
from tests.bench.llama_server import LlamaServer, PeerTeam
from tests.support.turns import COTERIE
from tests.support.window import spin

REPLY_TOKENS = 40
COOK = AgentDefinition(
    "cook",
    "Recipes, ingredients, baking and what to cook.",
    "You are a practical home cook. Give short, clear advice.",
    ("How long do I boil an egg?", "A recipe for pancakes", "What goes well with salmon?"),
)
CHATS = [
    [
        ("general", "Why do cats purr?"),
        ("writer", "Write a two-line birthday message for my aunt."),
        ("cook", "What can I cook with leeks and potatoes?"),
        ("general", "Who built the pyramids of Giza?"),
        ("general", "How tall is the largest?"),
        ("writer", "Draft a short note to cancel a gym membership."),
        ("writer", "Make it friendlier."),
        ("cook", "How long should I roast a chicken?"),
        ("general", "What causes the tides?"),
        ("writer", "Write a haiku about a quiet harbour."),
    ],
    [
        ("cook", "How do I keep rice from sticking to the pan?"),
        ("general", "What is the capital of Mongolia?"),
        ("writer", "Write a slogan for a bicycle repair shop."),
        ("general", "How does a heat pump work?"),
        ("writer", "Turn that into a limerick."),
        ("cook", "Give me a quick recipe for tomato soup."),
        ("cook", "Can I freeze it?"),
        ("general", "Why are flamingos pink?"),
        ("writer", "Draft a thank-you email to a neighbour."),
        ("cook", "What is a good substitute for buttermilk in baking?"),
    ],
]
LONG_TURN = "Summarise the following text.\n\n" + " ".join(
    f"In week {n} the crew of the {ship} repaired {n % 7 + 2} nets and landed {n * 13} crates."
    for n, ship in enumerate(["Marigold", "Petrel", "Northern Star", "Osprey"] * 10, start=1)
)


def paste(driver, text):
    """The whole message and Enter arrive together, so nothing of it is evaluated ahead."""
    driver.composer.edit.setPlainText(text)
    return first_token(driver.send())


def first_token(timed):
    if timed.error:
        raise RuntimeError(timed.error)
    return timed.first_token_s


def ask(text, chat_id):
    """Seconds from starting `coterie ask` to its first text, and the chat's id."""
    command = [*COTERIE, "ask", "--json", text]
    start, seconds = time.perf_counter(), None
    with subprocess.Popen(
        command + (["--chat", chat_id] if chat_id else []), stdout=subprocess.PIPE
    ) as process:
        for event in map(json.loads, process.stdout):
            if event["type"] == "text":
                seconds = seconds or time.perf_counter() - start
    return seconds, event["chat"]


def peer_round(args, agents, chat, times):
    start = time.perf_counter()
    with LlamaServer(args.llama_server, Coterie().library.resolve(args.model).path) as server:
        loading = time.perf_counter() - start
        times["first"].append(PeerTeam(server, agents, REPLY_TOKENS).turn(*chat[0]))
        times["cold"].append(loading + times["first"][-1])
        for agent in agents:
            PeerTeam(server, agents, 1).turn(agent.name, "Hello")
        team = PeerTeam(server, agents, REPLY_TOKENS)
        # The first turn's text is cached by now, so it is asked in other words.
        for agent, text in reworded(chat):
            time.sleep(args.pause)  # Cores that were idle start slowly, for either program.
            times["short"].append(team.turn(agent, text))
        times["long"].append(team.turn("writer", LONG_TURN))
        team = PeerTeam(server, agents, REPLY_TOKENS)
        times["no pause"] += [team.turn(agent, text) for agent, text in reworded(chat, "Now: ")]


def reworded(chat, opening="Please: "):
    (agent, text), *rest = chat
    return [(agent, opening + text), *rest]


def window_round(paths, chat, times, pause_s):
    with setup.launched(paths) as driver:
        times["first"].append(paste(driver, chat[0][1]))
        for measure, opening in (("short", "Please: "), ("no pause", "Now: "), ("typed", "So: ")):
            driver.click("New chat")
            for _, text in reworded(chat, opening):
                spin(0 if measure == "no pause" else pause_s)
                typed = measure == "typed"
                times[measure].append(
                    first_token(driver.send(text, 60)) if typed else paste(driver, text)
                )
            if measure == "short":
                spin(pause_s)
                times["long"].append(paste(driver, LONG_TURN))
            delete_chats(driver)
        chat_id = None
        for _, text in chat[:5]:
            seconds, chat_id = ask(text, chat_id)
            times["ask"].append(seconds)
        delete_chats(driver)
    times["cold"].append(ask(chat[0][1], None)[0])


def delete_chats(driver):
    """Deleting a chat clears its cached prompts, so that no measure warms the next."""
    driver.click("New chat")
    deleted = []

    async def delete(app):
        for chat in app.store.chats():
            await app.delete_chat(chat.id)

    driver.window.session.core.run(delete, deleted.append)
    setup.wait_until(lambda: deleted, timeout_s=60)


def main():
    parser = setup.parser(__doc__)
    parser.add_argument("--llama-server", required=True, help="the path of the peer's program")
    parser.add_argument("--pause", type=float, default=2, help="seconds spent reading each reply")
    args = parser.parse_args()
    ours, peer = defaultdict(list), defaultdict(list)
    for chat in CHATS:
        with setup.fresh_home(args.model, max_tokens=REPLY_TOKENS) as paths:
            library = Coterie(paths).agents
            library.save(COOK)
            agents = [library.roster().require(n).definition for n in ("general", "writer", "cook")]
            with setup.launched(paths):  # An earlier launch, which saves the fixed prefixes.
                setup.wait_for_idle_engine(paths)
            peer_round(args, agents, chat, peer)
            window_round(paths, chat, ours, args.pause)
    print(f"{'Median, ms':<52}{'Coterie':>9}{'worst':>8}{'peer':>8}{'ratio':>8}  target")
    for label, measure, peer_measure, target in (
        ("Short turns, pasted", "short", "short", "2x"),
        ("Short turns, pasted the moment a reply ends", "no pause", "no pause", ""),
        ("Short turns, typed at 60 words a minute", "typed", "short", "4x"),
        ("First turn after launch", "first", "first", "4x"),
        ("A long turn", "long", "long", "1x"),
        ("`coterie ask` beside an open window", "ask", "short", ""),
        ("`coterie ask` alone; peer includes its own start", "cold", "cold", ""),
    ):
        own, other = median(ours[measure]) * 1000, median(peer[peer_measure]) * 1000
        worst = max(ours[measure]) * 1000
        print(f"{label:<52}{own:>9.0f}{worst:>8.0f}{other:>8.0f}{other / own:>7.1f}x  {target}")


if __name__ == "__main__":
    main()
