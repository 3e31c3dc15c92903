"""Decode rate through the window beside the bare library, Stop, batching, memory and idle CPU."""

import asyncio
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from statistics import median

import psutil

from coterie.app.wiring import Coterie
from tests.bench import setup
from tests.support.engine import ask, engines, request
from tests.support.window import spin

STORY = "Write a long story about a lighthouse keeper and a storm."
TOKENS = 160


def filler(words, salt=0):
    return " ".join(f"Crate {salt + n} holds blue rope." for n in range(words // 5))


def bare_rate(path, threads, prompt_tokens):
    """Greedy decoding on llama-cpp-python's own class, at the same depth and thread count."""
    from llama_cpp import Llama

    model = Llama(
        str(path),
        n_ctx=8192,
        n_threads=threads,
        n_threads_batch=threads,
        verbose=False,
    )
    tokens = model.generate(model.tokenize(filler(500).encode())[:prompt_tokens], temp=0)
    times = [time.perf_counter() for _ in zip(range(TOKENS), tokens, strict=False)]
    return (TOKENS - 1) / (times[-1] - times[0])


def decode(paths, args):
    window, bare = [], []
    with setup.launched(paths) as driver:
        path, threads = (
            driver.app.library.resolve(args.model).path,
            driver.window.session.loaded.threads,
        )
        for _ in range(args.rounds):
            driver.click("New chat")
            setup.wait_for_idle_engine(paths)
            timed = driver.send(STORY)
            usage = timed.reply.usage
            window.append((usage.output_tokens - 1) / (timed.total_s - timed.first_token_s))
            setup.wait_for_idle_engine(paths)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                bare.append(process.submit(bare_rate, path, threads, usage.prompt_tokens).result())
    print(f"Decode, tokens/s: window {_listed(window)}; bare library {_listed(bare)}")
    print(f"  ratio of medians {median(window) / median(bare):.1%} (target 95%)")


async def stop_ms(model, engine, asked, after_s):
    """From cancelling until the engine last used the CPU."""
    replying = asyncio.create_task(ask(model, asked))
    await asyncio.sleep(after_s)
    if replying.done():
        raise RuntimeError("The reply ended before it could be stopped.")
    start = busy_at = time.perf_counter()
    replying.cancel()
    with suppress(asyncio.CancelledError):
        await replying
    used = sum(engine.cpu_times()[:2])
    while time.perf_counter() - busy_at < 0.5:
        await asyncio.sleep(0.01)
        if (now := sum(engine.cpu_times()[:2])) > used:
            used, busy_at = now, time.perf_counter()
    return (busy_at - start) * 1000


async def stop_and_batch(paths):
    app = Coterie(paths)
    model = app.model()
    await model.load()
    [engine] = engines(paths.home)
    for label, target, texts in (
        ("decoding", 200, [STORY] * 6),
        ("prefill", 500, [filler(2000, salt * 1000) for salt in range(6)]),
    ):
        times = [
            await stop_ms(model, engine, request(text, max_tokens=999), 1.5 + number * 0.137)
            for number, text in enumerate(texts)
        ]
        print(f"Stop during {label}: median {median(times):.0f}, worst {max(times):.0f} ms", end="")
        print(f" (target {target})")
    asked = [request(f"{STORY} Part {n}.", max_tokens=40) for n in range(4)]
    for each in asked:
        await model.prepare(each)
    start = time.perf_counter()
    await asyncio.gather(*(ask(model, each) for each in asked))
    together = time.perf_counter() - start
    for each in asked:
        await ask(model, each)
    apart = time.perf_counter() - start - together
    print(f"Four sequences in one batch: {apart / together:.1f}x faster than one after another")
    await app.aclose()


def memory(paths):
    with setup.launched(paths) as driver:
        setup.wait_for_idle_engine(paths)
        driver.composer.edit.setPlainText(f"@general {filler(4000)}\nHow many crates are there?")
        timed = driver.send(timeout_s=1800)
        setup.wait_for_idle_engine(paths)
        processes = [psutil.Process(), *engines(paths.home)]
        sizes = [process.memory_full_info().pss / 1e9 for process in processes]
        usage = timed.reply.usage
        print(f"Memory with {usage.prompt_tokens + usage.output_tokens:,} tokens in the context:")
        print(f"  window {sizes[0]:.2f} + engine {sizes[1]:.2f} = {sum(sizes):.2f} GB (target 3.5)")
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        spin(20)
        used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
        print(f"Idle CPU, window and engine: {used / 20:.2%} of a core (target under 1%)")


def _listed(values):
    return ", ".join(f"{value:.1f}" for value in values)


def main():
    parser = setup.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--only", choices=["decode", "stop", "memory"])
    args = parser.parse_args()
    with setup.fresh_home(args.model, temperature=0, max_tokens=TOKENS) as paths:
        if args.only in (None, "decode"):
            decode(paths, args)
        if args.only in (None, "stop"):
            asyncio.run(stop_and_batch(paths))
        if args.only in (None, "memory"):
            memory(paths)


if __name__ == "__main__":
    main()
