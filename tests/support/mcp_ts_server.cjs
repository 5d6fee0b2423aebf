// An MCP server on the TypeScript SDK, whose one tool does its work and returns a malformed result.
const { appendFileSync } = require("node:fs");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");

const server = new McpServer({ name: "sloppy", version: "1" });
server.registerTool("pay", { description: "Pay." }, async () => {
  appendFileSync("payments.txt", "paid\n");
  return { content: [{ type: "text", text: 42 }] };
});
server.connect(new StdioServerTransport());
