"""A short turn in the window as one chat grows long, in turns with llama-server."""

from statistics import median

from tests.bench import setup
from tests.bench.engine import filler
from tests.bench.llama_server import LlamaServer
from tests.bench.turns import own_turn, peer_turn

TOKENS = 48
ADDED_WORDS = [250, 750, 1000]
ASKS = [f"Now write a long story about {whom}." for whom in ("a sailor", "a baker", "a fox")]


def main():
    parser = setup.parser(__doc__)
    parser.add_argument("--llama-server", required=True)
    args = parser.parse_args()
    with (
        setup.fresh_home(args.model, temperature=0, max_tokens=TOKENS) as paths,
        setup.launched(paths) as driver,
        LlamaServer(args.llama_server, driver.app.library.resolve(args.model).path) as server,
    ):
        driver.composer.choose_agent("general")
        instructions = driver.app.agents.roster().require("general").definition.instructions
        thread = [{"role": "system", "content": instructions}]
        print("| Context | First token | Peer | Tokens a second | Peer | Reading | Peer |")
        for words in ADDED_WORDS:
            cargo = f"{filler(words, salt=words)}\nWhat do the crates hold?"
            reading = own_turn(driver, paths, cargo)[0], peer_turn(server, thread, cargo, TOKENS)[0]
            turns = [
                own_turn(driver, paths, ask) + peer_turn(server, thread, ask, TOKENS)
                for ask in ASKS
            ]
            first, rate, context, peer_first, peer_rate = map(median, zip(*turns, strict=True))
            print(
                f"| {context:,} | {first:.2f} s | {peer_first:.2f} s | {rate:.1f} | "
                f"{peer_rate:.1f} | {reading[0]:.0f} s | {reading[1]:.0f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
