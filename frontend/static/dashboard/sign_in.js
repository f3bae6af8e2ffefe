// The second half of a double click would find the link used up, and throw away the first one's login.

const button = document.querySelector("button");
button.form.addEventListener("submit", () => (button.disabled = true));
addEventListener("pageshow", () => (button.disabled = false));
