#!/usr/bin/env python3
from approvals.site.cli import main

if __name__ == "__main__":
    main()
