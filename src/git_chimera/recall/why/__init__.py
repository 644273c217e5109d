"""Why a piece of code is as it is: its commits, tests, memories and documents."""
