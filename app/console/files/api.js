// Calls to the service. Paths are relative, so the console also works under a proxy's prefix.

/** The key lasts as long as the tab. It is no cookie, so no other site can make use of it. */
export const session = {
  read: () => JSON.parse(sessionStorage.getItem("sayso")),
  begin: (key, id = null) => sessionStorage.setItem("sayso", JSON.stringify({ key, id })),
  end(why = "") {
    sessionStorage.removeItem("sayso");
    dispatchEvent(new CustomEvent("signed-out", { detail: why }));
  },
};

/** A template tag that escapes every value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function call(method, target, { query, body, json, key } = {}) {
  const headers = {};
  const bearer = key ?? session.read()?.key;
  if (bearer) headers.Authorization = `Bearer ${bearer}`;
  if (json) headers["Content-Type"] = "application/json";
  const url = query ? `${target}?${new URLSearchParams(query)}` : target;
  const response = await fetch(url, { method, headers, body: json ? JSON.stringify(json) : body })
    .catch(() => {
      throw new Error("Sayso did not answer. Check that it is running, then try again.");
    });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  if (response.ok) return response.status === 204 ? null : isJson ? response.json() : response.blob();

  const problem = isJson ? await response.json() : {};
  const detail = problem.detail ?? `The server answered with status ${response.status}.`;
  if (problem.code === "invalid_key" && !key) session.end("Your key has expired or was revoked.");
  throw Object.assign(new Error(detail), { code: problem.code });
}

export const get = (target, query) => call("GET", target, { query });

export const noiseNames = async () =>
  (await get("admin/noises", { limit: 500 })).items.map((noise) => noise.name);

/** A copy of FormData with fields set, or left out where the value is null. */
export function withFields(values, changes) {
  const copy = new FormData();
  for (const [name, value] of values) if (!(name in changes)) copy.append(name, value);
  for (const [name, value] of Object.entries(changes)) {
    for (const each of [value ?? []].flat()) copy.append(name, each);
  }
  return copy;
}
