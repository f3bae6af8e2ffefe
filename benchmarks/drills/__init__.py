"""Fault drills: bounded, on loopback, and only against servers and folders that they make themselves."""
