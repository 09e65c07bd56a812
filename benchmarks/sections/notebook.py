"""The measurements, each written down as it is made, so that sections share them and a run can be resumed."""

import json
import sys


class Notebook:
    """The file only grows, and a key's last line stands. Without `resume`, earlier runs' lines are not read."""

    def __init__(self, file, resume):
        file.parent.mkdir(parents=True, exist_ok=True)
        written = file.read_bytes() if file.exists() else b""
        whole = written[: written.rfind(b"\n") + 1]
        if whole != written:  # a run was killed in the middle of a line
            file.write_bytes(whole)
        self._file, self._kept = file, dict(map(json.loads, whole.splitlines() if resume else []))

    def recall(self, key, measure):
        """What `measure()` gave under this key, as it reads back from JSON. The key names all that shapes it."""
        if key not in self._kept:
            print(key, file=sys.stderr, flush=True)
            line = json.dumps([key, measure()])
            with self._file.open("a", encoding="utf-8") as file:
                file.write(line + "\n")
            self._kept[key] = json.loads(line)[1]
        return self._kept[key]
