"""A study: its settings and folder, its sessions and the assignment of images."""
