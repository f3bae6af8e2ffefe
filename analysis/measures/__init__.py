"""Measures. `counts`, `maps` and `bootstrap` need numpy only."""
