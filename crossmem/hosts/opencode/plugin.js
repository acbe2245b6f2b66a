// Written by `crossmem setup`, which replaces it. `crossmem setup --uninstall` removes it.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";

const SETTINGS = {};

// Whatever goes wrong, the conversation goes on without memory.
function ask(event) {
  const [program, ...args] = SETTINGS.command;
  return new Promise((resolve) => {
    const child = execFile(program, args, { timeout: 10_000, windowsHide: true }, (_, output) => {
      try {
        resolve(JSON.parse(output).hookSpecificOutput.additionalContext);
      } catch {
        resolve("");
      }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  }).catch(() => "");
}

function atStart(cwd) {
  // The system prompt is built again for each request, and must stay the same to be cached.
  const digests = new Map();
  const digest = (session_id) => {
    if (!digests.has(session_id)) {
      digests.set(session_id, ask({ hook_event_name: "SessionStart", cwd, session_id }));
    }
    return digests.get(session_id);
  };
  return {
    // It is fetched before the prompt's notes, so that those repeat nothing of it.
    "chat.message": async ({ sessionID }) => {
      await digest(sessionID);
    },
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      const text = sessionID && (await digest(sessionID));
      if (text) output.system.push(text);
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") digests.delete(event.properties.sessionID);
    },
  };
}

function onPrompt(cwd) {
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const event = { hook_event_name: "UserPromptSubmit", cwd, session_id: sessionID, prompt };
      const text = await ask(event);
      if (text) {
        const id = `prt_${"f".repeat(12)}${randomBytes(7).toString("hex")}`; // it sorts last
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },
  };
}

export const Crossmem = async ({ directory }) =>
  SETTINGS.part === "start hook" ? atStart(directory) : onPrompt(directory);
