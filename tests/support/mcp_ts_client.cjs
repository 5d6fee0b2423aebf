// A client on the TypeScript SDK. It lists the tools, makes one call, and prints what it saw.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main([url, token, name, args]) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const { tools } = await client.listTools();
  let progress = 0;
  const call = { name, arguments: JSON.parse(args) };
  const result = await client.callTool(call, undefined, { onprogress: () => progress++ });
  console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), progress, result }));
  await client.close();
}

main(process.argv.slice(2));
