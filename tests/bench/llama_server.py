"""The peer: an LLM classifier and agents on llama-server, with its documented defaults."""

import json
import socket
import subprocess
import time
from collections import defaultdict

import httpx2


class LlamaServer:
    def __init__(self, program, gguf, *options):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = port = probe.getsockname()[1]
        self._process = subprocess.Popen(
            [program, "--model", gguf, "--port", str(port), *options],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._http = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False
        )

    def __enter__(self):
        while self._process.poll() is None:
            try:
                if self._http.get("/health").status_code == 200:
                    return self
            except httpx2.ConnectError:
                pass
            time.sleep(0.02)
        raise RuntimeError("llama-server did not start.")

    def __exit__(self, *_):
        self._http.close()
        self._process.terminate()
        self._process.wait()

    def stream(self, messages, **options):
        return stream_chat(self._http, messages, **options)


def stream_chat(http, messages, **options):
    body = {"messages": messages, "stream": True, **options}
    with http.stream("POST", "/v1/chat/completions", json=body) as response:
        response.raise_for_status()
        for line in response.iter_lines():
            if line.startswith("data: {"):
                for choice in json.loads(line.removeprefix("data: "))["choices"]:
                    if text := choice["delta"].get("content"):
                        yield text


def classify(server, agents, text):
    listing = "\n".join(f"{agent.name}: {agent.description}" for agent in agents)
    messages = [
        {"role": "system", "content": f"Name the agent for the user's message.\n{listing}"},
        {"role": "user", "content": text},
    ]
    grammar = "root ::= " + " | ".join(json.dumps(agent.name) for agent in agents)
    return "".join(server.stream(messages, grammar=grammar, temperature=0))


class PeerTeam:
    """The classifier reads the new message alone, and each agent only its own thread."""

    def __init__(self, server, agents, max_tokens):
        self._server = server
        self._agents = {agent.name: agent for agent in agents}
        self._max_tokens = max_tokens
        self._threads = defaultdict(list)

    def turn(self, agent, text):
        """Seconds to the first token. `agent` answers even if the classifier names another."""
        start = time.perf_counter()
        classify(self._server, self._agents.values(), text)
        thread = self._threads[agent]
        thread.append({"role": "user", "content": text})
        system = {"role": "system", "content": self._agents[agent].instructions}
        pieces = self._server.stream([system, *thread], max_tokens=self._max_tokens)
        first = next(pieces)
        seconds = time.perf_counter() - start
        thread.append({"role": "assistant", "content": first + "".join(pieces)})
        return seconds
