const API = new URL("../../api/v1/", import.meta.url);
// The server writes at least every 20 seconds, so a longer silence is a connection that died unnoticed.
const SILENCE_MS = 50_000;
const LONGEST_PAUSE_MS = 30_000;

/** A citizen's calls. `getToken` is asked again whenever the token is refused. */
export class Client {
  #getToken;
  #language;
  #token;
  #lastEventId;

  constructor(getToken, language) {
    this.#getToken = getToken;
    this.#language = language;
  }

  async call(method, path, body) {
    const headers = body ? { "Content-Type": "application/json" } : {};
    const reply = await this.#fetch(path, { method, headers, body: body && JSON.stringify(body) });
    return reply.status === 204 ? null : reply.json();
  }

  /** Calls `onEvent(name, data)` until the signal aborts, reconnecting as needed. An outage is the event `offline`. */
  async follow(signal, onEvent) {
    for (let failures = 0; !signal.aborted; ) {
      try {
        await this.#readEvents(signal, (name, data) => {
          failures = 0;
          onEvent(name, data);
        });
        // A stream ends when its token does.
        this.#token = undefined;
      } catch {
        if (++failures > 1 && !signal.aborted) onEvent("offline");
      }
      // At random, so that a restart does not bring every browser back at once.
      const pause = Math.min(1000 * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
      await new Promise((resume) => setTimeout(resume, pause));
    }
  }

  // EventSource cannot send a header, and a token in a URL would end up in logs.
  async #readEvents(signal, onEvent) {
    const connection = new AbortController();
    const abort = () => connection.abort();
    signal.addEventListener("abort", abort);
    let silence = setTimeout(abort, SILENCE_MS);
    try {
      const headers = this.#lastEventId ? { "Last-Event-ID": this.#lastEventId } : {};
      const reply = await this.#fetch("inbox/events", { headers, signal: connection.signal });
      const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", piece; !(piece = await reader.read()).done; ) {
        clearTimeout(silence);
        silence = setTimeout(abort, SILENCE_MS);
        const blocks = (rest + piece.value).split("\n\n");
        rest = blocks.pop();
        for (const block of blocks) {
          const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s)));
          this.#lastEventId = fields.id ?? this.#lastEventId;
          if (fields.event) onEvent(fields.event, JSON.parse(fields.data));
        }
      }
    } finally {
      clearTimeout(silence);
      signal.removeEventListener("abort", abort);
      abort();
    }
  }

  async #fetch(path, options, mayRetry = true) {
    this.#token ??= await this.#getToken();
    const headers = { ...options.headers, Authorization: `Bearer ${this.#token}`, "Accept-Language": this.#language };
    const reply = await fetch(new URL(path, API), { ...options, headers });
    if (reply.status === 401) {
      this.#token = undefined;
      if (mayRetry) return this.#fetch(path, options, false);
    }
    if (!reply.ok) throw new Error(`Visnyk answered ${reply.status} to ${path}`);
    return reply;
  }
}
