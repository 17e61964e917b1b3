// The tabs of the views. Arrow keys move between them, and Tab moves on into the view.

import { byId } from "./dom.js";

const tabs = [...document.querySelectorAll("[role=tab]")];

const viewOf = (tab) => tab.getAttribute("aria-controls");

export const openView = () => viewOf(tabs.find((tab) => tab.ariaSelected === "true"));

export const switchTo = (view) => byId(`${view}-tab`).click();

export function offerView(view, isOffered) {
  byId(`${view}-tab`).hidden = !isOffered;
  if (!isOffered && openView() === view) select(tabs[0]);
}

export function setUpTabs(onChange) {
  select(tabs[0]);
  for (const tab of tabs) {
    tab.addEventListener("click", () => {
      select(tab);
      onChange();
    });
    tab.addEventListener("keydown", moveByKey);
  }
}

function moveByKey(event) {
  const offered = tabs.filter((tab) => !tab.hidden);
  const index = offered.indexOf(event.target);
  const moves = { ArrowLeft: index - 1, ArrowRight: (index + 1) % offered.length, Home: 0, End: -1 };
  if (!(event.key in moves) || event.altKey || event.metaKey) return;
  event.preventDefault();
  offered.at(moves[event.key]).focus();
  offered.at(moves[event.key]).click();
}

function select(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(viewOf(tab)).hidden = tab !== chosen;
  }
}
