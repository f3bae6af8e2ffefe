// The comprehension check and the questionnaire.

import { actions, button, card, el, form, heading, showPage, showProblem, submitButton } from "./dom.js";
import { sessionBar } from "./leave.js";
import { instructions } from "./opening.js";
import { step } from "./session.js";
import { text } from "./texts.js";
import { draftOf, keepDraft, warnOnClosing } from "./unsent.js";

const MOST_RADIOS = 12;
const MAX_TEXT_CHARS = 4000;

/**
 * A question on the page. `read` gives its answer in words, or "", and `write` puts one back.
 * The browser is left nothing to convert or cut short: a number field would turn 7,5 into 75.
 */
function field(asked, name, label = asked.question) {
  const { type = "choice", options, required } = asked;
  if (type === "choice" && options.length <= MOST_RADIOS) return { ...asked, ...radios(asked, name, label) };
  const control = { text: textArea, number: line, choice: dropDown }[type]({ name, required }, options);
  return {
    ...asked,
    element: el("label", { class: "field" }, el("span", {}, label), control),
    read: () => (type === "choice" ? (options[control.value] ?? "") : control.value),
    write(answer) {
      if (type === "choice") control.selectedIndex = options.indexOf(answer) + 1;
      else control.value = answer;
    },
  };
}

const textArea = (attributes) => el("textarea", { ...attributes, rows: 3, dir: "auto" });

// No `inputmode`: an iPhone's number pad has no minus sign.
const line = (attributes) =>
  el("input", { ...attributes, type: "text", size: 12, autocorrect: "off", spellcheck: "false" });

const dropDown = (attributes, options) =>
  el(
    "select",
    attributes,
    el("option", { value: "" }, text("question_pick")),
    options.map((option, value) => el("option", { value }, option)),
  );

function radios({ options, required }, name, legend) {
  const inputs = options.map((_, value) => el("input", { type: "radio", name, value, required }));
  const read = () => options[inputs.findIndex((input) => input.checked)] ?? "";
  const write = (answer) => {
    inputs.forEach((input, index) => (input.checked = index === options.indexOf(answer)));
    clear.hidden = required || !read();
  };
  // A radio button alone cannot take back a slip on a question that was meant to be skipped.
  const takeBack = () => {
    write("");
    inputs[0].focus();
    element.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const clear = button("question_clear", takeBack, "quiet small");
  const element = el(
    "fieldset",
    { onchange: () => (clear.hidden = required) },
    el("legend", {}, legend),
    options.map((option, index) => el("label", { class: "option" }, inputs[index], option)),
    !required && el("div", { class: "clear" }, clear),
  );
  return { element, read, write };
}

function faultIn({ question, required, read }) {
  const count = [...read()].length;
  if (required && !read().trim()) return text("answer_missing", { question });
  return count > MAX_TEXT_CHARS && text("answer_too_long", { question, count, most: MAX_TEXT_CHARS });
}

/** Keeps what is typed under `draftName` until it is sent. */
function answerForm(path, draftName, fields, toBody) {
  const keyOf = ({ id, question }) => JSON.stringify([id, question]);
  const draft = draftOf(draftName);
  for (const each of fields) each.write(draft?.[keyOf(each)] ?? "");
  const oninput = () => keepDraft(draftName, Object.fromEntries(fields.map((f) => [keyOf(f), f.read()])));
  // Enter, or a phone's Go, would send the questions below as skipped.
  const onkeydown = (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault();
  const send = step(path, toBody);
  const submit = async () => {
    const faulty = fields.find(faultIn);
    if (faulty) return showProblem(faultIn(faulty), faulty.element);
    warnOnClosing(path, true);
    await send();
    warnOnClosing(path, false);
  };
  const elements = fields.map((each) => each.element);
  const end = actions(submitButton(`${path}_submit`));
  return form({ autocomplete: "off", oninput, onkeydown }, submit, elements, end);
}

export function showCheck(state) {
  const { check, terms } = state;
  const { questions, attempt, attempts_allowed } = check;
  const fields = questions.map((asked, index) => field({ ...asked, required: true }, `q${index}`));
  const toBody = () => ({
    attempt,
    answers: fields.map(({ question, read }) => ({ question, option: read() })),
  });
  const tries = { attempt, attempts: attempts_allowed };
  const page = card(
    heading(text("check_title")),
    attempt > 1
      ? el("p", { class: "note warn", role: "alert" }, text("check_wrong", tries))
      : el("p", {}, text("check_intro", tries)),
    el("details", {}, el("summary", {}, text("check_reread")), instructions(state)),
    answerForm("check", `check ${attempt}`, fields, toBody),
  );
  showPage("check", sessionBar(el("span", {}, terms.title)), page);
}

export function showQuestionnaire({ questions, terms }) {
  const fields = questions.map((asked, index) =>
    field(asked, `q${index}`, asked.required ? text("question_required", asked) : asked.question),
  );
  const feedback = field({ type: "text", question: text("feedback") }, "feedback");
  const toBody = () => ({
    answers: Object.fromEntries(fields.map(({ id, read }) => [id, read()]).filter(([, answer]) => answer)),
    feedback: feedback.read(),
  });
  const page = card(
    heading(text("questionnaire_title")),
    el("p", {}, text("questionnaire_intro")),
    answerForm("questionnaire", "questionnaire", [...fields, feedback], toBody),
  );
  showPage("questionnaire", sessionBar(el("span", {}, terms.title)), page);
}
