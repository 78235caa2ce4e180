// What a person has typed and not yet sent. It outlasts a reload, another page and a failed request.

/** Fills `field` with its draft, and keeps that up to date. Returns a function that drops it. */
export function withDraft(field, name) {
  const key = `draft ${name}`;
  field.value = sessionStorage.getItem(key) ?? field.value;
  field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
  return () => sessionStorage.removeItem(key);
}

export function forgetAll() {
  const { theme } = localStorage;
  sessionStorage.clear();
  localStorage.clear();
  if (theme) localStorage.theme = theme;
}
