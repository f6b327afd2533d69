"""The supported versions of DSH, and where each one's executable is."""

import os
import shutil
from typing import NamedTuple

from release.commands import Failure


class DshVersion(NamedTuple):
    name: str
    variable: str  # the environment variable that names its executable
    probes: bool  # its MCP client first tries server/discover on a throwaway process
    resumes: bool  # its SDK host can reopen a stored session

    def executable(self) -> str:
        if not (path := shutil.which(os.environ.get(self.variable, ""))):
            raise Failure(f"{self.variable} must name the dsh of {self.name}; nox installs it and sets that")
        return os.path.abspath(path)


NEWEST = DshVersion("0.2.1rc2", "DSH_BIN", probes=True, resumes=True)
OLDEST = DshVersion("0.1.5rc1", "OLD_DSH_BIN", probes=False, resumes=False)
VERSIONS = (NEWEST, OLDEST)
