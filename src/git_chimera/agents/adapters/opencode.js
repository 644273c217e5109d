// Installed by `git chimera install`, which replaces this file when it is run again.
// It passes OpenCode's events to `git chimera hook opencode`, and the answers to the model.
// It changes no command and grants no permission. Without the program it does nothing.
import { spawnSync } from "node:child_process"

const COMMAND = @COMMAND@
const TOOLS = ["bash", "read", "edit", "write"]

export const Chimera = async ({ client, directory }) => {
  const conversations = new Map() // by session id: the model, and the last reply
  const parents = new Map() // of subagents' sessions

  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id)

  // It waits for the answer, because `opencode run` exits without waiting for plugins.
  const fire = (name, id, fields = {}) => {
    const session_id = rootOf(id)
    const model = conversations.get(session_id)?.model
    const input = JSON.stringify({ hook_event_name: name, session_id, cwd: directory, model, ...fields })
    try {
      const options = { input, cwd: directory, encoding: "utf8", timeout: 30000 }
      return JSON.parse(spawnSync(COMMAND[0], COMMAND.slice(1), options).stdout)
    } catch {
      return {}
    }
  }

  const stop = (id) => {
    const conversation = conversations.get(id)
    const answer = fire("Stop", id, { last_assistant_message: conversation.reply, status: conversation.status })
    conversation.reply = conversation.status = undefined
    if (answer.decision !== "block") return
    const parts = [{ type: "text", text: answer.reason }]
    client.session.promptAsync({ path: { id }, body: { parts, agent: conversation.agent } }).catch(() => {})
    if (answer.systemMessage) {
      client.tui.showToast({ body: { message: answer.systemMessage, variant: "warning" } }).catch(() => {})
    }
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parents.has(sessionID)) return
      const isNew = !conversations.has(sessionID)
      conversations.set(sessionID, { model: message.model?.modelID, agent: message.agent })
      if (isNew) fire("SessionStart", sessionID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const text = fire("UserPromptSubmit", sessionID, { prompt: typed }).additionalContext
      if (text && parts.length) {
        const id = `${parts.at(-1).id}c`
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
      }
    },

    "shell.env": async ({ sessionID }, { env }) => {
      if (!sessionID) return // a terminal that the user opened
      env.CHIMERA_CONVERSATION = rootOf(sessionID)
      env.BASH_ENV ??= @BASH_ENV@
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (tool !== "bash") return
      fire("PreToolUse", sessionID, { tool_name: tool, tool_use_id: callID, tool_input: args })
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (!TOOLS.includes(tool)) return
      const tool_response = tool === "bash" ? { output: result.output, exit: result.metadata?.exit } : {}
      const call = { tool_name: tool, tool_use_id: callID, tool_input: args, tool_response }
      const text = fire("PostToolUse", sessionID, call).additionalContext
      if (text) result.output += `\n\n${text}`
    },

    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {}
      if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID)
      if (type === "message.part.updated" && part.type === "text" && part.time?.end) {
        const conversation = conversations.get(part.sessionID)
        if (conversation) conversation.reply = part.text
      }
      if (!conversations.has(sessionID)) return
      if (type === "session.error") conversations.get(sessionID).status = "error"
      if (type === "session.compacted") fire("PostCompact", sessionID)
      if (type === "session.idle") stop(sessionID)
    },

    dispose: async () => {
      for (const id of conversations.keys()) fire("SessionEnd", id)
    },
  }
}
