"""Starts Firefox and WebKit through Selenium. Playwright drives only its own builds of these."""

import os
import shutil
import socketserver
import subprocess
import threading
from contextlib import contextmanager

from selenium import webdriver

from support.needs import missing

# Selenium Manager does not run when a driver's path is given. If it ever did, it would stay offline.
os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true", SE_AVOID_BROWSER_DOWNLOAD="true")

QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.search.update": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.trr.mode": 5,  # no DNS over HTTPS
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


class _Noting(socketserver.StreamRequestHandler):
    def handle(self):
        if line := self.rfile.readline().decode().strip():
            self.server.requests.append(line)


@contextmanager
def dead_end():
    """A proxy that lists its `requests` and passes none on."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Noting) as proxy:
        proxy.requests = []
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


@contextmanager
def started(name, folder, proxy):
    """Gives the driver of "firefox" or "webkit", with its files in `folder`. Only loopback avoids `proxy`."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder), "LANG": "C.UTF-8"}
    start = {"firefox": _firefox, "webkit": _webkit}[name]
    with (folder / "browser.log").open("w") as log, start(env, log, proxy.server_address[1]) as driver:
        # WebKit's client has no limit, so a stuck browser would hang the run.
        driver.command_executor.client_config.timeout = 120
        yield driver


def _firefox(env, log, proxy_port):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.add_argument("--headless")
    preferences = QUIET_FIREFOX | {"network.proxy.type": 1}
    for scheme in ("http", "ssl"):
        preferences |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": proxy_port}
    for key, value in preferences.items():
        options.set_preference(key, value)
    env = env | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}  # or a release build ignores services.settings.server
    service = webdriver.FirefoxService(_program("geckodriver"), log_output=log, env=env)
    return webdriver.Firefox(options, service)


@contextmanager
def _webkit(env, log, proxy_port):
    program, options = _program("WebKitWebDriver"), webdriver.WebKitGTKOptions()
    options.add_argument("--automation")
    proxy = f"127.0.0.1:{proxy_port}"
    options.proxy = webdriver.Proxy({"httpProxy": proxy, "sslProxy": proxy, "noProxy": ["127.0.0.1"]})
    with _screen() as display:
        env = env | {"DISPLAY": display, "NO_AT_BRIDGE": "1"}
        service = webdriver.WebKitGTKService(program, log_output=log, env=env)
        with webdriver.WebKitGTK(options, service) as driver:
            yield driver


@contextmanager
def _screen():
    """WebKit has no headless mode. Xvfb picks a free display, and prints its number when it is ready."""
    command = [_program("Xvfb"), "-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as xvfb:
        try:
            yield f":{int(xvfb.stdout.readline())}"
        finally:
            xvfb.terminate()


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(f"needs {names[0]} on PATH")
