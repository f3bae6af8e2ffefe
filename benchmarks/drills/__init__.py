"""Fault drills: bounded, on loopback, and only against servers and folders that they make themselves.

Under load, a drill passes if every session reaches its code, the database holds exactly what was
acknowledged, its counts agree with its trials, and the server logged no traceback. SIGKILL leaves the
system's cache intact, so no drill tests a disk that ignores a sync.
"""
