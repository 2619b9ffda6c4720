"""`python -m pe_bringup` is the `pe` command."""

from pe_bringup.cli import main

main()
