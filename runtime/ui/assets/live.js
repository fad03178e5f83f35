// The pages work without this. It spells times and numbers as the reader does, and keeps the live parts fresh.

const PAUSE_MILLISECONDS = 2000;
const language = document.documentElement.lang;
const times = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

/** @param {Document} page */
function spell(page) {
  for (const time of page.querySelectorAll("time")) {
    time.dateTime = time.textContent ?? "";
    time.textContent = times.format(new Date(time.dateTime));
  }
  for (const figure of page.querySelectorAll("data")) {
    figure.textContent = Number(figure.value).toLocaleString(language);
  }
}

/**
 * A part must not change under a pointer that is about to press a button, or while someone reads or types in it.
 * @param {Element} part
 * @returns {boolean}
 */
function isInUse(part) {
  const selection = getSelection();
  const hasSelection = selection !== null && !selection.isCollapsed && part.contains(selection.anchorNode);
  return hasSelection || part.querySelector("button:hover, :focus-visible, details[open]") !== null;
}

/** @returns {Promise<boolean>} whether the server answered */
async function refresh() {
  const answer = await fetch(document.body.dataset.source ?? "").catch(() => null);
  if (!answer?.ok) return false;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  spell(fresh);
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (next && !next.isEqualNode(part) && !isInUse(part)) part.replaceWith(next);
  }
  return true;
}

spell(document);
document.addEventListener("submit", (event) => event.submitter?.classList.add("busy"));
addEventListener("pageshow", () => document.querySelector(".busy")?.classList.remove("busy"));
while (document.querySelector("[data-live]")) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  if (!document.hidden) document.getElementById("offline")?.toggleAttribute("hidden", await refresh());
}
