"""The real DSH, with a reader for its session logs."""

import json

from dsh_ihow_memory.rehearsal.model import MockModel, Reply, call, say
from release import dsh_process
from release.commands import wait_for
from release.dsh_process import Host, SdkHost, WebHost

__all__ = ["Dsh", "Host", "MockModel", "Reply", "SdkHost", "WebHost", "call", "say", "wait_for"]


class Dsh(dsh_process.Dsh):
    def __init__(self, root, model_url, dsh, env=None, plain_logs=False):
        super().__init__(root, model_url, dsh, env)
        if plain_logs:
            config = {"root": str(self.dsh_home / "sessions"), "compression": "none"}
            self.rows += [{"id": row, "config": config} for row in ("session-persistence-jsonl", "sessions")]

    def profile_dir(self, profile):
        """The profile's folder, created by DSH itself if it is missing."""
        folder = self.dsh_home / "profiles" / profile
        if not (folder / "package.json").exists():
            self.run([self.bin, "--profile", profile, "--dump-config"]).check_returncode()
        return folder

    def read_sessions(self):
        """{session id: [header, event, ...]} from DSH's own logs; needs `plain_logs`."""
        logs = sorted(self.dsh_home.glob("sessions/*/*/session*.jsonl"))
        sessions = [[json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]] for log in logs]
        return {records[0]["id"]: records for records in sessions if records}
