// Numbers as the page writes them.

const formatter = (options) => new Intl.NumberFormat("en-US", options).format;
const tenthsOfPercent = formatter({ style: "percent", minimumFractionDigits: 1 });
const cents = formatter({ style: "currency", currency: "USD" });
const fractionsOfCents = formatter({ style: "currency", currency: "USD", maximumSignificantDigits: 3 });

export const number = formatter();

export const plural = (amount, noun) => (amount === 1 ? noun : `${noun}s`);

export const amountOf = (amount, noun) => `${number(amount)} ${plural(amount, noun)}`;

export const shareOf = (part, whole) => (whole ? part / whole : 0);

export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : tenthsOfPercent(share));

export const dollars = (amount) => (amount > 0 && amount < 0.1 ? fractionsOfCents(amount) : cents(amount));
