// Sidekeep's sandbox loads this into Node, whose `fetch` heeds HTTPS_PROXY only from 22.21 and 24.5 on.
"use strict";

const DISPATCHER = Symbol.for("undici.globalDispatcher.1");
const LOOPBACK = /^(localhost|.+\.localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|::1)$/;

function connect({ hostname, port, protocol, servername }, done) {
  const [net, http, tls] = [require("net"), require("http"), require("tls")];
  const [host, isSecure] = [hostname.replace(/^\[|\]$/g, ""), protocol === "https:"];
  const target = Number(port) || (isSecure ? 443 : 80);
  const whenReady = (socket, event) =>
    socket.once("error", done).once(event, () => done(null, socket.off("error", done)));
  const begin = (socket) => {
    if (!isSecure) return done(null, socket);
    const name = servername || (net.isIP(host) ? undefined : host);
    whenReady(tls.connect({ socket, host, servername: name, ALPNProtocols: ["http/1.1"] }), "secureConnect");
  };
  if ((LOOPBACK.test(host) && process.env.NO_PROXY !== "") || !process.env.HTTPS_PROXY) {
    const socket = net.connect({ host, port: target }).once("error", done);
    return socket.once("connect", () => begin(socket.off("error", done)));
  }
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${target}`;
  const { origin, username, password } = new URL(process.env.HTTPS_PROXY);
  const login = Buffer.from(`${username}:${password}`).toString("base64");
  const headers = password ? { "Proxy-Authorization": `Basic ${login}` } : {};
  const request = http.request(origin, { method: "CONNECT", path, headers, agent: false });
  request.once("error", done).once("connect", (response, socket) => {
    if (response.statusCode === 200) return begin(socket);
    socket.destroy();
    done(new Error(`the proxy answered ${response.statusCode} ${response.statusMessage}`));
  });
  request.end();
}

if (process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  // Some releases would print in every program that their own support is experimental.
  const emit = process.emit;
  process.emit = function (event, ...details) {
    return !(event === "warning" && details[0]?.code === "UNDICI-EHPA") && emit.call(this, event, ...details);
  };
} else if (globalThis.fetch) {
  const plainFetch = globalThis.fetch;
  let isSetUp = false;
  globalThis.fetch = function fetch(...request) {
    // Naming `Response` loads the library behind `fetch`. A dispatcher of the program's own is left alone.
    if (!isSetUp && globalThis.Response && globalThis[DISPATCHER]?.constructor.name === "Agent") {
      globalThis[DISPATCHER] = new globalThis[DISPATCHER].constructor({ connect });
    }
    isSetUp = true;
    return plainFetch(...request);
  };
}
