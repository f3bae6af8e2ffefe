"""One module per command, named after it, each with a click object called `command`."""
