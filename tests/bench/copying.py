"""Replies that copy much or little of the message, in the window and on llama-server in turns."""

from collections import defaultdict
from statistics import median

from tests.bench import setup
from tests.bench.llama_server import LlamaServer
from tests.bench.turns import own_turn, peer_turn

TOKENS = 90
NOTICE = (
    "Residents are reminded that the water supply to Block C will be turned of on Monday between "
    "8 am and 1 pm while the main valve is replaced. Please fill a kettle and a few bottles the "
    "night before, and keep all taps closed untill the caretaker has knocked on your door. The "
    "laundry room in Block A stays open as usual, and the lifts are not effected."
)
CODE = """def overdue(loans, today):
    late = []
    for loan in loans:
        if loan.returned is None and loan.due < today:
            days = (today - loan.due).days
            late.append((loan.member, loan.title, days))
    late.sort(key=lambda entry: entry[2], reverse=True)
    return late
"""
MESSAGES = {
    "Proofread a notice": f"Correct the mistakes in this notice.\n\n{NOTICE}",
    "Answer from a notice": f"{NOTICE}\n\nWhat should residents do, and what stays open?",
    "Edit a function": f"Make this skip loans that were renewed.\n\n{CODE}",
    "Explain": "How do vaccines train the immune system?",
}


def one_round(driver, paths, peers, rates):
    instructions = driver.app.agents.roster().require("general").definition.instructions
    system = {"role": "system", "content": instructions}
    for label, text in MESSAGES.items():
        driver.click("New chat")
        driver.composer.choose_agent("general")
        own = own_turn(driver, paths, text)[1]
        rates[label].append([own, *(peer_turn(p, [system], text, TOKENS)[1] for p in peers)])


def main():
    parser = setup.parser(__doc__)
    parser.add_argument("--llama-server", required=True)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    rates = defaultdict(list)
    with (
        setup.fresh_home(args.model, temperature=0, max_tokens=TOKENS) as paths,
        setup.launched(paths) as driver,
        LlamaServer(args.llama_server, gguf := driver.app.library.resolve(args.model).path) as peer,
    ):
        for _ in range(args.rounds):  # A server that speculates would remember the last round.
            with LlamaServer(args.llama_server, gguf, "--spec-default") as speculating:
                one_round(driver, paths, (peer, speculating), rates)
    print("| Tokens a second | Coterie | Peer | Peer, with --spec-default |")
    for label, rounds in rates.items():
        columns = zip(*rounds, strict=True)
        print(f"| {label} |", *(f"{median(c):.1f} ({min(c):.0f}-{max(c):.0f}) |" for c in columns))


if __name__ == "__main__":
    main()
