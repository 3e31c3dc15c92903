"""One turn, as its time to the first token and its tokens a second."""

import time

from tests.bench import setup


def own_turn(driver, paths, text):
    setup.wait_for_idle_engine(paths)
    driver.composer.edit.setPlainText(text)
    timed = driver.send(timeout_s=900)
    setup.wait_for_idle_engine(paths)
    usage = timed.reply.usage
    rate = (usage.output_tokens - 1) / (timed.total_s - timed.first_token_s)
    return timed.first_token_s, rate, usage.prompt_tokens


def peer_turn(server, thread, text, tokens):
    thread.append({"role": "user", "content": text})
    began, reply = time.perf_counter(), server.stream(thread, max_tokens=tokens, temperature=0)
    pieces = [(time.perf_counter(), piece) for piece in reply]
    thread.append({"role": "assistant", "content": "".join(piece for _, piece in pieces)})
    return pieces[0][0] - began, (len(pieces) - 1) / (time.perf_counter() - pieces[0][0])
