"""An independent description of the checkpoint format to check files against, and a session's usual steps."""

import hashlib
import json
import os
import re
import uuid
from contextlib import contextmanager
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from core_kit import Chat

OBJECTIVE = "Add retry to the uploader"
TODOS = [
    {"content": "Write the backoff loop", "status": "completed"},
    {"content": "Cover timeouts with a test", "status": "in_progress"},
]
_REJECTED = re.compile(
    r"(?i)[\w.+-]+@[\w-]+\.\w+|(password|token|secret|cookie|authorization|api.?key|密码|密钥|令牌|账号|邮箱)\s*[:=：]"
    r"|password is|bearer \S|://\S+:\S+@|\bsk-\w{8}|ghp_\w|-----BEGIN"
)


def _acceptable(text):
    assert text.strip() and not _REJECTED.search(text)
    return text


Text = Annotated[str, Field(max_length=512), AfterValidator(_acceptable)]
Code = Annotated[Text, Field(max_length=128)]
Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Id = Annotated[str, Field(pattern="^cp_[0-9a-f]{64}$")]
Count = Annotated[int, Field(ge=0)]


def closed(**fields):
    """A model that takes only these fields. One whose name ends in _ may be left out, but is never null."""
    namespace = {name[:-1]: None for name in fields if name.endswith("_")}
    namespace["__annotations__"] = {name.removesuffix("_"): kind for name, kind in fields.items()}
    namespace |= {"model_config": ConfigDict(extra="forbid", strict=True), "__module__": __name__}
    return type("Closed", (BaseModel,), namespace)


def up_to(count, kind):
    return Annotated[list[kind], Field(max_length=count)]


Artifact = closed(
    schemaVersion=Literal[1],
    id=Id,
    createdAt=Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")],
    project=closed(cwdHash=Hash, workspaceId_=Hash, projectId_=Hash),
    session=closed(runtime=Code, sessionIdHash_=Hash),
    trigger=closed(
        kind=Literal["pre_compact", "phase_boundary", "session_end", "explicit", "rolling", "crash_floor"],
        signal=Literal["native", "estimated", "shadow"],
        reasonCode=Code,
        sourceEvent_=Code,
    ),
    state=closed(
        objective_=Text,
        **dict.fromkeys(("completed", "pending", "decisions", "blockers", "nextActions"), up_to(20, Text)),
    ),
    anchors=closed(
        git_=closed(repo=Text, branch_=Text, head_=Code, dirty_=bool, statusHash_=Hash),
        files=up_to(32, closed(path=Text, sha256_=Hash, mtime_=Text)),
        commands=up_to(20, closed(label=Text, exitCode_=int, outputHash_=Hash)),
    ),
    evidence=up_to(24, closed(kind=Text, ref=Text, sha256_=Hash)),
    coverage=closed(
        complete=bool,
        omittedCounts=dict[str, Annotated[int, Field(gt=0)]],
        eventCount_=Count,
        fromCheckpointId_=Id,
    ),
    redaction=closed(count=Count, applied=bool),
    supersedes_=Id,
    integrity=closed(contentSha256=Hash),
)


def sha256(data):
    return hashlib.sha256(data if isinstance(data, bytes) else data.encode()).hexdigest()


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def sealed(artifact):
    digest = sha256(canonical(artifact | {"id": "", "integrity": {"contentSha256": ""}}))
    return artifact | {"id": f"cp_{digest}", "integrity": {"contentSha256": digest}}


def valid(path):
    data = path.read_bytes()
    artifact = json.loads(data)
    Artifact.model_validate(artifact)
    assert len(data) <= 32 * 1024 and data == canonical(sealed(artifact)) and path.stem == artifact["id"]
    assert artifact["redaction"]["applied"] == (artifact["redaction"]["count"] > 0)
    assert not (artifact["coverage"]["complete"] and artifact["coverage"]["omittedCounts"])
    return artifact


def checkpoints(folder, kind=None):
    """Every artifact under a folder, validated, oldest first."""
    found = sorted(map(valid, folder.glob("**/artifacts/cp_*.json")), key=lambda each: each["createdAt"])
    return [artifact for artifact in found if kind in (None, artifact["trigger"]["kind"])]


def another(chat, workspace=None):
    return Chat(chat.server, uuid.uuid4().hex, workspace or chat.caller["workspace"])


def opening(chat, workspace=None):
    return another(chat, workspace).prompt("continue")


def pinned(text):
    return "".join(re.findall(r"Pinned by the user.*?(?=\n\n|\n</)", text, re.DOTALL))


def work(chat, **turn):
    """One turn of real work."""
    usual = {"prompt": OBJECTIVE, "answer": "Retry is in place.", "todos": TODOS, "files": ["app.py"]}
    chat.host("turn_end", turn=usual | {"outcome": "completed"} | turn)


def verdict(text):
    return re.search(r"^Verdict: (\w+)", text, re.MULTILINE)[1]


@contextmanager
def lock_held(space):
    """Hold the store's lock, as a running process of another program would."""
    lock = space / ".lock"
    with lock.open("x") as file:
        file.write(f"{os.getpid()}\n2027-01-02T09:00:00.000Z\n")
    try:
        yield
    finally:
        lock.unlink()
