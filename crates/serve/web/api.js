// Calls the server.

/** The part of the address after `#`, which a browser never sends. */
export function fragment() {
  return new URLSearchParams(location.hash.slice(1));
}

const given = fragment();
if (given.has("token")) {
  sessionStorage.setItem("token", given.get("token") ?? "");
  given.delete("token");
  history.replaceState(null, "", `#${given}`);
}

export class Refusal extends Error {
  /** @param {number} status Zero if the server cannot be reached. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} method @param {string} path @param {unknown} [body] @returns {Promise<any>} */
export async function call(method, path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "content-type": "application/json", ...(token ? { authorization: `Bearer ${token}` } : {}) };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Refusal(0, "The server cannot be reached. Is planward serve still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}
