"""Our server beside psiTurk and a minimal Flask app. Run it with `make bench`; it needs Linux."""
