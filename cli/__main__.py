"""`python -m bestreply.cli`, which is the same as `python -m bestreply`."""

import sys

from .main import main

if __name__ == "__main__":
    sys.exit(main())
