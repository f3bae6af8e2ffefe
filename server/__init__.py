"""The web server for participants and researchers."""
