"""Replies that copy much or little of the message, in the window and on llama-server in turns."""

from tests.bench import setup
from tests.bench.depth import own_turn, peer_turn
from tests.bench.llama_server import LlamaServer

TOKENS = 140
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
    "Write a function": "Write a Python function that counts the words in a file.",
    "Explain": "How do vaccines train the immune system?",
    "Tell a story": "Tell me a story about a night watchman in a museum.",
}


def main():
    parser = setup.parser(__doc__)
    parser.add_argument("--llama-server", required=True)
    args = parser.parse_args()
    with (
        setup.fresh_home(args.model, temperature=0, max_tokens=TOKENS) as paths,
        setup.launched(paths) as driver,
        LlamaServer(args.llama_server, gguf := driver.app.library.resolve(args.model).path) as peer,
        LlamaServer(args.llama_server, gguf, "--spec-default") as speculating,
    ):
        instructions = driver.app.agents.roster().require("general").definition.instructions
        system = {"role": "system", "content": instructions}
        print("| Tokens a second | Coterie | Peer | Peer, with --spec-default |")
        for label, text in MESSAGES.items():
            driver.click("New chat")
            driver.composer.choose_agent("general")
            rates = [own_turn(driver, paths, text)[1]]
            rates += [peer_turn(each, [system], text, TOKENS)[1] for each in (peer, speculating)]
            print(f"| {label} |", *(f"{rate:.1f} |" for rate in rates), flush=True)


if __name__ == "__main__":
    main()
