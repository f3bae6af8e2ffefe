"""Keeps a study running on a Debian or Ubuntu machine, with systemd and behind Caddy."""
