// The tabs of the views. Arrow keys move between them, and Tab moves on into the view.

import { byId } from "./dom.js";

const tabs = [...document.querySelectorAll("[role=tab]")];

const viewOf = (tab) => tab.getAttribute("aria-controls");

export const openView = () => viewOf(tabs.find((tab) => tab.ariaSelected === "true"));

export function setUpTabs(onChange) {
  select(tabs[0]);
  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => {
      select(tab);
      onChange();
    });
    tab.addEventListener("keydown", (event) => {
      const moves = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 };
      if (!(event.key in moves) || event.altKey || event.metaKey) return;
      event.preventDefault();
      tabs.at(moves[event.key]).focus();
      tabs.at(moves[event.key]).click();
    });
  });
}

function select(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(viewOf(tab)).hidden = tab !== chosen;
  }
}
