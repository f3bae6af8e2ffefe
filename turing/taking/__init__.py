"""Taking an exam: the task in a study, and the answers of people and systems. Its page is in static/exam."""
