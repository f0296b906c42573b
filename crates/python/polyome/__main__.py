"""`python -m polyome` is the `polyome` command."""

from polyome_binary import main

main()
