// Written by `crossmem setup`, which replaces it. `crossmem setup --uninstall` removes it.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";

const SETTINGS = {};
// The plug-ins load in no fixed order, so the one for prompts finds the other under this key.
const DIGEST = Symbol.for("crossmem.digest");
// This request has the session's id too, and only its system prompt tells it apart.
const TITLE_REQUEST = /^You are a title generator/;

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

// Return the notes that earlier prompts brought, which a resumed or forked session still has.
async function earlierContext(client, id) {
  try {
    const { data } = await client.session.messages({ path: { id } });
    const sinceCompaction = data.slice(data.findLastIndex(({ info }) => info.summary === true) + 1);
    const parts = sinceCompaction.flatMap((message) => message.parts);
    return parts.filter((part) => part.synthetic).map((part) => part.text);
  } catch {
    return [];
  }
}

function atStart(cwd, client) {
  const start = async (session_id) => {
    const earlier_context = await earlierContext(client, session_id);
    return ask({ hook_event_name: "SessionStart", cwd, session_id, earlier_context });
  };

  // The system prompt is built again for each request, and must stay the same to be cached.
  const digests = new Map();
  const digest = (session_id) => {
    if (!digests.has(session_id)) {
      digests.set(session_id, start(session_id));
    }
    return digests.get(session_id);
  };
  globalThis[DIGEST] ??= new Map();
  globalThis[DIGEST].set(cwd, digest);
  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (TITLE_REQUEST.test(output.system[0] ?? "")) return;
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
      // The digest comes first, so that the prompt's notes repeat nothing of it.
      await globalThis[DIGEST]?.get(cwd)?.(sessionID);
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

// Return a tool call as Claude Code would report it, if it is a command or a read.
function toolEvent(tool, args, { output, metadata }) {
  if (tool === "read") {
    const tool_input = { file_path: args.filePath };
    return { hook_event_name: "PostToolUse", tool_name: "Read", tool_input };
  }
  if (tool !== "bash") return null;

  const command = { tool_name: "Bash", tool_input: { command: args.command } };
  if (metadata?.exit) return { ...command, hook_event_name: "PostToolUseFailure", error: output };
  return { ...command, hook_event_name: "PostToolUse", tool_response: { stdout: output } };
}

function afterTool(cwd) {
  return {
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const event = args && result && toolEvent(tool, args, result);
      const text = event && (await ask({ ...event, cwd, session_id: sessionID }));
      if (text) result.output += `\n\n${text}`;
    },
  };
}

const PARTS = { "start hook": atStart, "prompt hook": onPrompt, "tool hook": afterTool };

export const Crossmem = async ({ directory, client }) => PARTS[SETTINGS.part](directory, client);
