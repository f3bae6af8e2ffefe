"""Serves an app with a script in each page that notes its errors, since WebKit's driver reports none."""

import threading
from contextlib import contextmanager

from werkzeug import Request, Response
from werkzeug.serving import make_server

# A file of the same origin, which the pages' content security policy allows.
WATCHER = """
window.pageErrors = () => JSON.parse(sessionStorage.pageErrors ?? "[]");
{
  const note = (what) => (sessionStorage.pageErrors = JSON.stringify([...pageErrors(), String(what)]));
  addEventListener("error", (event) => note(event.message ?? `cannot load ${event.target.outerHTML}`), true);
  addEventListener("unhandledrejection", (event) => note(event.reason));
  addEventListener("securitypolicyviolation", (event) => note(`blocked ${event.blockedURI}`));
}
"""


@contextmanager
def watched(app):
    """Gives the address. In each of its pages, `pageErrors()` lists the errors of the tab so far."""

    @Request.application
    def with_watcher(request):
        if request.path == "/watcher.js":
            return Response(WATCHER, mimetype="text/javascript")
        request.environ.pop("HTTP_ACCEPT_ENCODING", None)
        response = Response.from_app(app, request.environ, buffered=True)
        if response.mimetype == "text/html":
            response.data = response.data.replace(b"<head>", b'<head><script src="/watcher.js"></script>', 1)
        return response

    server = make_server("127.0.0.1", 0, with_watcher, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
