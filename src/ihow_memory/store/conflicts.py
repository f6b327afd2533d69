"""What sync tools and git leave behind when a file was changed in two places."""

import re

# As Dropbox, Nextcloud, Obsidian, Google Drive, Syncthing and others name a copy, in English and Chinese.
_COPY = re.compile(
    r"(?i)(?: ?[(（\[][^/(（\[]*(?:conflicted copy|conflict[^a-z/]*[)\]]|冲突副本|冲突的副本)[^/]*?"
    r"|\.sync-conflict-[\w-]+)(?=\.\w+$)"
)
_MARKERS = re.compile(r"(?m)^(<{7}) |^(={7})$|^(>{7}) ")
_EXAMPLE = re.compile(r"(?m)^(?:```|~~~)\w*\n<{7} ")


def conflict_in(path: str, text: str) -> tuple[str, str]:
    """The file that was changed twice, and what to tell the user. Both are empty if nothing was."""
    if (original := _COPY.sub("", path)) != path:
        return original, "conflicted_copy: it is never recalled. Merge it into its original, and delete it."
    if "\n=======\n" in text and "<=>" in "".join(m[0][0] for m in _MARKERS.finditer(_EXAMPLE.sub("", text))):
        return path, "conflict_markers: it is not recalled until you take git's markers out."
    return "", ""
