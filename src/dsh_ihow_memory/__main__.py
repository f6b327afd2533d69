"""The `dsh-ihow-memory` command. A Core command goes to the launcher before anything heavy is imported."""

import sys

from dsh_ihow_memory import launcher


def main() -> None:
    try:
        launcher.launch(sys.argv[1:])
    except launcher.Refusal as refusal:
        launcher.refuse(refusal)


if __name__ == "__main__":
    main()
