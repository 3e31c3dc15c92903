"""The run script's decisions, with stand-ins for uv, the GPU tools and the package manager."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the script needs bash")

ROOT = Path(__file__).parents[1]
UTILITIES = "bash cat cksum dirname env grep ln mkdir mktemp readlink rm sed sleep sort tee tr"
UV = """
case "$*" in
  *--help) echo --excludes ;;
  venv*)
    rm -rf .venv "$STUBS/llama"; mkdir -p .venv/bin; cd .venv/bin; echo "$4" >version
    ln -s "$STUBS/coterie"; ln -s "$STUBS/built" python ;;
  *--reinstall-package*)
    options=${CMAKE_ARGS%% *}
    backend=$(sed -n 's/set(GGML_\\(.*\\) ON)/\\1/p' "${options#*=}")
    echo "build ${backend:-CPU}" >>"$LOG"
    [ "$backend" != "${BROKEN:-none}" ] && : >"$STUBS/llama" ;;
  *) echo packages >>"$LOG" ;;
esac"""


class Machine:
    def __init__(self, folder):
        self.clone, self.stubs, self.log = folder / "my clone", folder / "bin", folder / "log"
        self.clone.mkdir()
        self.stubs.mkdir()
        for name in ("run", ".python-version", "pyproject.toml", "constraints.txt"):
            shutil.copy(ROOT / name, self.clone)
        for name in UTILITIES.split():
            (self.stubs / name).symlink_to(shutil.which(name))
        self.has({"uv": UV, "python3": "echo python3", "c++": "", "uname": "echo Linux"})
        self.has({"git": "", "bwrap": ""})
        self.has({"built": '[ -e "$STUBS/llama" ]', "coterie": 'pwd; printf "<%s>" "$@"; cat'})

    def has(self, programs):
        for name, body in programs.items():
            (self.stubs / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.stubs / name).chmod(0o755)

    def run(self, *arguments, **environment):
        """What the script did. Its streams are left in `result`."""
        self.log.write_text("")
        environment |= {"PATH": str(self.stubs), "STUBS": str(self.stubs), "LOG": str(self.log)}
        self.result = subprocess.run(
            [self.clone / "run", *arguments],
            cwd=self.stubs,
            env=environment,
            input="piped",
            capture_output=True,
            text=True,
        )
        assert self.result.returncode == 0, self.result.stderr
        return self.log.read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_the_command_gets_the_callers_folder_arguments_and_streams(machine):
    machine.run("ask", "two words", "*")
    assert machine.result.stdout == f"{machine.stubs}\n<ask><two words><*>piped"


def test_set_up_is_repeated_only_for_what_changed(machine):
    assert machine.run() == ["packages", "build CPU"]
    assert (machine.run(), machine.result.stderr) == ([], "")
    with (machine.clone / "pyproject.toml").open("a") as file:
        file.write("\n")
    assert machine.run() == ["packages"]
    assert machine.run(COTERIE_BACKEND="vulkan") == ["packages", "build VULKAN"]
    assert machine.run() == []


@pytest.mark.parametrize(
    ("programs", "backend"),
    [
        ({"nvcc": "", "nvidia-smi": "echo No devices were found"}, "CPU"),
        ({"nvcc": "", "nvidia-smi": "echo GPU 0: Some GPU"}, "CUDA"),
        ({"glslc": "", "vulkaninfo": "echo PHYSICAL_DEVICE_TYPE_CPU"}, "CPU"),
        ({"glslc": "", "vulkaninfo": "echo PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU"}, "VULKAN"),
        ({"vulkaninfo": "echo PHYSICAL_DEVICE_TYPE_DISCRETE_GPU"}, "CPU"),
        ({"uname": "[ $1 = -s ] && echo Darwin || echo arm64"}, "METAL"),
    ],
)
def test_a_gpu_build_needs_both_a_gpu_and_its_tools(machine, programs, backend):
    machine.has(programs)
    assert machine.run()[-1] == f"build {backend}"


def test_a_failed_gpu_build_falls_back_and_is_retried_only_on_request(machine):
    machine.has({"nvcc": "", "nvidia-smi": "echo GPU 0: Some GPU"})
    assert machine.run(BROKEN="CUDA")[1:] == ["build CUDA", "build CPU"]
    assert "Using the CPU instead" in machine.result.stderr
    assert machine.run() == []
    assert machine.run("setup", BROKEN="CUDA")[1:] == ["build CUDA"]
    assert machine.run("setup")[1:] == ["build CUDA"]
    assert machine.run("setup")[1:] == []


def test_a_new_python_version_gets_a_new_environment(machine):
    machine.run()
    (machine.clone / ".python-version").write_text("3.99\n")
    assert machine.run() == ["packages", "build CPU"]
    assert (machine.clone / ".venv/bin/version").read_text() == "3.99\n"


def test_a_moved_clone_keeps_its_build(machine):
    machine.run()
    machine.clone = machine.clone.rename(machine.clone.with_name("moved"))
    assert machine.run() == ["packages"]


@pytest.mark.parametrize(
    ("user", "environment", "expected"),
    [
        (1000, {}, []),
        (1000, {"CI": "true"}, ["sudo -n", "libportaudio2"]),
        (0, {}, ["libportaudio2"]),
    ],
)
def test_sudo_is_never_used_unasked_outside_ci(machine, user, environment, expected):
    machine.has(
        {
            "id": f"echo {user}",
            "ldconfig": "grep '^lib' run | grep -v portaudio",
            "sudo": '[ $2 = env ] && echo "sudo $1" >>"$LOG"; shift; "$@"',
            "apt-get": '[ $1 = install ] && shift 3 && echo "$*" >>"$LOG"',
        }
    )
    assert machine.run(**environment) == [*expected, "packages", "build CPU"]
    assert "libportaudio2" in machine.result.stderr
