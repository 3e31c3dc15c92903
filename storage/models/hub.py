"""Downloads from Hugging Face: the only code that fetches models over the network.

huggingface_hub supplies the API, the token and the HTTP client. Its own downloader starts afresh
after an interruption and cannot be cancelled, so the bytes are copied here.
"""

import hashlib
import os
import re
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path

import httpx2
import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from coterie.storage.errors import CoterieError
from coterie.storage.models.folder import digest, require_space
from coterie.storage.models.progress import Job

RETRY_WAITS_S = (0.5, 1.0, 2.0, 4.0)  # Any progress starts this series again.
_FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, errors.OfflineModeIsEnabled, ValueError)

# Otherwise the client reports which other tools are installed, and fetches a list of them.
constants.HF_HUB_DISABLE_TELEMETRY = True
# People write a huge number for "no limit", and a socket's wait overflows at 24 days.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)
constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, 86_400)


class HubRefusedError(CoterieError):
    """The hub answered, but will not hand over this repository or file."""


@dataclass(frozen=True, slots=True)
class _RemoteFile:
    url: str
    size: int
    etag: str


class Repository:
    """One commit of a model repository."""

    def __init__(self, name: str, job: Job, revision: str | None = None) -> None:
        self.name = name
        self._job = job
        self._api = huggingface_hub.HfApi(os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
        job.report(f"Looking up {name}")
        timeout = constants.HF_HUB_ETAG_TIMEOUT
        info = self._ask(lambda: self._api.model_info(name, revision=revision, timeout=timeout))
        self._commit = info.sha or revision
        self.files = [file.rfilename for file in info.siblings or []]
        self.licence = str((info.card_data and info.card_data.get("license")) or "")

    def download(self, targets: Mapping[str, Path], activity: str, room_factor: float = 1) -> None:
        """Fetch files to their targets. The disk must hold `room_factor` times their size."""
        files = {target: self._describe(name) for name, target in targets.items()}
        total = sum(file.size for file in files.values())
        pending = {
            target: file
            for target, file in files.items()
            if not (target.exists() and self._is_right(target, file))
        }
        done = total - sum(file.size for file in pending.values())
        held = done + sum(_size(_part_of(target, file)) for target, file in pending.items())
        require_space(next(iter(files)).parent, max(0, int(total * room_factor) - held))

        def report(earlier_files: int, this_file: int) -> None:
            self._job.report(activity, earlier_files + this_file, total)

        for target, file in pending.items():
            part = _part_of(target, file)
            self._fill(part, file, partial(report, done))
            if not self._is_right(part, file):
                part.unlink()
                raise CoterieError(
                    f"{target.name} arrived damaged: its checksum is wrong. Try again."
                )
            part.replace(target)
            done += file.size

    def _describe(self, name: str) -> _RemoteFile:
        if name not in self.files:
            raise HubRefusedError(f"{self.name} has no file {name}. Choose another model.")
        endpoint = self._api.endpoint
        url = huggingface_hub.hf_hub_url(self.name, name, revision=self._commit, endpoint=endpoint)
        facts = self._ask(lambda: huggingface_hub.get_hf_file_metadata(url, endpoint=endpoint))
        if facts.size is None:
            raise CoterieError(f"{endpoint} gave no size for {name}. Check HF_ENDPOINT.")
        return _RemoteFile(url, facts.size, facts.etag or f"commit {self._commit}")

    def _is_right(self, path: Path, file: _RemoteFile) -> bool:
        """A large file's ETag is its SHA-256, and a small one's is its git blob id."""
        if _size(path) != file.size:
            return False
        if re.fullmatch("[0-9a-f]{64}", file.etag):
            return digest(path, hashlib.sha256(), self._job) == file.etag
        if re.fullmatch("[0-9a-f]{40}", file.etag):
            return digest(path, hashlib.sha1(b"blob %d\0" % file.size), self._job) == file.etag
        return True

    def _fill(self, part: Path, file: _RemoteFile, on_size: Callable[[int], None]) -> None:
        def continue_download() -> None:
            with part.open("ab") as output:
                if output.tell() < file.size:
                    with closing(self._job.follow(_stream(file.url, output.tell()))) as chunks:
                        for chunk in chunks:
                            output.write(chunk)
                            on_size(min(output.tell(), file.size))
                            if output.tell() > file.size:
                                return  # It fails the check, and cannot fill the disk first.
                if output.tell() < file.size:
                    raise httpx2.ReadError("the connection closed early")

        on_size(_size(part))
        self._retry(continue_download, progress=partial(_size, part))

    def _ask[T](self, question: Callable[[], T]) -> T:
        return self._retry(partial(self._job.call, question))

    def _retry[T](self, attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
        failures = 0
        while True:
            before = progress()
            try:
                return attempt()
            except _FAILURES as error:
                failures = 0 if progress() > before else failures
                if not _may_pass(error) or failures == len(RETRY_WAITS_S):
                    raise self._explain(error) from error
                self._job.wait(RETRY_WAITS_S[failures])
                failures += 1

    def _explain(self, error: Exception) -> CoterieError:
        hub = self._api.endpoint
        if isinstance(error, errors.OfflineModeIsEnabled):
            return CoterieError(f"HF_HUB_OFFLINE is set. Unset it to download {self.name}.")
        if isinstance(error, errors.HFValidationError):
            return CoterieError(f"{self.name} is not a repository's name. Check the spelling.")
        if isinstance(error, errors.GatedRepoError):
            return HubRefusedError(
                f"{self.name} is gated. Accept its terms at {hub}/{self.name}, then set HF_TOKEN."
            )
        if isinstance(error, errors.HfHubHTTPError):
            status = error.response.status_code
            if _may_pass(error):
                return CoterieError(f"{hub} is not working (HTTP {status}). Try again later.")
            return HubRefusedError(
                f"{hub} refused {self.name} (HTTP {status}). "
                "Check the name; a private repository needs HF_TOKEN."
            )
        if isinstance(error, ValueError):
            return CoterieError(
                f"{hub} did not answer as a model hub does. Check HF_ENDPOINT, and whether "
                "this network wants you to sign in."
            )
        cause = " ".join(str(error).split()) or type(error).__name__
        return CoterieError(
            f"Cannot download {self.name} from {hub} ({cause}). "
            "Check the connection and try again; the download resumes."
        )


def _stream(url: str, offset: int) -> Generator[bytes]:
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with huggingface_hub.get_session().stream(
        "GET", url, headers=headers, timeout=timeout
    ) as reply:
        huggingface_hub.hf_raise_for_status(reply)
        # Some proxies ignore the range and send the file from its start.
        unwanted = 0 if reply.status_code == HTTPStatus.PARTIAL_CONTENT else offset
        for chunk in reply.iter_bytes():
            yield chunk[unwanted:]
            unwanted = max(0, unwanted - len(chunk))


def _may_pass(error: Exception) -> bool:
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code in (408, 429) or error.response.is_server_error
    return isinstance(error, httpx2.TransportError)


def _part_of(target: Path, file: _RemoteFile) -> Path:
    """Named after the content, so that a file which has changed since is never resumed."""
    version = hashlib.sha256(file.etag.encode()).hexdigest()[:12]
    return target.with_name(f"{target.name}@{version}.part")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
