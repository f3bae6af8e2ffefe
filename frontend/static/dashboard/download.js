// Says that an export is being prepared, which a plain form cannot.

async function download(form) {
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  if (!response.ok) {
    const refusal = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("[role=alert]");
    throw new Error(refusal?.textContent ?? `The server answered ${response.status}.`);
  }
  const link = document.createElement("a");
  link.download = /filename="?([^";]+)/.exec(response.headers.get("Content-Disposition"))[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return link.download;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "download") return;
  event.preventDefault();
  const [button, status] = [form.querySelector("button"), form.querySelector("[role=status]")];
  button.disabled = true;
  status.textContent = "Preparing the export…";
  try {
    status.textContent = `Downloaded ${await download(form)}`;
  } catch (error) {
    status.textContent = `No export was made. ${error.message}`;
  }
  button.disabled = false;
});
