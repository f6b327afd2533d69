"""The console's requests, as its page makes them."""

import http.client
import json
import subprocess
from urllib.parse import urlsplit

from release.commands import Json, expect
from release.scratch import scratch_env

from .product import Bench, Home
from .report import Stopwatch


def time_console(bench: Bench, home: Home, watch: Stopwatch) -> None:
    argv, env = [str(home.command), "console", "--no-open"], scratch_env(home.root)
    with subprocess.Popen(argv, cwd=home.project, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = urlsplit(next(iter(process.stdout or ())).split()[-1])

            def post(name: str, **arguments: object) -> Json:
                connection = http.client.HTTPConnection(link.netloc)
                token = {"Authorization": f"Bearer {link.fragment}"}
                connection.request("POST", f"/api/{name}", json.dumps(arguments), token)
                answer: Json = json.load(connection.getresponse())
                expect("error" not in answer, f"the console answers {name}", answer)
                return answer

            notes = (note for note in post("page")["items"] if note["kind"] == "curated")
            for _, note in zip(bench.rounds(0.035, seconds=8), notes, strict=False):
                word, ref = max(note["snippet"].split(), key=len), note["path"]
                watch.time("console: a page of notes", post, "page")
                watch.time("console: a search", post, "page", query=word)
                watch.time("console: stale notes", post, "page", view="stale")
                watch.time("console: a search of the audit trail", post, "page", view="audit", query=word)
                watch.time("console: open a note", post, "open_note", ref=ref)
                edited = watch.time("console: edit", post, "act", action="edit", ref=ref, text=f"See {word}.")
                watch.time("console: undo", post, "undo", token=edited["undo"])
        finally:
            process.kill()
