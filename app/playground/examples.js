// Inputs to start from: a text, and one request in each dialect.

const json = (body) => JSON.stringify(body, null, 2);

const TRAINS = {
  name: "find_trains",
  description: "List the trains between two stations.",
};
const JOURNEY = {
  type: "object",
  properties: { from: { type: "string" }, to: { type: "string" } },
  required: ["from", "to"],
};
const SYSTEM = "You plan rail journeys. Be brief.";
const QUESTION = "When is the next train from Zürich to Milan? 🚆";
const ARGUMENTS = { from: "Zürich HB", to: "Milano Centrale" };
const TIMETABLE = "09:33 → 12:50, direct, platform 8\n10:05 → 13:50, change at Lugano";

export const EXAMPLES = [
  {
    label: "Many scripts",
    text: [
      "The same words cost more in some languages than in others.",
      "同样的话，在不同的语言里长短不一。",
      "एक ही बात अलग-अलग भाषाओं में अलग लंबाई लेती है।",
      "Одни и те же слова стоят по-разному. 🍵🌍",
      "",
      "def cost(tokens, price):",
      "    return tokens * price / 1_000_000",
    ].join("\n"),
  },
  {
    label: "Chat with a tool",
    text: json({
      messages: [
        { role: "system", content: SYSTEM },
        { role: "user", content: QUESTION },
        {
          role: "assistant",
          tool_calls: [
            {
              id: "call_1",
              type: "function",
              function: { name: TRAINS.name, arguments: JSON.stringify(ARGUMENTS) },
            },
          ],
        },
        { role: "tool", tool_call_id: "call_1", content: TIMETABLE },
      ],
      tools: [{ type: "function", function: { ...TRAINS, parameters: JOURNEY } }],
    }),
  },
  {
    label: "Anthropic",
    text: json({
      max_tokens: 1024,
      system: SYSTEM,
      messages: [
        { role: "user", content: QUESTION },
        {
          role: "assistant",
          content: [{ type: "tool_use", id: "call_1", name: TRAINS.name, input: ARGUMENTS }],
        },
        { role: "user", content: [{ type: "tool_result", tool_use_id: "call_1", content: TIMETABLE }] },
      ],
      tools: [{ ...TRAINS, input_schema: JOURNEY }],
    }),
  },
  {
    label: "Responses",
    text: json({
      instructions: SYSTEM,
      input: [{ role: "user", content: QUESTION }],
      tools: [{ type: "function", ...TRAINS, parameters: JOURNEY }, { type: "web_search" }],
    }),
  },
];
