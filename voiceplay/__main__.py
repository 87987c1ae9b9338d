"""`python -m voiceplay`."""

from voiceplay.cli.app import main

main()
