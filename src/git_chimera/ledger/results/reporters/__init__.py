"""Code that runs inside test runners, and writes what they find to a report file.

It runs on the user's own Python or Node.js, so it imports nothing from this package, and it must
never raise an error into the runner or print anything. `../events.py` describes the report file.
"""
