// Runs before the modules, in the syntax of any browser, and turns away one that could not finish a session.

(function () {
  var able =
    "noModule" in document.createElement("script") &&
    window.PointerEvent &&
    window.HTMLDialogElement &&
    window.reportError &&
    window.createImageBitmap &&
    Object.hasOwn &&
    Array.prototype.at &&
    Element.prototype.replaceChildren &&
    CSS.supports("aspect-ratio", "1");
  if (able) return;
  document.getElementById("loading").style.display = "none";
  document.getElementById("too-old").removeAttribute("hidden");
})();
