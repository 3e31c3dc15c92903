"""A private PulseAudio server whose microphone and speaker are null sinks."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

_FORMAT = "--raw", "--format=float32le", "--channels=1", "--rate=16000"


class SoundServer:
    def __init__(self, folder):
        self._tape = folder / "tape"
        (folder / "alsa.conf").write_text("pcm.default.type pulse\nctl.default.type pulse\n")
        self.variables = {
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PULSE_SINK": "speaker",
            "PULSE_SOURCE": "mouth.monitor",
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
        }

    def say(self, samples):
        command = ["pacat", "--device=mouth", *_FORMAT]
        subprocess.run(
            command, input=samples.tobytes(), env=os.environ | self.variables, check=True
        )

    def played(self):
        return np.fromfile(self._tape, np.float32, self._tape.stat().st_size // 4)


@contextmanager
def sound_server():
    with tempfile.TemporaryDirectory(prefix="sound-") as name:  # A socket's path must be short.
        server = SoundServer(Path(name))
        modules = [
            "module-null-sink sink_name=mouth rate=48000 norewinds=1",
            "module-null-sink sink_name=speaker rate=48000 norewinds=1",
            f"module-native-protocol-unix auth-anonymous=1 socket={name}/socket",
        ]
        private = {"HOME": name, "XDG_RUNTIME_DIR": name, "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", *(f"--load={m}" for m in modules)]
        with _running(command, private | {"PATH": os.environ["PATH"]}):
            deadline = time.monotonic() + 30
            while not Path(name, "socket").exists():
                assert time.monotonic() < deadline, "PulseAudio did not start."
                time.sleep(0.05)
            record = ["parec", "--device=speaker.monitor", "--latency-msec=20", *_FORMAT]
            with _running([*record, f"{name}/tape"], os.environ | server.variables):
                yield server


@contextmanager
def _running(command, variables):
    with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()
