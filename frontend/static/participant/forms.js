// The comprehension check and the questionnaire.

import { actions, card, el, form, heading, showPage, submitButton } from "./dom.js";
import { howToPlay } from "./instructions.js";
import { sessionBar } from "./leave.js";
import { step } from "./session.js";
import { text } from "./texts.js";

const MOST_RADIOS = 12;
const MAX_TEXT_CHARS = 4000;

function radios(name, legend, options, required) {
  const option = (label, value) =>
    el("label", { class: "option" }, el("input", { type: "radio", name, value, required }), label);
  return el("fieldset", {}, el("legend", {}, legend), options.map(option));
}

const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);
const textArea = (name, required) => el("textarea", { name, required, rows: 3, maxlength: MAX_TEXT_CHARS });

/** `toBody` gets the answers, each as a string, by the position of its question. */
function answerForm(path, submitKey, fields, toBody) {
  const send = step(path, () => toBody(Object.fromEntries(new FormData(element))));
  const element = form({ autocomplete: "off" }, send, fields, actions(submitButton(submitKey)));
  return element;
}

export function showCheck({ check, terms }) {
  const { questions, attempt, attempts_allowed } = check;
  const fields = questions.map(({ question, options }, index) =>
    radios(`q${index}`, question, options, true),
  );
  const toBody = (given) => ({ attempt, answers: questions.map((_, index) => Number(given[`q${index}`])) });
  const tries = { attempt, attempts: attempts_allowed };
  const page = card(
    heading(text("check_title")),
    attempt > 1
      ? el("p", { class: "note warn", role: "alert" }, text("check_wrong", tries))
      : el("p", {}, text("check_intro", tries)),
    el("details", {}, el("summary", {}, text("check_reread")), howToPlay(terms)),
    answerForm("check", "check_submit", fields, toBody),
  );
  showPage("check", sessionBar(el("span", {}, terms.title)), page);
}

function questionField({ question, type, options, required }, index) {
  const name = `q${index}`;
  const label = required ? text("question_required", { question }) : question;
  if (type === "text") return field(label, textArea(name, required));
  if (type === "number") return field(label, el("input", { type: "number", step: "any", name, required }));
  if (options.length <= MOST_RADIOS) return radios(name, label, options, required);
  const choices = options.map((option, value) => el("option", { value }, option));
  return field(
    label,
    el("select", { name, required }, el("option", { value: "" }, text("question_pick")), choices),
  );
}

function answersById(questions, given) {
  const answers = {};
  questions.forEach(({ id, type, options }, index) => {
    const answer = given[`q${index}`];
    if (answer) answers[id] = { choice: options?.[answer], number: Number(answer), text: answer }[type];
  });
  return answers;
}

export function showQuestionnaire({ questions, terms }) {
  const fields = [questions.map(questionField), field(text("feedback"), textArea("feedback", false))];
  const toBody = (given) => ({ answers: answersById(questions, given), feedback: given.feedback });
  const page = card(
    heading(text("questionnaire_title")),
    el("p", {}, text("questionnaire_intro")),
    answerForm("questionnaire", "questionnaire_submit", fields, toBody),
  );
  showPage("questionnaire", sessionBar(el("span", {}, terms.title)), page);
}
