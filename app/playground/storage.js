// Settings that outlast a reload, in this tab only. The input is never among them.

export const recall = (name) => withStorage((storage) => storage.getItem(`tokencount-${name}`)) ?? "";

export const remember = (name, value) => withStorage((storage) => storage.setItem(`tokencount-${name}`, value));

// Keeps a field's value under its id.
export function keepField(field, onChange) {
  field.value = recall(field.id);
  field.addEventListener("input", () => {
    remember(field.id, field.value);
    onChange();
  });
}

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // Browsers that block site data throw. A setting then lasts until a reload.
  }
}
