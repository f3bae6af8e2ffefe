"""How each server is set up, joined, played and read back."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Protocol

import orjson

from attention_mnist.core.store.database import Database
from attention_mnist.core.study import Study
from attention_mnist.server.run import claim_port
from benchmarks.serving.load import Connection, PlayEpisode, wait_for

EPISODES_PER_TRIAL = 12
_SERVE = [sys.executable, "-m", "attention_mnist.cli", "serve", ".", "--port"]
OFFLINE = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class Contender(Protocol):
    def start(self, port: int) -> subprocess.Popen[bytes]: ...
    async def join(self, connection: Connection, number: int) -> PlayEpisode: ...
    def episodes_stored(self) -> int: ...


def _spawn(command: list[str], folder: Path, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    with (folder / "server.log").open("wb") as log:
        return subprocess.Popen(
            command, cwd=folder, env=environment | OFFLINE, stdout=log, stderr=log, start_new_session=True
        )


def _column(location: Path | str, sql: str) -> list:
    database = Database(location)
    try:
        with database.read() as tx:
            return [value for (value,) in tx.tuples(sql)]
    finally:
        database.close()


def click_body(number: int, episode: int) -> dict:
    """All that the page sends with a click."""
    return {
        "trial": episode // EPISODES_PER_TRIAL + 1,
        "episode": episode % EPISODES_PER_TRIAL + 1,
        "x_px": (number * 53 + episode * 71) % 270 + 0.25,
        "y_px": (number * 29 + episode * 97) % 250 + 0.25,
        "time_s": 1.9 + 4.2 * (episode % EPISODES_PER_TRIAL),
        "duration_s": 4.2,
        "time_to_click_s": 1.9,
        "wait_s": 0.02,
        "pointer": "mouse",
        "pointer_moves": 31,
        "trusted": True,
        "pixel_ratio": 2,
        "shown_width_px": 270,
    }


def _choice(number: int, episode: int) -> dict:
    return {
        "trial": episode // EPISODES_PER_TRIAL + 1,
        "episode": episode % EPISODES_PER_TRIAL + 1,
        "classes": [str((number + episode) % 10), str(episode % 7)],
        "time_to_choose_s": 2.3,
        "wait_s": 0.02,
    }


class Ours:
    """`attention-mnist serve`. An episode is a click and a choice; every twelfth also asks for an image."""

    stored_in = "choices"

    def __init__(self, folder: Path, database: str = "sqlite", *, filled: Path | None = None) -> None:
        shutil.copytree(filled, folder) if filled else Study.create(folder)
        (folder / "study.toml").write_text(
            "check = []\n[session]\npractice = false\n"
            f"[coverage]\ntarget = 1000000\n[server]\ndatabase = '{database}'"
        )
        self.open_batch(folder)

    def open_batch(self, folder: Path) -> None:
        self.folder = folder
        with Study.open(folder) as study:
            self._batch = study.open_batch("simulated", 1_000_000)
            self._location = study.database.path or study.settings.server.database

    def start(self, port: int) -> subprocess.Popen[bytes]:
        return _spawn([*_SERVE, str(port)], self.folder, dict(os.environ))

    async def consent(self, connection: Connection) -> Callable[[str, dict], Awaitable[bytes]]:
        async def post(name: str, body: dict) -> bytes:
            return await connection.send("POST", f"/api/{name}", orjson.dumps(body))

        link = {"link": self._batch.link_code}
        version = orjson.loads(await post("arrive", link))["consent"]["version"]
        consent = link | {"visit": os.urandom(16).hex(), "version": version, "adult": True}
        connection.headers += (
            f"Authorization: Bearer {orjson.loads(await post('consent', consent))['token']}\r\n"
        )
        return post

    async def join(self, connection: Connection, number: int) -> PlayEpisode:
        post = await self.consent(connection)

        async def play(episode: int) -> None:
            if episode % EPISODES_PER_TRIAL == 0:
                stage = "rest" if episode else "instructions"
                await post("advance", {"stage": stage, "trials_done": episode // EPISODES_PER_TRIAL})
            await post("click", click_body(number, episode))
            await post("choose", _choice(number, episode))

        return play

    def episodes_stored(self) -> int:
        return _column(
            self._location,
            "SELECT count(*) FROM sessions s JOIN trials t ON t.session_id = s.id"
            f" JOIN {self.stored_in} c ON c.trial_id = t.id WHERE s.batch_id = {self._batch.id}",
        )[0]


class TwoOfOurs(Ours):
    """Two servers on one database, with half of the clients each."""

    def start(self, port: int) -> subprocess.Popen[bytes]:
        self._ports = port, claim_port("127.0.0.1", 0)
        both = " & ".join(shlex.join([*_SERVE, str(each)]) for each in self._ports)
        servers = _spawn(["sh", "-c", both], self.folder, dict(os.environ))
        wait_for(self._ports[1])
        return servers

    async def join(self, connection: Connection, number: int) -> PlayEpisode:
        connection.port = self._ports[number % 2]
        return await super().join(connection, number)


class MinimalFlask:
    """Granian with one worker and one thread. An episode is two requests, as ours is."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        shutil.copy(Path(__file__).with_name("minimal_app.py"), folder)

    def start(self, port: int) -> subprocess.Popen[bytes]:
        options = f"-m granian --interface wsgi --blocking-threads 1 --port {port} minimal_app:app"
        return _spawn([sys.executable, *options.split()], self.folder, dict(os.environ))

    async def join(self, connection: Connection, number: int) -> PlayEpisode:
        async def play(episode: int) -> None:
            for step in (click_body, _choice):
                await connection.send("POST", "/step", orjson.dumps(step(number, episode)))

        return play

    def episodes_stored(self) -> int:
        return _column(self.folder / "steps.db", "SELECT count(*) / 2 FROM steps")[0]


class PsiTurk:
    """psiTurk's example study with its default workers. An episode is one save, which resends the session."""

    # The last psiTurk release runs only with these older companions.
    PINS = (
        "psiturk==3.3.1",
        "cryptography==38.0.4",
        "gevent==26.9.0",
        "setuptools==65.5.0",
        "psycopg2-binary",
    )

    @classmethod
    def install(cls, environment: Path) -> None:
        if not (environment / "bin" / "psiturk-server").exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
            subprocess.run([environment / "bin" / "pip", "install", "--quiet", *cls.PINS], check=True)

    def __init__(self, folder: Path, environment: Path, database: str = "sqlite") -> None:
        folder.mkdir()
        self.folder = folder / "psiturk-example"
        self._location = self.folder / "participants.db" if database == "sqlite" else database
        url = (
            f"sqlite:///{self._location}"
            if database == "sqlite"
            else database.replace("postgresql:", "postgres:")
        )
        path = f"{environment.resolve() / 'bin'}:{os.defpath}"
        self._environment = OFFLINE | {
            "PATH": path,
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "DATABASE_URL": url,
        }
        self._environment |= {"PSITURK_HOST": "127.0.0.1", "PSITURK_THREADS": "auto"}
        # Importing the app once makes the tables, which its workers would otherwise race to do.
        for command, where in (
            (["psiturk-setup-example"], folder),
            (["python", "-c", "import psiturk.experiment"], self.folder),
        ):
            subprocess.run(command, cwd=where, env=self._environment, check=True, capture_output=True)

    def start(self, port: int) -> subprocess.Popen[bytes]:
        return _spawn(["psiturk-server"], self.folder, self._environment | {"PSITURK_PORT": str(port)})

    async def join(self, connection: Connection, number: int) -> PlayEpisode:
        unique_id, json_headers = f"worker{number}:job{number}", connection.headers
        await connection.send(
            "GET", f"/exp?mode=live&hitId=hit&workerId=worker{number}&assignmentId=job{number}"
        )
        connection.headers = "Content-Type: application/x-www-form-urlencoded\r\n"
        await connection.send("POST", "/inexp", f"uniqueId={unique_id}".encode())
        connection.headers = json_headers
        connection.close()  # so that its workers share the clients afresh
        records: list[dict] = []

        async def play(episode: int) -> None:
            click = click_body(number, episode)
            # Only the essentials, since every save carries all the earlier records again.
            data = {key: click[key] for key in ("trial", "episode", "x_px", "y_px", "duration_s")}
            data["classes"] = _choice(number, episode)["classes"]
            now_ms = int(time.time() * 1000)
            records.append(
                {"uniqueid": unique_id, "current_trial": episode, "dateTime": now_ms, "trialdata": data}
            )
            save = {
                "id": unique_id,
                "currenttrial": episode + 1,
                "questiondata": {},
                "eventdata": [],
                "data": records,
            }
            await connection.send("PUT", f"/sync/{unique_id}", orjson.dumps(save))

        return play

    def episodes_stored(self) -> int:
        saves = _column(self._location, "SELECT datastring FROM assignments WHERE datastring IS NOT NULL")
        return sum(len(orjson.loads(save)["data"]) for save in saves)
