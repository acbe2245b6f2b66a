"""The script that hosts run as their hook: `python -I -S client.py HOST`.

Python compiles a script on each run, so the work is in `hook.py`, whose bytecode is cached.
"""

import os
import sys

if __name__ == "__main__":
    # The command finds this file by a pattern. If that fits several, the shell tries its next way.
    if sys.argv[1:] and sys.argv[1].endswith("client.py"):
        sys.exit(1)

    sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

    from crossmem import hook

    hook.main(sys.argv[1:])
