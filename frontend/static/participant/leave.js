// Stopping early and withdrawing, each after a question.

import { actions, button, el } from "./dom.js";
import { leave } from "./session.js";
import { text } from "./texts.js";

function confirm(title, paragraphs, stay, choices) {
  const choose = (path) => () => {
    dialog.close();
    if (path) leave(path);
  };
  const dialog = el(
    "dialog",
    { class: "card", dir: "auto", "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    el("h2", { id: "dialog-title" }, text(title)),
    paragraphs.map((key) => el("p", {}, text(key))),
    actions(
      button(stay, choose(), "primary"),
      choices.map(([key, path]) => button(key, choose(path), path === "withdraw" ? "danger" : "")),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function askToLeave() {
  confirm("leave_title", ["leave_stop_explained", "leave_withdraw_explained"], "leave_cancel", [
    ["leave_stop", "stop"],
    ["leave_withdraw", "withdraw"],
  ]);
}

function askToWithdraw() {
  confirm("withdraw_title", ["withdraw_explained"], "withdraw_cancel", [["withdraw_confirm", "withdraw"]]);
}

/** The line above a page from which the participant may leave. */
export const sessionBar = (...children) =>
  el("div", { class: "session-bar" }, children, button("leave", askToLeave, "quiet"));

export const withdrawButton = () => button("withdraw", askToWithdraw, "quiet");
