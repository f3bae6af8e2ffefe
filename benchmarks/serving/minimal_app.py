"""The least that Flask can do for one step: a durable SQLite insert, and a reply of about our size."""

import sqlite3

from flask import Flask, request

app = Flask(__name__)
database = sqlite3.connect("steps.db", check_same_thread=False)  # served by one thread
database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE steps (episode, body)")


@app.post("/step")
def step() -> dict[str, str]:
    with database:
        database.execute(
            "INSERT INTO steps VALUES (?, ?)", (request.get_json()["episode"], request.get_data())
        )
    return {"canvas": "A" * 1200}
