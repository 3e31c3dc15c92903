"""Whole turns in the window, beside the time that bare llama.cpp needs for their tokens.

After each turn, the bare library evaluates as many new prompt tokens at the same depth, and takes
one step for each output token. Messages are pasted, so nothing of them is evaluated ahead.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from statistics import median

from coterie.runtime.models.local import LocalModel
from coterie.runtime.models.seam import Finished
from tests.bench import setup
from tests.support.turns import add_agent, write

TOOL = '''
from coterie.tools.native import read_only

@read_only
def parcel_status(number: int) -> str:
    """Find where a parcel is."""
    return f"Parcel {number} is in Leeds and arrives on Friday."
'''
LOG = " ".join(f"On day {n} we walked {n * 3} miles and saw {n % 5 + 2} herons." for n in range(30))
TURNS = {
    "Chat": ["Why is the sea salty?", "How do magnets work?", "Who was Ada Lovelace?"],
    "Chat, with a long message": [f"@general {ask}\n{LOG}" for ask in ("Sum up:", "Retell:")],
    "A tool": [f"@parcels Where is parcel {number}?" for number in (4471, 902, 15530)],
}


@cache
def bare_model(path, threads):
    from llama_cpp import Llama

    options = {"n_threads": threads, "n_threads_batch": threads}
    return Llama(str(path), n_ctx=4096, verbose=False, **options)


def bare_seconds(path, threads, calls):
    model, seconds = bare_model(path, threads), 0
    for usage in calls:
        model.n_tokens = min(model.n_tokens, usage.cached_tokens)
        model.eval([1000] * (usage.cached_tokens - model.n_tokens))
        began = time.perf_counter()
        model.eval([1000] * (usage.prompt_tokens - usage.cached_tokens))
        for _ in range(usage.output_tokens - 1):
            model.eval([1000])
        seconds += time.perf_counter() - began
    return seconds


def record_calls():
    calls, stream = [], LocalModel.stream

    async def recorded(self, request):
        async for event in stream(self, request):
            calls.extend([event.usage] if isinstance(event, Finished) else [])
            yield event

    LocalModel.stream = recorded
    return calls


def main():
    args, calls = setup.parser(__doc__).parse_args(), record_calls()
    with setup.fresh_home(args.model, temperature=0, max_tokens=48) as paths:
        write(paths.tools / "parcels.py", TOOL)
        add_agent(paths.home, "parcels", "Tracks parcels.", tools="parcel_status")
        with (
            setup.launched(paths) as driver,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as bare,
        ):
            model = (
                driver.app.library.resolve(args.model).path,
                driver.window.session.loaded.threads,
            )
            print("| Turn | New prompt tokens | Output tokens | Coterie | Limit | Ratio (1.15) |")
            for kind, texts in TURNS.items():
                rows = []
                for text in texts:
                    driver.click("New chat")
                    setup.wait_for_idle_engine(paths)
                    calls.clear()
                    driver.composer.edit.setPlainText(text)
                    own_s = driver.send().total_s
                    setup.wait_for_idle_engine(paths)
                    limit_s = bare.submit(bare_seconds, *model, calls).result()
                    new = sum(usage.prompt_tokens - usage.cached_tokens for usage in calls)
                    written = sum(usage.output_tokens for usage in calls)
                    rows.append((new, written, own_s, limit_s, own_s / limit_s))
                figures = "{:.0f} | {:.0f} | {:.1f} s | {:.1f} s | {:.2f}"
                print(f"| {kind} | {figures.format(*map(median, zip(*rows, strict=True)))} |")


if __name__ == "__main__":
    main()
