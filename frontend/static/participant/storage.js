// What the browser keeps under this link. Storage may be blocked, as in a marketplace's frame.

import { plainLink } from "./address.js";

function shelf(area) {
  const attempt = (name, use) => {
    try {
      return use(window[area], `attention-mnist:${plainLink}:${name}`);
    } catch {
      return null;
    }
  };
  return {
    recall: (name) => attempt(name, (storage, key) => storage.getItem(key)),
    /** Says whether it could. */
    store: (name, value) => attempt(name, (storage, key) => storage.setItem(key, value)) !== null,
    erase: (name) => attempt(name, (storage, key) => storage.removeItem(key)),
  };
}

export const forGood = shelf("localStorage");
export const forThisTab = shelf("sessionStorage");
