"""One module or package for each command of `cli.catalog`, loaded on demand. It gives `command`.

At its top it imports only click, the standard library and our own light modules: the completion
and the build of the man page load them all. A command's help opens with a summary of one line,
and ends with examples.
"""
