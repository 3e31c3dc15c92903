"""The wait for each reply in one long chat that keeps changing topic, in a new home."""

from pathlib import Path
from statistics import median, quantiles

from PySide6.QtCore import QTimer

from coterie.app.settings import SettingsFile
from tests.bench import setup
from tests.support.window import spin

LEASE = """Tenancy agreement for 14 Alder Close.
The rent is 940 pounds a month, due on the third day of each month.
The deposit is 1,400 pounds and is held by the Westmark scheme.
One cat may be kept with written consent. Dogs are not allowed.
Either side may end the tenancy with two months of notice."""


def main():
    parser = setup.parser(__doc__)
    parser.add_argument("--turns", type=Path, default=Path(__file__).with_suffix(".txt"))
    parser.add_argument("--words-per-minute", type=int, default=60, help="0 pastes each message")
    parser.add_argument("--reading-s", type=float, default=2, help="the pause after a reply")
    args = parser.parse_args()
    waits = []
    with setup.fresh_home(args.model, temperature=0, max_tokens=80) as paths:
        (folder := paths.home / "papers").mkdir()
        (folder / "lease.txt").write_text(LEASE)
        SettingsFile(paths.config).save({"documents.folders": [str(folder)]})
        with setup.launched(paths) as driver:
            approving = QTimer(interval=100)
            approving.timeout.connect(lambda: [b.click() for b in driver.buttons("Allow once")])
            approving.start()
            for text in args.turns.read_text().splitlines():
                spin(args.reading_s)
                timed = driver.send(text, args.words_per_minute)
                assert timed.reply, timed.error
                usage = timed.reply.usage
                unread = usage.prompt_tokens - usage.cached_tokens if usage else 0
                waits.append(timed.first_token_s)
                print(
                    f"{timed.first_token_s:5.1f} s {unread:4} tokens  {timed.reply.agent:10} "
                    f"{text} -> {timed.reply.text[:110]!r}",
                    flush=True,
                )
            approving.stop()
    print(
        f"First token in {len(waits)} turns: median {median(waits):.2f} s, "
        f"90th percentile {quantiles(waits, n=10)[-1]:.1f} s, worst {max(waits):.1f} s"
    )


if __name__ == "__main__":
    main()
