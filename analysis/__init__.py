"""Tables, exports, measures and reports."""
