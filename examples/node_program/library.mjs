// A library's loans desk on Anthropic's TypeScript SDK.
import Anthropic from "@anthropic-ai/sdk";

const HOLDS = new Map([["LN-1", 0], ["LN-2", 3]]);
const PROMPT = "You renew loans. Check for holds first, and renew only if nobody is waiting for the book.";

const TOOLS = {
  check_holds: {
    description: "Count the readers who are waiting for the book of a loan.",
    run({ loan }) {
      if (!HOLDS.has(loan)) throw new Error(`There is no loan ${loan}.`);
      return { waiting: HOLDS.get(loan) };
    },
  },
  renew_loan: {
    description: "Extend a loan by three weeks.",
    run: ({ loan }) => ({ loan, renewed: true }),
  },
};
const input_schema = { type: "object", properties: { loan: { type: "string" } }, required: ["loan"] };
const tools = Object.entries(TOOLS).map(([name, { description }]) => ({ name, description, input_schema }));

const client = new Anthropic();

function resultOf(use) {
  const result = { type: "tool_result", tool_use_id: use.id };
  try {
    return { ...result, content: JSON.stringify(TOOLS[use.name].run(use.input)) };
  } catch (error) {
    return { ...result, content: error.message, is_error: true };
  }
}

export async function answer(message) {
  const messages = [{ role: "user", content: message }];
  for (;;) {
    const stream = client.messages.stream({ model: "claude-sonnet-4-6", max_tokens: 1024, system: PROMPT, tools, messages });
    const { content } = await stream.finalMessage();
    const uses = content.filter((block) => block.type === "tool_use");
    if (uses.length === 0) return stream.finalText();
    messages.push({ role: "assistant", content }, { role: "user", content: uses.map(resultOf) });
  }
}
