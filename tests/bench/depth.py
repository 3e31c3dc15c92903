"""A short turn in the window as one chat grows long, in turns with llama-server."""

import time
from statistics import median

from tests.bench import setup
from tests.bench.engine import filler
from tests.bench.llama_server import LlamaServer

TOKENS = 48
ADDED_WORDS = [250, 750, 1000]
ASKS = [f"Now write a long story about {whom}." for whom in ("a sailor", "a baker", "a fox")]


def own_turn(driver, paths, text):
    setup.wait_for_idle_engine(paths)
    driver.composer.edit.setPlainText(text)
    timed = driver.send(timeout_s=900)
    setup.wait_for_idle_engine(paths)
    usage = timed.reply.usage
    rate = (usage.output_tokens - 1) / (timed.total_s - timed.first_token_s)
    return timed.first_token_s, rate, usage.prompt_tokens


def peer_turn(server, thread, text, tokens=TOKENS):
    thread.append({"role": "user", "content": text})
    began, reply = time.perf_counter(), server.stream(thread, max_tokens=tokens, temperature=0)
    pieces = [(time.perf_counter(), piece) for piece in reply]
    thread.append({"role": "assistant", "content": "".join(piece for _, piece in pieces)})
    return pieces[0][0] - began, (len(pieces) - 1) / (time.perf_counter() - pieces[0][0])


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
            reading = own_turn(driver, paths, cargo)[0], peer_turn(server, thread, cargo)[0]
            turns = [own_turn(driver, paths, ask) + peer_turn(server, thread, ask) for ask in ASKS]
            first, rate, context, peer_first, peer_rate = map(median, zip(*turns, strict=True))
            print(
                f"| {context:,} | {first:.2f} s | {peer_first:.2f} s | {rate:.1f} | "
                f"{peer_rate:.1f} | {reading[0]:.0f} s | {reading[1]:.0f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
